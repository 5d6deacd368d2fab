//! Compiles the GLSL in `shaders/` to SPIR-V, which `src/shaders.rs` embeds in the program.
//!
//! The lab's faulty shaders are the real ones with a patch from `shaders/faults/` applied, so the real
//! ones need no switches, and a patch that no longer fits stops the build.

use shaderc::{CompileOptions, Compiler, EnvVersion, ResolvedInclude, ShaderKind, TargetEnv};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A shader's name and its source file.
type Shader = (&'static str, &'static str);

/// The frame's shaders, named as the fields of `FrameShaders`.
const FRAME: [Shader; 5] = [
    ("trace_spheres", "trace.comp"),
    ("trace_model", "model/trace.comp"),
    ("trace_spheres_pass", "passes/spheres.comp"),
    ("trace_model_pass", "passes/model.comp"),
    ("resolve", "resolve.comp"),
];
const OTHERS: [Shader; 4] = [
    ("measure_noise", "measure_noise.comp"),
    ("magnify", "magnify.comp"),
    ("panel_vertex", "panel.vert"),
    ("panel_fragment", "panel.frag"),
];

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
    if let Err(error) = compile_all() {
        // shaderc's errors start with the file and the line.
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
        process::exit(1);
    }
}

fn compile_all() -> Result<()> {
    let (compiler, folder) = (Compiler::new()?, PathBuf::from(env::var("OUT_DIR")?));
    for shader in FRAME.into_iter().chain(OTHERS) {
        compile(&compiler, shader, &[], &folder.join(format!("{}.spv", shader.0)))?;
    }

    fs::write(folder.join("codes.rs"), rust_constants(&source("model/codes.glsl", &[])?.content))?;

    let mut table = String::new();
    let mut patches: Vec<_> = fs::read_dir("shaders/faults")?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    patches.sort();
    for path in patches {
        let (name, patch) = (path.file_stem().unwrap_or_default().display(), fs::read_to_string(&path)?);
        let edits = parse(&patch).ok_or(format!("{}: expected groups of three lines", path.display()))?;
        let lines: Vec<_> = edits.iter().map(|edit| line_of(edit, &path)).collect::<Result<_>>()?;
        let mut fields = String::new();
        for shader @ (field, _) in FRAME {
            let own: Vec<_> = edits.iter().filter(|edit| field.starts_with(edit.stage)).collect();
            if own.is_empty() {
                write!(fields, "{field}: FRAME.{field}, ")?;
            } else {
                let output = folder.join(format!("{name}-{field}.spv"));
                compile(&compiler, shader, &own, &output)?;
                write!(fields, "{field}: include_bytes!({output:?}), ")?;
            }
        }
        let place = format!("shaders/{}:{}", edits[0].file, lines[0]);
        writeln!(
            table,
            "Patched {{ name: \"{name}\", patch: {patch:?}, place: {place:?}, shaders: FrameShaders {{ {fields} }} }},"
        )?;
    }
    Ok(fs::write(folder.join("patched.rs"), format!("&[{table}]"))?)
}

fn compile(compiler: &Compiler, (_, file): Shader, edits: &[&Edit], output: &Path) -> Result<()> {
    let mut options = CompileOptions::new()?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
    options.set_warnings_as_errors();
    options.set_include_callback(|file, _, _, _| source(file, edits));
    let kind = match file.rsplit('.').next() {
        Some("vert") => ShaderKind::Vertex,
        Some("frag") => ShaderKind::Fragment,
        _ => ShaderKind::Compute,
    };
    // Left unoptimised: drivers optimise anyway, and debuggers can show the variables' names.
    let main = source(file, edits)?;
    let spirv = compiler.compile_into_spirv(&main.content, kind, &main.resolved_name, "main", Some(&options))?;
    Ok(fs::write(output, spirv.as_binary_u8())?)
}

fn source(file: &str, edits: &[&Edit]) -> std::result::Result<ResolvedInclude, String> {
    let resolved_name = format!("shaders/{file}");
    let content = fs::read_to_string(&resolved_name).map_err(|error| format!("{resolved_name}: {error}"))?;
    let content = edits
        .iter()
        .filter(|edit| Path::new(file).ends_with(edit.file))
        .fold(content, |text, edit| text.replace(edit.old, edit.new));
    Ok(ResolvedInclude { resolved_name, content })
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

fn line_of(edit: &Edit, patch: &Path) -> Result<usize> {
    let content = source(edit.file, &[])?.content;
    let found: Vec<_> = (1..).zip(content.lines()).filter(|(_, line)| line.contains(edit.old)).collect();
    match found[..] {
        [(number, _)] => Ok(number),
        _ => Err(format!("{}: `{}` must stand once in shaders/{}", patch.display(), edit.old, edit.file).into()),
    }
}
