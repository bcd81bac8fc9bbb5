//! Slow synchronous work inside async code.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` here, after handing this thread's other tasks to another worker if there is one.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|handle| handle.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// Like [`blocking`] for work that is seldom slow, as handing tasks over takes time too.
pub fn blocking_if<T>(slow: bool, work: impl FnOnce() -> T) -> T {
    if slow { blocking(work) } else { work() }
}

/// Runs a future that computes for long stretches between its awaits, each as [`blocking`] work.
pub async fn blocking_between_awaits<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    std::future::poll_fn(|context| blocking(|| work.as_mut().poll(context))).await
}
