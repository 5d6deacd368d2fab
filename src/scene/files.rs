//! Reading files that other people made: which may be read, and what to say of the wrong kind.

use super::ktx;
use super::material::Image;
use crate::limits;
use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use std::io::Cursor;
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

/// A whole file. Not a pipe or a device, which might never end.
pub fn read_regular(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    limits::check("bytes", metadata.len(), most_bytes)?;
    Ok(fs::read(path)?)
}

/// A decoder chosen by the content, since names and declared types are often wrong. Besides the texels,
/// it gets a little room for such things as a colour profile, which is compressed too.
fn image_reader(bytes: &[u8], texels: u64) -> Result<image::ImageReader<Cursor<&[u8]>>> {
    let mut reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let mut room = image::Limits::default();
    room.max_alloc = Some(12 * texels + (64 << 20));
    reader.limits(room);
    Ok(reader)
}

/// The width and height that an image's header states.
pub fn image_size(bytes: &[u8]) -> Result<[u64; 2]> {
    let size = if ktx::is_ktx(bytes) { ktx::size(bytes)? } else { image_reader(bytes, 0)?.into_dimensions()?.into() };
    Ok(size.map(u64::from))
}

/// For an image whose size the caller has checked.
pub fn decode_image(bytes: &[u8]) -> Result<image::DynamicImage> {
    Ok(image_reader(bytes, image_size(bytes)?.iter().product())?.decode()?)
}

/// The same at 8 bits, and also for KTX2.
pub fn decode_texture(bytes: &[u8]) -> Result<Image> {
    let image = match ktx::is_ktx(bytes) {
        true => ktx::decode(bytes)?,
        false => {
            let decoded = decode_image(bytes)?.into_rgba8();
            Image { size: decoded.dimensions().into(), texels: decoded.into_raw() }
        }
    };
    ensure!(!image.texels.is_empty(), "it has no texels");
    Ok(image)
}

/// What is wrong with an image that its decoder takes all the same: a JPEG whose last scan has no end.
pub fn damage(bytes: &[u8]) -> Option<String> {
    let last = |marker: [u8; 2]| bytes.windows(2).rposition(|pair| pair == marker);
    let is_cut_short = bytes.starts_with(&[0xFF, 0xD8]) && last([0xFF, 0xD9]) < last([0xFF, 0xDA]);
    is_cut_short.then(|| "it is cut short, so part of it is grey or blurred".into())
}

/// Turns a decoder's panic on a damaged file into an error.
pub fn unpanicking<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(anyhow!("its data is damaged")))
}

/// What to do with a file that is not glTF, if its name or its first bytes say what it is.
pub fn advice_on_other_format(path: &Path, head: &[u8]) -> Option<String> {
    let export = |format: &str| {
        format!("this is {format}, and meanlight reads glTF. Open it in Blender, and use File > Export > glTF 2.0")
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    Some(match extension.as_str() {
        _ if head.starts_with(b"version https://git-lfs") => {
            "this is a Git LFS pointer and not the model. Run: git lfs pull".into()
        }
        _ if head.starts_with(b"Kaydara FBX") || extension == "fbx" => export("an FBX file"),
        _ if head.starts_with(b"BLENDER") || extension == "blend" => export("a Blender .blend file"),
        "obj" => export("a Wavefront OBJ file"),
        "stl" | "ply" | "dae" | "usd" | "usda" | "usdc" | "usdz" | "abc" => {
            export(&format!("a model in the {} format", extension.to_uppercase()))
        }
        _ if head.starts_with(b"PK\x03\x04") || extension == "zip" => {
            "this is a ZIP archive. Unpack it, and open the .gltf or .glb inside".into()
        }
        "hdr" | "exr" => "this is an environment and not a model. Pass it with --env".into(),
        _ => return None,
    })
}

/// Marks the error for a file that exists but may not be read.
#[derive(Debug)]
pub struct Forbidden(PathBuf);

impl fmt::Display for Forbidden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = self.0.parent().unwrap_or(&self.0).display();
        write!(
            out,
            "{} is outside the model's folder. If you trust the model, add --allow-dir {folder}",
            self.0.display()
        )
    }
}

