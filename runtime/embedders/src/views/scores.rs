//! Replays of one conversation side by side, for a terminal.

use std::fmt::{self, Display, Formatter};

use anstyle::Style;

use super::columns::COLUMNS;
use super::figures::{counted, exact};
use super::table::{BAD, FAINT, GOOD, STRONG, Table, styled};
use crate::replay::Report;

/// A table with one row for each engine. It prints styled: write it through `anstream`.
pub struct Scores<'a>(pub &'a [Report]);

impl Scores<'_> {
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
    fn faults(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|report| {
            let findings = report.findings.iter().map(|found| &found.finding);
            let mut faults: Vec<_> = findings.filter(|f| f.blames_engine()).collect();
            faults.sort_by_key(|fault| (fault.rule, fault.seq));
            faults.dedup_by_key(|fault| fault.rule);
            let lines = faults.into_iter();
            lines.map(|fault| format!("{}: {fault}", report.engine))
        })
    }

    fn cells(&self, report: &Report) -> impl Iterator<Item = (String, Style)> {
        let figures = COLUMNS
            .iter()
            .map(|column| match column.is_best(report, self.0) {
                true => (column.text(report), GOOD),
                false => (column.text(report), Style::new()),
            });
        let all = exact(report.findings.len());
        let findings = report.findings.iter();
        let findings = match findings.filter(|f| f.finding.blames_engine()).count() {
            0 => (all, Style::new()),
            own => (format!("{all} ({} engine)", exact(own)), BAD),
        };
        figures.chain([findings])
    }
}

impl Display for Scores<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut table = Table::new(1);
        let figures = COLUMNS.iter().map(|column| column.name);
        let headings = ["engine"].into_iter().chain(figures).chain(["findings"]);
        table.row(headings.map(|name| styled(name, FAINT)));
        for report in self.0 {
            let cells = self.cells(report).map(|(text, style)| styled(text, style));
            table.row([styled(&report.engine, STRONG)].into_iter().chain(cells));
        }
        let mut faults = Table::new(1);
        for fault in self.faults() {
            faults.row([styled(fault, BAD)]);
        }
        write!(f, "{}\n\n{table}{faults}", self.facts())
    }
}
