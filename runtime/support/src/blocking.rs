//! Slow synchronous work inside async code, on whatever kind of tokio runtime the embedder has.

use std::sync::LazyLock;

use tokio::runtime::{self, Handle, Runtime, RuntimeFlavor};
use tokio::task::{self, JoinError, JoinSet};

/// Runs `work` here. On a worker of a multi-thread runtime, its other tasks move to another thread
/// first. Elsewhere they cannot, and in a `LocalSet` tokio would panic at the attempt.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    let flavor = Handle::try_current().map(|handle| handle.runtime_flavor());
    match (flavor, runtime::worker_index()) {
        (Ok(RuntimeFlavor::MultiThread), Some(_)) => task::block_in_place(work),
        _ => work(),
    }
}

/// Like [`blocking`] for work that is seldom slow, as handing tasks over takes time too.
pub fn blocking_if<T>(slow: bool, work: impl FnOnce() -> T) -> T {
    if slow { blocking(work) } else { work() }
}

/// Waits for `work` on another thread. It runs to its end even if this future is dropped.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    outcome(task::spawn_blocking(work).await).await
}

/// Runs a future that computes for long stretches between its awaits, and stops it when dropped.
///
/// It runs on threads of our own. There it holds up none of the embedder's tasks, and it cannot
/// come out of a long stretch to find its runtime shut down, at which tokio's timers panic.
pub async fn in_background<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = runtime::Builder::new_multi_thread();
        builder.worker_threads(2).thread_name("creel").enable_all();
        builder.build().expect("the system can start a thread")
    });
    let mut work = Box::pin(work);
    let work = std::future::poll_fn(move |context| blocking(|| work.as_mut().poll(context)));
    let mut tasks = JoinSet::new();
    tasks.spawn_on(work, THREADS.handle());
    outcome(tasks.join_next().await.expect("it has one task")).await
}

async fn outcome<T>(joined: Result<T, JoinError>) -> T {
    match joined.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
