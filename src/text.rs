//! Text for people: notes on stderr, and numbers made easy to read.

/// Prints a line on stderr. Unlike `eprintln!` it survives a closed pipe, and it keeps names that came
/// from a file from steering the terminal.
macro_rules! note {
    ($($argument:tt)*) => {{
        use std::io::Write;
        let lines: Vec<_> = format!($($argument)*).lines().map($crate::text::printable).collect();
        let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
    }};
}
pub(crate) use note;

/// The text with its control characters spelled out, those that reverse the reading order included.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// 1234567 as "1,234,567".
pub fn grouped(number: impl Into<u64>) -> String {
    match number.into() {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1000), large % 1000),
    }
}
