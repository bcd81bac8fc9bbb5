//! Finds the strings that are useless unless they are exact: paths, URLs and ids.
//!
//! The host and the built-in guests share it, so that what a summary keeps is what the host checks.
//! It reads prose, code and JSON text alike. A credential is never an identifier, nor is a URL that
//! holds one.

mod noise;

use std::ops::Range;

use creel_secrets::MARK;
use noise::is_noise;

/// Anything longer is data, not a name.
const LONGEST_PATH: usize = 400;
const LONGEST_ID: usize = 80;

/// What tells a bare file name from `object.field`.
const EXTENSIONS: &[&str] = &[
    "bash", "bib", "c", "cc", "cfg", "cjs", "conf", "cpp", "cs", "css", "csv", "dart", "docx",
    "gif", "go", "gradle", "gz", "h", "hpp", "html", "ini", "ipynb", "java", "jpeg", "jpg", "js",
    "json", "json5", "jsonl", "jsx", "kt", "lock", "lua", "md", "mdx", "mjs", "mp3", "mp4",
    "parquet", "pdf", "php", "png", "pptx", "proto", "ps1", "py", "rb", "rs", "rst", "scala",
    "scss", "sh", "sql", "sqlite", "svelte", "svg", "swift", "tar", "tex", "tf", "toml", "ts",
    "tsv", "tsx", "txt", "vue", "wasm", "wit", "xlsx", "xml", "yaml", "yml", "zig", "zip",
];

/// What sort of identifier one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file or a folder.
    Path,
    /// An address with a scheme.
    Url,
    /// A hash, a ticket, a booking code, an email or IP address, a version, or the like.
    Id,
    /// Perhaps a folder or a branch, as `packages/web-ui`, and perhaps prose, as `he/she/they`.
    Doubtful,
}

/// The identifiers in a text, in order, repeats included. Prose never passes for one.
pub fn find(text: &str) -> impl Iterator<Item = &str> {
    let certain = find_kinds(text).filter(|&(kind, _)| kind != Kind::Doubtful);
    certain.map(|(_, identifier)| identifier)
}

/// As [`find`], with the kind of each, and with the doubtful ones.
pub fn find_kinds(text: &str) -> impl Iterator<Item = (Kind, &str)> {
    find_outside(text, creel_secrets::find(text))
}

/// As [`find_kinds`], but faster, as it does not look for credentials. It is for a text that is
/// masked already, or whose identifiers are only compared and never copied.
pub fn find_unscreened(text: &str) -> impl Iterator<Item = (Kind, &str)> {
    find_outside(text, Vec::new())
}

fn find_outside(text: &str, secrets: Vec<Range<usize>>) -> impl Iterator<Item = (Kind, &str)> {
    let (mut rest, mut secrets) = (text, secrets.into_iter().peekable());
    std::iter::from_fn(move || {
        loop {
            let word = next_word(&mut rest)?;
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            while secrets.next_if(|secret| secret.end <= start).is_some() {}
            let has_secret = (secrets.peek()).is_some_and(|it| it.start < start + word.len());
            let is_wanted =
                |_: &Kind| !has_secret && !word.contains(MARK) && !is_noise(&text[..start], word);
            if let Some(kind) = classify(word).filter(is_wanted) {
                return Some((kind, word));
            }
        }
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'/' | b'~' | b'@' | b'+')
}

/// Takes the next run of characters that could be one identifier.
fn next_word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let bytes = rest.as_bytes();
    let mut start = 0;
    loop {
        match bytes.get(start..)? {
            [] => return None,
            // In JSON text, `\nsrc/a.rs` holds a line break and `src/a.rs`.
            [b'\\', b'n' | b'r' | b't' | b'\\', ..] => start += 2,
            [byte, ..] if is_word_byte(*byte) => break,
            _ => start += 1,
        }
    }
    let text = &rest[start..];
    let mut end = word_length(text);
    let follows = &text[end..];
    if follows.starts_with("://") || (end == 1 && follows.starts_with(":\\")) {
        end += address_length(follows, end == 1);
    }
    *rest = &text[end..];
    Some(text[..end].trim_end_matches(['.', ',', ':', ';', '!', '?', '-']))
}

fn word_length(text: &str) -> usize {
    let (mut end, mut in_path) = (0, false);
    while let Some(&byte) = text.as_bytes().get(end) {
        if is_word_byte(byte) {
            in_path |= byte == b'/';
            end += 1;
        } else if in_path && let Some(letter) = foreign_letter(text, end) {
            end += letter.len_utf8();
        } else {
            break;
        }
    }
    end
}

