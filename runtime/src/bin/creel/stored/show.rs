//! `creel show`: messages, or the summaries that stand for them, as text.

use std::io::Write;
use std::ops::RangeInclusive;

use anstyle::Style;
use anyhow::{Result, anyhow, bail, ensure};
use creel::message::{Kind, Part};
use creel::text::printable;
use creel::{Message, Runtime};
use creel_embedders::views::figures::byline;

use crate::console::say;
use crate::input::EngineArg;
use crate::{Verdict, names};

/// The tool with which an engine describes its summaries.
const DESCRIBE: &str = "recall_describe";

/// Print a message, a range of messages or the summary tree
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  creel show work 12\n  creel show work 12-20\n  creel show work tree"
)]
pub struct Show {
    /// The session
    session: String,
    /// A message number, a range such as 12-20 with both ends included, or `tree`
    #[arg(value_name = "REF", value_parser = reference)]
    reference: Reference,
    /// Print each message as it arrived, one on each line
    #[arg(long)]
    json: bool,
    /// Read the conversation that the session had this many resets ago
    #[arg(long, value_name = "N", default_value_t = 0)]
    resets_ago: usize,
    #[command(flatten)]
    engine: EngineArg,
}

#[derive(Clone)]
enum Reference {
    Messages(RangeInclusive<u32>),
    Tree,
}

fn reference(text: &str) -> Result<Reference, &'static str> {
    match super::message_range(text) {
        _ if text == "tree" => Ok(Reference::Tree),
        Ok(range) => Ok(Reference::Messages(range)),
        _ => Err("expected a message number, a rising range such as 12-20, or `tree`"),
    }
}

impl Show {
    pub async fn run(self, runtime: &Runtime) -> Result<Verdict> {
        let Reference::Messages(range) = &self.reference else {
            ensure!(!self.json, "--json is for messages, not for the tree");
            ensure!(
                self.resets_ago == 0,
                "a reset ends a conversation's summaries"
            );
            return self.tree(runtime).await;
        };
        let name = names::session(runtime, &self.session)?;
        let logs = runtime.history(&name)?.all_logs;
        let Some((log, _)) = logs.iter().nth_back(self.resets_ago) else {
            bail!("--resets-ago can be at most {} here", logs.len() - 1);
        };
        let (first, length) = (*range.start(), log.len());
        ensure!(
            first < length,
            "there is no message {first}: the log has {length}, numbered from 0"
        );
        for (seq, message) in range.clone().zip(log.messages(first..length)) {
            match self.json {
                true => writeln!(std::io::stdout(), "{}", message?.one_line())?,
                false => write_message(&mut anstream::stdout(), seq, &message?)?,
            }
        }
        Ok(Verdict::Fine)
    }

    async fn tree(&self, runtime: &Runtime) -> Result<Verdict> {
        let session = super::open(runtime, &self.session, &self.engine).await?;
        let text = if session
            .engine()
            .tools()
            .iter()
            .any(|tool| tool.name == DESCRIBE)
        {
            session
                .preview_tool(DESCRIBE, "{}")
                .await?
                .map_err(|error| anyhow!(error))?
        } else if let Some(checkpoint) = session.checkpoint() {
            let (end, summary) = (checkpoint.first_kept, &checkpoint.summary);
            format!("The summary of the messages before {end}:\n{summary}")
        } else {
            "No summaries yet.".into()
        };
        say(printable(text.trim_end()))?;
        Ok(Verdict::Fine)
    }
}

/// The message's own text is indented, so that none of it can pass for a heading.
fn write_message(out: &mut impl Write, seq: u32, message: &Message) -> Result<()> {
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let content = message.content();
    let kind = match content.kind {
        Kind::Failed => "assistant (failed, never sent)",
        Kind::Hidden => "hidden (never sent)",
        kind => super::role(kind),
    };
    let byline = byline(content.speaker.as_deref(), content.time_ms);
    let gap = if byline.is_empty() { "" } else { "  " };
    writeln!(out, "{bold}{seq} {kind}{bold:#}{gap}{dim}{byline}{dim:#}")?;
    for part in &content.parts {
        let label = match part {
            Part::Text(_) => None,
            Part::Image => Some("attachment"),
            Part::Thinking { .. } => Some("thinking"),
            Part::Call { .. } | Part::ServerCall { .. } => Some("call"),
            Part::Result { is_error: true, .. } | Part::ServerResult { is_error: true, .. } => {
                Some("error")
            }
            Part::Result { images: 1.., .. } => Some("result, with attachments"),
            Part::Result { .. } | Part::ServerResult { .. } | Part::Output(_) => Some("result"),
            _ => Some("other"),
        };
        if let Some(label) = label {
            writeln!(out, "  {dim}{label}{dim:#}")?;
        }
        if *part != Part::Image {
            for line in printable(&part.clipped_text(seq, None)).lines() {
                writeln!(out, "    {line}")?;
            }
        }
    }
    Ok(writeln!(out)?)
}
