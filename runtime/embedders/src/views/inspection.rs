//! One request's window, taken apart. It holds names and sizes, and nothing that anyone said.

use serde::{Serialize, Serializer};
use serde_json::json;

use super::fates::Fates;
use super::figures::byline;
use super::tile::{Group, Namer, Tile};
use creel::message::{Edit, Kind, PartShape};
use creel::window::Sizes;
use creel::{Context, Entry, Error, Finding, Header, Request, Session, Status};

/// What fills a window. It prints as [`status`](Self::status), [`list`](Self::list),
/// [`detail`](Self::detail) and [`map`](Self::map), and serialises with all that those show.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    #[serde(flatten, serialize_with = "stored_fields")]
    pub(super) session: Status,
    pub(super) source: Source,
    /// The tokens of the whole window, including what is reserved.
    pub(super) tokens: u32,
    pub(super) budget: u32,
    pub(super) reserved: u32,
    pub(super) window: Option<Sizes>,
    pub(super) addition_tokens: u32,
    pub(super) conversation: Vec<Item>,
    /// The messages of the log, as it was at the request.
    pub(super) history: Fates,
    /// How many messages have come since.
    pub(super) newer_messages: u32,
    /// By how much the engine's plan was over budget, so that the host had to fit it.
    pub(super) overrun: u32,
    pub(super) findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Source {
    LastRun,
    Estimate,
}

/// One message of the context.
#[derive(Debug, Serialize)]
pub(super) struct Item {
    /// None if it is not from the log.
    pub seq: Option<u32>,
    #[serde(flatten)]
    pub tile: Tile,
    pub speaker: Option<String>,
    #[serde(rename = "timeMs")]
    pub time_ms: Option<u64>,
    pub clipped: bool,
    pub images: u32,
    #[serde(skip)]
    pub image_tokens: u64,
    /// Whether a summary could take its place.
    pub compactable: bool,
}

impl Inspection {
    /// A session's last real run, if that had this engine and budget. Else what `estimate` would get.
    pub async fn of(session: &Session, estimate: Request) -> Result<Self, Error> {
        let last_engine = session.runtime().summary(session.name())?.engine;
        let same_engine = last_engine.as_deref() == Some(session.engine().locator());
        match session.last_request()? {
            Some(last) if same_engine && last.request.budget == estimate.budget => {
                Self::last_run(session, &last)
            }
            _ => Self::estimate(session, &session.preview(estimate).await?),
        }
    }

    /// The context that a model was last sent.
    pub fn last_run(session: &Session, context: &Context) -> Result<Self, Error> {
        Self::new(session, context, Source::LastRun)
    }

    /// A context that no model has been sent.
    pub fn estimate(session: &Session, context: &Context) -> Result<Self, Error> {
        Self::new(session, context, Source::Estimate)
    }

    /// Whether the engine misbehaved in this request.
    pub fn blames_engine(&self) -> bool {
        self.findings.iter().any(Finding::blames_engine)
    }

    fn new(session: &Session, context: &Context, source: Source) -> Result<Self, Error> {
        let (layout, request, length) = (&context.layout, &context.request, context.log().len());
        Ok(Self {
            source,
            tokens: layout.tokens.saturating_add(request.reserved),
            budget: context.budget.saturating_add(request.reserved),
            reserved: request.reserved,
            window: Sizes::of(request),
            addition_tokens: layout.addition.as_ref().map_or(0, |text| text.tokens),
            conversation: items(context)?,
            history: Fates::of(context, |range| range.len() as u64)?,
            newer_messages: session.log().len().saturating_sub(length),
            overrun: context.planned_tokens.saturating_sub(context.budget),
            findings: context.findings.clone(),
            session: session.status(),
        })
    }

    /// Everything in the window, once.
    pub(super) fn tiles(&self) -> Vec<Tile> {
        let mut tiles = Tile::reserved(self.reserved, self.window.as_ref());
        tiles.push(Tile::addition(self.addition_tokens));
        tiles.extend(self.conversation.iter().map(|item| Tile {
            name: match item.byline() {
                byline if byline.is_empty() => item.label(),
                byline => format!("{} ({byline})", item.label()),
            },
            ..item.tile
        }));
        tiles
    }
}

impl Item {
    pub fn byline(&self) -> String {
        byline(self.speaker.as_deref(), self.time_ms)
    }

    pub fn label(&self) -> String {
        match self.seq {
            Some(seq) => format!("#{seq} {}", self.tile.name),
            None => self.tile.name.clone(),
        }
    }
}

/// The fields of a status that describe the session, and not the process that has it open.
fn stored_fields<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    let fields = json!({
        "name": status.session,
        "engine": status.engine,
        "messages": status.messages,
        "compactions": status.compactions,
        "spend": status.spend,
        "ceiling": status.ceiling,
        "quarantine": status.quarantine,
        "incidents": status.findings,
    });
    fields.serialize(serializer)
}

fn items(context: &Context) -> Result<Vec<Item>, Error> {
    let log = context.log();
    let newest = log.last()?;
    // System messages, the request being answered and the newest group are always sent.
    let is_compactable = |header: &Header| {
        let is_old =
            |newest: &Header| header.seq < newest.group && Some(header.seq) != newest.request;
        header.shape.kind != Kind::Pinned && newest.as_deref().is_some_and(is_old)
    };
    let mut namer = Namer::<0>::default();
    let mut items = Vec::new();
    for entry in &context.layout.entries {
        if let Entry::Message { seq, edit, tokens } = entry {
            let header = log.header(*seq)?;
            let content = log.message(*seq)?.content();
            let name = namer.name(&header, &content);
            items.push(Item {
                seq: Some(*seq),
                tile: Tile::new(Group::of(header.shape.kind), name, *tokens),
                speaker: content.speaker,
                time_ms: content.time_ms,
                clipped: edit.changes_text(),
                images: attached(&header, edit)
                    .map(|part| u32::from(part.images))
                    .sum(),
                image_tokens: attached(&header, edit)
                    .map(|part| u64::from(part.attached_tokens))
                    .sum(),
                compactable: is_compactable(&header),
            });
        }
        items.extend(Tile::written(entry).map(|tile| Item {
            seq: None,
            tile,
            speaker: None,
            time_ms: None,
            clipped: false,
            images: 0,
            image_tokens: 0,
            compactable: false,
        }));
    }
    Ok(items)
}

/// The parts of a message that are sent with attachments.
fn attached<'a>(header: &'a Header, edit: &'a Edit) -> impl Iterator<Item = &'a PartShape> {
    let is_sent = |index: &u16| {
        !edit.changes_text()
            && edit
                .parts
                .as_ref()
                .is_none_or(|parts| parts.contains(index))
    };
    let parts = (0..=u16::MAX).zip(&header.shape.parts);
    parts
        .filter(move |(index, part)| part.images > 0 && is_sent(index))
        .map(|(_, part)| part)
}
