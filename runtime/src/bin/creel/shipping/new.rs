//! `creel new`: starts a project from a template.

use std::path::PathBuf;

use anyhow::{Context, bail};
use creel::install::Name;
use creel::text::printable_line;
use creel_embedders::scaffold::Template;

use crate::Verdict;
use crate::console::say;

/// Start a new engine or compaction provider
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel new tidy --lang typescript")]
pub struct Args {
    /// The folder to create. Its last part names the engine
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
    /// Write a compaction provider, not an engine (Rust only)
    #[arg(long)]
    provider: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "ts")]
    Typescript,
    #[value(alias = "py")]
    Python,
}

pub fn run(args: Args) -> anyhow::Result<Verdict> {
    let template = match (args.lang, args.provider) {
        (Language::Rust, false) => Template::Rust,
        (Language::Rust, true) => Template::RustProvider,
        (Language::Typescript, false) => Template::TypeScript,
        (Language::Python, false) => Template::Python,
        (_, true) => bail!("there is a provider template for Rust only"),
    };
    let last = args.folder.file_name().unwrap_or(args.folder.as_os_str());
    let name: Name = last.to_string_lossy().parse()?;
    let folder = printable_line(&args.folder.to_string_lossy());
    template
        .write(&name, &args.folder)
        .with_context(|| format!("cannot create {folder}"))?;

    let build = template.build_command();
    say(format_args!(
        "Created {folder}. In that folder, run:\n  {build}\n  creel conform {name}.wasm"
    ))?;
    Ok(Verdict::Fine)
}
