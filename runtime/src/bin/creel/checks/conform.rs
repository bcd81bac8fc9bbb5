//! `creel conform`: the conformance checks, on one engine or provider.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use creel::config::EngineSettings;
use creel::sandbox::Guest;
use creel_embedders::conform::{self, CHECKS, Case, Options, Report, Saved};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use crate::console::{say, say_json};
use crate::output::Output;
use crate::{Globals, Verdict, input};

/// What `--transcript` is tried with, unless `--budget` says.
const ENGINE_BUDGET: u32 = 32_000;
const SUMMARY_TARGET: u32 = 2_000;

/// Check that an engine or a compaction provider behaves
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  creel conform my-engine.wasm\n  \
    creel conform my-engine.wasm --transcript session.jsonl --junit report.xml")]
pub struct Args {
    /// A .wasm file, a built-in name or an installed name
    #[arg(required_unless_present = "list")]
    engine: Option<String>,
    /// Run only this check or group; may be repeated
    #[arg(long, value_name = "CHECK")]
    only: Vec<String>,
    /// Also try this conversation; with --only, those checks run on it instead of on their own
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// The budget for --transcript [default: 32k]; for a provider, the length of summary to aim for
    /// [default: 2k]
    #[arg(long, short, value_name = "TOKENS", requires = "transcript", value_parser = input::tokens)]
    budget: Option<u32>,
    /// Picks the generated conversations
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Where to save the conversations that fail
    #[arg(long, value_name = "FOLDER", default_value = "conform-failures")]
    save: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the table of checks, and run none
    #[arg(long, conflicts_with = "engine")]
    list: bool,
}

pub async fn run(args: Args, globals: &Globals) -> Result<Verdict> {
    let Some(name) = &args.engine else {
        say(conform::reference().trim_end())?;
        return Ok(Verdict::Fine);
    };
    let transcript = args
        .transcript
        .as_deref()
        .map(input::transcript)
        .transpose()?;
    let guests = globals.guests()?;
    let component = guests.find(name)?;
    let guest = guests.load(&component).await?;
    for only in &args.only {
        ensure!(
            CHECKS
                .iter()
                .any(|check| check.is_named(only) && check.is_for(&guest)),
            "there is no check {only:?} for {name}; `creel conform --list` names them all"
        );
    }
    let options = Options {
        only: args.only.clone(),
        seed: args.seed,
        own: transcript.map(|transcript| Case {
            messages: transcript.messages().cloned().collect(),
            budget: args.budget.unwrap_or(match guest {
                Guest::Engine(_) => ENGINE_BUDGET,
                Guest::Provider(_) => SUMMARY_TARGET,
            }),
        }),
    };

    let junit = args.junit.as_deref().map(Output::create).transpose()?;
    let mut report = check(globals, &guest, name, &component.settings, &options).await?;
    // The verdict is still worth having from a folder that cannot be written to.
    if let Err(error) = save_failures(&mut report, &args, globals) {
        tracing::warn!("{error:#}");
    }
    if let Some(file) = junit {
        file.finish_with(&report.to_junit())?;
    }
    if args.json {
        say_json(serde_json::to_string_pretty(&report)?)?;
    } else {
        report.checks.iter().try_for_each(say)?;
        say(format_args!("\n{}", report.total()))?;
    }
    Ok(Verdict::faulty_if(report.failed()))
}

/// Runs every check, prints what is amiss and the total, and says whether none failed.
pub async fn conforms(
    globals: &Globals,
    guest: &Guest,
    name: &str,
    settings: &EngineSettings,
) -> Result<bool> {
    let report = check(globals, guest, name, settings, &Options::default()).await?;
    let mut amiss = report.checks.iter().filter(|check| check.problem.is_some());
    amiss.try_for_each(say)?;
    say(format_args!("Conformance of {}", report.total()))?;
    Ok(!report.failed())
}

async fn check(
    globals: &Globals,
    guest: &Guest,
    name: &str,
    settings: &EngineSettings,
    options: &Options,
) -> Result<Report> {
    let run = conform::run(globals.builder()?, guest, name, settings, options);
    // The checks provoke trouble on purpose, and the report says all of it that matters.
    Ok(match globals.verbose {
        0 => run.with_subscriber(NoSubscriber::new()).await?,
        _ => run.await?,
    })
}

fn save_failures(report: &mut Report, args: &Args, globals: &Globals) -> Result<()> {
    for check in &mut report.checks {
        let Some(case) = &check.case else { continue };
        let (text, extension) = case.to_file();
        // Named by content, so that a replay never overwrites the file that it was given.
        let hash = xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32;
        let file = args
            .save
            .join(format!("{}-{hash:08x}.{extension}", check.id));
        let write = || {
            fs::create_dir_all(&args.save)?;
            let mut options = fs::File::options();
            creel_support::private::open(&file, options.write(true).create(true))?
                .write_all(text.as_bytes())
        };
        write().with_context(|| format!("cannot save the failing conversation in {file:?}"))?;

        let mut replay = format!(
            "creel conform {} --only {} --transcript {} --budget {}",
            quoted(&report.guest),
            check.id,
            quoted(&file.to_string_lossy()),
            case.budget
        );
        if let Some(config) = &globals.config {
            replay += &format!(" --config {}", quoted(&config.to_string_lossy()));
        }
        check.saved = Some(Saved { file, replay });
    }
    Ok(())
}

/// One word for a POSIX shell.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c))
    {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
