//! A replay's report, for people.

use std::fmt::{Display, Formatter, Result};

use indicatif::{HumanBytes, HumanCount};

use super::{Recurring, Report};
use creel::text::printable_line;
use creel::{Fault, Rule};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let count = |number: u32| HumanCount(number.into());
        let percent = |share: f64| format!("{:.1}%", share * 100.0);
        let engine = printable_line(&self.engine);
        writeln!(f, "{engine} at a budget of {} tokens", count(self.budget))?;

        let mut line = |label: &str, value: &dyn Display| writeln!(f, "  {label:<12} {value}");
        line("requests", &count(self.requests))?;
        line("compactions", &count(self.compactions))?;
        let (median, peak) = (count(self.median_tokens), count(self.peak_tokens));
        line("tokens", &format_args!("median {median}, peak {peak}"))?;
        line(
            "cache",
            &format_args!("{} of prompt tokens", percent(self.cache_share)),
        )?;
        let read = HumanCount(self.summarizer_input_tokens);
        let written = HumanCount(self.summarizer_output_tokens);
        line(
            "summariser",
            &format_args!("{read} tokens in, {written} out"),
        )?;
        let bill = HumanCount(self.bill_per_request as u64);
        line("bill", &format_args!("{bill} input tokens a request"))?;
        let blind = self.blind_edit_share.map(|share| {
            let (blind, edits) = (count(self.blind_edits), count(self.edits));
            format!("{} ({blind} of {edits})", percent(share))
        });
        line(
            "blind edits",
            &blind.as_deref().unwrap_or("no edit quoted earlier text"),
        )?;
        let carried = self
            .carry_over
            .map_or("no identifier was used again".into(), percent);
        let paths = self
            .path_carry_over
            .map(|share| format!(" (file paths {})", percent(share)));
        line("carry-over", &(carried + &paths.unwrap_or_default()))?;

        let (peak, limits) = (&self.peak, &self.limits);
        let (fuel, most) = (HumanCount(peak.fuel), HumanCount(limits.fuel));
        line("peak fuel", &format_args!("{fuel} of {most}"))?;
        let (memory, most) = (
            HumanBytes(peak.memory_bytes),
            HumanBytes(limits.memory_bytes),
        );
        line("peak memory", &format_args!("{memory} of {most}"))?;
        let (time, most) = (
            peak.wall_time.as_secs_f64() * 1e3,
            HumanCount(limits.wall_time_ms),
        );
        line("peak time", &format_args!("{time:.1} of {most} ms"))?;

        if self.findings.is_empty() {
            line("findings", &"none")?;
        }
        let kind = |found: &Recurring| (found.finding.fault, found.finding.rule);
        let kinds = self.findings.chunk_by(|a, b| kind(a) == kind(b));
        for (number, found) in kinds.enumerate() {
            let label = if number == 0 { "findings" } else { "" };
            let example = &found[found.len() - 1].finding;
            // A hole in the transcript is one hole, in however many requests it shows.
            let times = match example.fault {
                Fault::Source => found.len() as u32,
                Fault::Host if example.rule == Rule::StaleThinking => found.len() as u32,
                Fault::Host | Fault::Engine => found.iter().map(|found| found.count).sum(),
            };
            let likeness = if found.len() > 1 { "like this:" } else { "×" };
            line(label, &format_args!("{times} {likeness} {example}"))?;
        }
        match self.quarantine {
            Some(_) => line(
                "quarantine",
                &"the engine kept failing, and legacy stood in",
            ),
            None => Ok(()),
        }
    }
}
