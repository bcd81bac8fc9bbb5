//! `creel doctor`: tries a set-up the way a turn would, and says what is wrong with it.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use creel::text::printable_line;
use creel::{Config, Engine, Format, Message, Runtime};
use creel_embedders::views::figures::counted;

use super::check::Check;
use super::openclaw;
use crate::console::say;
use crate::{Globals, Verdict};

/// Say which engine is active and what is wrong with the set-up
///
/// Without --config it reads OpenClaw's own settings, if there are any. It calls no model.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel doctor --config ~/.openclaw/openclaw.json")]
pub struct Args {}

pub async fn run(globals: &Globals) -> Result<Verdict> {
    let mut checks = Vec::new();
    if let Err(error) = examine(globals, &mut checks).await {
        checks.push(Check::Problem(format!("{error:#}")));
    }
    let mut verdict = Verdict::Fine;
    for check in &checks {
        let (label, color, text) = match check {
            Check::Fine(text) => ("ok", AnsiColor::Green, text),
            Check::Warning(text) => ("warning", AnsiColor::Yellow, text),
            Check::Problem(text) => {
                verdict = Verdict::Faulty;
                ("problem", AnsiColor::Red, text)
            }
        };
        let (style, text) = (
            Style::new().fg_color(Some(color.into())),
            printable_line(text),
        );
        say(format_args!("{style}{label:8}{style:#} {text}"))?;
    }
    Ok(verdict)
}

/// Stops at an error that would stop every later check too.
async fn examine(globals: &Globals, checks: &mut Vec<Check>) -> Result<()> {
    let path = globals.config.clone().or_else(openclaw::find_settings);
    let config = path
        .as_deref()
        .map(Config::load)
        .transpose()?
        .unwrap_or_default();
    let settings = path.as_deref().map(openclaw::Settings::read).transpose()?;
    checks.push(Check::Fine(match &path {
        Some(path) => format!("settings: {}", path.display()),
        None => "settings: the defaults, since OpenClaw has none here".into(),
    }));
    // A file for creel alone has no plugin to check.
    let settings = settings.filter(|settings| globals.config.is_none() || settings.are_openclaws());
    checks.extend(
        settings
            .iter()
            .flat_map(|settings| settings.check_plugin(&config)),
    );

    checks.extend(config.warnings.iter().cloned().map(Check::Warning));
    // Under the plugin, OpenClaw calls the models.
    for model in config.models.all().filter(|_| settings.is_none()) {
        let warning = |problem| format!("creel cannot call {}: {problem}", model.name);
        checks.extend(model.problem().map(warning).map(Check::Warning));
    }

    let builder = Runtime::builder().config(config);
    let stored = builder.clone().build().await?.sessions()?.len();
    let home = creel::home()?;
    checks.push(Check::Fine(format!(
        "store: {} in {}",
        counted(stored, "session"),
        home.display()
    )));

    let runtime = builder.in_memory().build().await?;
    let engine = runtime.engine(&runtime.config().engine).await?;
    checks.extend(try_engine(&runtime, &engine).await?);
    if !engine.tools().is_empty() {
        checks.extend(settings.iter().flat_map(openclaw::Settings::check_tool));
    }
    Ok(())
}

async fn try_engine(runtime: &Runtime, engine: &Engine) -> Result<Vec<Check>> {
    let (name, info) = (engine.name(), engine.info());
    let described = format!(
        "engine: {name} {}, sha256:{}",
        info.version,
        engine.digest()
    );
    let mut checks = vec![Check::Fine(described)];
    let withheld = info
        .grants
        .iter()
        .filter(|grant| !engine.policy().grants.contains(grant));
    checks.extend(withheld.map(|grant| {
        Check::Warning(format!(
            "{name} wants the {grant} grant and does not have it"
        ))
    }));

    let mut session = runtime.session("doctor", engine)?;
    session.append([Message::user(Format::OpenClaw, "Hello", None)])?;
    let mut findings = session.preview(32_000).await?.findings;
    findings.retain(creel::Finding::blames_engine);
    if findings.is_empty() {
        checks.push(Check::Fine(
            "a trial turn was planned in the sandbox".into(),
        ));
    }
    checks.extend(
        findings
            .iter()
            .map(|found| Check::Problem(format!("a trial turn: {found}"))),
    );
    Ok(checks)
}
