//! `--shaders DIR`: compiles the frame's shaders from a folder, and again whenever one of its files is saved.

use super::built_in::{FRAME, FrameShaders, Spirv};
use super::compile::{FRAME_FILES, compile};
use super::reflect::first_misfit;
use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use shaderc::{Compiler, ResolvedInclude};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// Reading a few small files this often costs nothing, and sees a save however an editor makes it.
const LOOK_INTERVAL: Duration = Duration::from_millis(150);

/// Each file that a compilation asked for, with its text if it could be read.
type Sources = Vec<(PathBuf, Option<String>)>;

pub struct ShaderFolder {
    news: Receiver<Result<FrameShaders>>,
    /// Dropping it ends the watching thread.
    _alive: Sender<()>,
}

impl ShaderFolder {
    /// Starts watching, and returns the shaders as they are now.
    pub fn watch(folder: &Path) -> Result<(Self, Result<FrameShaders>)> {
        ensure!(folder.is_dir(), "--shaders {}: there is no such folder", folder.display());
        let (folder, (sender, news), (alive, ended)) = (folder.to_owned(), mpsc::channel(), mpsc::channel());
        let (first, mut sources) = compile_folder(&folder);
        std::thread::spawn(move || {
            while ended.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if sources.iter().any(|(path, text)| read_text(path).ok() != *text) {
                    let shaders;
                    (shaders, sources) = compile_folder(&folder);
                    let _ = sender.send(shaders);
                }
            }
        });
        Ok((Self { news, _alive: alive }, first))
    }

    /// The latest result since the last call, if a file has been saved.
    pub fn news(&self) -> Option<Result<FrameShaders>> {
        self.news.try_iter().last()
    }
}

/// Editors on Windows may start a file with a byte order mark, which GLSL does not allow.
fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(path)?).trim_start_matches('\u{FEFF}').to_owned())
}

fn compile_folder(folder: &Path) -> (Result<FrameShaders>, Sources) {
    let mut shaders = FRAME;
    let each = in_order(&mut shaders).into_par_iter().zip(FRAME_FILES);
    let (results, sources): (Vec<_>, Vec<_>) =
        each.map(|(shader, (_, file, macros))| recompile(shader, folder, file, macros)).unzip();
    let mut sources = sources.concat();
    sources.sort();
    sources.dedup();
    (results.into_iter().collect::<Result<()>>().map(|()| shaders), sources)
}

/// As `FRAME_FILES` lists them.
fn in_order(shaders: &mut FrameShaders) -> [&mut Spirv; FRAME_FILES.len()] {
    [
        &mut shaders.trace_spheres,
        &mut shaders.trace_model,
        &mut shaders.trace_model_relay,
        &mut shaders.trace_model_queries,
        &mut shaders.trace_spheres_pass,
        &mut shaders.trace_model_pass,
        &mut shaders.trace_model_queries_pass,
        &mut shaders.resolve,
        &mut shaders.learn,
        &mut shaders.learn_queries,
        &mut shaders.digest,
    ]
}

/// Replaces a built-in shader with the folder's, if that fits in its place.
fn recompile(shader: &mut Spirv, folder: &Path, file: &str, macros: &[&str]) -> (Result<()>, Sources) {
    let sources = RefCell::new(Sources::new());
    let read = |file: &str| {
        let (path, text) = (folder.join(file), read_text(&folder.join(file)));
        sources.borrow_mut().push((path.clone(), text.as_ref().ok().cloned()));
        let resolved_name = path.display().to_string();
        let content = text.map_err(|error| format!("{resolved_name}: {error}"))?;
        Ok(ResolvedInclude { resolved_name, content })
    };
    let mut replace = || {
        let spirv = compile(&Compiler::new()?, file, macros, &read, true).map_err(|errors| anyhow!(errors))?;
        if let Some(misfit) = first_misfit(&spirv, shader)? {
            bail!("{}: {}", place_of(&misfit.words, &sources.borrow()), misfit.reason);
        }
        *shader = Spirv::Owned(spirv);
        Ok(())
    };
    (replace(), sources.take())
}

/// The line of code that has the first of these words or, for each next word, the first one from there on.
fn place_of(words: &[String], sources: &[(PathBuf, Option<String>)]) -> String {
    let has = |line: &str, word: &str| {
        let code = line.split("//").next().unwrap_or_default();
        code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|token| token == word)
    };
    // A declaration comes before its uses, and an included file before the one that includes it.
    let (entry, included) = sources.split_first().expect("the entry point has been read");
    for (path, text) in included.iter().chain([entry]) {
        let lines: Vec<_> = text.iter().flat_map(|text| text.lines()).collect();
        let from = |start: usize, word: &String| (start..lines.len()).find(|&index| has(lines[index], word));
        if let Some(first) = from(0, &words[0]) {
            let line = words[1..].iter().fold(first, |start, word| from(start, word).unwrap_or(start));
            return format!("{}:{}", path.display(), line + 1);
        }
    }
    format!("{}:1", entry.0.display())
}
