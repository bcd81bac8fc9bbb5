//! Replays as one HTML page that needs nothing else.
//!
//! Text from the conversation reaches the browser only as packed data, and the page's policy lets
//! nothing run but its own script and nothing be fetched.

mod cards;
mod column;
mod findings;
mod messages;
mod run;

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::tile::Group;
use super::{PALETTE, Scores};
use crate::replay::Report;
use creel::text::markup;
use creel::{Context, Error};
use messages::Messages;
use run::Run;

const STYLE: &str = concat!(include_str!("web/page.css"), include_str!("web/scores.css"));
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("web/data.js"),
    include_str!("web/dom.js"),
    include_str!("web/treemap.js"),
    include_str!("web/chart.js"),
    include_str!("web/place.js"),
    include_str!("web/main.js"),
);
const DEFLATE_LEVEL: u8 = 6;

/// Collects replays of one conversation at one budget, an engine at a time.
pub struct Page {
    title: String,
    data: Data,
    reports: Vec<Report>,
    current: Run,
}

/// What `data.js` calls `Data`.
#[derive(Default, Serialize)]
struct Data {
    budget: u32,
    groups: BTreeMap<Group, &'static str>,
    messages: Messages,
    runs: Vec<Run>,
}

impl Page {
    /// A page with no replay yet.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            data: Data {
                groups: Group::ALL.into(),
                ..Data::default()
            },
            reports: Vec::new(),
            current: Run::default(),
        }
    }

    /// Adds the next request of the replay that is under way.
    pub fn record(&mut self, context: &Context) -> Result<(), Error> {
        self.current.record(context, &mut self.data.messages)
    }

    /// Ends that replay. The next request begins another engine's.
    pub fn end_run(&mut self, report: &Report) {
        let mut run = std::mem::take(&mut self.current);
        run.end();
        run.engine = creel::text::printable_line(&report.engine);
        self.data.budget = report.budget;
        self.data.runs.push(run);
        self.reports.push(report.clone());
    }

    /// The text of the page.
    pub fn html(&self) -> String {
        let json = serde_json::to_vec(&self.data).expect("the data has only text for keys");
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&json, DEFLATE_LEVEL);
        format!(
            include_str!("web/page.html"),
            title = markup(&self.title),
            style = [PALETTE, STYLE].concat(),
            facts = Scores(&self.reports).facts(),
            cards = cards::html(&self.reports),
            findings = String::from_iter(self.reports.iter().map(findings::html)),
            data = BASE64.encode(packed),
            script = SCRIPT,
            script_hash = BASE64.encode(Sha256::digest(SCRIPT)),
        )
    }
}
