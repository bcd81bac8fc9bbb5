//! `creel add`: checks a component, asks the operator, and installs it.
//!
//! The bytes are read once, so what is checked and agreed to is what gets pinned.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, bail, ensure};
use creel::Guests;
use creel::install::{Name, Record};
use creel::sandbox::wit::Grant;
use creel::sandbox::{Guest, Limits};
use creel_embedders::registry::Source;

use super::description::{Description, kind, listed};
use super::powers;
use crate::checks::conforms;
use crate::console::{confirm, say};
use crate::{Globals, Verdict};

/// Check and install an engine or provider, or upgrade one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  creel add tidy.wasm
  creel add registry.example.com/team/tidy:0.1.0 --grant tools
  creel add memory.wasm --allow-http https://memory.example.com")]
pub struct Args {
    /// A file, or a registry's HOST/NAME:TAG or HOST/NAME@DIGEST
    source: Source,
    /// The name to install it under [default: its id]
    #[arg(long)]
    name: Option<Name>,
    /// Do not ask, and give it the grants that it wants, but no power
    #[arg(short, long)]
    yes: bool,
    /// Do not ask, and give it no grants but these
    #[arg(long, value_name = "GRANTS", value_delimiter = ',')]
    grant: Option<Vec<Grant>>,
    /// Do not ask, and give it no grants
    #[arg(long, conflicts_with = "grant")]
    no_grants: bool,
    /// Let it take over the state and grants of what was installed under its name from elsewhere
    #[arg(long)]
    upgrade: bool,
    /// Install it without running the conformance checks
    #[arg(long)]
    skip_conformance: bool,
    #[command(flatten)]
    powers: powers::Flags,
}

pub async fn run(args: Args, globals: &Globals) -> anyhow::Result<Verdict> {
    let guests = globals.guests()?;
    let settings = |name: Option<&Name>| {
        let found = name.and_then(|name| guests.config().engines.get(name.as_str()));
        found.cloned().unwrap_or_default()
    };
    let source = located(&args.source)?;
    let (guest, bytes) = fetch(&guests, &source, &settings(args.name.as_ref()).limits).await?;
    let mut description = Description::of(&guest);
    let name = match &args.name {
        Some(name) => name.clone(),
        None => (description.id.parse()).context("choose a name for it with --name")?,
    };

    let old = guests.installed().record(&name)?;
    let mut record = Record::new(&guest, source.to_string());
    if let Some(old) = &old {
        // Sessions and settings that use the name could use it no longer.
        ensure!(
            old.provider == record.provider,
            "the {} {name} cannot be upgraded to another kind of component; choose another --name, \
             or run `creel remove {name}`",
            kind(old.provider)
        );
        // Any component can claim any id, so the name alone makes nothing an upgrade.
        if !source.gave(old) && !args.upgrade {
            bail!(
                "{name} is already installed from {}. If this is another version of it, pass \
                 --upgrade; otherwise choose another --name, or run `creel remove {name}`",
                old.source
            );
        }
        record.succeed(old);
    }

    let mut settings = settings(Some(&name));
    // The checks run without powers, so that their made-up conversations reach no real service.
    let from_settings = settings.powers.take();
    if let Some(powers) = args.powers.powers() {
        ensure!(
            from_settings.is_none(),
            "the settings decide the powers of {name}; change `engines.{name}.powers` there, or \
             remove that key"
        );
        record.powers = powers;
    }
    description.powers = from_settings.unwrap_or_else(|| record.powers.clone());
    guests.check_powers(&description.powers)?;

    say(description.lines())?;
    if !args.skip_conformance && !conforms(globals, &guest, name.as_str(), &settings).await? {
        say("Not installed: it fails conformance.")?;
        return Ok(Verdict::Faulty);
    }

    settle_grants(&args, &name, &mut record, old.as_ref())?;
    guests.installed().put(&name, &record, &bytes)?;
    let done = if old.is_some() {
        "Upgraded"
    } else {
        "Installed"
    };
    let grants = listed(&record.grants);
    say(format_args!("{done} {name}. Grants: {grants}."))?;
    let powers = description.powers.kinds();
    if !powers.is_empty() {
        say(format_args!("Powers: {}.", listed(&powers)))?;
    }
    let withheld = without(&record.wanted, &record.grants);
    if !withheld.is_empty() {
        let withheld = listed(&withheld);
        say(format_args!(
            "Withheld: {withheld}. It may fail without them."
        ))?;
    }
    Ok(Verdict::Fine)
}

/// Reads or pulls a component and loads it, which leaves its compiled code in the cache.
pub async fn fetch(
    guests: &Guests,
    source: &Source,
    limits: &Limits,
) -> anyhow::Result<(Guest, Vec<u8>)> {
    let limit = limits.component_bytes;
    let mut bytes = Vec::new();
    match source {
        Source::Remote(remote) => {
            bytes = (remote.pull(limit).await).with_context(|| format!("cannot pull {source}"))?;
        }
        Source::File(path) => {
            File::open(path)
                .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read {source}"))?;
        }
    }
    let guest = guests.sandbox().load(&bytes, limits).await;
    Ok((
        guest.with_context(|| format!("cannot load {source}"))?,
        bytes,
    ))
}

/// The source as it can be found again from any folder.
fn located(source: &Source) -> anyhow::Result<Source> {
    let Source::File(path) = source else {
        return Ok(source.clone());
    };
    let found = path.canonicalize().with_context(|| {
        format!("cannot read {source} (taken as a file, since it is not HOST/NAME:TAG)")
    });
    found.map(Source::File)
}

/// Takes the grants from the flags. Failing that it asks, unless an upgrade wants nothing new.
fn settle_grants(
    args: &Args,
    name: &Name,
    record: &mut Record,
    old: Option<&Record>,
) -> anyhow::Result<()> {
    if args.no_grants || args.grant.is_some() {
        record.grants.clone_from(&record.wanted);
        let given = args.grant.as_deref().unwrap_or_default();
        record.grants.retain(|grant| given.contains(grant));
        return Ok(());
    }
    let more = without(&record.grants, old.map_or(&[], |old| &old.grants));
    let question = match old {
        _ if args.yes => return Ok(()),
        Some(_) if more.is_empty() => return Ok(()),
        Some(_) => format!(
            "This version wants more: {}. Upgrade {name}?",
            listed(&more)
        ),
        None => format!(
            "It will read the conversations that you use it for. Install {name} (grants: {})?",
            listed(&more)
        ),
    };

    confirm(&question, "--grant, --no-grants or --yes")
}

fn without(grants: &[Grant], these: &[Grant]) -> Vec<Grant> {
    let kept = grants.iter().filter(|grant| !these.contains(grant));
    kept.copied().collect()
}
