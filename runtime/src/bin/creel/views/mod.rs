//! The subcommands that show contexts and compare engines.

mod compare;
mod context;
mod html;
mod replay;
mod status;
mod workspace;

use std::path::Path;

pub use html::HtmlArg;
pub use replay::Replay;
pub use workspace::{Surround, WorkspaceArg};

use crate::{Globals, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Compare(compare::Compare),
    Context(context::Context),
    Status(status::Status),
}

pub async fn run(command: Command, globals: &Globals) -> anyhow::Result<Verdict> {
    match command {
        Command::Compare(command) => command.run(globals).await,
        Command::Context(command) => command.run(globals).await,
        Command::Status(command) => command.run(globals).await,
    }
}

/// What a view calls a transcript. Its folder is left out, since pictures and pages get shared.
fn title(file: &Path) -> String {
    match file.file_name() {
        Some(name) if name != "-" => name.to_string_lossy().into_owned(),
        _ => "standard input".into(),
    }
}
