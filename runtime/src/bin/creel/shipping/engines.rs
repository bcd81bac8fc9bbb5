//! `creel engines`: lists the built-in and installed components.

use creel::BUILT_IN;
use creel::install::Record;
use creel::sandbox::Powers;
use creel::sandbox::wit::Grant;
use creel::text::printable_line;
use creel_embedders::views::listing;
use serde::Serialize;

use super::description::{kind, listed};
use crate::console::{print, say_json};
use crate::{Globals, Verdict};

/// List the built-in and installed engines and providers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel engines --json")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kind: &'static str,
    version: String,
    digest: String,
    grants: Vec<Grant>,
    powers: Powers,
    source: String,
}

impl Row {
    fn new(name: &str, record: Record) -> Self {
        Self {
            name: name.into(),
            kind: kind(record.provider),
            version: record.version,
            digest: format!("sha256:{}", record.sha256),
            grants: record.grants,
            powers: record.powers,
            source: record.source,
        }
    }
}

pub async fn run(args: Args, globals: &Globals) -> anyhow::Result<Verdict> {
    let guests = globals.guests()?;
    let mut rows = Vec::new();
    for (name, _) in BUILT_IN {
        let guest = guests.load(&guests.find(name)?).await?;
        rows.push(Row::new(name, Record::new(&guest, "built-in".into())));
    }
    for name in guests.installed().list()? {
        // One bad record must not hide the others.
        match guests.installed().record(&name) {
            Ok(record) => rows.extend(record.map(|record| Row::new(name.as_str(), record))),
            Err(error) => tracing::warn!("{}", printable_line(&error.to_string())),
        }
    }

    for row in &mut rows {
        let settings = guests.config().engines.get(&row.name);
        if let Some(powers) = settings.and_then(|it| it.powers.clone()) {
            row.powers = powers;
        }
    }

    if args.json {
        say_json(serde_json::to_string_pretty(&rows)?)?;
    } else {
        let cells = |row: Row| {
            let (grants, powers) = (listed(&row.grants), listed(&row.powers.kinds()));
            [
                row.name,
                row.kind.into(),
                row.version,
                grants,
                powers,
                row.source,
            ]
        };
        let headings = ["NAME", "KIND", "VERSION", "GRANTS", "POWERS", "SOURCE"];
        print(listing(headings, rows.into_iter().map(cells)))?;
    }
    Ok(Verdict::Fine)
}