impl std::error::Error for Forbidden {}

/// The files that a model may name: those in or below its own folder or an allowed one.
pub struct AllowedFiles {
    folder: PathBuf,
    others: Vec<PathBuf>,
}

impl AllowedFiles {
    pub fn of(model: &Path, others: &[PathBuf]) -> Result<Self> {
        let folder = fs::canonicalize(std::path::absolute(model)?.parent().context("it has no folder")?)?;
        let real =
            |folder: &PathBuf| fs::canonicalize(folder).with_context(|| format!("--allow-dir {}", folder.display()));
        Ok(Self { folder, others: others.iter().map(real).collect::<Result<_>>()? })
    }

    /// The bytes behind a URI.
    pub fn read(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some(data) = uri.strip_prefix("data:") {
            let (header, payload) = data.split_once(',').context("its data URI has no comma")?;
            let mut bytes: Vec<u8> = percent_encoding::percent_decode_str(payload).collect();
            if header.ends_with("base64") {
                bytes.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
                bytes = base64::engine::general_purpose::STANDARD_NO_PAD
                    .decode(bytes)
                    .context("its data URI is damaged")?;
            }
            return Ok(bytes);
        }
        let path = spellings(uri)?.iter().find_map(|name| self.find(name)).context("there is no such file")?;
        ensure!(self.allows(&path), Forbidden(path));
        read_regular(&path, limits::FILE_BYTES)
    }

    /// The file that a URI names or, if there is none, each place where it was looked for.
    pub fn paths_named(&self, uri: &str) -> Vec<PathBuf> {
        let names = spellings(uri).ok().into_iter().flatten();
        match names.clone().find_map(|name| self.find(&name)) {
            Some(path) => vec![path],
            None => names.map(|name| self.folder.join(name)).collect(),
        }
    }

    fn allows(&self, real_path: &Path) -> bool {
        self.others.iter().chain([&self.folder]).any(|folder| real_path.starts_with(folder))
    }

    /// The real path, links followed. Models made on Windows may have a name's case wrong.
    fn find(&self, name: &Path) -> Option<PathBuf> {
        let step = |folder: PathBuf, part: Component| {
            if folder.join(part).exists() || !folder.starts_with(&self.folder) {
                return fs::canonicalize(folder.join(part)).ok();
            }
            let entries = folder.read_dir().ok()?.flatten();
            let alike: Vec<_> = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(part)).collect();
            fs::canonicalize(alike.first().filter(|_| alike.len() == 1)?.path()).ok()
        };
        fs::canonicalize(self.folder.join(name)).ok().or_else(|| name.components().try_fold(self.folder.clone(), step))
    }
}

/// The paths that a URI may mean. Exporters often write the name as it is, with no escapes, and on
/// Windows with backslashes.
fn spellings(uri: &str) -> Result<[PathBuf; 2]> {
    let root = if cfg!(windows) { "" } else { "/" };
    let name = uri.strip_prefix("file:///").map_or(uri.to_owned(), |rest| format!("{root}{rest}"));
    ensure!(
        !name.contains("://"),
        "it is a network address, and meanlight fetches nothing. Download it, and name the local file"
    );
    let decoded = percent_encoding::percent_decode_str(&name).decode_utf8_lossy().into_owned();
    let names = [decoded, name].map(|name| name.replace('\\', "/"));
    ensure!(!names.iter().any(|name| is_network_path(name)), "it is a network path, and meanlight fetches nothing");
    Ok(names.map(PathBuf::from))
}

/// On Windows, merely looking at such a path would contact a server.
pub fn is_network_path(path: &str) -> bool {
    let path = path.replace('\\', "/");
    path.starts_with("//") || path.starts_with("/??")
}
