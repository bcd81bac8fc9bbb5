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

/// Search a session, or all of them: text, thinking, call arguments and results
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  creel search work 'why did the build fail'
  creel search work '"connection refused"'
  creel search work deploy --since 2026-03-01 --before 2026-03-08
  creel search work --regex 'E\d{4}' --json
  creel search --all 'the attic code'"#)]
pub struct Search {
    /// The session, or with --all the query
    session: String,
    /// Plain words, in which "quoted words" are a phrase that must be there
    #[arg(allow_hyphen_values = true, required_unless_present = "all")]
    query: Option<String>,
    /// Search every session, past its resets too
    #[arg(long, conflicts_with = "query")]
    all: bool,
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
    /// Print a JSON array of hits, each with `seq`, `snippet`, `role`, `speaker` and `timeMs`, and
    /// with --all `session` and `resetsAgo`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArg,
}

impl Search {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        match &self.query {
            Some(text) => self.in_session(runtime, text).await?,
            None => self.everywhere(runtime, &self.session).await?,
        }
        Ok(Verdict::Fine)
    }

    async fn in_session(&self, runtime: &Runtime, text: &str) -> Result<()> {
        let session = super::open(runtime, &self.session, &self.engine).await?;
        let matches = session.search(&self.query(text))?;
        let width = session.log().len().to_string().len();
        let rows = matches.hits.iter();
        let rows = rows.map(|hit| (hit, format!("{:>width$}", hit.seq), hit_json(hit)));
        self.print(rows.collect())?;
        if let Some(seq) = matches.stopped_at {
            remark(format_args!(
                "warning: the search stopped early, and missed messages before {seq}"
            ));
        }
        Ok(())
    }

    async fn everywhere(&self, runtime: &Runtime, text: &str) -> Result<()> {
        // The engine only says whose recall to pass over.
        let engine = self.engine.engine.as_deref().unwrap_or("lossless");
        let matches = runtime.search_all(&self.query(text), &runtime.engine(engine).await?)?;
        let mut rows = Vec::new();
        for (conversation, hit) in &matches.hits {
            let (name, resets_ago) = (&conversation.session, conversation.resets_ago);
            let mut json = hit_json(hit);
            (json["session"], json["resetsAgo"]) = (json!(name), json!(resets_ago));
            // These are the arguments with which `creel show` prints the message.
            let place = match resets_ago {
                0 => format!("{name} {}", hit.seq),
                _ => format!("{name} {} --resets-ago {resets_ago}", hit.seq),
            };
            rows.push((hit, place, json));
        }
        self.print(rows)?;
        if matches.is_partial {
            remark("warning: the search stopped early; narrow it with --since or --before");
        }
        Ok(())
    }

    fn query(&self, text: &str) -> Query {
        let mut query = Query::text(text);
        (query.regex, query.limit) = (self.regex, self.limit);
        (query.since_ms, query.before_ms) = (self.since, self.before);
        query.include_withheld = true;
        query
    }

    /// Prints hits, each of which comes with where it is and with its JSON.
    fn print(&self, rows: Vec<(&Hit, String, Value)>) -> Result<()> {
        if self.json {
            say_json(Value::from_iter(rows.into_iter().map(|row| row.2)).to_string())?;
            return Ok(());
        }
        if rows.is_empty() {
            remark("no message matches");
        }
        let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
        for (hit, place, _) in rows {
            let [place, origin, snippet] =
                [&place, &who_and_when(hit), &hit.snippet].map(|text| printable_line(text));
            say(format_args!(
                "{bold}{place}{bold:#}  {dim}{origin}{dim:#}  {snippet}"
            ))?;
        }
        Ok(())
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
