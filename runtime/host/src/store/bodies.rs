//! How a message is stored: as one zstd frame with a checksum.

use std::cell::RefCell;
use std::sync::Arc;

use zstd::bulk::{Compressor, Decompressor};

use super::{Result, StoreError};
use crate::message::{Format, MAX_MESSAGE_BYTES, Message};

/// JSON that most messages share, which a short message could not compress away by itself.
/// It is part of the store's format: one changed byte makes stored messages unreadable.
const DICTIONARY: &[u8] = concat!(
    r#"{"role":"assistant","content":null,"tool_calls":[{"id":"call_","type":"function","#,
    r#""function":{"name":"","arguments":"{\""}}]}{"role":"tool","tool_call_id":"call_"#,
    r#"{"type":"tool_use","id":"toolu_01","name":"","input":{"#,
    r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01","is_error":false,"#,
    r#"{"type":"thinking","thinking":"","thinkingSignature":"","signature":""#,
    r#""__openclaw":{"senderIsOwner":true},"idempotencyKey":":user","__openclaw":{"runId":""#,
    r#""api":"openai-completions","api":"openai-responses","provider":"openai","model":"gpt-"#,
    r#"{"role":"toolResult","toolCallId":"toolu_01","toolName":"","content":[{"type":"text","#,
    r#""text":""}],"details":{},"isError":false,"timestamp":17"#,
    r#"{"role":"assistant","content":[{"type":"text","text":""},{"type":"toolCall","id":"#,
    r#""toolu_01","name":"","arguments":{"path":"","command":""}}],"api":"anthropic-messages","#,
    r#""provider":"anthropic","model":"claude-","usage":{"input":0,"output":0,"cacheRead":0,"#,
    r#""cacheWrite":0,"totalTokens":0,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"#,
    r#""total":0}},"stopReason":"stop","responseId":"","stopReason":"toolUse","timestamp":17"#,
    r#"{"role":"user","content":[{"type":"text","text":""}],"timestamp":17"#,
)
.as_bytes();

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> =
        RefCell::new(Decompressor::with_dictionary(DICTIONARY).expect("any bytes are a dictionary"));
}

fn compressor() -> Compressor<'static> {
    let mut compressor = Compressor::with_dictionary(3, DICTIONARY).expect("a valid level");
    compressor.include_checksum(true).expect("a valid flag");
    compressor
}

/// A message as stored: a byte for its format, then its JSON, compressed.
pub(crate) struct Body(pub(super) Vec<u8>);

impl Body {
    pub fn pack(message: &Message) -> Result<Self> {
        let frame = COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(message.json().as_bytes()))?;
        Ok(Self([&[message.format().stored_id()], &frame[..]].concat()))
    }

    pub fn unpack(&self) -> Result<Message> {
        let unreadable = || StoreError::damaged("a message is unreadable");
        let (&format, frame) = self.0.split_first().ok_or_else(unreadable)?;
        let format = Format::from_stored_id(format).ok_or_else(unreadable)?;
        let size = zstd::zstd_safe::get_frame_content_size(frame)
            .ok()
            .flatten()
            .filter(|&size| size <= MAX_MESSAGE_BYTES as u64)
            .ok_or_else(unreadable)?;
        let bytes = DECOMPRESSOR
            .with_borrow_mut(|zstd| zstd.decompress(frame, size as usize))
            .map_err(StoreError::damaged)?;
        let json = str::from_utf8(&bytes).map_err(StoreError::damaged)?;
        Ok(Message::trusted(format, Arc::from(json)))
    }
}
