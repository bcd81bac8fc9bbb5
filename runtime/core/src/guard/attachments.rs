//! Holds a layout to the provider's limits on images and bytes, by leaving out old attachments.

use super::finding::{Fault, Finding, Rule};
use super::group::Group;
use super::layout::Entry;
use super::profile::Profile;
use super::row::Row;
use crate::message::PartKind;

/// A clip so generous that it only leaves out attachments.
const ATTACHMENTS_ONLY: u32 = u32::MAX;
/// More than a token of ordinary text takes as JSON.
const TOKEN_BYTES: u64 = 8;
/// About what the JSON around a message's parts takes.
const MESSAGE_BYTES: u64 = 64;

/// What a row adds to a request.
#[derive(Clone, Copy, Default)]
struct Load {
    images: u64,
    bytes: u64,
}

pub(super) fn images_and_bytes(groups: &[Group]) -> (u64, u64) {
    let Load { images, bytes } = total(groups);
    (images, bytes)
}

/// Leaves out the oldest attachments until the rest are within the limits.
pub(super) fn limit(groups: &mut [Group], profile: Profile) -> Option<Finding> {
    let (all, max_images) = (total(groups), u64::from(profile.max_images));
    if all.images <= max_images && all.bytes <= profile.max_bytes {
        return None;
    }
    let needed = Load {
        images: all.images.saturating_sub(max_images),
        bytes: all.bytes.saturating_sub(profile.max_bytes),
    };
    // Old ones go in batches of a quarter of the limit, so that each new one does not change the
    // start of the context.
    let batch = Load {
        images: needed.images.next_multiple_of((max_images / 4).max(1)),
        bytes: needed
            .bytes
            .next_multiple_of((profile.max_bytes / 4).max(1)),
    };
    let newest = groups.iter().rposition(|group| group.header().is_some());
    let (mut gone, mut first) = (Load::default(), None);
    for (at, group) in groups.iter_mut().enumerate() {
        let wanted = if Some(at) == newest || group.is_fixed() {
            needed
        } else {
            batch
        };
        for row in &mut group.rows {
            let before = load(row);
            if before.images == 0 || (gone.images >= wanted.images && gone.bytes >= wanted.bytes) {
                continue;
            }
            row.clip(ATTACHMENTS_ONLY);
            let after = load(row);
            gone.images += before.images - after.images;
            gone.bytes += before.bytes.saturating_sub(after.bytes);
            first = first.or(row.header.as_ref().map(|header| header.seq));
        }
    }
    let detail = format!(
        "{} attachments and {} bytes, for limits of {max_images} and {}",
        all.images, all.bytes, profile.max_bytes
    );
    first.map(|seq| Finding::new(Rule::OverLimit, seq, Fault::Host).because(detail))
}

fn total(groups: &[Group]) -> Load {
    let rows = groups.iter().flat_map(|group| &group.rows);
    let loads = rows.filter(|row| !row.is_empty()).map(load);
    loads.fold(Load::default(), |sum, load| Load {
        images: sum.images + load.images,
        bytes: sum.bytes + load.bytes,
    })
}

fn load(row: &Row) -> Load {
    let mut load = Load {
        images: 0,
        bytes: MESSAGE_BYTES,
    };
    let Some((_, edit)) = row.source() else {
        load.bytes += match &row.entry {
            Entry::Note { text, .. } => text.len() as u64,
            _ => row.tokens() * TOKEN_BYTES,
        };
        return load;
    };
    load.bytes += edit.replace.as_ref().map_or(0, |new| new.text.len() as u64);
    for (_, part) in row.parts() {
        let can_cut = matches!(
            part.kind,
            PartKind::Image | PartKind::Result | PartKind::Output
        );
        if edit.replace.is_some() && (can_cut || part.kind == PartKind::Text) {
            continue;
        }
        let bytes = u64::from(part.bytes);
        match edit.clip {
            Some(clip) if can_cut && (part.images > 0 || part.tokens > clip) => {
                load.bytes +=
                    bytes.min(MESSAGE_BYTES + u64::from(part.cost(edit.clip)) * TOKEN_BYTES);
            }
            _ => {
                load.images += u64::from(part.images);
                load.bytes += bytes;
            }
        }
    }
    load
}
