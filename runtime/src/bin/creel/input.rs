//! The arguments that several subcommands share: a transcript, an engine and a budget.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use creel::{Engine, Outline, Runtime, Transcript};

use crate::console::remark;

/// When neither the command line nor a session's last request gives one.
pub const DEFAULT_BUDGET: u32 = 200_000;

/// Checks a transcript in a file, or on standard input for `-`, and prints its warnings.
pub fn outline(path: &Path) -> Result<Outline> {
    creel::tokens::preload();
    let read = || {
        if path == Path::new("-") {
            return from_stream(io::stdin());
        }
        let file = File::open(path)?;
        match file.metadata()?.is_file() {
            true => Ok(Outline::read(file)?),
            false => from_stream(file),
        }
    };
    let outline = read().with_context(|| name(path))?;
    for warning in &outline.warnings {
        remark(format_args!("warning: {}: {warning}", name(path)));
    }
    Ok(outline)
}

/// Like [`outline`], with every message in memory.
pub fn transcript(path: &Path) -> Result<Transcript> {
    outline(path)?.load().with_context(|| name(path))
}

/// A pipe cannot be read twice, so it is held.
fn from_stream(mut stream: impl Read) -> Result<Outline> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    Ok(Outline::read(Cursor::new(bytes))?)
}

fn name(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

#[derive(clap::Args)]
pub struct EngineArg {
    /// A built-in name (legacy, lossless), an installed name or a .wasm file [default: the one that
    /// a stored session last ran with, else the one in the settings, else legacy]
    #[arg(long, short, value_name = "ENGINE")]
    pub engine: Option<String>,
}

impl EngineArg {
    pub async fn load(&self, runtime: &Runtime) -> Result<Engine> {
        let name = self.engine.as_ref().unwrap_or(&runtime.config().engine);
        Ok(runtime.engine(name).await?)
    }

    /// Like [`load`](Self::load), but a stored session stays with the engine that it last ran with.
    pub async fn load_for(&self, runtime: &Runtime, session: &str) -> Result<Engine> {
        runtime.summary(session)?;
        match &self.engine {
            Some(name) => Ok(runtime.engine(name).await?),
            None => Ok(runtime.stored_engine(session).await?),
        }
    }
}

#[derive(clap::Args)]
pub struct BudgetArg {
    /// The most tokens for the messages and the system-prompt addition, such as 32000 or 32k
    #[arg(long, short, value_name = "TOKENS", default_value_t = DEFAULT_BUDGET, value_parser = tokens)]
    pub budget: u32,
}

/// Parses a number of tokens: `32000`, `32,000`, `32k` or `1m`.
pub fn tokens(text: &str) -> Result<u32, String> {
    let text = text.to_ascii_lowercase().replace([',', '_'], "");
    let (digits, unit) = match text.strip_suffix('k').or(text.strip_suffix('m')) {
        Some(digits) if text.ends_with('k') => (digits, 1_000),
        Some(digits) => (digits, 1_000_000),
        None => (&*text, 1),
    };
    let tokens = digits.parse::<u32>().ok().and_then(|n| n.checked_mul(unit));
    let tokens = tokens.filter(|&tokens| tokens > 0);
    tokens.ok_or_else(|| "expected a positive whole number of tokens, such as 32000 or 32k".into())
}
