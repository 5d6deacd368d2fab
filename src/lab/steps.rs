//! The numbers that `frame.rs` gives its steps.

pub const WAIT: u32 = 1;
pub const ACQUIRE: u32 = 2;
pub const TRACE: u32 = 3;
pub const SWAP: u32 = 5;
pub const RESOLVE: u32 = 7;
pub const BLIT: u32 = 10;
pub const PANEL: u32 = 12;
pub const SUBMIT: u32 = 14;
pub const PRESENT: u32 = 15;

/// Those of steps 3 to 13 are the labels in the command buffer.
pub const LABELS: [&str; 15] = [
    "wait",
    "acquire",
    "trace",
    "barrier after trace",
    "swap",
    "barrier before resolve",
    "resolve",
    "barrier after resolve",
    "barrier before blit",
    "blit",
    "barrier before panel",
    "panel",
    "barrier before present",
    "submit",
    "present",
];

pub fn number(label: &str) -> Option<u32> {
    (1..).zip(LABELS).find(|(_, known)| *known == label).map(|(number, _)| number)
}

pub fn label(number: u32) -> &'static str {
    LABELS[number as usize - 1]
}

#[test]
fn each_label_of_the_frame_follows_its_number() {
    let (mut step, mut labels) = (0, 0);
    for line in include_str!("../frame.rs").lines().map(str::trim) {
        if let Some(number) = line.strip_prefix("// ").and_then(|text| text.split_once(". ")?.0.parse().ok()) {
            step = number;
        } else if let Some(rest) = line.strip_prefix("vk.label(cmd, c\"") {
            assert_eq!(rest.strip_suffix("\");"), Some(label(step)));
            labels += 1;
        }
    }
    assert_eq!(labels, 11);
}
