//! Quotes words for the shell into which a user will paste them.

/// `None` if no quoting would make them safe to paste.
pub fn join(words: &[String]) -> Option<String> {
    let line =
        if cfg!(windows) { for_windows(words)? } else { shlex::try_join(words.iter().map(String::as_str)).ok()? };
    (crate::text::printable(&line) == line).then_some(line)
}

/// For cmd.exe and PowerShell alike. Double quotes are all that they share, and each expands some signs inside those.
fn for_windows(words: &[String]) -> Option<String> {
    let quoted = |word: &String| {
        // PowerShell cuts a word at a comma, and a word that starts with one dash at a dot too.
        let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "-_/\\:".contains(sign);
        if word.contains(['"', '“', '”', '„', '%', '!', '$', '`']) {
            None
        } else if !word.is_empty() && word.chars().all(|sign| is_plain(sign) || (sign == '.' && !word.starts_with('-')))
        {
            Some(word.clone())
        } else {
            // Backslashes before a quote count in pairs.
            Some(format!("\"{word}{}\"", &word[word.trim_end_matches('\\').len()..]))
        }
    };
    words.iter().map(quoted).collect::<Option<Vec<_>>>().map(|words| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_double_quotes_and_nothing_that_expands() {
        let words = [r"C:\a.glb", "--eye=-1.5,2,3", "a & b", r"my files\", ""].map(String::from);
        assert_eq!(for_windows(&words).unwrap(), r#"C:\a.glb "--eye=-1.5,2,3" "a & b" "my files\\" """#);
        assert!(["%PATH%", "$(calc)", "a\" & calc"].iter().all(|word| for_windows(&[word.to_string()]).is_none()));
    }
}
