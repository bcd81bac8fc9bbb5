//! Finds the strings that are useless unless exact: paths, URLs, hashes and other ids.
//!
//! Prose must never pass for an identifier, because the `strict` policy strikes from a summary any
//! identifier that its source lacks. So `and/or`, `e.g.` and `10-minute` are not found.

use std::sync::LazyLock;

use regex::Regex;

/// Anything longer is data, such as an encoded image.
const LONGEST: usize = 300;

/// Without a folder, only these tell a file from a field access.
const EXTENSIONS: &[&str] = &[
    "c", "cc", "cfg", "conf", "cpp", "cs", "css", "csv", "docx", "gif", "go", "gz", "h", "hpp",
    "html", "ini", "ipynb", "java", "jpeg", "jpg", "js", "json", "json5", "jsonl", "jsx", "kt",
    "lock", "lua", "md", "mjs", "pdf", "php", "png", "proto", "py", "rb", "rs", "sh", "sql",
    "sqlite", "svg", "swift", "tar", "tf", "toml", "ts", "tsx", "txt", "vue", "wasm", "wit",
    "xlsx", "xml", "yaml", "yml", "zip",
];

/// Names that are written like ticket numbers.
const STANDARDS: &[&str] = &["AES", "COVID", "GPT", "ISO", "RFC", "RSA", "SHA", "UTF"];

static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let url = r#"[a-z][a-z0-9+]*://[[:graph:]&&[^"'`<>\\)\]},|*]]+"#;
    let windows_path = r"(?-u:\b)[A-Z]:\\[[:word:].\\-]+";
    // Call arguments are JSON, where the `n` of `\n` is no part of the next word.
    let escape = r"\\[nrt]";
    let word = r"[[:word:]À-ÖØ-öø-ɏ./~@+-]*";
    let pattern = format!("{url}|{windows_path}|{escape}|{word}[0-9./@]{word}");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Each identifier in a text, in order, repeats included.
pub fn find(text: &str) -> impl Iterator<Item = &str> {
    CANDIDATE
        .find_iter(text)
        .map(|word| word.as_str().trim_start_matches(['-', '+']))
        .map(|word| word.trim_end_matches(['.', ':', ';', '!', '?', '-']))
        .filter(|word| (4..=LONGEST).contains(&word.len()) && is_identifier(word))
}

/// Whether something that [`find`] returned names a file or a folder.
pub fn is_path(word: &str) -> bool {
    if word.contains(':') {
        return word.contains(":\\");
    }
    let Some((folder, name)) = word.rsplit_once('/') else {
        return is_file_name(word);
    };
    let rooted = word.starts_with('/') && folder.contains(char::is_alphabetic);
    let relative = ["./", "../", "~/"].iter().any(|p| word.starts_with(p));
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    rooted || relative || extension.is_some_and(|e| e.starts_with(char::is_alphabetic))
}

fn is_identifier(word: &str) -> bool {
    word.contains("://") || is_path(word) || is_address(word) || is_number(word) || is_code(word)
}

fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(stem, extension)| {
        let product = extension == "js" && stem.starts_with(char::is_uppercase); // Node.js
        stem.len() > 1 && !product && EXTENSIONS.contains(&extension)
    })
}

fn is_address(word: &str) -> bool {
    word.split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

/// A long serial number, a version with three parts, or an IPv4 address.
fn is_number(word: &str) -> bool {
    let number = word.strip_prefix('v').unwrap_or(word);
    number.split('.').all(is_digits)
        && match number.matches('.').count() {
            0 => number.len() >= 7 && !number.ends_with("000"),
            dots => dots >= 2,
        }
}

/// A hash, a UUID, a ticket number, or a key such as `user_3668` or `ZFA04Y`.
fn is_code(word: &str) -> bool {
    if word.contains(['.', '/']) {
        return false;
    }
    let ticket = word.split_once('-').is_some_and(|(project, rest)| {
        let named = project.len() > 1 && project.bytes().all(|b| b.is_ascii_uppercase());
        let numbered = rest
            .split('-')
            .any(|part| part.len() > 1 && is_digits(part));
        named && numbered && !STANDARDS.contains(&project)
    });
    let keyed = word
        .rsplit_once('_')
        .is_some_and(|(_, number)| number.len() >= 3 && is_digits(number));
    let uuid = word.len() == 36 && word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    ticket || keyed || uuid || word.split(['-', '_']).any(is_scrambled)
}

/// Letters and digits mixed as no word is. `base64` and `1500ms` are words.
fn is_scrambled(part: &str) -> bool {
    let bytes = part.as_bytes();
    let digits = bytes.iter().filter(|b| b.is_ascii_digit()).count();
    let switches = bytes
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
        .count();
    let hash = part.len() >= 7 && bytes.iter().all(u8::is_ascii_hexdigit);
    let serial = digits >= 3
        && part.starts_with(char::is_uppercase)
        && !STANDARDS.contains(&part.trim_end_matches(|c: char| c.is_ascii_digit()));
    let capitals = !bytes.iter().any(u8::is_ascii_lowercase);
    let mixed = switches >= 3 || (switches == 2 && (capitals || digits >= 3));
    part.len() >= 6 && switches > 0 && (hash || serial || mixed)
}

fn is_digits(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit())
}