/// The non-ASCII letter at `at`, if it continues a path. Scripts from Thai upwards put no space
/// after a word, so in those it must begin a name or follow a letter like it.
fn foreign_letter(text: &str, at: usize) -> Option<char> {
    let letter = text[at..].chars().next()?;
    let before = text.as_bytes()[at - 1];
    let joins = letter < '\u{e00}' || before == b'/' || !before.is_ascii();
    (!letter.is_ascii() && letter.is_alphanumeric() && joins).then_some(letter)
}

/// How far a URL or a Windows path runs from its colon.
fn address_length(text: &str, windows: bool) -> usize {
    let mut depth = 0_usize;
    let ends = |&(at, next): &(usize, char)| match next {
        ']' if text[..=at].ends_with(MARK) => false,
        '(' => {
            depth += 1;
            false
        }
        ')' => depth.checked_sub(1).map(|less| depth = less).is_none(),
        '\\' => !windows,
        '"' | '\'' | '`' | '<' | '>' | ']' | '}' | '|' | '*' => true,
        _ => !next.is_ascii_graphic(),
    };
    let end = text.char_indices().find(ends);
    end.map_or(text.len(), |(at, _)| at)
}

fn classify(word: &str) -> Option<Kind> {
    if !(4..=LONGEST_PATH).contains(&word.len()) || word.bytes().all(|b| b.is_ascii_alphabetic()) {
        return None;
    }
    match word.split_once(':') {
        Some((_, address)) if address.len() <= "://".len() => None,
        Some((drive, _)) if drive.len() == 1 => Some(Kind::Path),
        Some(_) => Some(Kind::Url),
        None if word.contains('/') => classify_path(word),
        None if is_file_name(word) => Some(Kind::Path),
        None => (word.len() <= LONGEST_ID && is_id(word)).then_some(Kind::Id),
    }
}

fn is_file_name(word: &str) -> bool {
    let (stem, extension) = word.rsplit_once('.').unwrap_or_default();
    let product = extension == "js" && stem.starts_with(char::is_uppercase); // Node.js
    !stem.is_empty() && !product && EXTENSIONS.contains(&extension)
}

fn classify_path(word: &str) -> Option<Kind> {
    let (folder, name) = word.rsplit_once('/')?;
    let (_, extension) = name.rsplit_once('.').unwrap_or_default();
    if word.starts_with("//") || !word.chars().any(char::is_alphabetic) {
        return None;
    }
    let rooted = folder.starts_with('/') || ["./", "../", "~/"].iter().any(|r| word.starts_with(r));
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    if extension.starts_with(|first: char| first.is_ascii_alphabetic()) {
        Some(Kind::Path)
    } else if word.contains('+') || (word.len() > 40 && capitals * 4 > word.len()) {
        None // base64
    } else if rooted {
        Some(Kind::Path)
    } else {
        (folder.contains('/') || name.contains(['-', '_'])).then_some(Kind::Doubtful)
    }
}

fn is_id(word: &str) -> bool {
    if word.contains('+') || !word.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return false;
    }
    if let Some((_, domain)) = word.split_once('@') {
        return domain.contains('.') && domain.ends_with(char::is_alphabetic);
    }
    let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (digits, letters) = (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic));
    if word.contains('.') {
        return count(|&byte| byte == b'.') >= 2 && digits > letters && !word.contains("..");
    }
    if digits == word.len() {
        return digits >= 6 && !word.ends_with("000");
    }
    if word.len() < 6 || digits == 0 || letters == 0 {
        return false;
    }
    if count(u8::is_ascii_uppercase) == letters && !word.contains('_') {
        return true;
    }
    let hexadecimal = word.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    let numbers = word.split(|c: char| !c.is_ascii_digit());
    let scrambled = numbers.filter(|number| !number.is_empty()).count() >= 3;
    let numbered = digits >= 3
        && word.starts_with(char::is_alphabetic)
        && word.contains(['_', '-'])
        && word.ends_with(|c: char| !c.is_ascii_lowercase());
    (hexadecimal && word.len() >= 7) || scrambled || numbered
}

/// A summary without the bare words of the list of identifiers that ends it.
///
/// This is for summaries that were stored with no check for secrets. Without the text that stood
/// around such a word, a key cannot be told from a hash.
pub fn without_possible_keys(mut summary: String) -> String {
    const SHORTEST_KEY: usize = 8;
    const HEADING: &str = "Identifiers:";
    if let Some(start) = summary.rfind(HEADING) {
        let list = summary.split_off(start + HEADING.len());
        let is_safe = |word: &&str| word.len() < SHORTEST_KEY || word.contains(['/', '.']);
        summary += &Vec::from_iter(list.split(' ').filter(is_safe)).join(" ");
    }
    summary
}
