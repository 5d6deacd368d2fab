//! The names of a job's files.

use crate::files::output::Format;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Where the pictures of one model go.
#[derive(Clone)]
pub struct Output {
    pub path: PathBuf,
    pub format: Format,
    numbering: Numbering,
}

#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    OneFile,
    /// In place of each run of `#` in the file's name.
    ForHashes,
    /// After a name that was taken from a model's, and so is only text.
    AtTheEnd,
}

impl Output {
    /// As the user spelt it.
    pub fn named(path: &Path, is_sequence: bool) -> Result<Self> {
        let format = Format::of(path)?;
        let is_numbered = is_sequence && format != Format::Apng;
        let has_hash = path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.contains('#'));
        ensure!(has_hash || !is_numbered, "a sequence needs a name such as turn-###.png, or an .apng");
        Ok(Self {
            path: path.to_owned(),
            format,
            numbering: if is_numbered { Numbering::ForHashes } else { Numbering::OneFile },
        })
    }

    pub fn is_one_file(&self) -> bool {
        self.numbering == Numbering::OneFile
    }

    /// The file for a picture of the sequence, counted from 0.
    pub fn file(&self, index: u32, count: u32) -> PathBuf {
        match self.numbering {
            Numbering::OneFile => self.path.clone(),
            Numbering::ForHashes => {
                let name: Vec<_> = self.path.file_name().unwrap_or_default().to_string_lossy().chars().collect();
                let fill =
                    |run: &[char]| if run[0] == '#' { format!("{index:00$}", run.len()) } else { run.iter().collect() };
                self.path.with_file_name(name.chunk_by(|a, b| (*a == '#') == (*b == '#')).map(fill).collect::<String>())
            }
            Numbering::AtTheEnd => {
                let (mut name, digits) =
                    (self.path.file_stem().unwrap_or_default().to_owned(), (count - 1).to_string().len().max(3));
                name.push(format!("-{index:0digits$}.{}", self.format.extension()));
                self.path.with_file_name(name)
            }
        }
    }
}

/// An output for each model, named after it. Namesakes are told apart by their folders' names, or else by a number.
pub fn in_folder(folder: &Path, models: &[PathBuf], format: Format, is_sequence: bool) -> Result<Vec<Output>> {
    // Some file systems ignore case.
    let folded = |name: &OsString| name.to_string_lossy().to_lowercase();
    let stem = |model: &PathBuf| {
        model.file_stem().map(OsString::from).with_context(|| format!("{} names no model", model.display()))
    };
    let stems: Vec<_> = models.iter().map(stem).collect::<Result<_>>()?;
    let with_parent = |(model, stem): (&PathBuf, &OsString)| {
        let namesakes = || models.iter().zip(&stems).filter(|(_, other)| folded(other) == folded(stem));
        let is_told_by_folder = namesakes().any(|(other, _)| other.parent() != model.parent());
        match model.parent().and_then(Path::file_name).filter(|_| is_told_by_folder) {
            Some(parent) => OsString::from_iter([parent, "-".as_ref(), stem]),
            None => stem.clone(),
        }
    };
    let wanted: Vec<_> = models.iter().zip(&stems).map(with_parent).collect();

    let (reserved, mut taken) = (wanted.iter().map(folded).collect::<HashSet<_>>(), HashSet::new());
    let numbering = if is_sequence && format != Format::Apng { Numbering::AtTheEnd } else { Numbering::OneFile };
    let output = |own: &OsString| {
        let numbered = (2..)
            .map(|number| OsString::from_iter([own, &OsString::from(format!("-{number}"))].map(OsString::as_os_str)));
        let mut candidates = [own.clone()].into_iter().chain(numbered.filter(|name| !reserved.contains(&folded(name))));
        let mut name = candidates.find(|name| taken.insert(folded(name))).expect("the numbers do not end");
        name.push(format!(".{}", format.extension()));
        Output { path: folder.join(name), format, numbering }
    };
    Ok(wanted.iter().map(output).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_of_hashes_in_the_name_becomes_the_number() {
        let file = |name: &str, index| Output::named(name.as_ref(), true).unwrap().file(index, 200);
        assert_eq!(file("C#/turn-###.png", 7), Path::new("C#/turn-007.png"));
        assert_eq!(file("#é##.exr", 123), Path::new("123é123.exr"));
        assert_eq!(file("take #1.apng", 7), Path::new("take #1.apng"));
        assert!(Output::named("C#/turn.png".as_ref(), true).is_err());
    }

    #[test]
    fn no_two_models_share_a_name() {
        let names = |models: &[&str], is_sequence| {
            let models: Vec<_> = models.iter().map(PathBuf::from).collect();
            let outputs = in_folder("".as_ref(), &models, Format::Png, is_sequence).unwrap();
            outputs.iter().map(|output| output.file(5, 10).display().to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names(&["a/scene.gltf", "b/scene.gltf", "b/v1.2.glb"], false), "a-scene.png b-scene.png v1.2.png");
        assert_eq!(names(&["x.glb", "X.gltf", "x-2.glb"], false), "x.png X-3.png x-2.png");
        assert_eq!(names(&["no #1.glb"], true), "no #1-005.png");
    }
}
