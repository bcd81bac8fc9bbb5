//! Keeps a session's log equal to the active branch of OpenClaw's transcript.
//!
//! The transcript is the source of truth, and the log can be rebuilt from it. New entries are
//! followed one by one while they continue the branch or step back a little. Anything else, such
//! as a rewrite, reads the transcript again from its start.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::reader::{Read, TranscriptReader};
use crate::serve::rpc::Error;
use creel::message::json::Object;
use creel::message::time_ms;
use creel::transcript::{Item, Spool};
use creel::{Keyed, Log, Session, Transcript};

/// How many entries OpenClaw may step back, as it does after an aborted turn, without a rebuild.
const RECENT_ENTRIES: usize = 12;
/// A transcript begins with this line, so with it a single entry can be read as one.
const HEADER: &str = "{\"type\":\"session\"}\n";

/// How far the log mirrors the transcript. It is kept as the session's bookmark.
#[derive(Default, Deserialize, Serialize)]
pub struct Mirror {
    cursor: Option<String>,
    /// The id in the transcript's header.
    transcript: Option<String>,
    /// The length of the log at the cursor.
    length: u32,
    /// The newest entries of the active branch: each id, and the length of the log after it.
    #[serde(rename = "trail")]
    recent: Vec<(String, u32)>,
    /// When OpenClaw last compacted.
    pub compacted_ms: Option<u64>,
    /// The id of the first entry that it then kept.
    pub compacted_until: Option<String>,
    /// The groups that OpenClaw leaves out of its requests, such as heartbeats. They are remembered,
    /// because once they are older than its tail nothing else tells them from other history.
    #[serde(rename = "withheld")]
    pub left_out: BTreeSet<u32>,
    /// Whether the log already holds some of the turn that is running.
    #[serde(skip)]
    pub in_turn: bool,
}

impl Mirror {
    /// Brings the log up to date. None if there is no transcript, and then the log must not be used.
    pub async fn catch_up(
        session: &mut Session,
        reader: &TranscriptReader<'_>,
    ) -> Result<Option<Self>, Error> {
        session.refresh()?;
        let saved = Self::saved(session);
        let Some(mut mirror) = saved.filter(|saved| saved.length == session.log().len()) else {
            return Self::rebuild(session, reader, BTreeSet::new()).await;
        };
        if session.has_waiting_import()? {
            return Self::rebuild(session, reader, mirror.left_out).await;
        }
        loop {
            let page = match reader.read(mirror.cursor.as_deref(), false).await? {
                Read::Page(page) => page,
                Read::Missing => return Ok(None),
                Read::Stale => return Self::rebuild(session, reader, mirror.left_out).await,
                Read::Fenced => {
                    mirror.in_turn = true;
                    return Ok(Some(mirror));
                }
            };
            if !page.entries.is_empty() {
                if !mirror.follow(session, &page.entries)? {
                    return Self::rebuild(session, reader, mirror.left_out).await;
                }
                mirror.cursor = Some(page.cursor);
                mirror.save(session)?;
            }
            if !page.more {
                return Ok(Some(mirror));
            }
        }
    }

    fn saved(session: &Session) -> Option<Self> {
        serde_json::from_str(session.bookmark()?).ok()
    }

    pub fn save(&self, session: &mut Session) -> Result<(), Error> {
        session.set_bookmark(serde_json::to_string(self)?);
        Ok(session.save()?)
    }

    async fn rebuild(
        session: &mut Session,
        reader: &TranscriptReader<'_>,
        left_out: BTreeSet<u32>,
    ) -> Result<Option<Self>, Error> {
        let (mut mirror, mut spool, mut newest) = (Self::default(), Spool::new(), None);
        let opening = session.log().keyed(0..1).next().transpose()?;
        let mut unmet_opening = opening.and_then(|first| first.key);
        // A turn does well to wait for summaries that exist, and a chat that is new here has none.
        let deferrable = session.log().is_empty() && !session.has_waiting_import()?;
        loop {
            let Read::Page(page) = reader.read(mirror.cursor.as_deref(), deferrable).await? else {
                return Ok(None);
            };
            for json in &page.entries {
                let entry = Object::lenient(json.get());
                mirror.note_compaction(&entry);
                if entry.is("type", "session") {
                    mirror.transcript = entry.string("id").map(String::from);
                }
                unmet_opening.take_if(|key| entry.is("id", key));
                newest = entry
                    .string("id")
                    .filter(|_| !is_off_branch(&entry))
                    .map(String::from);
                spool.push(json.get())?;
            }
            mirror.cursor = Some(page.cursor);
            if !page.more {
                break;
            }
        }
        if spool.lines() == 0 {
            spool.push(HEADER)?;
        }
        creel_support::blocking::blocking(|| {
            // A daily or idle reset gives the session a new transcript, and writes no entry for it.
            let last = Self::saved(session).and_then(|saved| saved.transcript);
            if unmet_opening.is_some() && last.is_some() && last != mirror.transcript {
                session.reset()?;
            }
            let old = session.log().clone();
            session.mirror(spool.read()?)?;
            // A rewrite changes ids and results, and leaves most messages where they were.
            for seq in left_out {
                let shape = |log: &Log| {
                    log.headers(seq..seq.saturating_add(1))
                        .map(|mut found| found.pop().map(|header| header.shape.clone()))
                };
                if shape(&old)? == shape(session.log())? {
                    mirror.left_out.insert(seq);
                }
            }
            mirror.length = session.log().len();
            mirror.recent.extend(newest.map(|id| (id, mirror.length)));
            mirror.save(session)?;
            Ok(Some(mirror))
        })
    }

