//! Lays out the fullest view that the budget holds, by the host's own count.
//!
//! Every view covers the whole log and shows the request and the newest group. So when even the
//! barest one is too long, no plan could have fitted.

use creel_sdk::{Clip, Range, Result, Seq, history};

use crate::groups;
use crate::identifiers;
use crate::sizes::{CLIP, Sizes, WRAPPER};
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{Cover, View};

/// The view to follow `old`, and its tokens.
pub fn fit(
    tree: &Tree,
    old: &View,
    tail: Tail,
    request: Option<Seq>,
    sizes: &Sizes,
) -> Result<(View, u32)> {
    let clipped = first_clipped(tree.end().max(old.clipped), tail, sizes);
    let full = View {
        covers: covers(tree, clipped, sizes.most_summarised()),
        clipped,
        fresh: tail.range.start,
        request,
        squeezed: tail.squeezed,
        explains: !sizes.is_tiny(),
        ..View::default()
    };
    let newest = groups::newest_first(tail.range)
        .next()
        .map_or(tail.range, |group| group.range);
    let only_newest = |summarised| View {
        covers: covers(tree, newest.start, summarised),
        clipped: newest.start,
        fresh: newest.start,
        request,
        ..View::default()
    };

    let mut last = None;
    for (view, shortest) in [
        (full, CLIP),
        (only_newest(sizes.most_summarised()), CLIP),
        // The host raises a clip of 0 to the least that it allows.
        (only_newest(0), 0),
    ] {
        let (view, tokens) = squeeze(view, newest, shortest, sizes)?;
        if tokens <= sizes.budget {
            return with_identifiers(view, tokens, sizes);
        }
        last = Some((view, tokens));
    }
    Ok(last.unwrap_or_default())
}

/// Where clipped messages start: at `oldest`, unless the summariser has fallen too far behind.
fn first_clipped(oldest: Seq, tail: Tail, sizes: &Sizes) -> Seq {
    let aged = Range::from(oldest..tail.range.start);
    let taken = tail.tokens.saturating_add(sizes.fixed + sizes.notes());
    let free = sizes.budget.saturating_sub(taken).max(sizes.clipped());
    match groups::fits(aged, free) {
        true => oldest,
        false => groups::newest_within(aged, sizes.clipped()).range.start,
    }
}

/// The newest summaries that come to at most `tokens`, and pointers to all else before `end`.
fn covers(tree: &Tree, mut end: Seq, mut tokens: u32) -> Vec<Cover> {
    let pointer = |start, end| (start < end).then(|| Cover::Pointer((start..end).into()));
    let mut covers = Vec::new();
    for root in tree.roots().into_iter().rev() {
        let Some(left) = tokens.checked_sub(root.tokens + WRAPPER) else {
            break;
        };
        covers.extend(pointer(root.range.end, end));
        covers.push(Cover::Summary(root));
        (end, tokens) = (root.range.start, left);
    }
    covers.extend(pointer(0, end));
    covers.reverse();
    covers
}

/// If the view leaves no room for identifiers and `newest` is all of its tail, clips that as lightly
/// as leaves room for the reply too, but to no less than `shortest`.
fn squeeze(mut view: View, newest: Range, shortest: u32, sizes: &Sizes) -> Result<(View, u32)> {
    let tokens = measure(&view)?;
    let is_request = view.request.is_some_and(|seq| newest.contains(seq));
    let fits = tokens.saturating_add(sizes.identifiers()) <= sizes.budget;
    if fits || view.fresh != newest.start || newest.is_empty() || is_request {
        return Ok((view, tokens));
    }
    let mut measure_at = |tokens| {
        let range = newest;
        view.squeezed = Some(Clip { range, tokens });
        measure(&view)
    };
    let goal = sizes.fixed + sizes.room - sizes.identifiers();
    let (mut fits, mut too_long) = (shortest, sizes.room);
    // Each measure counts the notes again, so this stops within a few percent.
    while too_long > fits + fits / 16 + 1 {
        let clip = fits.midpoint(too_long);
        match measure_at(clip)? <= goal {
            true => fits = clip,
            false => too_long = clip,
        }
    }
    let tokens = measure_at(fits)?;
    Ok((view, tokens))
}

/// Adds the list of identifiers, which gets at most a fifth of the context that results.
fn with_identifiers(mut view: View, tokens: u32, sizes: &Sizes) -> Result<(View, u32)> {
    let most = sizes
        .identifiers()
        .min(tokens / 4)
        .min(sizes.budget - tokens);
    view.identifiers = identifiers::list(&view.clone().into_plan(), most.saturating_sub(WRAPPER))?;
    let tokens = measure(&view)?;
    Ok((view, tokens))
}

fn measure(view: &View) -> Result<u32> {
    Ok(history::measure(&view.clone().into_plan())?)
}
