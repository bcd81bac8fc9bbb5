//! Splits a stream into its events: server-sent ones, or one JSON value to a line.

/// Holds the part of an event that has arrived so far.
#[derive(Default)]
pub struct Events {
    event: Event,
    /// Where the unfinished line begins in the event's bytes.
    line_start: usize,
}

/// One event of a stream.
#[derive(Default)]
pub struct Event {
    /// All of it, as it came.
    pub bytes: Vec<u8>,
    /// What it carries. Empty for a comment, with which servers keep a connection open.
    pub data: Vec<u8>,
}

impl Events {
    /// The events that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.event.bytes.extend(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = self.event.bytes[self.line_start..].trim_ascii();
            let is_whole_value = line.starts_with(b"{");
            if let Some(data) = line.strip_prefix(b"data:") {
                self.event.data.extend(data.trim_ascii());
            } else if is_whole_value {
                self.event.data = line.to_vec();
            }
            if is_whole_value || line.is_empty() {
                events.push(std::mem::take(&mut self.event));
            }
            self.line_start = self.event.bytes.len();
        }
        events
    }

    /// What is left when the stream ends, for the last event may lack the blank line after it.
    pub fn finish(mut self) -> Event {
        let bytes = self.event.bytes.clone();
        let last = self.feed(b"\n\n").swap_remove(0);
        Event { bytes, ..last }
    }
}
