//! Slow synchronous work inside async code.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` here, after handing this thread's other tasks to another worker if there is one.
pub(crate) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|handle| handle.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
