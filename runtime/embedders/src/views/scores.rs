//! Replays of one conversation side by side: the same figures for a terminal and for the page.

use std::fmt::{self, Display, Formatter};

use anstyle::Style;

use super::figures::{counted, exact, percent, rough};
use super::table::{BAD, FAINT, GOOD, STRONG, Table, styled};
use crate::replay::Report;
use creel::text::markup;

/// A table with one row for each engine. It prints styled: write it through `anstream`.
pub struct Scores<'a>(pub &'a [Report]);

struct Column {
    name: &'static str,
    value: fn(&Report) -> Option<f64>,
    print: fn(f64) -> String,
    /// Picks the better of two values, where one is better.
    better: Option<fn(f64, f64) -> f64>,
}

const WHOLE: fn(f64) -> String = |value| exact(value as u64);

const COLUMNS: [Column; 8] = [
    Column {
        name: "median tokens",
        value: |report| Some(report.median_tokens.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "peak",
        value: |report| Some(report.peak_tokens.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "cache share",
        value: |report| Some(report.cache_share),
        print: percent,
        better: Some(f64::max),
    },
    Column {
        name: "bill/request",
        value: |report| Some(report.bill_per_request),
        print: WHOLE,
        better: Some(f64::min),
    },
    Column {
        name: "blind edits",
        value: |report| report.blind_edit_share,
        print: percent,
        better: Some(f64::min),
    },
    Column {
        name: "carry-over",
        value: |report| report.carry_over,
        print: percent,
        better: Some(f64::max),
    },
    Column {
        name: "compactions",
        value: |report| Some(report.compactions.into()),
        print: WHOLE,
        better: None,
    },
    Column {
        name: "fuel",
        value: |report| Some(report.total_fuel as f64),
        print: |fuel| rough(fuel as u64),
        better: None,
    },
];

enum Mark {
    None,
    Best,
    Alarm,
}

impl Scores<'_> {
    /// The inside of an HTML `table`.
    pub(super) fn html(&self) -> String {
        let headings = headings().map(|name| format!(r#"<th scope="col">{name}</th>"#));
        let mut html = format!("<thead><tr>{}</tr></thead>\n", String::from_iter(headings));
        for report in self.0 {
            html += &format!(r#"<tr><th scope="row">{}</th>"#, markup(&report.engine));
            for (text, mark) in self.cells(report) {
                html += &match mark {
                    Mark::None => format!("<td>{text}</td>"),
                    Mark::Best => format!(r#"<td class="best">{text}</td>"#),
                    Mark::Alarm => format!(r#"<td class="alarm">{text}</td>"#),
                };
            }
            html += "</tr>\n";
        }
        html
    }

    /// What all the replays have in common.
    pub(super) fn facts(&self) -> String {
        self.0.first().map_or_else(String::new, |report| {
            let requests = counted(report.requests, "request");
            format!(
                "{requests} at a budget of {}",
                counted(report.budget, "token")
            )
        })
    }

    /// The first time that each engine broke each rule.
    pub(super) fn faults(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|report| {
            let findings = report.findings.iter().map(|found| &found.finding);
            let mut faults: Vec<_> = findings.filter(|f| f.blames_engine()).collect();
            faults.sort_by_key(|fault| (fault.rule, fault.seq));
            faults.dedup_by_key(|fault| fault.rule);
            let lines = faults.into_iter();
            lines.map(|fault| format!("{}: {fault}", report.engine))
        })
    }

    fn cells(&self, report: &Report) -> impl Iterator<Item = (String, Mark)> {
        let figures = COLUMNS.iter().map(|column| {
            let print = |value: Option<f64>| value.map_or("-".into(), column.print);
            let text = print((column.value)(report));
            let values = self.0.iter().filter_map(column.value);
            let best = column.better.and_then(|pick| values.clone().reduce(pick));
            // Figures are compared as printed, so a lead too small to show does not count.
            let leads = print(best) == text && values.map(column.print).any(|other| other != text);
            let mark = if best.is_some() && leads {
                Mark::Best
            } else {
                Mark::None
            };
            (text, mark)
        });
        let all = exact(report.findings.len());
        let findings = report.findings.iter();
        let findings = match findings.filter(|f| f.finding.blames_engine()).count() {
            0 => (all, Mark::None),
            own => (format!("{all} ({} engine)", exact(own)), Mark::Alarm),
        };
        figures.chain([findings])
    }
}

fn headings() -> impl Iterator<Item = &'static str> {
    let figures = COLUMNS.iter().map(|column| column.name);
    ["engine"].into_iter().chain(figures).chain(["findings"])
}

impl Display for Scores<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut table = Table::new(1);
        table.row(headings().map(|name| styled(name, FAINT)));
        for report in self.0 {
            let cells = self.cells(report).map(|(text, mark)| match mark {
                Mark::None => styled(text, Style::new()),
                Mark::Best => styled(text, GOOD),
                Mark::Alarm => styled(text, BAD),
            });
            table.row([styled(&report.engine, STRONG)].into_iter().chain(cells));
        }
        let mut faults = Table::new(1);
        for fault in self.faults() {
            faults.row([styled(fault, BAD)]);
        }
        write!(f, "{}\n\n{table}{faults}", self.facts())
    }
}
