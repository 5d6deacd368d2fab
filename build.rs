//! Compiles the GLSL in `shaders/` to SPIR-V, which `src/shaders/built_in.rs` embeds in the program.
//!
//! The lab's faulty shaders are the real ones with a patch from `shaders/faults/` applied, so the real
//! ones need no switches. A patch that no longer fits costs its lesson, and not the build.

#[path = "src/shaders/compile.rs"]
mod compile;

use compile::{FRAME_FILES, compile};
use shaderc::{Compiler, ResolvedInclude};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const OTHER_FILES: [(&str, &str); 15] = [
    ("measure_noise", "measure_noise.comp"),
    ("magnify", "magnify.comp"),
    ("reproject", "reproject.comp"),
    ("denoise_measure", "denoise/measure.comp"),
    ("denoise_describe", "denoise/describe.comp"),
    ("denoise_convolve", "denoise/convolve.comp"),
    ("denoise_halve", "denoise/halve.comp"),
    ("denoise_sketch", "denoise/sketch.comp"),
    ("denoise_filter", "denoise/filter.comp"),
    ("denoise_finish", "denoise/finish.comp"),
    ("denoise_balance", "denoise/balance.comp"),
    ("panel_vertex", "panel.vert"),
    ("panel_fragment", "panel.frag"),
    ("lab_late_write", "lab/late_write.comp"),
    ("lab_undefined", "lab/undefined.comp"),
];
const EXAMPLE: &str = "examples/minimal.comp";

/// Three lines of a patch: `@ STAGE FILE`, `- OLD TEXT` and `+ NEW TEXT`. It applies to files of that
/// name in every folder, so an edit of `trace.comp` reaches the model tracer too.
struct Edit<'a> {
    stage: &'a str,
    file: &'a str,
    old: &'a str,
    new: &'a str,
}

fn main() {
    println!("cargo::rerun-if-changed=shaders");
    println!("cargo::rerun-if-changed={EXAMPLE}");
    if let Err(error) = compile_all() {
        // shaderc's errors start with the file and the line.
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
        process::exit(1);
    }
}

fn compile_all() -> Result<()> {
    let (compiler, out) = (Compiler::new()?, PathBuf::from(env::var("OUT_DIR")?));
    for (name, file, macros) in FRAME_FILES.into_iter().chain(OTHER_FILES.map(|(name, file)| (name, file, &[][..]))) {
        fs::write(out.join(format!("{name}.spv")), compile(&compiler, file, macros, &|file| source(file, &[]), true)?)?;
    }
    fs::write(out.join("minimal.spv"), compile(&compiler, EXAMPLE, &[], &read, true)?)?;
    fs::write(out.join("codes.rs"), rust_constants(&source("model/codes.glsl", &[])?.content))?;

    let mut paths: Vec<_> = fs::read_dir("shaders/faults")?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "patch"));
    paths.sort();
    let entries: String = paths.iter().map(|path| patched(&compiler, path, &out)).collect::<Result<_>>()?;
    Ok(fs::write(out.join("patched.rs"), format!("&[{entries}]"))?)
}

/// The Rust for one `Patched`.
fn patched(compiler: &Compiler, path: &Path, out: &Path) -> Result<String> {
    let (name, patch) = (path.file_stem().unwrap_or_default().display().to_string(), fs::read_to_string(path)?);
    let edits = parse(&patch).ok_or(format!("{}: expected groups of three lines", path.display()))?;
    let apply = || -> Result<(String, String)> {
        let lines: Vec<_> = edits.iter().map(line_of).collect::<Result<_>>()?;
        let mut fields = String::new();
        for (field, file, macros) in FRAME_FILES {
            let own: Vec<_> = edits.iter().filter(|edit| field.starts_with(edit.stage)).collect();
            if own.is_empty() {
                fields += &format!("{field}: FRAME.{field}, ");
                continue;
            }
            let output = out.join(format!("{name}-{field}.spv"));
            fs::write(&output, compile(compiler, file, macros, &|file| source(file, &own), false)?)?;
            fields += &format!("{field}: Cow::Borrowed(include_bytes!({output:?})), ");
        }
        Ok((format!("shaders/{}:{}", edits[0].file, lines[0]), format!("Ok(FrameShaders {{ {fields} }})")))
    };
    let (place, shaders) = apply().unwrap_or_else(|error| {
        let reason =
            format!("{} no longer fits the shaders ({})", path.display(), error.to_string().replace('\n', " "));
        (path.display().to_string(), format!("Err({reason:?})"))
    });
    Ok(format!("Patched {{ name: {name:?}, patch: {patch:?}, place: {place:?}, shaders: {shaders} }},\n"))
}

fn read(path: &str) -> std::result::Result<ResolvedInclude, String> {
    let content = fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    Ok(ResolvedInclude { resolved_name: path.to_owned(), content })
}

/// A file of `shaders/`, with the edits that are meant for it.
fn source(file: &str, edits: &[&Edit]) -> std::result::Result<ResolvedInclude, String> {
    let mut source = read(&format!("shaders/{file}"))?;
    for edit in edits.iter().filter(|edit| Path::new(file).ends_with(edit.file)) {
        source.content = source.content.replace(edit.old, edit.new);
    }
    Ok(source)
}

/// Turns each `const uint NAME = VALUE;` into Rust.
fn rust_constants(glsl: &str) -> String {
    let constant = |line: &str| {
        let (name, rest) = line.strip_prefix("const uint ")?.split_once(" = ")?;
        Some(format!("pub const {name}: u32 = {rest}\n"))
    };
    glsl.lines().filter_map(constant).collect()
}

fn parse<'a>(patch: &'a str) -> Option<Vec<Edit<'a>>> {
    let edit = |lines: &[&'a str]| {
        let (stage, file) = lines[0].strip_prefix("@ ")?.split_once(' ')?;
        Some(Edit { stage, file, old: lines.get(1)?.strip_prefix("- ")?, new: lines.get(2)?.strip_prefix("+ ")? })
    };
    patch.lines().collect::<Vec<_>>().chunks(3).map(edit).collect::<Option<Vec<_>>>().filter(|edits| !edits.is_empty())
}

fn line_of(edit: &Edit) -> Result<usize> {
    let content = source(edit.file, &[])?.content;
    let found: Vec<_> = (1..).zip(content.lines()).filter(|(_, line)| line.contains(edit.old)).collect();
    match found[..] {
        [(number, _)] => Ok(number),
        _ => Err(format!("`{}` must stand once in shaders/{}", edit.old, edit.file).into()),
    }
}
