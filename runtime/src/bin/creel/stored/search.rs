//! `creel search`: the search that engines have, for a person.

use anstyle::Style;
use anyhow::Result;
use creel::Runtime;
use creel::sandbox::wit::Query;
use creel::search::MAX_HITS;
use creel::text::printable_line;

use crate::Verdict;
use crate::console::{remark, say, say_json};
use crate::input::EngineArg;

/// Search all of a session: text, thinking, call arguments and results
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  creel search work 'why did the build fail'
  creel search work '"connection refused"'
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
    /// The most hits
    #[arg(long, value_name = "K", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HITS)))]
    limit: u32,
    /// Print a JSON array of hits, each with `seq` and `snippet`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArg,
}

impl Search {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let session = super::open(runtime, &self.session, &self.engine).await?;
        let (text, regex, limit) = (self.query, self.regex, self.limit);
        let matches = session.search(&Query { text, regex, limit })?;
        if self.json {
            say_json(serde_json::to_string(&matches.hits)?)?;
        } else if matches.hits.is_empty() {
            remark("no message matches");
        } else {
            let bold = Style::new().bold();
            let width = session.log().len().to_string().len();
            for hit in &matches.hits {
                let snippet = printable_line(&hit.snippet);
                say(format_args!("{bold}{:>width$}{bold:#}  {snippet}", hit.seq))?;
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
