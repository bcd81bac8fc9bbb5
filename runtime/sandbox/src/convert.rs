//! Translates between the types that wasmtime generates and their namesakes in [`wit`].

use super::bindings::creel::engine::{history, summaries, types};
use super::bindings::exports::creel::engine::engine;
use super::bindings::provider::exports::creel::engine::provider;
use super::wit;

/// Like `Into`, which cannot be implemented for lists and options.
pub trait Convert<T> {
    fn convert(self) -> T;
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(A::convert)
    }
}

macro_rules! unchanged {
    ($($name:ty),*) => {$(
        impl Convert<Self> for $name {
            fn convert(self) -> Self {
                self
            }
        }
    )*};
}

/// Converts a record field by field, or a variant case by case, in both directions.
macro_rules! both_ways {
    ($kind:tt $generated:ident::$name:ident $members:tt) => {
        both_ways!($kind $name, $generated => wit $members);
        both_ways!($kind $name, wit => $generated $members);
    };
    (struct $name:ident, $from:ident => $to:ident { $($field:ident),* }) => {
        impl Convert<$to::$name> for $from::$name {
            fn convert(self) -> $to::$name {
                $to::$name { $($field: self.$field.convert()),* }
            }
        }
    };
    (enum $name:ident, $from:ident => $to:ident { $($case:ident $(($value:ident))?),* }) => {
        impl Convert<$to::$name> for $from::$name {
            fn convert(self) -> $to::$name {
                match self {
                    $(Self::$case $(($value))? => $to::$name::$case $(($value.convert()))?),*
                }
            }
        }
    };
}

unchanged!(bool, u32, u64, String, wit::Trigger, wit::IdentifierPolicy);

both_ways!(struct types::Range { start, end });
both_ways!(struct types::Clip { range, tokens });
both_ways!(struct types::Replacement { seq, text });
both_ways!(struct types::Note { text, covers });
both_ways!(enum types::Step { Keep(range), Clip(clip), Replace(replacement), Note(note) });
both_ways!(struct types::Plan { steps, system_prompt_addition, wants_compaction });
both_ways!(enum types::Voice { User, Assistant, Thinking, Call, Output, Failure, Context, Summary });
both_ways!(struct types::Passage { seq, voice, text });
both_ways!(struct history::Scope { messages, from_ms, until_ms });
both_ways!(enum summaries::Source { Messages(clip), Passages(passages) });
both_ways!(struct summaries::SummaryRequest { source, previous, instructions, target_tokens });
both_ways!(struct engine::Turn { budget, prompt, view });
both_ways!(struct engine::CompactRequest { turn, trigger, tokens, instructions });
both_ways!(struct provider::SummarizeRequest {
    source, previous, instructions, identifiers, target_tokens
});
