//! `creel proxy`: an engine between any agent and its model.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use creel_embedders::proxy::{Proxy, Upstream};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::console::remark;
use crate::input::{DEFAULT_BUDGET, tokens};
use crate::{Globals, Verdict};

/// Stand between an agent and its model, and have an engine plan every request
#[derive(clap::Args)]
#[command(after_help = "Example:
  creel proxy --upstream https://api.anthropic.com
  ANTHROPIC_BASE_URL=http://127.0.0.1:8740 my-agent")]
pub struct Args {
    /// The provider's address, such as https://api.anthropic.com or https://api.openai.com
    #[arg(long, value_name = "URL")]
    upstream: Upstream,
    /// The address to listen on; port 0 takes any free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8740")]
    listen: SocketAddr,
    /// A host name by which clients may reach the proxy, beside localhost; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    planning: Planning,
}

#[derive(clap::Args)]
pub struct Planning {
    /// A built-in name (legacy, lossless), an installed name or a .wasm file
    #[arg(long, short, value_name = "ENGINE", default_value = "lossless")]
    engine: String,
    /// The most tokens for a whole prompt, such as 100000 or 100k
    #[arg(long, short, value_name = "TOKENS", default_value_t = DEFAULT_BUDGET, value_parser = tokens)]
    budget: u32,
}

impl Planning {
    pub async fn proxy(&self, globals: &Globals) -> Result<Proxy> {
        creel::tokens::preload();
        let runtime = globals.runtime().await?;
        let engine = runtime.engine(&self.engine).await?;
        Ok(Proxy::new(runtime, engine, self.budget)?)
    }
}

pub async fn run(args: Args, globals: &Globals) -> Result<Verdict> {
    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
    let proxy = args.planning.proxy(globals).await?;
    let (address, mut terminate) = (listener.local_addr()?, signal(SignalKind::terminate())?);
    remark(format_args!(
        "listening on http://{address} for {}",
        args.upstream
    ));
    if !address.ip().is_loopback() {
        remark("warning: other machines can reach the proxy, and their keys come unencrypted");
    }
    tokio::select! {
        served = proxy.serve(listener, args.upstream, args.allow_host) => served?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
        _ = terminate.recv() => {}
    }
    remark(proxy.close().await);
    Ok(Verdict::Fine)
}
