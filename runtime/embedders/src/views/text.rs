//! An inspection for a terminal. The text is styled: write it through `anstream`.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use super::Inspection;
use super::figures::{counted, exact, percent};
use super::inspection::{Item, Source};
use super::table::{BAD, FAINT, GOOD, STRONG, Table, WARY, plain, styled};
use super::tile::{Group, total};
use creel::text::printable_line;
use creel::window::{FileStatus, Named, Sizes};

const BAR_CELLS: usize = 30;
/// How many of the largest things `detail` names.
const LARGEST: usize = 10;

impl Inspection {
    /// Two lines: whose window it is, where the figures come from, and how full it is.
    pub fn head(&self) -> impl Display {
        fmt::from_fn(|f| self.write_head(f))
    }

    /// How full the window is, which engine fills it, and how often it has compacted.
    pub fn status(&self) -> impl Display {
        fmt::from_fn(|f| {
            self.write_head(f)?;
            self.write_session(f)
        })
    }

    /// Each workspace file and each part of the window, with its size.
    pub fn list(&self) -> impl Display {
        fmt::from_fn(|f| {
            self.write_head(f)?;
            if let Some(sizes) = &self.window {
                write_files(f, sizes)?;
            }
            write!(f, "\n{}", self.parts())?;
            self.write_remarks(f)
        })
    }

    /// The list, and then the largest skills, schemas and messages, and what can be compacted.
    pub fn detail(&self) -> impl Display {
        fmt::from_fn(|f| {
            write!(f, "{}", self.list())?;
            if let Some(sizes) = &self.window {
                write_largest_named(f, "Largest skills", &sizes.skills)?;
                write_largest_named(f, "Largest tool schemas", &sizes.tool_schemas)?;
            }
            let label = |item: &Item| match item.clipped {
                true => format!("{} (clipped)", item.label()),
                false => item.label(),
            };
            let messages = self.conversation.iter();
            let messages = messages.map(|item| ([label(item), item.byline()], item.tile.tokens));
            write_largest(f, "Largest messages", messages.collect())?;

            let compactable = self.conversation.iter().filter(|item| item.compactable);
            writeln!(
                f,
                "\n{STRONG}History{STRONG:#}      {}\n{STRONG}Compactable{STRONG:#}  {}, {}",
                self.fates(),
                counted(compactable.clone().count(), "message"),
                counted(total(compactable.map(|item| &item.tile)), "token"),
            )
        })
    }

    pub(super) fn fill(&self) -> String {
        let (tokens, budget) = (exact(self.tokens), exact(self.budget));
        format!(
            "{tokens} of {budget} tokens ({})",
            percent(self.share(self.tokens))
        )
    }

    pub(super) fn source_in_words(&self) -> String {
        match (self.source, self.newer_messages) {
            (Source::Estimate, _) => "an estimate".into(),
            (Source::LastRun, 0) => "from the last run".into(),
            (Source::LastRun, newer) => {
                format!("from the last run, {} ago", counted(newer, "message"))
            }
        }
    }

    fn share(&self, tokens: impl Into<u64>) -> f64 {
        tokens.into() as f64 / f64::from(self.budget.max(1))
    }

    fn fates(&self) -> String {
        let history = self.history;
        format!(
            "{} kept, {} clipped, {} summarised, {} left out",
            exact(history.kept),
            exact(history.clipped),
            exact(history.summarised),
            exact(history.left_out),
        )
    }

    fn write_head(&self, f: &mut Formatter) -> fmt::Result {
        let share = self.share(self.tokens);
        let filled = ((share * BAR_CELLS as f64).ceil() as usize).min(BAR_CELLS);
        let colour = if share < 0.75 { GOOD } else { WARY };
        writeln!(
            f,
            "{STRONG}{}{STRONG:#} · engine {} · {}\n{colour}{}{colour:#}{FAINT}{}{FAINT:#}  {}",
            printable_line(&self.session.session),
            printable_line(&self.session.engine),
            self.source_in_words(),
            "█".repeat(filled),
            "░".repeat(BAR_CELLS - filled),
            self.fill(),
        )
    }

    fn write_session(&self, f: &mut Formatter) -> fmt::Result {
        let session = &self.session;
        let mut table = Table::new(2);
        let mut row = |name, value: String, style| table.row([plain(name), styled(value, style)]);
        let usual = Default::default();
        row("Messages", exact(session.messages), usual);
        row("In the context", self.fates(), usual);
        row("Compactions", exact(session.compactions), usual);
        if session.spend.calls > 0 {
            let calls = counted(session.spend.calls, "call");
            let read = exact(session.spend.input_tokens);
            let written = exact(session.spend.output_tokens);
            row(
                "Summariser",
                format!("{calls}, {read} tokens in, {written} out"),
                usual,
            );
        }
        if let Some(ceiling) = session.ceiling {
            let text = format!("prompts are kept under {} tokens", exact(ceiling));
            row("Overflowed", text, WARY);
        }
        if let Some(quarantine) = &session.quarantine {
            let text = format!("legacy stands in, after: {}", quarantine.reason);
            row("Quarantined", text, BAD);
        }
        for finding in &session.findings {
            row("Finding", finding.to_string(), BAD);
        }
        write!(f, "\n{table}")
    }

