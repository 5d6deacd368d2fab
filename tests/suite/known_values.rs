//! Small files whose right picture is known: `tests/cases/cases.json` gives each one's command, value and reason.

use crate::support::program::{Folder, run};
use crate::support::{mean, program, traversal};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    why: String,
    render: String,
    /// The linear mean of the picture, or of `pixels`: left, top, right and bottom.
    want: Option<Colour>,
    #[serde(default)]
    within: f64,
    pixels: Option<[usize; 4]>,
    /// What the one warning or the error has to contain. Without this, there may be none.
    says: Option<String>,
    #[serde(default)]
    exits: i32,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Colour {
    Grey(f64),
    Rgb([f64; 3]),
}

fn fault(case: &Case, folder: &Folder, ran: &program::Ran) -> Option<String> {
    let told = ran.err.lines().filter(|line| line.starts_with("warning: ") || line.starts_with("meanlight: "));
    let is_told_rightly = match (&case.says, &told.collect::<Vec<_>>()[..]) {
        (Some(words), [line]) => line.contains(words),
        (None, []) => true,
        _ => false,
    };
    if ran.code != case.exits || !is_told_rightly {
        return Some(format!("exit code {}\n{}", ran.code, ran.err));
    }
    let want = match *case.want.as_ref()? {
        Colour::Grey(value) => [value; 3],
        Colour::Rgb(colour) => colour,
    };
    let picture = folder.exr("picture.exr");
    let [width, height] = picture.size.map(|side| side as usize);
    let [left, top, right, bottom] = case.pixels.unwrap_or([0, 0, width, height]);
    let region = || picture.values.chunks(width).take(bottom).skip(top).flat_map(|row| &row[left..right]);
    let got = [0, 1, 2].map(|channel| mean(region().map(|pixel| pixel[channel].into())));
    let is_right = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= case.within);
    (!is_right).then(|| format!("{got:.3?}, and not {want:?}"))
}

#[test]
fn every_case_gives_its_value_or_its_warning() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let cases: BTreeMap<String, Case> =
        serde_json::from_slice(&std::fs::read(inputs.join("cases.json")).unwrap()).unwrap();
    let mut faults = String::new();
    for (name, case) in &cases {
        assert!(case.want.is_some() || case.says.is_some(), "{name} expects nothing");
        let folder = Folder::new();
        let mut command = folder.command(&format!("render {} --traversal {} --validate -o", case.render, traversal()));
        let ran = run(command.arg(folder.path("picture.exr")).current_dir(&inputs));
        faults.extend(fault(case, &folder, &ran).map(|fault| format!("{name} ({}): {fault}\n", case.why)));
    }
    assert!(faults.is_empty(), "{faults}");
}
