//! `creel backup`: a copy of the store.

use std::path::PathBuf;

use anyhow::{Context, Result};
use creel::text::printable_line;

use crate::console::say;
use crate::{Globals, Verdict};

/// Copy the store to a private file that opens as creel.db; a gateway may be running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel backup ~/backups/creel-2026-03-01.db")]
pub struct Backup {
    /// The file to write, which must not exist
    file: PathBuf,
}

impl Backup {
    pub fn run(self, globals: &Globals) -> Result<Verdict> {
        let name = printable_line(&self.file.to_string_lossy());
        let written = globals.builder()?.backup(&self.file);
        written.with_context(|| format!("cannot back up to {name}"))?;
        say(format_args!("Wrote {name}"))?;
        Ok(Verdict::Fine)
    }
}
