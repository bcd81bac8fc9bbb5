//! WASI with nothing behind it, for guests whose language runtime imports it.
//!
//! Invariant: there is no file, network, environment or input, the clocks stand still, and every
//! call draws the same random numbers.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::random::{insecure, insecure_seed, random};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::Cause;
use super::call_state::{Account, CallState};
use super::limits::size;

/// The most random bytes in one request, as on the web.
const RANDOM_BYTES: u64 = 65_536;

pub fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    // These replace wasmtime's own functions, whose work could not be charged to the guest.
    random::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    insecure::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    insecure_seed::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

pub struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
}

impl Wasi {
    fn new(account: &Arc<Account>) -> Self {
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

impl WasiView for CallState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { ctx, table } = self.wasi.get_or_insert_with(|| Wasi::new(&self.account));
        WasiCtxView { ctx, table }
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

impl random::Host for CallState {
    fn get_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        if len > RANDOM_BYTES {
            let why = format!("it asked for over {RANDOM_BYTES} random bytes at once");
            return Err(Cause::Refused(why).into());
        }
        self.account.charge_call(size(len))?;
        let mut bytes = vec![0; size(len)];
        self.random.fill(&mut bytes);
        Ok(bytes)
    }

    fn get_random_u64(&mut self) -> wasmtime::Result<u64> {
        Ok(self.random.u64(..))
    }
}

impl insecure::Host for CallState {
    fn get_insecure_random_bytes(&mut self, len: u64) -> wasmtime::Result<Vec<u8>> {
        random::Host::get_random_bytes(self, len)
    }

    fn get_insecure_random_u64(&mut self) -> wasmtime::Result<u64> {
        random::Host::get_random_u64(self)
    }
}

impl insecure_seed::Host for CallState {
    fn insecure_seed(&mut self) -> wasmtime::Result<(u64, u64)> {
        Ok((self.random.u64(..), self.random.u64(..)))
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
