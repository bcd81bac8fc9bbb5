//! The generated bindings, and the one way into a guest's code.
//!
//! Public only because the export macros expand in the guest's crate. Both worlds share one set of
//! imports, and a component imports only the functions that it calls.

#![allow(missing_docs)]

use crate::{Level, ModelError, Result, host};

pub mod engine {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "context-engine",
        additional_derives: [PartialEq, Eq, serde::Serialize, serde::Deserialize],
        pub_export_macro: true,
        export_macro_name: "export_engine_bindings",
    });
}

pub mod provider {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "compaction-provider",
        with: {
            "creel:engine/types@0.1.1": crate::bindings::engine::creel::engine::types,
            "creel:engine/model@0.1.1": crate::bindings::engine::creel::engine::model,
            "creel:engine/host@0.1.1": crate::bindings::engine::creel::engine::host,
        },
        pub_export_macro: true,
        export_macro_name: "export_provider_bindings",
    });
}

/// Makes a panic tell the host its message and location before it traps.
pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        let place = panic.location().map(|at| format!(" at {at}"));
        let line = format!("panicked{}: {message}", place.unwrap_or_default());
        host::log(Level::Error, &line);
    }));
}

/// Runs a hook. A model's error is passed on in the host's own words.
pub(crate) fn run<T>(hook: impl FnOnce() -> Result<T>) -> Result<T, String> {
    report_panics();
    hook().map_err(|error| match error.downcast_ref() {
        Some(ModelError::Denied(why) | ModelError::Unavailable(why)) => why.clone(),
        None => error.to_string(),
    })
}
