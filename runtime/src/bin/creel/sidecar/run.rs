//! `creel run`: a proxy for one command.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, anyhow};
use creel_embedders::proxy::Upstream;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use super::proxy::Planning;
use crate::console::remark;
use crate::{Globals, Verdict};

/// The variables that clients read a provider's address from, the address that they use without
/// those, and what they expect it to have after the host.
const PROVIDERS: [(&[&str], &str, &str); 2] = [
    (&["ANTHROPIC_BASE_URL"], "https://api.anthropic.com", ""),
    (
        &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        "https://api.openai.com",
        "/v1",
    ),
];

/// Clients differ on which spelling they read.
const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// Run a command with a proxy of its own, and say what the engine saved
#[derive(clap::Args)]
#[command(after_help = "The exit code is the command's.\n\nExample:\n  creel run -- opencode")]
pub struct Args {
    /// The provider's address [default: ANTHROPIC_BASE_URL and OPENAI_BASE_URL as they are set now,
    /// else Anthropic's and OpenAI's own]
    #[arg(long, value_name = "URL")]
    upstream: Option<Upstream>,
    #[command(flatten)]
    planning: Planning,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Verdict> {
    let proxy = args.planning.proxy(globals).await?;
    let mut command = tokio::process::Command::new(&args.command[0]);
    let mut servers = JoinSet::new();
    // Each provider has a port of its own, so that its key can reach no other.
    for (variables, usual, version) in PROVIDERS {
        let upstream = match &args.upstream {
            Some(upstream) => upstream.clone(),
            None => upstream_of(variables, usual)?,
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // The command adds to a variable what it would have added without creel.
        let is_whole =
            upstream.has_path() || (args.upstream.is_none() && first_set(variables).is_some());
        let version = if is_whole { "" } else { version };
        let address = format!("http://{}{version}", listener.local_addr()?);
        command.envs(variables.iter().map(|name| (name, &address)));
        let proxy = proxy.clone();
        servers.spawn(async move { proxy.serve(listener, upstream, Vec::new()).await });
    }
    // Otherwise a command behind an HTTP proxy would send that its requests, with their keys in the clear.
    let unproxied = unproxied_hosts();
    command.envs(NO_PROXY.map(|name| (name, &unproxied)));

    // Ctrl-C reaches the command too. It decides whether to end, and needs its proxy until then.
    let _interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let child = command.args(&args.command[1..]).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", args.command[0].display()))?;
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            _ = terminations.recv() => terminate(&child),
        }
    };
    drop(servers);
    match proxy.close().await {
        savings if savings.requests + savings.unplanned > 0 => remark(savings),
        _ => remark(
            "no request for a reply was answered; if the command ignores ANTHROPIC_BASE_URL and OPENAI_BASE_URL, \
             start `creel proxy` and put its address in the command's settings",
        ),
    }
    // Like a shell, report a signal as 128 more than its number.
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(Verdict::Exited(code.unwrap_or(1) as u8))
}

fn upstream_of(variables: &[&str], usual: &str) -> Result<Upstream> {
    let (name, address) = first_set(variables).unwrap_or((usual, usual.into()));
    address
        .parse()
        .map_err(|problem| anyhow!("{name}: {problem}"))
}

/// The hosts that the environment keeps from its HTTP proxy, and this machine.
fn unproxied_hosts() -> String {
    match first_set(&NO_PROXY) {
        // This stands for all hosts only while it stands alone.
        Some((_, hosts)) if hosts == "*" => hosts,
        Some((_, hosts)) => format!("{hosts},{}", Ipv4Addr::LOCALHOST),
        None => Ipv4Addr::LOCALHOST.to_string(),
    }
}

/// The name and the value of the first of these variables that has one.
fn first_set<'a>(variables: &[&'a str]) -> Option<(&'a str, String)> {
    let value = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    variables
        .iter()
        .find_map(|&name| Some((name, value(name)?)))
}

fn terminate(child: &tokio::process::Child) {
    if let Some(pid) = child.id() {
        // SAFETY: this takes no pointer, and the id is the child's until it has been waited for.
        unsafe { libc::kill(pid.cast_signed(), libc::SIGTERM) };
    }
}
