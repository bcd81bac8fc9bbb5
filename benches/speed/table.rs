//! Timings, and the Markdown table that holds them.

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
    rows: Vec<(String, Vec<String>)>,
}

impl Table {
    pub fn begin(&mut self, column: &str) {
        eprintln!("{column}");
        self.columns.push(column.into());
    }

    pub fn put(&mut self, row: &str, value: impl ToString) {
        let value = value.to_string();
        eprintln!("  {row}: {value}");
        let known = self.rows.iter().position(|(name, _)| name == row);
        let place = known.unwrap_or_else(|| {
            self.rows.push((row.into(), Vec::new()));
            self.rows.len() - 1
        });
        let cells = &mut self.rows[place].1;
        cells.resize(self.columns.len() - 1, String::new());
        cells.push(value);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Messages | {} |", self.columns.join(" | "))?;
        writeln!(f, "|---|{}", "--:|".repeat(self.columns.len()))?;
        for (name, cells) in &self.rows {
            let missing = " |".repeat(self.columns.len() - cells.len());
            writeln!(f, "| {name} | {} |{missing}", cells.join(" | "))?;
        }
        Ok(())
    }
}
