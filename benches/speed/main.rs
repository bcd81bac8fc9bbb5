//! Times each feature through each interface, at several sizes, beside two baselines.
//!
//! `docs/performance.md` has the method and the figures.

mod baselines;
mod cli;
mod corpus;
mod library;
mod rpc;
mod table;
mod upkeep;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use corpus::Corpus;
use table::Table;

const BUDGET: u32 = 200_000;
const SESSION: &str = "bench";

#[derive(Parser)]
struct Options {
    /// The lengths of the generated sessions, in messages
    #[arg(long, value_delimiter = ',', default_value = "1k,10k,100k,1m", value_parser = count)]
    sizes: Vec<u32>,
    /// A transcript to time beside them
    #[arg(long)]
    transcript: Vec<PathBuf>,
    /// Leave these out
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// Only write a generated session of the first size to this file
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Cli,
    Rpc,
    Crowd,
    Endurance,
    Baselines,
    Upkeep,
    Plugin,
}

fn count(text: &str) -> Result<u32> {
    let digits = text
        .to_lowercase()
        .replace('k', "000")
        .replace('m', "000000");
    Ok(digits.parse()?)
}

/// One session on disk, and the home that it is imported into.
struct Subject {
    file: PathBuf,
    home: PathBuf,
}

impl Subject {
    fn creel(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_creel"));
        command
            .env("CREEL_HOME", &self.home)
            .env("CREEL_CACHE", cache());
        command
    }
}

/// Beside the build, so that it is on a real disk: a temporary folder may be in memory.
fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled")
}

fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let wants = |part| !options.skip.contains(&part);
    if let (Some(file), Some(&size)) = (&options.write, options.sizes.first()) {
        return Corpus::new(size.into()).write(file, size);
    }

    // On Linux a child's peak memory is never below its parent's, so it is measured first.
    if wants(Part::Crowd) {
        rpc::crowd()?;
    }
    if wants(Part::Endurance) {
        rpc::endurance()?;
    }
    let (folder, mut table, mut subjects) = (scratch()?, Table::default(), Vec::new());
    let mut subject = |name: String, file| {
        let home = folder.path().join(subjects.len().to_string());
        subjects.push((name, Subject { file, home }));
    };
    for &size in &options.sizes {
        let file = folder.path().join(format!("{size}.jsonl"));
        Corpus::new(size.into()).write(&file, size)?;
        subject(indicatif::HumanCount(size.into()).to_string(), file);
    }
    for file in &options.transcript {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        subject(name.into(), repo("").join(file));
    }
    for (name, subject) in &subjects {
        table.column(name);
        cli::import(subject, &mut table)?;
    }

    for (name, subject) in &subjects {
        table.column(name);
        library::run(subject, &mut table).await?;
        if wants(Part::Rpc) {
            rpc::run(subject, &mut table)?;
        }
        if wants(Part::Cli) {
            cli::run(subject, &mut table)?;
        }
        if wants(Part::Baselines) {
            baselines::run(subject, &mut table).await?;
        }
        if wants(Part::Upkeep) {
            upkeep::run(subject, &mut table).await?;
        }
    }
    println!("{table}");

    if wants(Part::Plugin) {
        let sizes = options.sizes.iter().map(u32::to_string);
        let mut plugin = Command::new(repo("openclaw-plugin/bench.sh"));
        plugin
            .args(sizes)
            .env("CREEL_BIN", env!("CARGO_BIN_EXE_creel"));
        ensure!(plugin.status()?.success(), "the plugin's benchmark failed");
    }
    Ok(())
}
