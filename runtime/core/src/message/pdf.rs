//! Counts the pages of a PDF, in time and memory that follow its size.
//!
//! PDF libraries follow a file's references and unpack its streams without limit, which a hostile
//! file can make as slow as it likes. Counting pages needs neither, so this searches the bytes.

use std::sync::LazyLock;

use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use regex::bytes::Regex;

/// The most that a file's object streams may unpack to, as a multiple of the file's size.
const EXPANSION: usize = 32;
const MOST_UNPACKED: usize = 64 << 20;
/// A shorter stream has no room for a page, and is not worth starting a decompressor for.
const SHORTEST_STREAM: usize = 48;

static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)/Type\s{0,8}/Page\b|/Count\s{1,8}[0-9]{1,9}|/ObjStm\b";
    Regex::new(pattern).expect("a valid pattern")
});

/// None if no page can be found, as in an encrypted file.
pub fn pages(file: &[u8]) -> Option<usize> {
    let mut tally = Tally::default();
    let mut allowance = (file.len() * EXPANSION).min(MOST_UNPACKED);
    // Since PDF 1.5, pages may be described inside compressed streams of objects.
    let mut streams = tally.add(file).into_iter().peekable();
    while let Some(start) = streams.next() {
        let object = &file[start..streams.peek().copied().unwrap_or(file.len())];
        let Some(keyword) = memchr::memmem::find(object, b"stream") else {
            continue;
        };
        let packed = object[keyword + b"stream".len()..].trim_ascii_start();
        if packed.len() < SHORTEST_STREAM {
            continue;
        }
        let unpacked = decompress_to_vec_zlib_with_limit(packed, allowance);
        let unpacked = unpacked.unwrap_or_else(|error| error.output);
        allowance = allowance.saturating_sub(unpacked.len());
        tally.add(&unpacked);
    }
    // Each figure can only be too high: a file that was edited keeps its old pages, and a table of
    // contents has a `/Count` too.
    let stated = Some(tally.largest_count).filter(|&count| count > 0);
    Some(tally.pages.min(stated.unwrap_or(usize::MAX))).filter(|&pages| pages > 0)
}

#[derive(Default)]
struct Tally {
    /// How many objects say that they are a page.
    pages: usize,
    /// The largest `/Count`. The root of the tree of pages has the number of pages there.
    largest_count: usize,
}

impl Tally {
    /// Searches some bytes, and returns the places at which they announce a stream of objects.
    fn add(&mut self, bytes: &[u8]) -> Vec<usize> {
        let mut streams = Vec::new();
        for mark in MARKS.find_iter(bytes) {
            if let Some(digits) = mark.as_bytes().strip_prefix(b"/Count") {
                let count = String::from_utf8_lossy(digits).trim().parse();
                self.largest_count = self.largest_count.max(count.unwrap_or(0));
            } else if mark.as_bytes() == b"/ObjStm" {
                streams.push(mark.end());
            } else {
                self.pages += 1;
            }
        }
        streams
    }
}
