//! Splits a line of a shell command into steps and words, as far as it takes to find a file's name.

const SHELLS: [&str; 5] = ["bash", "sh", "zsh", "pwsh", "powershell"];
const QUOTES: [char; 2] = ['"', '\''];

/// The commands of a line, or of the script that it hands to another shell.
pub fn steps(line: &str) -> impl Iterator<Item = &str> {
    split(script(line).unwrap_or(line), |c| c == ';' || c == '&')
}

pub fn words(step: &str) -> impl Iterator<Item = &str> {
    split(step, char::is_whitespace).map(|word| word.trim_matches(QUOTES))
}

/// Whether a word of a command is a file's name. Without an extension it is more often a folder's.
pub fn is_file(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    let is_build_file = name.starts_with(char::is_uppercase) && name.ends_with("file");
    let (stem, extension) = word.rsplit_once('.').unwrap_or_default();
    // With no folder in it, a word with brackets or spaces is more often a pattern.
    let is_plain = |c: char| {
        c.is_alphanumeric() || "/\\._-~@:".contains(c) || name != word && "[]()+ ".contains(c)
    };
    let is_extension =
        extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric);
    let has_name = is_extension && !stem.is_empty() || is_build_file;
    has_name && !word.starts_with('-') && word.chars().all(is_plain)
}

fn script(line: &str) -> Option<&str> {
    let (program, mut rest) = line.trim().split_once(' ')?;
    let program = program.rsplit('/').next()?.trim_end_matches(".exe");
    if !SHELLS.contains(&program) || !rest.starts_with('-') {
        return None;
    }
    while rest.starts_with('-') {
        rest = rest.split_once(' ')?.1;
    }
    let unquoted = |quote| {
        rest.strip_prefix(quote)
            .map(|it| it.trim_end_matches(quote))
    };
    QUOTES.into_iter().find_map(unquoted).or(Some(rest))
}

/// Splits at separators that are outside quotes.
fn split(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut open = None;
    text.split(move |c| {
        match open {
            None if QUOTES.contains(&c) => open = Some(c),
            Some(quote) if quote == c => open = None,
            _ => {}
        }
        open.is_none() && is_separator(c)
    })
}
