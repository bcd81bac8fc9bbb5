//! Strings that look like identifiers, and that nobody will need to write again.

/// Standards and compilers' error codes, which are written like ticket numbers.
const STANDARDS: &[&str] = &["AES", "COVID", "GPT", "ISO", "RFC", "RSA", "SHA", "UTF"];
const ERROR_CODES: &[&str] = &["CS", "MSB", "TS"];
/// The modes that Git prints beside files.
const FILE_MODES: &[&str] = &["100644", "100755", "040000"];
/// How providers begin the ids of tool calls and their parts.
const CALL_IDS: &[&str] = &["call_", "fc_", "rs_", "srvtoolu_", "toolu_"];
/// What stands before a module's name in code. The name is relative to a file that no list shows.
const IMPORTS: &[&str] = &["from ", "import ", "import(", "require(", "mock("];
/// Other people's code, which shows up in stack traces.
const DEPENDENCIES: &[&str] = &[
    "node_modules/",
    "site-packages/",
    ".cargo/registry/",
    "__pycache__",
];

/// Whether a word is noise, given the text before it.
pub fn is_noise(before: &str, word: &str) -> bool {
    let is_import = || {
        let unquoted = before.strip_suffix(['"', '\''])?;
        let unquoted = unquoted.strip_suffix('\\').unwrap_or(unquoted);
        let is_module = word.starts_with(['.', '@']);
        Some(is_module && IMPORTS.iter().any(|it| unquoted.ends_with(it)))
    };
    // These are what is left of `*.test.ts` and `$(npm root)/lib`.
    let follows_pattern = before.ends_with(['*', ')', '}']) && !before.ends_with(" **");
    let is_fragment = follows_pattern && word.starts_with(['/', '.']);
    is_fragment
        || is_import() == Some(true)
        || is_colour(before, word)
        || is_standard(word)
        || before.ends_with("node:")
        || word.starts_with('@')
        || FILE_MODES.contains(&word)
        || (word.len() > 20
            && !word.contains('.')
            && CALL_IDS.iter().any(|it| word.starts_with(it)))
        || DEPENDENCIES.iter().any(|it| word.contains(it))
}

/// Six digits after `#` may also be a ticket, so they count as a colour only inside quotes.
fn is_colour(before: &str, word: &str) -> bool {
    if !matches!(word.len(), 6 | 8) || !word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return false;
    }
    let is_grey = word.len() == 6 && word[..2] == word[2..4] && word[..2] == word[4..];
    let has_letter = word.contains(char::is_alphabetic);
    let marked = before.strip_suffix('#');
    is_grey || marked.is_some_and(|before| has_letter || before.ends_with(['"', '\'', '`']))
}

fn is_standard(word: &str) -> bool {
    let is_number = |rest: &str| rest.bytes().all(|b| b.is_ascii_digit());
    let mut codes = ERROR_CODES.iter().filter_map(|it| word.strip_prefix(it));
    let is_plain = word
        .bytes()
        .all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'-');
    codes.any(is_number) || (is_plain && STANDARDS.iter().any(|it| word.starts_with(it)))
}
