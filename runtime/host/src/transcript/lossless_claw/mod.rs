//! lossless-claw's store, `lcm.db`, as versions 0.15 and 1.0 write it.
//!
//! It is only ever read, and a running gateway may go on writing to it. A chat's conversations become
//! one transcript with a reset between them, and the summaries in each one's context a compaction.

mod context;
mod files;
mod message;

use std::io::{BufWriter, Write};
use std::path::Path;

use rusqlite::Connection;
use tempfile::SpooledTempFile;

use super::error::{Problem, ReadError};
use super::item::{Item, Transcript};
use super::outline::Outline;
use super::place::{Place, Span};
use super::sqlite::{self, DatabaseError};
use super::unpack;
use crate::message::{Format, Message};
use crate::read_only::ReadOnly;
use files::Files;

/// The SQL for the name of a conversation's chat. Its oldest conversations have no key.
const KEY: &str = "coalesce(nullif(session_key, ''), session_id)";
/// OpenClaw itself does not keep its hidden runs and incognito chats.
const NOT_KEPT: [&str; 2] = ["agent:%:internal-session-effects:%", "agent:%:incognito-%"];

/// The chats that lossless-claw has stored.
pub struct LosslessClawStore {
    file: ReadOnly,
}

/// A transcript that is being put together, with its messages in a temporary file.
struct Collected {
    found: Transcript<Place>,
    file: BufWriter<SpooledTempFile>,
    bytes: u64,
}

impl LosslessClawStore {
    /// Opens a file for reading. None if it is not lossless-claw's.
    pub fn open(path: &Path) -> Result<Option<Self>, DatabaseError> {
        Ok(match sqlite::open(path)? {
            Some(file) if sqlite::has_table(&file, "summary_parents")? => Some(Self { file }),
            _ => None,
        })
    }

    /// The keys of the chats that have messages, such as `agent:main:main`.
    pub fn keys(&self) -> Result<Vec<String>, DatabaseError> {
        let sql = format!(
            "SELECT DISTINCT {KEY} AS key FROM conversations c
             WHERE EXISTS (SELECT 1 FROM messages WHERE conversation_id = c.conversation_id)
             AND key NOT LIKE ? AND key NOT LIKE ? ORDER BY key"
        );
        let mut statement = self.file.db.prepare(&sql)?;
        let keys = statement.query_map(NOT_KEPT, |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// All the conversations of the chat with this key, the active one last.
    pub fn read(&self, key: &str) -> Result<Outline, DatabaseError> {
        let collected = self.collect(key);
        if self.file.has_changed() {
            return Err(DatabaseError::Changed);
        }
        let Collected { found, file, .. } = collected?;
        if found.items.is_empty() {
            return Err(DatabaseError::NoSession(key.into()));
        }
        let file = file.into_inner();
        let file = file.map_err(|cause| in_row(0, Problem::Copy(cause.into())))?;
        Ok(Outline::of(found, file))
    }

    fn collect(&self, key: &str) -> Result<Collected, DatabaseError> {
        // One snapshot, since a compaction may rewrite the context meanwhile.
        let db = self.file.db.unchecked_transaction()?;
        let sql = format!(
            "SELECT conversation_id FROM conversations c WHERE {KEY} = ? AND (active
                 OR EXISTS (SELECT 1 FROM messages WHERE conversation_id = c.conversation_id))
             ORDER BY active, conversation_id"
        );
        let mut collected = Collected {
            found: Transcript::new(Format::OpenClaw, Vec::new()),
            file: BufWriter::new(unpack::temporary_file()),
            bytes: 0,
        };
        for conversation in db.prepare(&sql)?.query_map([key], |row| row.get(0))? {
            if !collected.found.items.is_empty() {
                collected.found.items.push(Item::Reset { kept: 0 });
            }
            collected.add_conversation(&db, conversation?)?;
        }
        Ok(collected)
    }
}

impl Collected {
    fn add_conversation(&mut self, db: &Connection, id: i64) -> Result<(), DatabaseError> {
        let sql = "SELECT *, unixepoch(created_at) AS second FROM messages
                   WHERE conversation_id = ? ORDER BY seq";
        let (mut files, mut summarised) = (Files::new(db, id), context::summarised(db, id)?);
        let mut statement = db.prepare_cached(sql)?;
        let mut rows = statement.query([id])?;
        while let Some(row) = rows.next()? {
            let seq: i64 = row.get("seq")?;
            if let Some(summarised) = summarised.take_if(|it| it.first_kept <= seq) {
                self.found.items.push(summarised.into());
            }
            let number = row.get::<_, u32>("message_id")? as usize;
            let json = message::rebuild(db, row, &mut files)?;
            let message = self.store(json, number);
            self.found.items.push(Item::Message {
                message: message.map_err(|problem| in_row(number, problem))?,
                key: row.get("transcript_entry_id")?,
            });
        }
        self.found.items.extend(summarised.map(Item::from));
        self.found.warnings.extend(files.warnings);
        Ok(())
    }

    fn store(&mut self, json: String, row: usize) -> Result<Place, Problem> {
        let message = Message::new(Format::OpenClaw, json)?;
        let (json, offset) = (message.json(), self.bytes);
        (self.file.write_all(json.as_bytes())).map_err(Problem::Copy)?;
        self.bytes += json.len() as u64;
        Ok(Place::InFile(Span::new(json, offset, row)))
    }
}

fn in_row(line: usize, problem: Problem) -> DatabaseError {
    DatabaseError::Entry(ReadError { line, problem })
}
