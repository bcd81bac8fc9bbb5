//! Turns a context into OpenClaw's messages where it has them, and ours where it has not.
//!
//! A group comes whole from one side, since a call and its results must agree on their ids.
//! OpenClaw cleans ids again just before it sends, so the model cannot tell the two apart.

use std::collections::BTreeSet;
use std::ops::Range;

use creel::message::Kind;
use creel::{CallOutcome, Context, Entry, FoldedCall};

use super::align::Alignment;
use crate::serve::layout::{LayoutBuilder, is_edited};
use crate::serve::rpc::Error;

const USER_FILLER: Entry = Entry::Filler {
    is_reply: false,
    tokens: 0,
};

/// The first message of the log that a context draws on.
pub fn oldest(context: &Context) -> u32 {
    let first = |entry: &Entry| match entry {
        Entry::Folded { calls, .. } => calls.first().map(|call| call.seq),
        entry => seq(entry),
    };
    context
        .layout
        .entries
        .iter()
        .filter_map(first)
        .min()
        .unwrap_or(0)
}

/// The groups from `oldest` on that OpenClaw keeps, or kept, from the model.
pub fn left_out(oldest: u32, alignment: &Alignment, before: &BTreeSet<u32>) -> BTreeSet<u32> {
    let remembered = before.iter().filter(|&&seq| seq < alignment.oldest_found);
    let all = remembered.chain(&alignment.left_out).copied();
    all.filter(|&seq| seq >= oldest).collect()
}

/// With a history limit, nothing older than OpenClaw's tail is brought back but the running turn.
pub fn layout<'a>(
    context: &'a Context,
    alignment: &'a Alignment,
    left_out: &'a BTreeSet<u32>,
    limited: bool,
    have: &[u64],
) -> Result<LayoutBuilder<'a>, Error> {
    let log = context.log();
    let last = log.last()?;
    let running = last.as_ref().and_then(|last| last.request);
    let floor = match running.filter(|_| context.request.prompt.is_none()) {
        _ if !limited => 0,
        Some(request) => request,
        None => alignment.oldest_found,
    };
    let mut composer = Composer {
        context,
        alignment,
        left_out,
        floor,
        unfinished: last.and_then(|last| unfinished(context, alignment, last.group)),
        items: LayoutBuilder::new(context, have),
        is_users_turn: true,
        has_skipped: false,
        reply_filler: None,
    };
    let mut rest = &context.layout.entries[..];
    while !rest.is_empty() {
        let mut size = 1;
        while let Some(entry) = rest.get(size)
            && holds_results(context, entry)?
        {
            size += 1;
        }
        composer.add(&rest[..size])?;
        rest = &rest[size..];
    }
    composer.make_way(Kind::User)?;
    composer.items.run(alignment.unlogged.clone());
    Ok(composer.items)
}

struct Composer<'a> {
    context: &'a Context,
    alignment: &'a Alignment,
    left_out: &'a BTreeSet<u32>,
    /// The oldest message that may be brought back from the log.
    floor: u32,
    /// The newest reply, if the log was read between its results. OpenClaw has them all, so its
    /// copy is sent whatever the plan says. The range is emptied once it has been.
    unfinished: Option<(u32, Range<usize>)>,
    items: LayoutBuilder<'a>,
    /// Whether nothing has been added yet, or the last thing added ended the assistant's turn.
    is_users_turn: bool,
    /// Whether messages of the layout have been left out since the last that was added.
    has_skipped: bool,
    /// A filler that is added only if the message that needs it is not left out.
    reply_filler: Option<Entry>,
}

