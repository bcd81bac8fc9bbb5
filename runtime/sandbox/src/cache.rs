//! Compiled components, kept between runs.
//!
//! Invariant: what is in here runs as native code, so nobody but this user can have written it, and
//! an entry is either whole or ignored. Trouble with the cache costs time, never a load.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use xxhash_rust::xxh3::xxh3_128;

use super::compiler::Native;
use creel_support::private;

const EXTENSION: &str = "cwasm";
/// Past this size, the entries that were used longest ago are removed.
const CAPACITY: u64 = 2 << 30;

pub struct Cache {
    dir: PathBuf,
}

impl Cache {
    pub fn open(dir: PathBuf) -> Option<Self> {
        let open = || {
            private::create_dir(&dir)?;
            // Resolved once, so that a link on the way cannot be repointed after the check.
            let dir = dir.canonicalize()?;
            check_private(&dir.metadata()?)?;
            io::Result::Ok(Self { dir })
        };
        let warn = |error: &_| tracing::warn!("not caching compiled code in {dir:?}: {error}");
        open().inspect_err(warn).ok()
    }

    /// What `open` makes of an entry, if there is a sound one.
    pub fn get<T>(&self, key: &str, open: impl Fn(Native) -> wasmtime::Result<T>) -> Option<T> {
        let path = self.path(key);
        let file = File::open(&path).ok()?;
        let load = || {
            verify(&file)?;
            // SAFETY: only this user can write here, the checksum shows that the entry is what
            // `put` was given, and `put` replaces an entry by renaming, never by writing to it.
            open(unsafe { Native::from_file(&path) })
        };
        let warn = |error: &_| tracing::warn!("ignoring the cached code in {path:?}: {error}");
        let opened = load().inspect_err(warn).ok()?;
        // Only the order of eviction depends on this.
        file.set_modified(SystemTime::now()).ok();
        Some(opened)
    }

    pub fn put(&self, key: &str, native: &[u8]) {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(native)?;
            file.write_all(&xxh3_128(native).to_le_bytes())?;
            file.persist(self.path(key))?;
            self.evict()
        };
        if let Err(error) = write() {
            tracing::warn!("not caching compiled code in {:?}: {error}", self.dir);
        }
    }

    /// Waits while another task or process compiles the same component. This only saves work, so
    /// it gives up on any trouble, or after `timeout`.
    pub async fn lock(&self, key: &str, timeout: Duration) -> Option<CompileLock> {
        let path = self.dir.join(format!("{key}.lock"));
        let file = private::open(&path, File::options().append(true).create(true)).ok()?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Some(CompileLock { path, _lock: file }),
                Err(TryLockError::WouldBlock) if start.elapsed() < timeout => {
                    tokio::time::sleep(Duration::from_millis(25)).await;
                }
                Err(_) => return None,
            }
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.dir.join(format!("{key}.{EXTENSION}"))
    }

    fn evict(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.dir)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|it| it == EXTENSION))
            .filter_map(|path| Some((path.metadata().ok()?, path)))
            .collect();
        entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.mtime()));
        let mut total = 0;
        for (metadata, path) in entries {
            total += metadata.len();
            if total > CAPACITY {
                // Another process may have got there first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// Tells other tasks and processes that one component is being compiled.
pub struct CompileLock {
    path: PathBuf,
    _lock: File,
}

impl Drop for CompileLock {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    if metadata.uid() != unsafe { libc::geteuid() } {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// Checks an entry's owner, and the checksum that it ends in.
fn verify(mut file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    check_private(&metadata)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.read_to_end(&mut bytes)?;
    match bytes.split_last_chunk() {
        Some((native, checksum)) if *checksum == xxh3_128(native).to_le_bytes() => Ok(()),
        _ => Err(io::Error::other("it is damaged")),
    }
}
