//! The large texts and the images that lossless-claw moves out of messages and into files.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rusqlite::{Connection, OptionalExtension};
use serde_json::json;

use crate::message::{MAX_MESSAGE_BYTES, json};

/// Even as base64, or with many escapes, a file of this size leaves its message within the limit.
const MOST_BYTES: u64 = MAX_MESSAGE_BYTES as u64 / 2;

/// Reads one conversation's files, and notes the ones that cannot be read.
pub struct Files<'a> {
    db: &'a Connection,
    /// A message can quote any id, and must not get another chat's file by that.
    conversation: i64,
    pub warnings: Vec<String>,
}

impl<'a> Files<'a> {
    pub fn new(db: &'a Connection, conversation: i64) -> Self {
        Self {
            db,
            conversation,
            warnings: Vec::new(),
        }
    }

    /// The JSON of the blocks that a file holds. None, with a warning, if it cannot be read.
    /// `is_whole` says that the file has taken the place of a message's whole content.
    pub fn blocks(&mut self, id: &str, is_whole: bool) -> rusqlite::Result<Option<Vec<String>>> {
        let sql = "SELECT storage_uri, ifnull(mime_type, '') FROM large_files
                   WHERE file_id = ? AND conversation_id = ?";
        let found = (self.db).query_row(sql, (id, self.conversation), |row| {
            <(String, String)>::try_from(row)
        });
        let (path, mime) = found.optional()?.unwrap_or_default();
        let bytes = match read(Path::new(&path), id) {
            Ok(bytes) => bytes,
            Err(error) => {
                let warning = format!("only the description of {id} is kept: {path:?}: {error}");
                self.warnings.push(warning);
                return Ok(None);
            }
        };
        let is_image = mime.starts_with("image/") && str::from_utf8(&bytes).is_err();
        if is_image {
            let image = json!({"type": "image", "mimeType": mime, "data": STANDARD.encode(bytes)});
            return Ok(Some(vec![image.to_string()]));
        }
        let text = String::from_utf8_lossy(&bytes);
        let blocks = (is_whole && mime == "application/json").then(|| json::array(&text));
        Ok(Some(match blocks.flatten() {
            Some(blocks) => blocks.into_iter().map(String::from).collect(),
            None => vec![text_block(&text)],
        }))
    }
}

pub fn text_block(text: &str) -> String {
    json!({"type": "text", "text": text}).to_string()
}

fn read(path: &Path, id: &str) -> io::Result<Vec<u8>> {
    // The database could name any file, and its text would end up in a model's context.
    if !id.starts_with("file_") || path.file_stem().is_none_or(|stem| stem != id) {
        return Err(io::Error::other("it is not a file of lossless-claw's"));
    }
    match path.metadata()? {
        file if file.is_file() && file.len() <= MOST_BYTES => std::fs::read(path),
        _ => Err(io::Error::other("it is too large, or not a file")),
    }
}
