//! Where findings go: to the operator's log, to the next context, and to the session's status.
//!
//! They only report. Nothing that a session does depends on them.

use std::sync::Arc;

use super::super::history::Record;
use crate::guard::{Fault, Finding, Rule};
use crate::text::printable_line;

const INCIDENTS_KEPT: usize = 8;

#[derive(Clone)]
pub struct Findings {
    pub(super) session: Arc<str>,
    /// The latest engine faults and failed summaries, one of each kind, newest first.
    pub incidents: Record<Vec<Finding>>,
    /// Those that no context has carried yet. They last as long as the handle.
    queued: Vec<Finding>,
}

impl Findings {
    pub fn new(session: &str) -> Self {
        Self {
            session: session.into(),
            incidents: Record::of_session("incidents"),
            queued: Vec::new(),
        }
    }

    /// Logs a finding and queues it for the next context.
    pub fn report(&mut self, finding: Finding) {
        self.log(&finding);
        self.queued.retain(|queued| *queued != finding);
        self.queued.push(finding);
    }

    pub fn take(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.queued)
    }

    /// Logs a finding, and remembers it if an operator would want to know.
    pub fn log(&mut self, finding: &Finding) {
        let session = || printable_line(&self.session);
        if finding.fault != Fault::Engine
            && !matches!(finding.rule, Rule::FailedSummary | Rule::FailedCall)
        {
            return tracing::debug!("{}: {finding}", session());
        }
        let is_alike = |known: &Finding| (known.rule, known.fault) == (finding.rule, finding.fault);
        match self.incidents.iter().any(is_alike) {
            true => tracing::info!("{}: {finding}", session()),
            false => tracing::warn!("{}: {finding}", session()),
        }
        self.incidents.retain(|known| !is_alike(known));
        self.incidents.insert(0, finding.clone());
        self.incidents.truncate(INCIDENTS_KEPT);
    }
}
