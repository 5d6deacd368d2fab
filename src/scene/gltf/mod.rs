//! Reads a .gltf or .glb file into a [`Description`].
//!
//! Nothing in a file is trusted: every index and range is checked where it is used, and counts are held
//! against the limits before anything of that size is allocated.

mod accessor;
mod buffers;
mod extensions;
mod materials;
mod mesh;
mod nodes;
mod schema;
mod tangents;

use super::description::{About, Description};
use super::files::{self, Reach};
use crate::limits;
use anyhow::{Context, Result, bail, ensure};
use buffers::Buffers;
use schema::Document;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// A file that is being read.
struct Source<'a> {
    document: &'a Document,
    buffers: Buffers<'a>,
    warnings: Mutex<Vec<String>>,
}

impl Source<'_> {
    fn warn(&self, warning: String) {
        self.warnings.lock().expect("nothing panics while holding the warnings").push(warning);
    }
}

/// `progress` is told what is being done.
pub fn read(path: &Path, granted: &[PathBuf], progress: &dyn Fn(&'static str)) -> Result<Description> {
    progress("Reading the file");
    refuse_other_formats(path)?;
    let bytes = files::read_regular(path, limits::FILE_BYTES)?;
    let (json, binary) = split(&bytes)?;
    limits::check("bytes of JSON", json.len() as u64, limits::JSON_BYTES)?;
    let document: Document = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .context("its JSON is not valid glTF")?;
    ensure!(
        document.asset.version.split('.').next() == Some("2"),
        "it is glTF {}; export it again as glTF 2.0",
        document.asset.version
    );
    let extensions = extensions::check(&document)?;
    let source = Source {
        document: &document,
        buffers: Buffers::new(&document, binary, Reach::of(path, granted)?),
        warnings: Mutex::default(),
    };

    let layout = nodes::lay_out(&source)?;
    mesh::check_counts(&source, &layout.shapes)?;
    progress("Decoding textures");
    let materials = materials::read(&source, &layout.shapes)?;
    progress("Reading meshes");
    let meshes = mesh::read_all(&source, &layout, &materials)?;

    let mut warnings = source.warnings.into_inner().unwrap_or_default();
    warnings.sort();
    warnings.dedup();
    let inputs = [path.to_owned()].into_iter().chain(source.buffers.into_files()).collect();
    Ok(Description {
        meshes,
        placements: layout.placements,
        materials: materials.materials,
        images: materials.images,
        lights: layout.lights,
        cameras: layout.cameras,
        about: About { warnings, extensions, inputs },
    })
}

/// Looks only at the start, so that a huge file of another kind is not read first.
fn refuse_other_formats(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    if path.is_file() {
        std::fs::File::open(path)?.take(64).read_to_end(&mut head)?;
    } else {
        ensure!(!path.is_dir(), "it is a folder; open the .gltf or .glb inside");
        ensure!(path.exists(), "there is no such file. The built-in scenes are spheres, cornell and materials");
    }
    let is_gltf = head.starts_with(b"glTF") || without_mark(&head).trim_ascii_start().starts_with(b"{");
    match files::advice_on_other_format(path, &head) {
        Some(advice) if !is_gltf => bail!(advice),
        _ => Ok(()),
    }
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text)
}

/// The JSON, and a GLB's binary chunk.
fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    ensure!(!bytes.is_empty(), "the file is empty");
    ensure!(
        !bytes.starts_with(&[0xFF, 0xFE]) && !bytes.starts_with(&[0xFE, 0xFF]),
        "it is UTF-16 text; save it again as UTF-8"
    );
    if !bytes.starts_with(b"glTF") {
        return Ok((without_mark(bytes), None));
    }
    let word = |at: usize| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word) as usize);
    let chunk = |at: usize, kind: &[u8], name: &str| {
        ensure!(bytes.get(at + 4..at + 8).is_none_or(|found| found == kind), "its {name} chunk is missing");
        word(at)
            .and_then(|length| bytes.get(at + 8..)?.get(..length))
            .with_context(|| format!("the file is cut short in its {name} chunk"))
    };
    ensure!(word(4).is_none_or(|version| version == 2), "it is not glTF 2.0; export it again as that");
    let json = chunk(12, b"JSON", "JSON")?;
    let next = 20 + json.len();
    let binary =
        (bytes.get(next + 4..next + 8) == Some(b"BIN\0")).then(|| chunk(next, b"BIN\0", "binary")).transpose()?;
    Ok((without_mark(json), binary))
}

/// An entry of one of the document's lists.
fn item<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    list.get(index).with_context(|| format!("{kind} {index} is named, but the file has only {}", list.len()))
}

/// Such as `mesh 3 ("Wheel")`.
fn label(kind: &str, index: usize, name: &str) -> String {
    let name = crate::text::printable(&name.chars().take(120).collect::<String>());
    if name.is_empty() { format!("{kind} {index}") } else { format!("{kind} {index} (\"{name}\")") }
}
