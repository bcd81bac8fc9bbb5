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

/// Collects replays of one conversation at one budget. They may run side by side.
pub struct Page {
    title: String,
    data: Data,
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
    /// A page for this many replays, with no request yet.
    pub fn new(title: impl Into<String>, replays: usize) -> Self {
        Self {
            title: title.into(),
            data: Data {
                groups: Group::ALL.into(),
                runs: (0..replays).map(|_| Run::default()).collect(),
                ..Data::default()
            },
        }
    }

    /// Adds the next request of a replay, which is counted from 0.
    pub fn record(&mut self, replay: usize, context: &Context) -> Result<(), Error> {
        self.data.runs[replay].record(context, &mut self.data.messages)
    }

    /// The text of the page, given the replays' reports in their order.
    pub fn html(mut self, reports: &[Report]) -> String {
        for (run, report) in self.data.runs.iter_mut().zip(reports) {
            run.end();
            run.engine = creel::text::printable_line(&report.engine);
            self.data.budget = report.budget;
        }
        let json = serde_json::to_vec(&self.data).expect("the data has only text for keys");
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&json, DEFLATE_LEVEL);
        format!(
            include_str!("web/page.html"),
            title = markup(&self.title),
            style = [PALETTE, STYLE].concat(),
            facts = Scores(reports).facts(),
            cards = cards::html(reports),
            findings = String::from_iter(reports.iter().map(findings::html)),
            data = BASE64.encode(packed),
            script = SCRIPT,
            script_hash = BASE64.encode(Sha256::digest(SCRIPT)),
        )
    }
}
