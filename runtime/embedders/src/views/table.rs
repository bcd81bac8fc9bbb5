//! Aligned columns for a terminal. Control characters and line breaks in a cell are replaced.

use std::fmt;

use anstyle::{AnsiColor, Style};

use creel::text::printable_line;

pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARY: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();

pub(super) struct Cell {
    text: String,
    style: Style,
}

pub(super) fn plain(text: impl AsRef<str>) -> Cell {
    styled(text, Style::new())
}

pub(super) fn styled(text: impl AsRef<str>, style: Style) -> Cell {
    let text = printable_line(text.as_ref());
    Cell { text, style }
}

/// Rows of text under headings, aligned. It is styled: write it through `anstream`.
pub fn listing<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> impl fmt::Display {
    let mut table = Table::new(N);
    table.row(headings.map(|heading| styled(heading, FAINT)));
    rows.into_iter().for_each(|row| table.row(row.map(plain)));
    table
}

/// Columns of words, set to the left, and then columns of figures, set to the right.
pub(super) struct Table {
    word_columns: usize,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(word_columns: usize) -> Self {
        Self {
            word_columns,
            rows: Vec::new(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A row that names what follows, and its other columns.
    pub fn heading(&mut self, title: &str, columns: &[&str]) {
        let columns = columns.iter().map(|name| styled(name, FAINT));
        self.row([styled(title, STRONG)].into_iter().chain(columns));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.text.chars().count()).max()
        };
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in &self.rows {
            // Spaces are written only before text, so that no line ends in them.
            let mut owed = 0;
            for (column, Cell { text, style }) in row.iter().enumerate() {
                let slack = widths[column] - text.chars().count();
                let before = if column < self.word_columns { 0 } else { slack };
                owed += before;
                if !text.is_empty() {
                    write!(f, "{}{style}{text}{style:#}", " ".repeat(owed))?;
                    owed = 0;
                }
                owed += slack - before + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
