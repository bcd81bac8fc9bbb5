//! `creel prune`: erases what is old, and frees abandoned branches.

use anyhow::Result;
use creel::{Prunable, Runtime};
use creel_embedders::views::figures::{counted, local_time};
use creel_embedders::views::listing;
use jiff::Timestamp;

use crate::Verdict;
use crate::console::{confirm, print, remark, say};

const HOUR_MS: i64 = 3_600_000;

/// Erase old sessions, old conversations before a reset, and abandoned branches; it asks first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  creel prune --older-than 90d")]
pub struct Prune {
    /// In hours, days or weeks, such as 12h, 90d or 8w [default: only abandoned branches go]
    #[arg(long, value_name = "AGE", value_parser = age_ms)]
    older_than: Option<i64>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Prune {
    pub fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let now_ms = Timestamp::now().as_millisecond();
        let listed = runtime.prunable(self.older_than.map_or(0, |age| now_ms - age))?;
        let rows = rows(&listed);
        if rows.is_empty() {
            say("Nothing to prune.")?;
            return Ok(Verdict::Fine);
        }
        print(listing(["SESSION", "WHAT GOES"], rows))?;
        if !self.yes {
            confirm("Erase these for good?", "--yes")?;
        }
        for name in runtime.prune(&listed)? {
            remark(format_args!("{name} has been used meanwhile, and stays"));
        }
        say("Pruned.")?;
        Ok(Verdict::Fine)
    }
}

fn rows(listed: &Prunable) -> Vec<[String; 2]> {
    let messages = |count: u64| counted(count, "message");
    let whole = listed.sessions.iter().map(|session| {
        let what = format!("all of it, last changed {}", local_time(session.updated_ms));
        [session.name.clone(), what]
    });
    let ended = (listed.ended.iter())
        .map(|(name, count)| [name.clone(), messages(*count) + " from before a reset"]);
    let abandoned = (listed.abandoned > 0).then(|| {
        let what = messages(listed.abandoned) + " in abandoned branches";
        ["-".into(), what]
    });
    let memories = (listed.memories > 0).then(|| {
        let what = counted(listed.memories, "text") + " that these put into shared memory";
        ["-".into(), what]
    });
    (whole.chain(ended).chain(memories).chain(abandoned)).collect()
}

/// There is no `m`, since taking months for minutes would erase nearly everything.
fn age_ms(text: &str) -> Result<i64, &'static str> {
    let in_unit = |(unit, hours): (char, i64)| {
        let count: u32 = text.strip_suffix(unit)?.trim().parse().ok()?;
        Some(i64::from(count) * hours * HOUR_MS)
    };
    let age = [('h', 1), ('d', 24), ('w', 168)]
        .into_iter()
        .find_map(in_unit);
    age.ok_or("expected a whole number of hours, days or weeks, such as 12h, 90d or 8w")
}