impl Composer<'_> {
    /// Adds one entry and the results that follow it.
    fn add(&mut self, group: &[Entry]) -> Result<(), Error> {
        match group[0] {
            Entry::Message { seq, .. } => self.add_messages(seq, group),
            Entry::Folded { ref calls, tokens } => self.add_folded(calls, tokens),
            Entry::Filler { is_reply: true, .. } => {
                self.reply_filler = Some(group[0].clone());
                Ok(())
            }
            _ => self.add_text(&group[0]),
        }
    }

    fn add_messages(&mut self, seq: u32, group: &[Entry]) -> Result<(), Error> {
        if !self.is_allowed(seq) {
            self.has_skipped = true;
            return Ok(());
        }
        let header = self.context.log().header(seq)?;
        self.make_way(header.shape.kind)?;
        let location = self.alignment.locations.get(&seq);
        let untouched = location.filter(|_| !group.iter().any(is_edited));
        match (self.take_unfinished(seq)).or_else(|| untouched?.own.clone()) {
            Some(own) => self.items.run(own),
            None => group.iter().try_for_each(|it| self.items.render(it))?,
        }
        self.items.run(location.map_or(0..0, |it| it.extra.clone()));
        self.is_users_turn = header.ends_turn();
        Ok(())
    }

    /// One notice can stand for the calls of several replies, and not all of those may be shown.
    fn add_folded(&mut self, calls: &[FoldedCall], tokens: u32) -> Result<(), Error> {
        let unfinished = self.unfinished.as_ref().map(|(seq, _)| *seq);
        let is_shown =
            |call: &&FoldedCall| self.is_allowed(call.seq) && Some(call.seq) != unfinished;
        let shown: Vec<_> = calls.iter().filter(is_shown).copied().collect();
        match shown.is_empty() {
            true => self.has_skipped = true,
            false => self.add_text(&Entry::Folded {
                calls: shown,
                tokens,
            })?,
        }
        if let Some(own) = calls.last().and_then(|last| self.take_unfinished(last.seq)) {
            self.make_way(Kind::Assistant)?;
            self.items.run(own);
            self.is_users_turn = false;
        }
        Ok(())
    }

    /// Adds text of the host's or the engine's, which goes in the user's role.
    fn add_text(&mut self, entry: &Entry) -> Result<(), Error> {
        self.make_way(Kind::User)?;
        self.is_users_turn = false;
        self.items.render(entry)
    }

    /// The guard put the roles in order, but not for the gaps that are made here. OpenClaw mends
    /// the order for Gemini only before it calls the engine.
    fn make_way(&mut self, next: Kind) -> Result<(), Error> {
        let has_skipped = std::mem::take(&mut self.has_skipped);
        let filler = match (next, self.reply_filler.take()) {
            (Kind::Assistant, _) => (self.is_users_turn && has_skipped).then_some(USER_FILLER),
            (_, reply) => reply.filter(|_| !self.is_users_turn),
        };
        filler.map_or(Ok(()), |filler| self.items.render(&filler))
    }

    fn is_allowed(&self, seq: u32) -> bool {
        let is_older = (self.floor..self.alignment.oldest_found).contains(&seq);
        self.alignment.locations.contains_key(&seq) || (is_older && !self.left_out.contains(&seq))
    }

    fn take_unfinished(&mut self, seq: u32) -> Option<Range<usize>> {
        let (_, own) = self.unfinished.as_mut().filter(|(it, _)| *it == seq)?;
        Some(std::mem::take(own))
    }
}

/// OpenClaw's copy of the log's newest group, if the context lacks a result for it.
fn unfinished(context: &Context, alignment: &Alignment, group: u32) -> Option<(u32, Range<usize>)> {
    let lacks_result = |entry: &Entry| match entry {
        Entry::MissingResult { seq, .. } => *seq == group,
        Entry::Folded { calls, .. } => {
            (calls.iter()).any(|call| call.seq == group && call.outcome == CallOutcome::Unknown)
        }
        _ => false,
    };
    let own = alignment.locations.get(&group)?.own.clone()?;
    (context.layout.entries.iter().any(lacks_result)).then_some((group, own))
}

fn holds_results(context: &Context, entry: &Entry) -> Result<bool, Error> {
    Ok(match entry {
        Entry::Message { seq, .. } => context.log().header(*seq)?.shape.kind == Kind::Results,
        entry => matches!(entry, Entry::MissingResult { .. }),
    })
}

fn seq(entry: &Entry) -> Option<u32> {
    match entry {
        Entry::Message { seq, .. } => Some(*seq),
        _ => None,
    }
}
