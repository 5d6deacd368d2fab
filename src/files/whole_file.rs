//! Writes files so that each appears whole or not at all: beside its place first, and then renamed.

use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces a file, or the one that a link leads to. A kill or a full disk leaves the old one intact.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let path = real_path(path)?;
        let file = stage(&path, bytes)?;
        if let Ok(existing) = fs::metadata(&path) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        anyhow::Ok(rename_onto(file, &path)?)
    };
    replace().with_context(|| cannot_write(path))
}

/// Windows refuses while another program has the file open. A virus scanner or a previewer soon lets go.
fn rename_onto(mut file: NamedTempFile, path: &Path) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(if cfg!(windows) { 5 } else { 0 });
    let start = Instant::now();
    loop {
        match file.persist(path) {
            Ok(_) => return Ok(()),
            Err(failure) if start.elapsed() >= PATIENCE => return Err(failure.error),
            Err(failure) => file = failure.file,
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Writes under the first of these names that is free, and returns it. They must all be in one folder.
pub fn write_first_free(names: impl IntoIterator<Item = PathBuf>, bytes: &[u8]) -> Result<Option<PathBuf>> {
    let mut staged = None;
    // Looking first saves writing a file for nothing. Only the rename itself is proof against a race.
    for name in names.into_iter().filter(|name| fs::symlink_metadata(name).is_err()) {
        let file = staged.take().map_or_else(|| stage(&name, bytes), Ok).with_context(|| cannot_write(&name))?;
        match file.persist_noclobber(&name) {
            Ok(_) => return Ok(Some(name)),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => staged = Some(taken.file),
            Err(other) => return Err(other.error).with_context(|| cannot_write(&name)),
        }
    }
    Ok(None)
}

/// Writes to `path`, or to `name-2.png` and so on if that exists. Returns the name it took.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    write_first_free(numbered_names(path), bytes)?.with_context(|| cannot_write(path))
}

/// The name that [`write_new`] would take now. It serves for a folder too.
pub fn free_name(path: &Path) -> PathBuf {
    numbered_names(path).find(|name| fs::symlink_metadata(name).is_err()).unwrap_or(path.to_owned())
}

fn numbered_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = |number: u32| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
    };
    [path.to_owned()].into_iter().chain((2..u32::MAX).map(numbered))
}

/// Fails now, before the work is done, if [`write()`] would fail for the name, the folder or a permission.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || {
        let path = real_path(path)?;
        match fs::metadata(&path) {
            Ok(existing) if !existing.is_file() => bail!("it is not a regular file"),
            Ok(existing) if existing.permissions().readonly() => bail!("it is read-only"),
            // Such as a name that is too long.
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        stage(&path, &[]).map(drop)
    };
    check().with_context(|| cannot_write(path))
}

/// The one spelling of a file's path, whether the file exists or not. Renaming onto a symbolic link would
/// replace the link and not its file.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if let Ok(existing) = fs::canonicalize(&path) {
            return Ok(existing);
        }
        let folder = folder_of(&path);
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(fs::canonicalize(folder)?.join(path.file_name().context("it names no file")?)),
        }
    }
    bail!("its links go round in a circle")
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((real_path(one), real_path(other)), (Ok(one), Ok(other)) if one == other)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = folder_of(path);
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let create = |name: &Path| fs::OpenOptions::new().write(true).create_new(true).open(name);
    let mut file = tempfile::Builder::new().prefix(".meanlight-").make_in(folder, create)?;
    file.as_file_mut().write_all(bytes)?;
    match file.as_file().sync_all() {
        Err(error) if !has_no_sync(&error) => Err(error.into()),
        _ => Ok(file),
    }
}

/// A network share may have no way to flush a file. That is no reason to refuse writing there.
fn has_no_sync(error: &io::Error) -> bool {
    const ENOTSUP_OF_MACOS: i32 = 45;
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
        || (cfg!(target_os = "macos") && error.raw_os_error() == Some(ENOTSUP_OF_MACOS))
}
