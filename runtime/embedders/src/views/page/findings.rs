//! Each engine's findings: what they are, whose fault, and where.

use crate::replay::{Recurring, Report};
use crate::views::figures::{counted, exact};
use creel::text::markup;
use creel::{Fault, Rule};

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
    let summary = format!("<summary>{engine} {all}, {blame} of its own making</summary>");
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
    let (times, meaning) = (exact(findings.len()), meaning(rule));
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

fn meaning(rule: Rule) -> &'static str {
    match rule {
        Rule::OrphanResult => "A tool result had no call, and was dropped.",
        Rule::UnansweredCall => "A call had no result. It got the real one back, or an error.",
        Rule::FailedTurn => "A reply had been aborted or had failed, and was left out.",
        Rule::MisplacedResult => "A tool result did not follow its call, and was moved.",
        Rule::DuplicateResult => "A call had a second result. Only the first was sent.",
        Rule::BadReference => "The plan named messages out of range or order, and was refused.",
        Rule::LostRequest => "The message being answered was missing, and was put back.",
        Rule::OverBudget => "The plan was over budget, so the host clipped or left out messages.",
        Rule::OverLimit => "There were more images or bytes than the provider takes.",
        Rule::StaleThinking => "Signed thinking was removed, as the history before it had changed.",
        Rule::FalseCompaction => "The engine said that it had compacted, and nothing shrank.",
        Rule::NoCompaction => "The engine was over budget, and did not compact when asked.",
        Rule::LostHistory => "An engine that claims to be lossless left a message uncovered.",
        Rule::FailedCall => "The engine crashed, passed a limit or returned an error.",
        Rule::FailedSummary => "No summary could be had. The host tried again later.",
        _ => "The manual's page on the guard explains this rule.",
    }
}
