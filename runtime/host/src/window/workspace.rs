//! Reading a workspace from disk. Nothing outside its folder is read, wherever a link points.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::files::{self, File};
use super::skills::{self, Skill};
use crate::config::Bootstrap;

/// The largest file that is read. It is OpenClaw's limit, a hundred times what is injected.
const MAX_FILE_BYTES: u64 = 2 << 20;

/// A workspace, or a file in it, that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}", path.display())]
pub struct WorkspaceError {
    path: PathBuf,
    source: io::Error,
}

/// The files and skills of an agent's workspace, as they were when it was read.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) limits: Bootstrap,
    pub(super) files: Vec<File>,
    pub(super) skills: Vec<Skill>,
    warnings: Vec<String>,
}

impl Workspace {
    /// Reads the workspace in a folder.
    pub fn read(folder: &Path, limits: &Bootstrap) -> Result<Self, WorkspaceError> {
        let failed = |path: &Path, source| WorkspaceError {
            path: path.to_owned(),
            source,
        };
        let root = fs::read_dir(folder)
            .and_then(|_| folder.canonicalize())
            .map_err(|source| failed(folder, source))?;
        let mut reader = Reader {
            root,
            warnings: Vec::new(),
        };
        let mut files = Vec::new();
        for name in files::NAMES {
            let path = reader.root.join(name);
            let text = reader.text(&path).map_err(|source| failed(&path, source))?;
            files.push(File { name, text });
        }
        Ok(Self {
            skills: skills::discover(&mut reader),
            root: reader.root,
            limits: limits.clone(),
            files,
            warnings: reader.warnings,
        })
    }

    /// What was passed over, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Reads inside one folder, and keeps note of what it skips.
pub(super) struct Reader {
    pub root: PathBuf,
    warnings: Vec<String>,
}

impl Reader {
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
