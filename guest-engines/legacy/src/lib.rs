//! OpenClaw's default engine: it shows the runtime's own view and delegates compaction, which is
//! what the SDK's defaults do.

use creel_sdk::{Engine, EngineInfo};

struct Legacy;

impl Engine for Legacy {
    fn info() -> EngineInfo {
        EngineInfo::new("legacy", "Legacy context engine", env!("CARGO_PKG_VERSION"))
    }
}

creel_sdk::export_engine!(Legacy);
