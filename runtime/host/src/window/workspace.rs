//! An agent's workspace, read from disk.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{self, File};
use super::folder::Folder;
use super::skills::{self, Skill};
use crate::config::Bootstrap;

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
        let mut reader = Folder {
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
            skills: skills::discover(&mut reader, limits),
            root: reader.root,
            limits: limits.clone(),
            files,
            warnings: reader.warnings,
        })
    }

    /// What was skipped, and why.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