    /// Applies new entries. False at one that cannot be placed without the whole transcript.
    fn follow(&mut self, session: &mut Session, entries: &[Box<RawValue>]) -> Result<bool, Error> {
        let mut pending = Vec::new();
        for json in entries {
            let entry = Object::lenient(json.get());
            if entry.is("type", "session") {
                self.transcript = entry.string("id").map(String::from);
                continue;
            }
            // These change messages that the log has already.
            if entry.is("type", "context_edit") || entry.get("systemMessage").is_some() {
                return Ok(false);
            }
            let Some(length) = self.step_back(&entry) else {
                return Ok(false);
            };
            if length < self.length {
                self.flush(session, &mut pending)?;
                session.rewind(length)?;
                self.length = length;
                self.left_out.retain(|&seq| seq < length);
            }
            let alone = Transcript::read([HEADER, json.get()].concat().into_bytes())?;
            for item in alone.items {
                if let Item::Message { message, key } = item {
                    pending.push(Keyed { message, key });
                    self.length += 1;
                    continue;
                }
                self.flush(session, &mut pending)?;
                let Some(first_kept) = self.first_kept(session, &entry)? else {
                    return Ok(false);
                };
                if let Item::Compaction { summary, .. } = item {
                    session.record_checkpoint(summary, first_kept)?;
                    self.note_compaction(&entry);
                } else {
                    self.length -= first_kept;
                    session.reset_keeping(self.length)?;
                    self.recent.clear();
                    self.left_out.clear();
                }
            }
            self.recent
                .extend(entry.string("id").map(|id| (id.into(), self.length)));
            self.recent
                .drain(..self.recent.len().saturating_sub(RECENT_ENTRIES));
        }
        self.flush(session, &mut pending)?;
        Ok(true)
    }

    /// Drops the recent entries after this entry's parent, and gives the length of the log at the
    /// parent. None if the parent is not among them.
    fn step_back(&mut self, entry: &Object) -> Option<u32> {
        let link = if entry.is("type", "leaf") {
            "targetId"
        } else {
            "parentId"
        };
        if is_off_branch(entry) {
            return None;
        }
        let Some(parent) = entry.string(link) else {
            return (self.length == 0).then_some(0);
        };
        let at = self.recent.iter().rposition(|(id, _)| *id == parent)?;
        self.recent.truncate(at + 1);
        Some(self.recent[at].1)
    }

    /// The first message that a compaction or a reset keeps.
    fn first_kept(&self, session: &Session, entry: &Object) -> Result<Option<u32>, Error> {
        let Some(first) = entry.string("firstKeptEntryId") else {
            return Ok(Some(self.length));
        };
        let between_messages = self.recent.iter().find(|(id, _)| *id == first);
        let seq = session.log().find_key(&first)?;
        Ok(seq.or(between_messages.map(|&(_, length)| length)))
    }

    fn note_compaction(&mut self, entry: &Object) {
        if entry.is("type", "compaction") {
            self.compacted_ms = self
                .compacted_ms
                .max(entry.get("timestamp").and_then(time_ms));
            self.compacted_until = entry.string("firstKeptEntryId").map(String::from);
        }
    }

    fn flush(&self, session: &mut Session, pending: &mut Vec<Keyed>) -> Result<(), Error> {
        if !pending.is_empty() {
            session.sync(self.length - pending.len() as u32, pending)?;
            pending.clear();
        }
        Ok(())
    }
}

/// Whether the entry is written, or has later ones written, beside the active branch.
fn is_off_branch(entry: &Object) -> bool {
    let elsewhere = entry
        .member("appendParentId")
        .is_some_and(|parent| Some(parent) != entry.member("targetId"));
    entry.is("appendMode", "side") || elsewhere
}
