//! `creel search`: the search that engines have, for a person.

use anstyle::Style;
use anyhow::Result;
use creel::Runtime;
use creel::search::{Hit, MAX_HITS, Query};
use creel::text::printable_line;
use creel_embedders::views::figures::local_time;
use jiff::civil::DateTime;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use crate::Verdict;
use crate::console::{remark, say, say_json};
use crate::input::EngineArg;

/// Search all of a session: text, thinking, call arguments and results
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  creel search work 'why did the build fail'
  creel search work '"connection refused"'
  creel search work deploy --since 2026-03-01 --before 2026-03-08
  creel search work --regex 'E\d{4}' --json"#)]
pub struct Search {
    /// The session
    session: String,
    /// Plain words, in which "quoted words" are a phrase that must be there
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// The query is a regular expression, and the newest hits come first
    #[arg(long)]
    regex: bool,
    /// Only messages from this time on: 2026-03-01, 2026-03-01T14:30, or with Z or an offset
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    since: Option<u64>,
    /// Only messages from before this time
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    before: Option<u64>,
    /// The most hits
    #[arg(long, value_name = "K", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HITS)))]
    limit: u32,
    /// Print a JSON array of hits, each with `seq`, `snippet`, `role`, `speaker` and `timeMs`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArg,
}

impl Search {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let session = super::open(runtime, &self.session, &self.engine).await?;
        let mut query = Query::text(self.query);
        (query.regex, query.limit) = (self.regex, self.limit);
        (query.since_ms, query.before_ms) = (self.since, self.before);
        query.include_withheld = true;
        let matches = session.search(&query)?;
        if self.json {
            say_json(Value::from_iter(matches.hits.iter().map(hit_json)).to_string())?;
        } else if matches.hits.is_empty() {
            remark("no message matches");
        } else {
            let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
            let width = session.log().len().to_string().len();
            for hit in &matches.hits {
                let (seq, snippet) = (hit.seq, printable_line(&hit.snippet));
                let origin = printable_line(&who_and_when(hit));
                say(format_args!(
                    "{bold}{seq:>width$}{bold:#}  {dim}{origin}{dim:#}  {snippet}"
                ))?;
            }
        }
        if let Some(seq) = matches.stopped_at {
            remark(format_args!(
                "warning: the search stopped early, and missed messages before {seq}"
            ));
        }
        Ok(Verdict::Fine)
    }
}

fn hit_json(hit: &Hit) -> Value {
    json!({
        "seq": hit.seq, "snippet": hit.snippet, "role": super::role(hit.kind),
        "speaker": hit.speaker, "timeMs": hit.time_ms,
    })
}

fn who_and_when(hit: &Hit) -> String {
    let mut words = vec![super::role(hit.kind).to_owned()];
    words.extend(hit.speaker.as_ref().map(|name| format!("({name})")));
    words.extend(hit.time_ms.map(local_time));
    words.join(" ")
}

/// A time that has no offset is in this machine's zone, and a date alone is its midnight.
fn time_ms(text: &str) -> Result<u64, jiff::Error> {
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time,
        Err(_) => (text
            .parse::<DateTime>()?
            .to_zoned_datetime(TimeZone::system())?)
        .timestamp(),
    };
    Ok(time.as_millisecond().try_into().unwrap_or(0))
}
