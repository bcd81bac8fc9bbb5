//! How a chat takes over the history that was imported for it from lossless-claw.
//!
//! The import knows a chat only by its key, and lossless-claw's copies of messages are not exact. So
//! the import waits under a name of its own until the chat's transcript is seen to share a message
//! with it. From that message on the transcript's own bytes are used, and what is older stays.
//!
//! A daily reset replaces the transcript, which then shares nothing. If the import was made for the
//! chat's own OpenClaw profile, the chat takes it over all the same, as what came before a reset.

use std::collections::HashMap;

use super::History;
use super::records::{Record, parse};
use super::sections::Section;
use crate::error::Result;
use crate::log::{Keyed, Log};
use crate::message::{Kind, Part};
use crate::names::{split_profile, waiting_name};
use crate::store::{Checkpoint, Durability, Store, StoreError};
use crate::transcript::Outline;

/// The memo of an import that is complete, and of the chat that has taken it over. Each holds the
/// fingerprint of the import's first message, which tells it from that of another OpenClaw profile.
const WAITING: &str = "awaits_chat";
const ADOPTED: &str = "adopted";
/// The memo of the profile that an import was made for, as the suffix of its sessions' names.
const PROFILE: &str = "profile";
/// The memo of a chat that has found an import not to be its own, with that import's id and revision.
const DECLINED: &str = "declined_import";

/// The session that has taken over the import for `key` that begins with this message, if any has.
pub fn adopter(store: &Store, key: &str, opening: u64) -> Result<Option<String>> {
    let mut adopters = store.sessions_with_memo(ADOPTED)?.into_iter();
    let found =
        adopters.find(|(name, memo)| split_profile(name).0 == key && *memo == opening.to_string());
    Ok(found.map(|(name, _)| name))
}

/// What lossless-claw's copy of a message has in common with the original.
struct Likeness {
    kind: Kind,
    text: u64,
    /// Either may be missing or have changed, so one of the two is enough.
    marks: [Option<Mark>; 2],
}

#[derive(Clone, Eq, Hash, PartialEq)]
enum Mark {
    Key(String),
    Second(u64),
}

/// The messages of an imported log, ready to be looked up.
struct Copies {
    all: Vec<Likeness>,
    by_mark: HashMap<(u64, Mark), u32>,
}

/// How an imported log goes on into a transcript.
struct Join {
    /// How many of the log's messages come before the transcript's first.
    prelude: u32,
    /// The log's checkpoint, with its cut where that falls among the transcript's messages.
    checkpoint: Option<Checkpoint>,
}

impl History {
    /// Marks an import as complete, so that its chat may take it over.
    pub fn await_chat(&mut self, opening: u64, profile: Option<&str>) -> Result<()> {
        let (mut waiting, mut made_for) =
            (Record::of_session(WAITING), Record::of_session(PROFILE));
        (*waiting, *made_for) = (Some(opening), profile.map(|it| format!("@{it}")));
        waiting.sync(&mut self.records)?;
        Ok(made_for.sync(&mut self.records)?)
    }

    /// The complete import that waits under this chat's key, unless the chat has declined it as it
    /// now is, or has taken one over already.
    pub fn waiting_import(&self) -> Result<Option<Self>> {
        if self.records.get(ADOPTED).is_some() {
            return Ok(None);
        }
        let name = waiting_name(split_profile(&self.name).0);
        let declined = parse(self.records.get(DECLINED))?;
        let head = self.store().head(&name)?;
        if head.is_none_or(|it| declined == Some((it.id, it.revision))) {
            return Ok(None);
        }
        let mut other = Self::new(self.store(), &name);
        other.refresh()?;
        Ok(other.records.get(WAITING).is_some().then_some(other))
    }

    /// Takes over the import that waits for this chat, if there is one. The caller must then make
    /// the log follow the transcript, since it may have been cut back to its prelude.
    pub(super) fn adopt(&mut self, sections: &[Section], outline: &mut Outline) -> Result<()> {
        let (Some(other), [earlier @ .., present]) = (self.waiting_import()?, sections) else {
            return Ok(());
        };
        let store = self.store().clone();
        let logs = store.logs_across_resets(other.log.id())?;
        // After `/reset`, lossless-claw's present conversation is empty.
        let newest = match &logs[..] {
            [.., ended, _] if other.log.is_empty() => Log::open(&store, ended.log)?,
            _ => other.log.clone(),
        };
        let copies = Copies::of(&newest)?;
        let mut join = |section: &Section| -> Result<_> {
            let originals = section.messages(outline).map(|it| Ok(Likeness::of(it?)));
            let originals = originals.collect::<Result<Vec<_>>>()?;
            Ok(copies.join(&originals, other.checkpoint.as_ref()))
        };
        let joined = join(present)?;
        let is_shared = joined.is_some() || {
            let mut joins = earlier.iter().rev().map(join);
            joins.find_map(Result::transpose).transpose()?.is_some()
        };
        let made_for = parse::<Option<String>>(other.records.get(PROFILE))?.flatten();
        if !is_shared && made_for.as_deref() != Some(split_profile(&self.name).1) {
            let mut declined = Record::of_session(DECLINED);
            *declined = other.head.map(|it| (it.id, it.revision));
            return Ok(declined.sync(&mut self.records)?);
        }
        // Unless the import stands for the transcript's earlier sections, they are stored first.
        let has_history =
            !self.log.is_empty() || store.logs_across_resets(self.log.id())?.len() > 1;
        if has_history || !is_shared {
            self.follow(sections, outline)?;
        }
        let joined = joined.filter(|_| !other.log.is_empty());
        self.take_over(&other, joined, present, earlier.len() as i64)
    }

