//! Timings, and the Markdown table that holds them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

/// Evaluates an expression and adds the time that it took to a [`Samples`].
#[macro_export]
macro_rules! timed {
    ($samples:expr, $work:expr) => {{
        let started = std::time::Instant::now();
        let value = $work;
        $samples.since(started);
        value
    }};
}

#[derive(Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn since(&mut self, started: Instant) {
        self.0.push(started.elapsed());
    }

    pub fn median(&mut self) -> String {
        self.percentile(50)
    }

    pub fn percentile(&mut self, percent: usize) -> String {
        self.0.sort_unstable();
        let seconds = self.0[(self.0.len() - 1) * percent / 100].as_secs_f64();
        match seconds * 1e3 {
            ms if ms < 10.0 => format!("{ms:.2} ms"),
            ms if ms < 1000.0 => format!("{ms:.0} ms"),
            _ => format!("{seconds:.1} s"),
        }
    }
}

#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    column: usize,
    rows: Vec<(String, BTreeMap<usize, String>)>,
}

impl Table {
    /// Turns to a column, which is added if it is new.
    pub fn column(&mut self, name: &str) {
        eprintln!("{name}");
        let known = self.columns.iter().position(|column| column == name);
        self.column = known.unwrap_or(self.columns.len());
        self.columns.extend(known.is_none().then(|| name.into()));
    }

    pub fn put(&mut self, row: &str, value: impl fmt::Display) {
        eprintln!("  {row}: {value}");
        let cell = (self.column, value.to_string());
        match self.rows.iter_mut().find(|(name, _)| name == row) {
            Some((_, cells)) => cells.extend([cell]),
            None => self.rows.push((row.into(), [cell].into())),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Messages | {} |", self.columns.join(" | "))?;
        writeln!(f, "|---|{}", "--:|".repeat(self.columns.len()))?;
        for (name, cells) in &self.rows {
            let cell = |column| cells.get(&column).map_or("", String::as_str);
            let cells: Vec<_> = (0..self.columns.len()).map(cell).collect();
            writeln!(f, "| {name} | {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}
