//! The figures by which replays are compared, and what each of them means.

use super::figures::{exact, percent, rough};
use crate::replay::Report;

pub(super) struct Column {
    pub name: &'static str,
    pub meaning: &'static str,
    /// For a figure that decides between engines, a few words to stand beside its value.
    pub headline: Option<fn(&Report) -> String>,
    pub value: fn(&Report) -> Option<f64>,
    print: fn(f64) -> String,
    /// Picks the better of two values, where one is better.
    better: Option<fn(f64, f64) -> f64>,
}

const WHOLE: fn(f64) -> String = |value| exact(value as u64);

pub(super) const COLUMNS: [Column; 8] = [
    Column {
        name: "median tokens",
        meaning: "The size of a typical request: half were smaller.",
        headline: None,
        value: |report| Some(report.median_tokens.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "peak",
        meaning: "The tokens in the largest request.",
        headline: None,
        value: |report| Some(report.peak_tokens.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "cache share",
        meaning: "The tokens that repeat the start of the request before, and so cost less.",
        headline: None,
        value: |report| Some(report.cache_share),
        print: percent,
        better: Some(f64::max),
    },
    Column {
        name: "bill/request",
        meaning: "What an engine costs, in input tokens for the average request: cached prompt \
                  tokens × 0.1, the others × 1.25, the summariser's input × 1 and its output × 5. \
                  It assumes a cache that never lapses.",
        headline: Some(|report| format!("{} in all", rough(report.bill as u64))),
        value: |report| Some(report.bill_per_request),
        print: WHOLE,
        better: Some(f64::min),
    },
    Column {
        name: "blind edits",
        meaning: "What an engine gives up. A recorded edit is blind if a tenth or more of the lines \
                  that it changes were no longer in view. The agent would have had to read the \
                  file again, or guess.",
        headline: Some(|report| match report.edits {
            0 => "no edit quotes earlier text".into(),
            edits => format!("{} of {}", exact(report.blind_edits), exact(edits)),
        }),
        value: |report| report.blind_edit_share,
        print: percent,
        better: Some(f64::min),
    },
    Column {
        name: "carry-over",
        meaning: "Of the earlier paths, URLs and ids that the next call used, those still in view.",
        headline: None,
        value: |report| report.carry_over,
        print: percent,
        better: Some(f64::max),
    },
    Column {
        name: "compactions",
        meaning: "How often the history was shrunk. Each time, part of the cache is lost.",
        headline: None,
        value: |report| Some(report.compactions.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "fuel",
        meaning: "The engine's own work, in WebAssembly instructions. No provider bills it.",
        headline: None,
        value: |report| Some(report.total_fuel as f64),
        print: |fuel| rough(fuel as u64),
        better: None,
    },
];

impl Column {
    pub fn text(&self, report: &Report) -> String {
        (self.value)(report).map_or("-".into(), self.print)
    }

    /// Figures are compared as printed, so a lead too small to show does not count.
    pub fn is_best(&self, report: &Report, all: &[Report]) -> bool {
        let text = self.text(report);
        let values = all.iter().filter_map(self.value);
        let best = self.better.and_then(|pick| values.clone().reduce(pick));
        best.is_some_and(|best| (self.print)(best) == text)
            && values.map(self.print).any(|other| other != text)
    }
}
