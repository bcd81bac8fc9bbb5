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
use crate::names::split_profile;
use crate::store::{Checkpoint, Durability, Store};
use crate::transcript::Outline;

/// The memo of an import that is complete, and of the chat that has taken it over. Each holds the
/// fingerprint of the import's first message, which tells it from that of another OpenClaw profile.
const WAITING: &str = "awaits_chat";
const ADOPTED: &str = "adopted";
/// The memo of the profile that an import was made for, as the suffix of its sessions' names.
const PROFILE: &str = "profile";

/// The session in which the history of the chat with this key waits.
pub fn waiting_name(key: &str) -> String {
    format!("lcm:{key}")
}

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

    /// Takes over the import that waits for this chat, if there is one. The log is then cut back
    /// to its prelude, for the caller to add the transcript's last section to.
    pub(super) fn adopt(&mut self, sections: &[Section], outline: &mut Outline) -> Result<()> {
        let (store, (name, profile)) = (self.store().clone(), split_profile(&self.name));
        let mut other = Self::new(&store, &waiting_name(name));
        other.refresh()?;
        let opening = parse::<u64>(other.records.get(WAITING))?;
        let (Some(id), Some(other_id), Some(opening), None, [earlier @ .., present]) = (
            self.id(),
            other.id(),
            opening,
            self.records.get(ADOPTED),
            sections,
        ) else {
            return Ok(());
        };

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
        let made_for = parse::<Option<String>>(other.records.get(PROFILE))?;
        if joined.is_none() && made_for.flatten().as_deref() != Some(profile) {
            let mut joins = earlier.iter().rev().map(join);
            if joins.find_map(Result::transpose).transpose()?.is_none() {
                return Ok(());
            }
        }
        let joined = joined.filter(|_| !other.log.is_empty());

        let own = store.logs_across_resets(self.log.id())?;
        let ended_before = own.iter().rev().nth(1).map_or(0, |ended| ended.resets + 1);
        let more_resets = earlier.len() as i64 - ended_before - logs[logs.len() - 1].resets;
        let (log, length, conversation) = (self.log.id(), self.log.len(), self.log.conversation());
        self.write(Durability::Synced, |tx| {
            tx.expect_end(log, length)?;
            tx.expect_end(other.log.id(), other.log.len())?;
            tx.take_logs(id, other_id, &logs)?;
            tx.set_memo(id, ADOPTED, &opening.to_string())?;
            match joined {
                Some(Join {
                    prelude,
                    checkpoint,
                }) => {
                    let log = tx.branch(id, other.log.segments(), prelude)?;
                    if let Some(checkpoint) = checkpoint {
                        let at = present.place_to_prevail(prelude, checkpoint.first_kept);
                        tx.add_checkpoint(log, at, &checkpoint)?;
                    }
                    tx.align_log(log, more_resets, prelude)
                }
                // The chat has been reset since lossless-claw's last message.
                None if other.log.is_empty() => tx.align_log(other.log.id(), more_resets, 0),
                None => {
                    let log = tx.start_log(id, Some(other.log.id()), 0)?;
                    tx.align_log(log, more_resets - 1, 0)
                }
            }?;
            tx.pass_on_conversation(id, conversation)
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
