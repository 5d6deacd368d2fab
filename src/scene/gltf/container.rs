//! Finds the JSON and the binary chunk in a .gltf or .glb file, and refuses files of other kinds.

use crate::scene::files;
use anyhow::{Context, Result, bail, ensure};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

/// Looks only at the start, so that a huge file of another kind is not read first.
pub fn refuse_other_formats(path: &Path) -> Result<()> {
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

/// The JSON, and where a GLB's binary chunk lies.
pub fn split(bytes: &[u8]) -> Result<(&[u8], Option<Range<usize>>)> {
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
    Ok((without_mark(json), binary.map(|data| next + 8..next + 8 + data.len())))
}
