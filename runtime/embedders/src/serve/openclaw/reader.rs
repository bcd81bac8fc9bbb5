//! Reading OpenClaw's transcript, by asking the plugin for one page at a time.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::serve::peer::Peer;
use crate::serve::rpc::Error;

/// Asks the plugin for the transcript of the session that one call is about.
pub struct TranscriptReader<'a> {
    peer: &'a Peer,
    /// The id of that call, by which the plugin knows which transcript is meant.
    call: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Read {
    Page(Page),
    /// OpenClaw has no such transcript.
    Missing,
    /// The cursor is no longer good.
    Stale,
    /// The cursor is inside the running turn, which this call may not read.
    Fenced,
}

#[derive(Deserialize)]
pub struct Page {
    pub entries: Vec<Box<RawValue>>,
    /// Where the next page starts.
    pub cursor: String,
    pub more: bool,
}

impl<'a> TranscriptReader<'a> {
    pub fn new(peer: &'a Peer, call: Value) -> Self {
        Self { peer, call }
    }

    /// The entries after `cursor`, or from the start. The plugin may refuse to go on with a long
    /// read that is `deferrable`, and then has it made again in the background.
    pub async fn read(&self, cursor: Option<&str>, deferrable: bool) -> Result<Read, Error> {
        let mut params = json!({"call": self.call, "deferrable": deferrable});
        if let Some(cursor) = cursor {
            params["cursor"] = cursor.into();
        }
        self.peer.request("openclaw.read", params).await
    }
}
