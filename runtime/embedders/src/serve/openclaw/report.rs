//! What `/creel` says.

use creel::sandbox::Usage;
use creel::text::printable_line;
use creel::{DISPATCHER, Result, Session};

/// The longest that an engine's own words may run in a chat.
const QUOTED_CHARS: usize = 300;

/// A code block, so that no channel reads an engine's words as links, mentions or markup.
pub fn report(session: &mut Session) -> Result<String> {
    session.refresh()?;
    let (status, info) = (session.status(), session.engine().info());
    let compactor = if info.owns_compaction {
        "the engine"
    } else {
        "OpenClaw"
    };
    let (spend, limits) = (status.spend, &session.engine().policy().limits);
    let peak = status
        .usage
        .values()
        .copied()
        .fold(Usage::default(), Usage::max);
    let mut lines = vec![
        format!("Engine: {} {}, sandboxed", status.engine, info.version),
        format!("Digest: sha256:{}", status.digest),
        format!("Session: {}", status.session),
        format!(
            "Log: {} messages, compacted {} times by {compactor}",
            status.messages, status.compactions
        ),
    ];
    if let (Some(tokens), Some(budget)) = (status.tokens, status.budget) {
        lines.push(format!("Last context: {tokens} of {budget} tokens"));
    }
    lines.push(format!(
        "Summaries: {} calls, {} tokens in, {} out",
        spend.calls, spend.input_tokens, spend.output_tokens
    ));
    lines.push(format!(
        "Busiest hook: {}% of its fuel, {}% of its memory",
        percent(peak.fuel, limits.fuel),
        percent(peak.memory_bytes, limits.memory_bytes)
    ));
    let visible = session.last_request()?.and_then(|last| last.request.tools);
    if visible.is_some_and(|tools| !tools.iter().any(|name| name == DISPATCHER))
        && !session.engine().tools().is_empty()
    {
        lines.push(format!(
            "WARNING: OpenClaw's tool policy hides {DISPATCHER}, so the agent cannot get back what \
             leaves its context. Run `openclaw creel doctor` to see what to change."
        ));
    }
    if let Some(quarantine) = &status.quarantine {
        lines.push(format!(
            "Quarantined, and legacy stands in: {}",
            quarantine.reason
        ));
    }
    if status.findings.is_empty() {
        lines.push("Findings: none".into());
    }
    lines.extend(
        status
            .findings
            .iter()
            .map(|finding| format!("Finding: {finding}")),
    );

    let plain = |line: &String| {
        format!(
            "{:.QUOTED_CHARS$}\n",
            printable_line(line).replace('`', "'")
        )
    };
    Ok(format!(
        "```\n{}```",
        lines.iter().map(plain).collect::<String>()
    ))
}

fn percent(used: u64, limit: u64) -> u64 {
    (used.saturating_mul(100)).div_ceil(limit.max(1))
}
