//! The arguments that several subcommands share: a transcript, an engine and a budget.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use creel::{Engine, Runtime, Transcript};

use crate::console::remark;

/// When neither the command line nor a session's last request gives one.
pub const DEFAULT_BUDGET: u32 = 200_000;

/// Reads a transcript from a file, or from standard input for `-`, and prints its warnings.
pub fn transcript(path: &Path) -> Result<Transcript> {
    creel::tokens::preload();
    let piped = path == Path::new("-");
    let name = match piped {
        true => "standard input".into(),
        false => path.display().to_string(),
    };
    let read = || {
        let mut bytes = Vec::new();
        match piped {
            true => drop(std::io::stdin().read_to_end(&mut bytes)?),
            false => bytes = std::fs::read(path)?,
        }
        anyhow::Ok(Transcript::read(bytes)?)
    };
    let transcript = read().with_context(|| name.clone())?;
    for warning in &transcript.warnings {
        remark(format_args!("warning: {name}: {warning}"));
    }
    Ok(transcript)
}

#[derive(clap::Args)]
pub struct EngineArg {
    /// A built-in name (legacy, lossless), an installed name or a .wasm file [default: the one in
    /// the settings, else legacy]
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
