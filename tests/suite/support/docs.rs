//! Reads the docs, so that tests can do what they tell a reader to.

use super::program::Folder;
use std::path::Path;

pub fn repository(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// From a heading of the second level to the next.
pub fn section(page: &str, heading: &str) -> String {
    repository(page).split("\n## ").find(|section| section.starts_with(heading)).expect(heading).to_owned()
}

/// Each block of code that follows `<!-- MARK FILE -->`, with that file.
pub fn blocks<'a>(text: &'a str, mark: &str) -> Vec<(&'a str, &'a str)> {
    let block = |marked: &'a str| {
        let (file, rest) = marked.split_once(" -->").unwrap();
        (file, rest.split("```").nth(1).unwrap().split_once('\n').unwrap().1)
    };
    text.split(&format!("<!-- {mark} ")).skip(1).map(block).collect()
}

/// The cells of each row of a table whose first cell is code or a number.
pub fn rows(text: &str) -> Vec<Vec<String>> {
    let cells =
        |line: &str| line.trim_matches(['|', ' ']).split(" | ").map(|cell| cell.replace(['`', '\\'], "")).collect();
    let is_row = |line: &&str| {
        line.strip_prefix("| ").is_some_and(|rest| rest.starts_with(|c: char| c == '`' || c.is_ascii_digit()))
    };
    text.lines().filter(is_row).map(cells).collect()
}

impl Folder {
    /// Saves the text's new files and applies its diffs, each of which must fit in exactly one place.
    pub fn follow(&self, text: &str) {
        let (files, diffs) = (blocks(text, "save as"), blocks(text, "apply to"));
        assert!(files.len() + diffs.len() > 0);
        files.into_iter().for_each(|(file, content)| _ = self.write(file, content));
        for (file, diff) in diffs {
            let without = |sign| {
                diff.lines()
                    .filter(|line| !line.starts_with(sign))
                    .map(|line| format!("{}\n", line.get(1..).unwrap_or("")))
                    .collect::<String>()
            };
            self.edit(file, &without('+'), &without('-'));
        }
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.path(file)).unwrap();
        assert_eq!(text.matches(old).count(), 1, "in {file}:\n{old}");
        self.write(file, text.replace(old, new));
    }
}
