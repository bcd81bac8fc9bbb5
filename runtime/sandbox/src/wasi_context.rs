//! What WASI has behind it: clocks that stand still, and output that goes to the call's log.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx};

use super::account::Account;
use super::limits::size;

pub struct Wasi {
    pub ctx: WasiCtx,
    pub table: ResourceTable,
}

impl Wasi {
    pub fn new(account: &Arc<Account>) -> Self {
        let stream = |is_stderr| Stream {
            account: account.clone(),
            is_stderr,
        };
        let ctx = WasiCtx::builder()
            .stdout(stream(false))
            .stderr(stream(true))
            .wall_clock(StoppedClock)
            .monotonic_clock(StoppedClock)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(size(account.policy.limits.handles));
        Self { ctx, table }
    }
}

struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

/// Stdout or stderr. It is always ready and never full, so printing cannot break a guest.
#[derive(Clone)]
struct Stream {
    account: Arc<Account>,
    is_stderr: bool,
}

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 would call this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let charged = self.account.charge_call(bytes.len());
        charged.map_err(|cause| StreamError::Trap(cause.into()))?;
        self.account.output.lock().print(&bytes, self.is_stderr);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 16)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}