    /// Puts an import's conversations before the session's own. If its last one goes on into the
    /// transcript's `present` section, that takes the place of the present log instead. In the
    /// transcript, `resets` resets come before that section.
    fn take_over(
        &mut self,
        other: &Self,
        joined: Option<Join>,
        present: &Section,
        resets: i64,
    ) -> Result<()> {
        let (id, other_id) = self.id().zip(other.id()).ok_or(StoreError::Conflict)?;
        let own = self.store().logs_across_resets(self.log.id())?;
        let mut ended = self.store().logs_across_resets(other.log.id())?;
        ended.pop_if(|_| joined.is_some() || other.log.is_empty());
        let (Some(first), Some(last)) = (own.first(), own.last()) else {
            return Err(StoreError::Conflict.into());
        };
        let (length, opening) = (self.log.len(), other.records.get(WAITING));
        self.write(Durability::Synced, |tx| {
            tx.expect_end(last.log, length)?;
            tx.expect_end(other.log.id(), other.log.len())?;
            tx.take_logs(id, other_id)?;
            tx.set_memo(id, ADOPTED, opening.unwrap_or("0"))?;
            if let Some(ended) = ended.last() {
                tx.put_before(ended, id, first)?;
            }
            let Some(join) = joined else {
                return tx.align_log(last.log, last.log, resets - last.resets, 0);
            };
            let log = tx.branch(id, other.log.segments(), join.prelude)?;
            if let Some(checkpoint) = join.checkpoint {
                let at = present.place_to_prevail(join.prelude, checkpoint.first_kept);
                tx.add_checkpoint(log, at, &checkpoint)?;
            }
            tx.align_log(log, last.log, resets - last.resets, join.prelude)
        })?;
        self.refresh()
    }

    /// Restores the checkpoint of `old` if a rewrite has branched the log before it, and has left
    /// the last summarised message in its place. No transcript has an imported summary to give back.
    pub(super) fn keep_adopted_summary(
        &mut self,
        old: &Log,
        had: Option<Checkpoint>,
    ) -> Result<()> {
        let is_lost = |it: &Checkpoint| {
            (self.checkpoint.as_ref()).is_none_or(|now| now.first_kept < it.first_kept)
        };
        let Some(lost) = had.filter(|it| is_lost(it) && self.records.get(ADOPTED).is_some()) else {
            return Ok(());
        };
        let last_summarised = |log: &Log| -> Result<_> {
            let mut headers = log.headers(lost.first_kept.saturating_sub(1)..lost.first_kept)?;
            Ok(headers.pop().map(|it| (it.shape.kind, it.shape.time_ms)))
        };
        match last_summarised(&self.log)? {
            now @ Some(_) if now == last_summarised(old)? => {
                self.add_checkpoint(lost.first_kept, lost)
            }
            _ => Ok(()),
        }
    }
}

impl Likeness {
    fn of(Keyed { message, key }: Keyed) -> Self {
        let content = message.content();
        let texts = content.parts.iter().filter_map(|part| match part {
            Part::Thinking { .. } => None,
            Part::Call { id, .. } => Some(id.as_str()),
            part => Some(part.text()),
        });
        let second = content.time_ms.map(|ms| Mark::Second(ms / 1000));
        Self {
            kind: content.kind,
            text: xxhash_rust::xxh3::xxh3_64(String::from_iter(texts).as_bytes()),
            marks: [key.map(Mark::Key), second],
        }
    }

    fn lookups(&self) -> impl Iterator<Item = (u64, Mark)> {
        let marks = self.marks.iter().flatten();
        marks.map(|mark| (self.text, mark.clone()))
    }

    /// This allows for another text, since lossless-claw strips what OpenClaw adds to a request.
    fn resembles(&self, other: &Self) -> bool {
        let mut marks = self.marks.iter().zip(&other.marks);
        self.kind == other.kind && marks.any(|(own, other)| own.is_some() && own == other)
    }
}

impl Copies {
    fn of(log: &Log) -> Result<Self> {
        let all = log.keyed(0..log.len()).map(|it| Ok(Likeness::of(it?)));
        let all = all.collect::<Result<Vec<_>>>()?;
        let mut by_mark = HashMap::new();
        for (seq, copy) in (0..).zip(&all) {
            for lookup in copy.lookups() {
                by_mark.entry(lookup).or_insert(seq);
            }
        }
        Ok(Self { all, by_mark })
    }

    /// None if no original has a copy.
    fn join(&self, originals: &[Likeness], checkpoint: Option<&Checkpoint>) -> Option<Join> {
        let copy_of = |it: &Likeness| it.lookups().find_map(|it| self.by_mark.get(&it).copied());
        let pairs = (0..).zip(originals);
        let pairs = pairs.filter_map(|(place, original)| Some((place, copy_of(original)?)));
        let (first_place, first_copy): (u32, u32) = pairs.clone().next()?;

        let mut prelude = first_copy;
        for original in originals[..first_place as usize].iter().rev() {
            if prelude > 0 && self.all[prelude as usize - 1].resembles(original) {
                prelude -= 1;
            }
        }
        let checkpoint = checkpoint.cloned().map(|mut moved| {
            // A copy that is out of order must not pull the cut past messages that no summary has.
            let summarised = pairs.take_while(|it| it.1 < moved.first_kept);
            moved.first_kept = match summarised.last() {
                Some((place, _)) => prelude + place + 1,
                None => moved.first_kept.min(prelude),
            };
            moved
        });
        Some(Join {
            prelude,
            checkpoint,
        })
    }
}
