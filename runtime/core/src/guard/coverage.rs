//! Holds an engine to its claim of being lossless.

use super::draft::{Draft, Piece};
use super::finding::{Fault, Finding, Rule};
use crate::log::ReadLog;

/// A finding for each stretch of sendable messages that no step keeps and no note covers.
pub(super) fn lost_history<L: ReadLog>(log: &L, draft: &Draft) -> Result<Vec<Finding>, L::Error> {
    let covered = draft.pieces.iter().filter_map(|piece| match piece {
        Piece::Note { covers, .. } => covers.clone(),
        _ => None,
    });
    let end = log.length()..log.length();
    let mut ranges: Vec<_> = draft.sent().chain(covered).chain([end]).collect();
    ranges.sort_unstable_by_key(|range| range.start);

    let (mut findings, mut next) = (Vec::new(), 0);
    for range in ranges {
        if next < range.start && log.totals(next)?.groups < log.totals(range.start)?.groups {
            while !log.header(next)?.leads() && next + 1 < range.start {
                next += 1;
            }
            let detail = format!("nothing stands for messages {next}-{}", range.start - 1);
            findings.push(Finding::new(Rule::LostHistory, next, Fault::Engine).because(detail));
        }
        next = next.max(range.end);
    }
    Ok(findings)
}
