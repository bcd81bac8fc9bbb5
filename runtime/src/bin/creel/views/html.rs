//! `--html`, for the subcommands that replay.

use std::path::{Path, PathBuf};

use anyhow::Result;
use creel::Context;
use creel_embedders::replay::Report;
use creel_embedders::views::Page;
use parking_lot::Mutex;

use super::title;
use crate::output::Output;

#[derive(clap::Args)]
pub struct HtmlArg {
    /// Write one self-contained page, with charts and the treemap of every request
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
}

/// The page in the making. Without `--html`, it does nothing.
pub struct Html(Option<(Mutex<Page>, Output)>);

impl HtmlArg {
    /// Opens the file now, so that a bad path does not cost a long replay.
    pub fn begin(&self, transcript: &Path, replays: usize) -> Result<Html> {
        let file = self.html.as_deref().map(Output::create);
        let page = |file| (Page::new(title(transcript), replays).into(), file);
        Ok(Html(file.transpose()?.map(page)))
    }
}

impl Html {
    pub fn record(&self, replay: usize, context: &Context) -> Result<()> {
        if let Some((page, _)) = &self.0 {
            page.lock().record(replay, context)?;
        }
        Ok(())
    }

    pub fn write(self, reports: &[Report]) -> Result<()> {
        if let Some((page, file)) = self.0 {
            file.finish_with(&page.into_inner().html(reports))?;
        }
        Ok(())
    }
}
