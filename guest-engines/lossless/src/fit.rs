//! Chooses the fullest view that the budget holds, by the host's own count.
//!
//! Every view covers the whole log and shows the request and the newest group. So when even the
//! barest one is too long, no plan could have fitted.

use creel_sdk::{Clip, MessageKind, Range, Result, Seq, Step, Turn, history};

use crate::brief::Brief;
use crate::files::{Task, WorkingSet};
use crate::sizes::{CLIP, Sizes, WRAPPER};
use crate::tail::Tail;
use crate::tree::Tree;
use crate::view::{self, Cover, Retained, View};
use crate::words::Words;
use crate::{groups, identifiers, layout, text};

/// A view, and its tokens.
pub type Measured = (View, u32);

/// What one compaction has to choose from.
struct Choice<'a> {
    tree: &'a Tree,
    old: &'a View,
    request: Option<Seq>,
    sizes: &'a Sizes,
    words: Words,
    brief: String,
}

/// The view to follow `old`.
pub fn fit(tree: &Tree, old: &View, tail: Tail, turn: &Turn, sizes: &Sizes) -> Result<Measured> {
    let choice = Choice {
        tree,
        old,
        request: view::request(turn),
        sizes,
        words: Words::update()?,
        brief: Brief::load()?.note(),
    };
    let newest = groups::newest_first(tail.range, sizes.clip).next();
    let newest = newest.map_or(tail.range, |group| group.range);
    let task = task(turn);

    let mut fitted = squeeze(choice.full(tail), newest, CLIP, sizes)?;
    if fitted.1 <= sizes.budget {
        fitted = choice.with_files(fitted, tail, &task)?;
    } else {
        let summarised = choice.summarised(newest.start, sizes.most_summarised());
        fitted = squeeze(summarised, newest, CLIP, sizes)?;
    }
    if fitted.1 > sizes.budget {
        let mut bare = choice.summarised(newest.start, 0);
        bare.retained = Retained::default();
        // The host raises a clip of 0 to the least that it allows.
        fitted = squeeze(bare, newest, 0, sizes)?;
    }
    if fitted.1 > sizes.budget {
        return Ok(fitted);
    }
    let (mut view, tokens) = with_identifiers(fitted, sizes)?;
    let spare = (sizes.fixed + sizes.room).saturating_sub(tokens + WRAPPER);
    view.retained.reminder_tokens = sizes.reminder().min(spare);
    view.remind(task.start, task.start, || task.request);
    measured(view)
}

impl Choice<'_> {
    /// Notes up to `end`, with at most `tokens` of summaries, and the rest of the log verbatim.
    fn summarised(&self, end: Seq, tokens: u32) -> View {
        let retained = Retained {
            words: self.words.note(end, self.request, self.sizes.words()),
            brief: if end > 0 {
                self.brief.clone()
            } else {
                String::new()
            },
            ..Retained::default()
        };
        View {
            covers: covers(self.tree, end, tokens),
            clipped: end,
            fresh: end,
            request: self.request,
            retained,
            ..View::default()
        }
    }

    /// Notes, clipped messages and the tail.
    fn full(&self, tail: Tail) -> View {
        let sizes = self.sizes;
        let clipped = first_clipped(self.tree.end().max(self.old.clipped), tail, sizes);
        let mut view = View {
            fresh: tail.range.start,
            squeezed: tail.squeezed,
            explains: !sizes.is_tiny(),
            ..self.summarised(clipped, sizes.most_summarised())
        };
        view.retained.exceptions = pastes((clipped..view.fresh).into(), sizes);
        view
    }

    /// Adds the working set. If its essentials do not fit, the tail gives up its older half.
    fn with_files(&self, fitted: Measured, tail: Tail, task: &Task) -> Result<Measured> {
        let sizes = self.sizes;
        let files = WorkingSet::find(task, &self.old.retained.groups, sizes);
        let fit = |(view, tokens): &Measured| {
            let goal = (sizes.fixed + sizes.room).saturating_sub(sizes.least_step());
            let free = goal.saturating_sub(tokens + sizes.identifiers() / 2);
            files.fit(view.clipped, view.fresh, free, sizes)
        };
        let (mut kept, mut base) = (fit(&fitted), fitted);
        if kept.lacks_essentials {
            let shorter = measured(self.full(tail.newer_half(sizes)))?;
            let then = fit(&shorter);
            if !then.lacks_essentials && shorter.1 <= sizes.budget {
                (kept, base) = (then, shorter);
            }
        }
        let mut view = base.0.clone();
        view.retained.groups = kept.groups();
        view.retained.exceptions.extend(kept.steps());
        let with_files = measured(view)?;
        Ok(if with_files.1 <= sizes.budget {
            with_files
        } else {
            base
        })
    }
}

fn task(turn: &Turn) -> Task {
    let request_before = |end: Seq| history::header(end.checked_sub(1)?)?.request;
    let length = history::length();
    let (start, request) = match (text::prompt(turn), request_before(length)) {
        (Some(prompt), _) => (length, prompt),
        (None, Some(seq)) => (seq, text::request(seq)),
        (None, None) => (0, String::new()),
    };
    Task {
        start,
        previous_start: request_before(start).unwrap_or(start),
        request,
    }
}

/// Where clipped messages start: at `oldest`, unless the summariser has fallen too far behind.
fn first_clipped(oldest: Seq, tail: Tail, sizes: &Sizes) -> Seq {
    let aged = Range::from(oldest..tail.range.start);
    let taken = tail.tokens.saturating_add(sizes.fixed + sizes.notes());
    let free = sizes.budget.saturating_sub(taken).max(sizes.clipped());
    match groups::fits(aged, free, sizes.clip) {
        true => oldest,
        false => {
            groups::newest_within(aged, sizes.clipped(), sizes.clip)
                .range
                .start
        }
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

/// A note with the two ends of each huge message of the user's, which a clip would leave whole.
fn pastes(range: Range, sizes: &Sizes) -> Vec<(Seq, Step)> {
    let mut notes = Vec::new();
    for header in history::headers(range) {
        let tokens = text::text_tokens(&header);
        if header.kind == MessageKind::User && tokens > sizes.paste() {
            let ends = text::speech(&header, sizes.paste() as usize / 4);
            let note =
                format!("The start and the end of {tokens} tokens that the user sent:\n{ends}");
            notes.push((header.seq, Step::summary(Range::single(header.seq), note)));
        }
    }
    notes
}

/// If the view leaves no room for identifiers and `newest` is all of its tail, clips that as lightly
/// as leaves room for the reply too, but to no less than `shortest`.
fn squeeze(mut view: View, newest: Range, shortest: u32, sizes: &Sizes) -> Result<Measured> {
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
fn with_identifiers((mut view, tokens): Measured, sizes: &Sizes) -> Result<Measured> {
    let most = sizes
        .identifiers()
        .min(tokens / 4)
        .min(sizes.budget - tokens);
    view.retained.identifiers =
        identifiers::list(&layout::plan(view.clone()), most.saturating_sub(WRAPPER))?;
    measured(view)
}

fn measured(view: View) -> Result<Measured> {
    let tokens = measure(&view)?;
    Ok((view, tokens))
}

fn measure(view: &View) -> Result<u32> {
    Ok(history::measure(&layout::plan(view.clone()))?)
}
