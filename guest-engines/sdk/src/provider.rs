//! The trait that a compaction provider implements, and its wiring to its world.

use crate::bindings::provider::exports::creel::engine::provider::Guest;
use crate::bindings::{report_panics, run};
use crate::{ProviderInfo, Result, SummarizeRequest};

/// Turns a stretch of conversation into a summary.
///
/// A provider may use [`host`](crate::host) and [`model`](crate::model), and no other import.
/// Export it with [`export_provider!`](crate::export_provider).
pub trait Provider {
    /// Describes the provider. Called once when it is loaded.
    fn info() -> ProviderInfo;

    /// Writes a summary. After an error, or an answer that is empty or no shorter than its source,
    /// the host's built-in summariser is used instead.
    fn summarize(request: SummarizeRequest) -> Result<String>;
}

/// Makes a type that implements [`Provider`] this component's compaction provider.
#[macro_export]
macro_rules! export_provider {
    ($provider:ident) => {
        // The exports' names are not valid symbols elsewhere, and native tests must still link.
        #[cfg(target_family = "wasm")]
        $crate::bindings::provider::export_provider_bindings!($provider with_types_in $crate::bindings::provider);
        const _: fn() -> $crate::ProviderInfo = <$provider as $crate::Provider>::info;
    };
}

impl<P: Provider> Guest for P {
    fn info() -> ProviderInfo {
        report_panics();
        P::info()
    }

    fn summarize(request: SummarizeRequest) -> Result<String, String> {
        run(|| P::summarize(request))
    }
}
