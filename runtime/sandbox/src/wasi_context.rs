//! What WASI has behind it: output that goes to the call's log, and what the guest's powers add.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{FsPerms, WasiCtx};
use wasmtime_wasi_http::WasiHttpCtx;

use super::Host;
use super::account::CallAccount;
use super::limits::size;
use super::wasi_clock::Clock;
use super::wasi_http::{self, Sender};

/// Where a guest finds its folder. It is not told where that really is.
const FOLDER: &str = "/folder";

pub struct Wasi {
    pub ctx: WasiCtx,
    pub table: ResourceTable,
    pub http: WasiHttpCtx,
    pub sender: Sender,
}

impl Wasi {
    pub fn new(account: &Arc<CallAccount>, host: &dyn Host) -> Self {
        let powers = &account.policy.powers;
        let stream = |is_stderr| Stream {
            account: account.clone(),
            is_stderr,
        };
        let clock = match powers.clock {
            true => Clock::Running {
                time_ms: host.situation().now_ms(),
                start: Instant::now(),
            },
            false => Clock::Stopped,
        };
        let mut ctx = WasiCtx::builder();
        ctx.stdout(stream(false))
            .stderr(stream(true))
            .wall_clock(clock)
            .monotonic_clock(clock);
        if let Some(folder) = &powers.folder
            && let Err(error) = ctx.preopened_dir(folder, FOLDER, FsPerms::ReadOnly)
        {
            account.warn(&format!(
                "cannot open its folder {}: {error}",
                folder.display()
            ));
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(size(account.policy.limits.handles));
        Self {
            ctx: ctx.build(),
            table,
            http: wasi_http::context(),
            sender: Sender(account.clone()),
        }
    }
}

/// Stdout or stderr. It is always ready and never full, so printing cannot break a guest.
#[derive(Clone)]
struct Stream {
    account: Arc<CallAccount>,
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
