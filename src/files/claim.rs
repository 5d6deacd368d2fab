//! Keeps two renders from writing one file.
//!
//! The file itself is replaced at every checkpoint, so the lock is on a hidden one beside it. The system
//! lets go of a lock however its process ends.

use anyhow::{Result, bail};
use same_file::Handle;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

pub struct Claim {
    path: PathBuf,
    _locked: Handle,
}

impl Claim {
    /// `real_path` must have its links followed.
    pub fn take(real_path: &Path) -> Result<Self> {
        let name = xxhash_rust::xxh3::xxh3_64(real_path.file_name().unwrap_or_default().as_encoded_bytes());
        let path = real_path.with_file_name(format!(".meanlight-{name:016x}.lock"));
        loop {
            // One that another user left behind can be opened only for reading, which is enough.
            let file = File::options()
                .append(true)
                .create(true)
                .open(&path)
                .or_else(|error| File::open(&path).or(Err(error)))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => bail!("another meanlight is rendering to it"),
                // A file system without locks is no reason not to render.
                Ok(()) | Err(TryLockError::Error(_)) => {}
            }
            // A render that has just ended may have removed the file between the opening and the locking.
            let locked = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|there| there == locked) {
                return Ok(Self { path, _locked: locked });
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
