//! Splits a stream into its JSON values: server-sent events, or one value to a line.

/// Holds the part of an event that has arrived so far.
#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
}

impl Events {
    /// The data of each event that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = self.line.trim_ascii();
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend(data.trim_ascii());
            } else if line.starts_with(b"{") {
                events.push(line.to_vec());
            } else if line.is_empty() && !self.data.is_empty() {
                events.push(std::mem::take(&mut self.data));
            }
            self.line.clear();
        }
        events
    }
}
