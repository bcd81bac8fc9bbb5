//! A message's header as an engine sees it.

use crate::log::Header;
use crate::message::{Kind, PartKind};
use crate::sandbox::wit;

/// Of a message that the user withheld, it shows only that there is one.
pub fn guest_header(header: &Header) -> wit::Header {
    let is_shown = !header.shape.withheld;
    let parts = header.shape.parts.iter().enumerate().filter(|_| is_shown);
    let parts = parts.map(|(place, part)| wit::Part {
        kind: match part.kind {
            PartKind::Text => wit::PartKind::Text,
            PartKind::Image => wit::PartKind::Image,
            PartKind::Thinking | PartKind::SignedThinking => wit::PartKind::Thinking,
            PartKind::Call => wit::PartKind::Call,
            PartKind::Result | PartKind::Output => wit::PartKind::Output,
            PartKind::ServerCall | PartKind::ServerResult | PartKind::Other => wit::PartKind::Other,
        },
        tokens: part.cost(None),
        answers: header.links.get(place).and_then(|link| link.call()),
    });
    wit::Header {
        seq: header.seq,
        kind: match header.shape.kind {
            Kind::User => wit::MessageKind::User,
            Kind::Assistant => wit::MessageKind::Assistant,
            Kind::Results => wit::MessageKind::Results,
            Kind::Context => wit::MessageKind::Context,
            Kind::Pinned => wit::MessageKind::Pinned,
            Kind::Failed => wit::MessageKind::Failed,
            Kind::Hidden => wit::MessageKind::Hidden,
        },
        time_ms: header.shape.time_ms.filter(|_| is_shown),
        tokens: header.tokens,
        tokens_before: header.before.tokens,
        starts_group: header.starts_group(),
        request: header.request,
        parts: parts.collect(),
    }
}
