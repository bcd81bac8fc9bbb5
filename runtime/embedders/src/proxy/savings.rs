//! What the engine has saved.

use std::fmt;

use crate::views::figures::{counted, exact, percent};

/// The requests that were planned, in tokens by creel's own count.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Savings {
    /// How many there were.
    pub requests: u64,
    /// What their prompts would have taken without the engine.
    pub direct_tokens: u64,
    /// What was sent for them, with the further requests for the engine's tools.
    pub sent_tokens: u64,
    /// What the models that wrote summaries read and wrote.
    pub summary_tokens: u64,
    /// How many more requests for a reply could not be planned, and went through as they came.
    pub unplanned: u64,
}

impl fmt::Display for Savings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (requests, sent) = (counted(self.requests, "request"), exact(self.sent_tokens));
        let direct = exact(self.direct_tokens);
        write!(
            f,
            "{requests}: sent {sent} prompt tokens in place of {direct}"
        )?;
        if self.summary_tokens > 0 {
            write!(f, ", and spent {} on summaries", exact(self.summary_tokens))?;
        }
        let used = self.sent_tokens + self.summary_tokens;
        match self.direct_tokens.saturating_sub(used) {
            0 => write!(f, "; nothing saved")?,
            saved => write!(
                f,
                "; {} saved",
                percent(saved as f64 / self.direct_tokens as f64)
            )?,
        }
        if self.unplanned > 0 {
            let unplanned = counted(self.unplanned, "request");
            write!(f, "; {unplanned} passed on unplanned, and -v logs why")?;
        }
        Ok(())
    }
}
