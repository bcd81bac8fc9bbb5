//! One answer from a model, to a prompt that can be made to fit any window.

use super::writer::Writer;
use super::{Meter, SummaryError, prompt};
use crate::model::ModelError;
use crate::tokens;

impl Writer {
    /// Asks for about `target` tokens. `write` makes a prompt of at most the tokens that it is given,
    /// and is called again with fewer if the model's window turns out to be smaller.
    pub async fn ask_fitted(
        &self,
        target: u32,
        meter: &Meter,
        write: impl Fn(u32) -> String,
    ) -> Result<String, SummaryError> {
        let mut budget = self.budget(target);
        loop {
            let text = write(budget.prompt.saturating_sub(tokens::count(prompt::SYSTEM)));
            match (self.ask(Some(prompt::SYSTEM), &text, budget.cap, meter)).await? {
                Ok(reply) if reply.cut_off => {
                    let more = self.budget_with_reasoning(budget, &reply);
                    budget = more.ok_or_else(|| self.failure("the answer was cut off"))?;
                }
                Ok(reply) => return Ok(reply.text),
                Err(error @ ModelError::Overflow(overflow, _)) => {
                    let smaller = self.smaller_budget(budget, tokens::count(&text), overflow);
                    budget = smaller.ok_or(error)?;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}
