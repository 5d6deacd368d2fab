//! Where a model or an environment came from.

use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum Provenance {
    /// Given by a word or a number, such as `cornell`, `sky` or `0.5`.
    BuiltIn(String),
    File {
        /// Absolute.
        path: PathBuf,
        /// Of the bytes of this file and of all that it names. Saved renders hold it: see `docs/resume.md`.
        digest: u128,
    },
    /// Made by a program that uses the library.
    Code,
}

impl Provenance {
    /// Puts a file's name in front of each warning about it.
    pub(super) fn name_in(&self, warnings: &[String]) -> Vec<String> {
        let Self::File { path, .. } = self else { return warnings.to_vec() };
        warnings
            .iter()
            .map(|warning| format!("{}: {warning}", path.file_name().unwrap_or_default().display()))
            .collect()
    }
}

/// The argument that opens it again.
impl fmt::Display for Provenance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(name) => out.write_str(name),
            Self::File { path, .. } => path.display().fmt(out),
            Self::Code => out.write_str("(made in code)"),
        }
    }
}