    /// The rows that are not indented add up to the budget.
    fn parts(&self) -> Table {
        let mut table = Table::new(2);
        table.heading("Window", &["", "tokens", "share"]);
        let mut row = |name: &str, what: &str, tokens: u64| {
            let share = styled(percent(self.share(tokens)), FAINT);
            table.row([
                plain(name),
                styled(what, FAINT),
                plain(exact(tokens)),
                share,
            ]);
        };
        if self.addition_tokens > 0 {
            row("Engine's addition", "", self.addition_tokens.into());
        }
        if let Some(sizes) = &self.window {
            let tools = counted(sizes.tool_schemas.len(), "tool");
            let skills = counted(sizes.skills.len(), "skill");
            let found = sizes.files.iter();
            let found = found.filter(|file| file.status != FileStatus::Missing);
            let files = counted(found.count(), "file");
            row("Workspace files", &files, sizes.injected().tokens.into());
            row("Skills list", &skills, sizes.skills_list.tokens.into());
            row("Tool list", &tools, sizes.tool_list.tokens.into());
            row("Tool schemas", &tools, sizes.schemas().tokens.into());
            row("Time, runtime, headings", "", sizes.frame_tokens().into());
        } else if self.reserved > 0 {
            row("Reserved by the embedder", "", self.reserved.into());
        }

        let tiles = self.conversation.iter().map(|item| &item.tile);
        let messages = counted(self.conversation.len(), "message");
        row("Conversation", &messages, total(tiles.clone()));
        for (group, label) in Group::ALL {
            let tiles = tiles.clone().filter(|tile| tile.group == group);
            if let count @ 1.. = tiles.clone().count() {
                row(
                    &format!("  {label}"),
                    &counted(count, "message"),
                    total(tiles),
                );
            }
        }
        let images = self.conversation.iter().map(|item| u64::from(item.images));
        if let images @ 1.. = images.sum::<u64>() {
            let tokens = self.conversation.iter().map(|item| item.image_tokens).sum();
            row("  Attached to these", &counted(images, "image"), tokens);
        }
        row("Free", "", self.budget.saturating_sub(self.tokens).into());
        table
    }

    fn write_remarks(&self, f: &mut Formatter) -> fmt::Result {
        if self.window.is_none() && self.reserved == 0 {
            let remark = "The embedder's own system prompt and tools are outside this budget.";
            writeln!(f, "\n{FAINT}{remark}{FAINT:#}")?;
        }
        if self.overrun > 0 {
            let over = counted(self.overrun, "token");
            writeln!(
                f,
                "\n{WARY}The plan was {over} over budget, and the host cut it to fit.{WARY:#}"
            )?;
        }
        let mut faults = self.findings.iter().filter(|f| f.blames_engine());
        faults.try_for_each(|finding| writeln!(f, "{BAD}{finding}{BAD:#}"))
    }
}

fn write_files(f: &mut Formatter, sizes: &Sizes) -> fmt::Result {
    let Some(folder) = &sizes.workspace else {
        return Ok(());
    };
    let mut table = Table::new(2);
    let columns = ["status", "raw chars", "tokens", "injected chars", "tokens"];
    table.heading("File", &columns);
    for file in &sizes.files {
        let status = match file.status {
            FileStatus::Ok => styled("OK", GOOD),
            FileStatus::Truncated => styled("TRUNCATED", WARY),
            FileStatus::Missing => styled("MISSING", FAINT),
        };
        let figures = [file.raw, file.injected].map(|size| [exact(size.chars), exact(size.tokens)]);
        let figures = figures.into_iter().flatten().map(plain);
        table.row([plain(&file.name), status].into_iter().chain(figures));
    }
    let folder = printable_line(folder);
    write!(f, "\n{STRONG}Workspace{STRONG:#} {folder}\n{table}")
}

fn write_largest_named(f: &mut Formatter, title: &str, things: &[Named]) -> fmt::Result {
    let things = things
        .iter()
        .map(|n| ([n.name.clone(), String::new()], n.size.tokens));
    write_largest(f, title, things.collect())
}

/// Each thing has a name, a remark and its tokens.
fn write_largest(
    f: &mut Formatter,
    title: &str,
    mut things: Vec<([String; 2], u32)>,
) -> fmt::Result {
    if things.is_empty() {
        return Ok(());
    }
    things.sort_by_key(|&(_, tokens)| Reverse(tokens));
    let (named, rest) = things.split_at(things.len().min(LARGEST));
    let mut table = Table::new(2);
    table.heading(title, &["", "tokens"]);
    for ([name, remark], tokens) in named {
        table.row([plain(name), styled(remark, FAINT), plain(exact(*tokens))]);
    }
    if !rest.is_empty() {
        let tokens: u64 = rest.iter().map(|&(_, tokens)| u64::from(tokens)).sum();
        let cells = [
            format!("{} more", exact(rest.len())),
            String::new(),
            exact(tokens),
        ];
        table.row(cells.map(|text| styled(text, FAINT)));
    }
    write!(f, "\n{table}")
}
