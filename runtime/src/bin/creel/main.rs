//! The `creel` command: parses arguments, runs one subcommand, and maps the result to an exit code.

mod assemble;
mod chat;
mod checks;
mod console;
mod globals;
mod heaps;
mod input;
mod names;
mod output;
mod shipping;
mod sidecar;
mod stored;
mod views;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use creel::text::printable;
use globals::Globals;
use tracing::level_filters::LevelFilter;

/// Runs OpenClaw context engines as sandboxed WebAssembly components.
#[derive(Parser)]
#[command(name = "creel", version, max_term_width = 100)]
#[command(after_help = "Exit codes: 0 fine; 1 the engine was at fault; 2 bad usage or input.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Assemble(assemble::Assemble),
    Replay(views::Replay),
    #[command(flatten)]
    Views(views::Command),
    #[command(flatten)]
    Stored(stored::Command),
    #[command(flatten)]
    Chat(chat::Command),
    #[command(flatten)]
    Checks(checks::Command),
    #[command(flatten)]
    Shipping(shipping::Command),
    #[command(flatten)]
    Sidecar(sidecar::Command),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  creel completions bash >> ~/.bash_completion")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    /// The output is sound, but an engine misbehaved or a check failed.
    Faulty,
    /// It ran another program, which ended with this code.
    Exited(u8),
}

impl Verdict {
    fn faulty_if(at_fault: bool) -> Self {
        if at_fault { Self::Faulty } else { Self::Fine }
    }
}

fn main() -> ExitCode {
    if let Ok(this) = std::env::current_exe() {
        creel::sandbox::use_compiler(this);
    }
    let cli = Cli::parse();
    let level = match cli.globals.verbose {
        0 => LevelFilter::WARN,
        1 => LevelFilter::INFO,
        _ => LevelFilter::DEBUG,
    };
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .without_time()
        // It would report a closed standard error there, and panic.
        .log_internal_errors(false)
        .init();

    if matches!(cli.command, Command::Sidecar(_)) {
        heaps::limit();
    }
    match run(cli) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Faulty) => ExitCode::from(1),
        Ok(Verdict::Exited(code)) => ExitCode::from(code),
        Err(error) if console::is_unread(&error) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "creel: {}", printable(&format!("{error:#}"))).ok();
            ExitCode::from(2)
        }
    }
}

#[tokio::main]
async fn run(Cli { command, globals }: Cli) -> anyhow::Result<Verdict> {
    match command {
        Command::Assemble(command) => command.run(&globals).await,
        Command::Replay(command) => command.run(&globals).await,
        Command::Views(command) => views::run(command, &globals).await,
        Command::Stored(command) => stored::run(command, &globals).await,
        Command::Chat(command) => chat::run(command, &globals).await,
        Command::Checks(command) => checks::run(command, &globals).await,
        Command::Shipping(command) => shipping::run(command, &globals).await,
        Command::Sidecar(command) => sidecar::run(command, &globals).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "creel", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Verdict::Fine)
        }
    }
}
