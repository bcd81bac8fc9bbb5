//! Files that zstd compressed, as Codex and OpenClaw compress the sessions that are no longer used.

use std::io::{self, BufRead, Read, Seek};

use tempfile::SpooledTempFile;

use super::error::{MAX_UNPACKED_BYTES, Problem};

const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// More than this goes to a temporary file that has no name.
const HELD_BYTES: usize = 16 << 20;

/// Somewhere to put a transcript that has to be read twice.
pub fn temporary_file() -> SpooledTempFile {
    tempfile::spooled_tempfile(HELD_BYTES)
}

pub fn is_packed(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

pub fn to_temporary_file(packed: impl BufRead) -> Result<SpooledTempFile, Problem> {
    let mut file = temporary_file();
    let unpack = || {
        let mut text = zstd::Decoder::with_buffer(packed)?.take(MAX_UNPACKED_BYTES + 1);
        let bytes = io::copy(&mut text, &mut file)?;
        file.rewind().map(|()| bytes)
    };
    match unpack().map_err(Problem::Unpack)? {
        ..=MAX_UNPACKED_BYTES => Ok(file),
        _ => Err(Problem::UnpacksTooLarge),
    }
}
