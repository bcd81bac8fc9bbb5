//! Chooses the system messages that are sent whether or not a plan names them.
//!
//! The system prompt and the newest later system message always are. Others have a share of the
//! budget, newest first, so that a client that adds a reminder to every turn cannot fill the window.

use std::sync::Arc;

use super::group::{Group, GroupKind};
use super::row::Row;
use super::selection::Selection;
use crate::header::Header;
use crate::log::ReadLog;
use crate::message::{Edit, Kind};

/// How many system messages outside the plan are looked at, which bounds the work of a request.
const FURTHEST: usize = 256;

/// The tokens that old system messages may take. It is a power of two, so that a budget that
/// wobbles does not change the context's prefix.
pub(super) fn allowance(budget: u32) -> u64 {
    1 << (budget / 8).max(1).ilog2()
}

/// The system messages to send, newest first.
pub(super) fn groups<L: ReadLog>(
    log: &L,
    selection: &Selection,
    budget: u32,
) -> Result<Vec<Group>, L::Error> {
    let group = |kind, header| Group::of(kind, Row::message(header, Edit::default()));
    let mut groups = Vec::new();
    let (mut room, mut looked_at, mut repeated) = (allowance(budget), 0, Vec::new());
    let mut next = log.last()?.and_then(|last| last.pinned);
    while let Some(seq) = next {
        let header = log.header(seq)?;
        if header.is_system_prompt() {
            break;
        }
        next = match seq.checked_sub(1) {
            Some(before) => log.header(before)?.pinned,
            None => None,
        };
        if !selection.has(seq) {
            looked_at += 1;
            if repeated.contains(&header.fingerprint) && looked_at <= FURTHEST {
                continue;
            }
            if !groups.is_empty() && (looked_at > FURTHEST || u64::from(header.tokens) > room) {
                // From here on only those that the plan names are sent.
                room = 0;
                next = selection.newest_pinned_before(seq);
                continue;
            }
            room = room.saturating_sub(header.tokens.into());
            repeated.push(header.fingerprint);
        }
        let kind = if groups.is_empty() {
            GroupKind::System
        } else {
            GroupKind::Reminder
        };
        groups.push(group(kind, header));
    }
    let prompt = system_prompt(log)?.into_iter().rev();
    groups.extend(prompt.map(|header| group(GroupKind::System, header)));
    Ok(groups)
}

/// The number of the oldest reminder that fits in `allowance` along with all the newer ones.
pub(super) fn oldest_within(groups: &[Group], mut allowance: u64) -> u32 {
    let reminders = groups
        .iter()
        .rev()
        .filter(|group| group.kind == GroupKind::Reminder);
    let fitting = reminders.map_while(|group| {
        allowance = allowance.checked_sub(group.tokens())?;
        Some(group.header()?.seq)
    });
    fitting.last().unwrap_or(u32::MAX)
}

fn system_prompt<L: ReadLog>(log: &L) -> Result<Vec<Arc<Header>>, L::Error> {
    let mut prompt = Vec::new();
    for seq in 0..log.length() {
        match log.header(seq)? {
            header if header.leads() => break,
            header if header.shape.kind == Kind::Pinned => prompt.push(header),
            _ => {}
        }
    }
    Ok(prompt)
}
