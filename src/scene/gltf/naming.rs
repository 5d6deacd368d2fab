//! Looks entries of the document up, and names them in messages.

use anyhow::{Context, Result};

/// An entry of one of the document's lists.
pub fn item<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    list.get(index).with_context(|| format!("{kind} {index} is named, but the file has only {}", list.len()))
}

/// Such as `mesh 3 ("Wheel")`.
pub fn label(kind: &str, index: usize, name: &str) -> String {
    let name = crate::text::printable(&name.chars().take(120).collect::<String>());
    if name.is_empty() { format!("{kind} {index}") } else { format!("{kind} {index} (\"{name}\")") }
}
