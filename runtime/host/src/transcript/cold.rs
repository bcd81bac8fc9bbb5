//! OpenClaw's cold storage, to which it moves the rows of a session that has long been idle.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

use super::unpack;
use crate::message::json::Object;

pub const TABLE: &str = "session_transcript_cold_archives";

/// One session's rows, compressed.
pub struct Archive {
    pub path: PathBuf,
    sha256: String,
    /// A backup holds the archive in the database, and has no file.
    embedded: Option<Vec<u8>>,
}

impl Archive {
    /// The archive of the session with this id, in the store at this path.
    pub fn find(db: &Connection, store: &Path, session: &str) -> rusqlite::Result<Option<Self>> {
        let folder = store.parent().unwrap_or(store);
        let folder = match folder.ends_with("agent") {
            true => folder.with_file_name("sessions").join("cold"),
            false => folder.join("cold"),
        };
        let sql = format!(
            "SELECT archive_name, archive_sha256, archive_blob FROM {TABLE} WHERE session_id = ?"
        );
        let archive = db.query_row(&sql, [session], |row| {
            let name: String = row.get(0)?;
            Ok(Self {
                path: folder.join(Path::new(&name).file_name().unwrap_or_default()),
                sha256: row.get(1)?,
                embedded: row.get(2)?,
            })
        });
        archive.optional()
    }

    /// The JSON of each of the session's entries.
    pub fn entries(&mut self) -> io::Result<impl Iterator<Item = io::Result<String>> + use<>> {
        let packed = self
            .embedded
            .take()
            .map_or_else(|| std::fs::read(&self.path), Ok)?;
        if hex::encode(Sha256::digest(&packed)) != self.sha256 {
            return Err(io::Error::other("it does not match its digest"));
        }
        let text = unpack::to_temporary_file(&packed[..]).map_err(io::Error::other)?;
        let entry = |line: String| {
            let record = Object::lenient(&line);
            record.object("row").string("event_json").map(String::from)
        };
        Ok(BufReader::new(text)
            .lines()
            .filter_map(move |line| line.map(entry).transpose()))
    }
}
