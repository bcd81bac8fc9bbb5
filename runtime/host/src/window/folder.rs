//! Reading inside one folder. Nothing outside it is read, wherever a link points.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The largest file that is read. It is OpenClaw's limit, a hundred times what is injected.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// A folder, and what was skipped while it was read.
pub(super) struct Folder {
    pub root: PathBuf,
    pub warnings: Vec<String>,
}

impl Folder {
    pub fn skip(&mut self, path: &Path, why: impl std::fmt::Display) {
        self.warnings
            .push(format!("skipped {}: {why}", path.display()));
    }

    /// Where a path really leads. None if to nothing, or out of the workspace: a cloned folder
    /// must not be able to send a model the user's keys.
    pub fn resolve(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        match path.canonicalize() {
            Ok(real) if real.starts_with(&self.root) => Ok(Some(real)),
            Ok(_) => {
                self.skip(path, "it links to a place outside the workspace");
                Ok(None)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A file's text, the same whichever editor saved it.
    pub fn text(&mut self, path: &Path) -> io::Result<Option<String>> {
        let Some(real) = self.resolve(path)? else {
            return Ok(None);
        };
        let metadata = real.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > MAX_FILE_BYTES {
            let mebibytes = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!("it is over {mebibytes} MiB")));
        }
        let text = fs::read_to_string(real)?;
        let text = text.trim_start_matches('\u{feff}').trim_end();
        Ok(Some(text.replace("\r\n", "\n")))
    }
}
