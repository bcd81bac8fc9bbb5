//! What lossless-claw shows the model in place of a conversation's older messages.

use rusqlite::Connection;

use crate::secrets;
use crate::transcript::item::Item;

/// `/new` takes messages out of the context, and may leave no summary of them.
const CLEARED: &str = "The conversation was started anew. Its earlier messages are not summarised.";

/// The start of a conversation, as far as its context does not hold the messages themselves.
pub struct Summarised {
    summary: String,
    /// The `seq` of the first message after it.
    pub first_kept: i64,
}

/// None if the context holds the whole conversation.
pub fn summarised(db: &Connection, conversation: i64) -> rusqlite::Result<Option<Summarised>> {
    let sql = "SELECT summaries.content, seq FROM context_items items
               LEFT JOIN summaries USING (summary_id) LEFT JOIN messages USING (message_id)
               WHERE items.conversation_id = ? ORDER BY ordinal";
    let (mut summaries, mut first_kept) = (Vec::<String>::new(), None::<i64>);
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query([conversation])?;
    while let Some(row) = rows.next()? {
        match row.get(0)? {
            Some(summary) => {
                summaries.push(summary);
                first_kept = None;
            }
            None => first_kept = first_kept.or(row.get(1)?),
        }
    }
    let sql = "SELECT min(seq) FROM messages WHERE conversation_id = ?";
    let oldest: Option<i64> = db.query_row(sql, [conversation], |row| row.get(0))?;
    let summary = match summaries.is_empty() {
        true => CLEARED.into(),
        false => secrets::mask(&summaries.join("\n\n")).into_owned(),
    };
    Ok((first_kept != oldest).then(|| Summarised {
        summary,
        first_kept: first_kept.unwrap_or(i64::MAX),
    }))
}

impl<M> From<Summarised> for Item<M> {
    fn from(Summarised { summary, .. }: Summarised) -> Self {
        Self::Compaction { summary, kept: 0 }
    }
}
