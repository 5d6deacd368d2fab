//! Choosing among what a file offers, by index or by name.

use crate::text::printable;
use std::fmt;

/// Which of a file's scenes to open, and how to pose it. The default is the file as it stands.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub scene_index: Option<usize>,
    /// These two by index or by name.
    pub variant: Option<String>,
    pub animation: Option<String>,
    /// In seconds. By itself it means the first animation.
    pub time: Option<f32>,
}

/// The error for a wish that the file cannot meet. It lists what there is.
#[derive(Debug)]
pub struct NoSuchChoice(String);

impl fmt::Display for NoSuchChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for NoSuchChoice {}

impl Choices {
    /// For a scene that is no file.
    pub(super) fn expect_none(&self) -> Result<(), NoSuchChoice> {
        match self {
            Self { scene_index: None, variant: None, animation: None, time: None } => Ok(()),
            _ => Err(NoSuchChoice("a built-in scene has no other scenes, variants or animations".into())),
        }
    }
}

pub fn choose<'a>(kind: &str, wish: &str, names: impl IntoIterator<Item = &'a str>) -> Result<usize, NoSuchChoice> {
    let names: Vec<_> = names.into_iter().collect();
    let by_index = wish.parse().ok().filter(|&index: &usize| index < names.len());
    by_index.or(names.iter().position(|name| *name == wish)).ok_or_else(|| {
        let lines: String =
            names.iter().enumerate().map(|(index, name)| format!("\n  {index}: {}", printable(name))).collect();
        NoSuchChoice(format!(
            "there is no {kind} \"{wish}\". The file has{}",
            if lines.is_empty() { " none" } else { &lines }
        ))
    })
}
