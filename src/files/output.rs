//! Writes pictures as PNG and EXR. A file appears whole or not at all.

use super::resume::{self, Header};
use crate::render::Pixels;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::settings::View;
use anyhow::{Context, Result, bail, ensure};
use image::ImageEncoder;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// 8-bit sRGB, with exposure and tone map.
    Png,
    /// Linear 32-bit floats. One of the mean can be resumed.
    Exr,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "png" => Ok(Self::Png),
            Some(extension) if extension == "exr" => Ok(Self::Exr),
            _ => bail!("the name must end in .png or .exr"),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Exr => "exr",
        }
    }
}

/// The bytes of a file that holds what is on view.
pub fn encode(renderer: &mut Renderer, format: Format) -> Result<Vec<u8>> {
    match format {
        Format::Png => png(&renderer.read_srgb()?),
        Format::Exr => {
            let pixels = renderer.read_linear()?;
            let is_mean = renderer.settings().look.view == View::Mean;
            let header = is_mean.then(|| Header::of(renderer)).transpose()?;
            resume::encode(&pixels, header.as_ref())
        }
    }
}

/// Saves what is on view, in the format that the name's ending gives. It replaces an existing file.
pub fn save(renderer: &mut Renderer, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    write(path, &encode(renderer, Format::of(path)?)?)
}

pub fn png(pixels: &Pixels<u8>) -> Result<Vec<u8>> {
    let rgb: Vec<u8> = pixels.values.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
    let ([width, height], mut bytes) = (pixels.size, Vec::new());
    image::codecs::png::PngEncoder::new(&mut bytes).write_image(&rgb, width, height, image::ExtendedColorType::Rgb8)?;
    Ok(bytes)
}

/// Fails now, before the work is done, if [`write()`] would fail for want of a folder or a permission.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || {
        if let Ok(existing) = fs::metadata(path) {
            ensure!(existing.is_file(), "it is not a regular file");
            ensure!(!existing.permissions().readonly(), "it is read-only");
        }
        stage(&followed(path), &[]).map(drop)
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses a file that the scene was read from, under whatever name.
pub fn check_not_an_input(path: &Path, scene: &Scene) -> Result<()> {
    ensure!(
        !scene.inputs().iter().any(|input| followed(input) == followed(path)),
        "cannot write {}: it is one of the scene's inputs",
        path.display()
    );
    Ok(())
}

/// Writes beside the file and then renames, so that a kill or a full disk leaves the old one intact.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let path = followed(path);
        let file = stage(&path, bytes)?;
        if let Ok(existing) = fs::metadata(&path) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        anyhow::Ok(file.persist(&path).map_err(|failure| failure.error)?)
    };
    replace().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes to `path`, or to `name-2.png` and so on if that exists. Returns the name it took.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let failure = || format!("cannot write {}", path.display());
    let (mut file, mut candidate) = (stage(path, bytes).with_context(failure)?, path.to_owned());
    for number in 2.. {
        match file.persist_noclobber(&candidate) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(other.error).with_context(failure),
        }
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}.{}", path.extension().unwrap_or_default().display()));
        candidate.set_file_name(name);
    }
    Ok(candidate)
}

/// Renaming onto a symbolic link would replace the link and not its file.
fn followed(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let create = |name: &Path| fs::OpenOptions::new().write(true).create_new(true).open(name);
    let mut file = tempfile::Builder::new().prefix(".meanlight-").make_in(folder, create)?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
