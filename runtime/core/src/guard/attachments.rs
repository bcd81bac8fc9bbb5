//! Holds a layout to the provider's limits on images and bytes, by leaving out old attachments.

use super::finding::{Fault, Finding, Rule};
use super::group::Group;
use super::layout::Entry;
use super::profile::Profile;
use super::row::Row;
use super::wrapper::FEWER_ATTACHMENTS;
use crate::message::PartKind;

/// A clip so generous that it only leaves out attachments.
const ATTACHMENTS_ONLY: u32 = u32::MAX;
/// More than a token of ordinary text takes as JSON.
const TOKEN_BYTES: u64 = 8;
/// About what the JSON around a message's parts takes.
const MESSAGE_BYTES: u64 = 64;

/// What some rows add to a request.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub images: u64,
    pub bytes: u64,
}

/// Leaves out the oldest attachments until the rest are within the limits. Returns what is sent.
pub(super) fn limit(groups: &mut [Group], profile: Profile, findings: &mut Vec<Finding>) -> Load {
    let (all, max_images) = (total(groups), u64::from(profile.max_images));
    if all.images <= max_images && all.bytes <= profile.max_bytes {
        return all;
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
        let is_new = Some(at) == newest || group.is_fixed();
        let wanted = if is_new { needed } else { batch };
        let mut is_partial = false;
        for row in &mut group.rows {
            let before = load(row);
            let excess = Load {
                images: wanted.images.saturating_sub(gone.images),
                bytes: wanted.bytes.saturating_sub(gone.bytes),
            };
            if before.images == 0 || (excess.images, excess.bytes) == (0, 0) {
                continue;
            }
            match is_new && remove_first(row, excess) {
                true => is_partial = true,
                false => row.clip(ATTACHMENTS_ONLY),
            }
            let after = load(row);
            gone.images += before.images - after.images;
            gone.bytes += before.bytes.saturating_sub(after.bytes);
            first = first.or(row.header.as_ref().map(|header| header.seq));
        }
        if is_partial {
            group.rows.push(Row::notice(FEWER_ATTACHMENTS));
        }
    }
    let detail = format!(
        "{} attachments and {} bytes, for limits of {max_images} and {}",
        all.images, all.bytes, profile.max_bytes
    );
    findings
        .extend(first.map(|seq| Finding::new(Rule::OverLimit, seq, Fault::Host).because(detail)));
    total(groups)
}

/// Leaves out as many of a message's first attachments as come to `excess`, so that the model still
/// sees the others. False if that would leave none.
fn remove_first(row: &mut Row, mut excess: Load) -> bool {
    let mut attachments = row.parts().filter(|(_, part)| part.kind == PartKind::Image);
    let first_kept = attachments.find(|(_, part)| {
        let is_enough = (excess.images, excess.bytes) == (0, 0);
        excess.images = excess.images.saturating_sub(part.images.into());
        excess.bytes = excess.bytes.saturating_sub(part.bytes.into());
        is_enough
    });
    let first_kept = first_kept.map(|(place, _)| place);
    drop(attachments);
    row.remove(|_, place, part| part.kind == PartKind::Image && Some(place) < first_kept);
    first_kept.is_some()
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
    for (place, part) in row.parts() {
        if let Some(new) = edit.result_at(place) {
            load.bytes += MESSAGE_BYTES + new.text.len() as u64;
            continue;
        }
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
