//! Each engine's findings: what they are, whose fault, and where.

use crate::replay::{Recurring, Report};
use crate::views::figures::{counted, exact};
use creel::Fault;
use creel::text::markup;

/// The most places that are listed for one kind of finding.
const MOST_PLACES: usize = 40;

/// A list that opens on a click. It starts open if the engine is at fault.
pub(super) fn html(report: &Report) -> String {
    let findings = &report.findings;
    let own = findings.iter().filter(|f| f.finding.blames_engine());
    let (state, blame) = match own.count() {
        0 => ("", "none".into()),
        own => (r#" class="alarm" open"#, exact(own)),
    };
    let engine = format!("<b>{}</b>", markup(&report.engine));
    if findings.is_empty() {
        return format!("<div class=\"found\">{engine} no findings</div>\n");
    }
    let key = |found: &Recurring| (found.finding.fault, found.finding.rule);
    let kinds = String::from_iter(findings.chunk_by(|a, b| key(a) == key(b)).map(kind));
    let all = counted(findings.len(), "finding");
    let summary = format!("<summary>{engine} {all}, {blame} its fault</summary>");
    format!("<div class=\"found\"><details{state}>{summary}<dl>{kinds}</dl></details></div>\n")
}

/// Findings with one rule and one fault.
fn kind(findings: &[Recurring]) -> String {
    let (rule, fault) = (findings[0].finding.rule, findings[0].finding.fault);
    let whose = match fault {
        Fault::Source => "the transcript's fault",
        Fault::Host => "routine, and nobody's fault",
        Fault::Engine => "the engine's fault",
    };
    let oldest = findings.iter().rev().take(MOST_PLACES);
    let mut places = String::from_iter(oldest.map(place));
    if findings.len() > MOST_PLACES {
        let rest = exact(findings.len() - MOST_PLACES);
        places += &format!("<li>and {rest} more, which --json lists</li>");
    }
    let (times, meaning) = (exact(findings.len()), rule.meaning());
    format!("<dt>{times} × {rule}: {whose}</dt><dd>{meaning}<ul>{places}</ul></dd>")
}

/// The link is an address that `place.js` reads.
fn place(found: &Recurring) -> String {
    let Recurring { finding, .. } = found;
    let (request, shown) = (found.first_request, exact(found.first_request));
    let message = finding.seq.map(|seq| format!("message {seq}, "));
    let detail = finding.detail.as_ref().map(|d| format!(": {}", markup(d)));
    let [message, detail] = [message, detail].map(Option::unwrap_or_default);
    format!("<li>{message}<a href=\"#request={request}\">request {shown}</a>{detail}</li>")
}
