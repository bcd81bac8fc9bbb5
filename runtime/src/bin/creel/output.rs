//! Files that a command writes. They may hold conversation text, so they are private.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempPath};

use crate::console::unless_unread;

/// A file in the making. What was there before stays until [`finish`](Self::finish).
pub struct Output {
    file: BufWriter<File>,
    /// Where it is being written, and where it belongs. None for a pipe or a device.
    rename: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Refuses a file that the command line also names for something else.
    pub fn create(path: &Path) -> Result<Self> {
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        ensure!(
            !real.is_file() || arguments().filter(|named| *named == real).count() <= 1,
            "{} is the input: name another file to write",
            path.display()
        );
        let open = || -> io::Result<_> {
            if path.exists() && !path.is_file() {
                return Ok((File::create(path)?, None));
            }
            let folder = real.parent().unwrap_or(&real);
            let (file, temporary) = NamedTempFile::new_in(folder)?.into_parts();
            Ok((file, Some((temporary, real.clone()))))
        };
        let (file, rename) = open().with_context(|| format!("cannot write {}", path.display()))?;
        let file = BufWriter::new(file);
        Ok(Self { file, rename })
    }

    /// Writes all of the file at once.
    pub fn finish_with(mut self, text: &str) -> Result<()> {
        let written = self.write_all(text.as_bytes()).map_err(Into::into);
        unless_unread(written.and_then(|()| self.finish()))
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        if let Some((temporary, path)) = self.rename {
            temporary.persist(path)?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// The files that the command line names.
fn arguments() -> impl Iterator<Item = PathBuf> {
    std::env::args_os().skip(1).filter_map(|argument| {
        let value = argument.to_str().and_then(attached_value);
        value
            .map_or(Path::new(&argument), Path::new)
            .canonicalize()
            .ok()
    })
}

/// The value in `--name=VALUE`, `-n=VALUE` or `-nVALUE`.
fn attached_value(argument: &str) -> Option<&str> {
    match argument.strip_prefix("--") {
        Some(long) => long.split_once('=').map(|(_, value)| value),
        None => {
            let value = argument.strip_prefix('-')?.get(1..)?;
            Some(value.strip_prefix('=').unwrap_or(value))
        }
    }
}
