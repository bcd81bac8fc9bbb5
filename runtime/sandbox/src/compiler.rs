//! Compiles untrusted components in a child process.
//!
//! Invariant: whatever a component does to the compiler (hang it, exhaust memory, crash it) happens
//! to a process that holds no conversation and no key. The child reads the component on stdin and
//! writes native code to stdout.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Stdio, exit};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use wasmparser::{Parser, Payload};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::machine::{config, fingerprint};
use super::output::shortened;
use super::{Limits, LoadError};

/// The hidden subcommand of `creel` that must call [`serve_compile`] with its three arguments.
pub const COMPILE_COMMAND: &str = "compile-component";

const INVALID: i32 = 10;
const OUT_OF_TIME: i32 = 11;
const OUT_OF_MEMORY: i32 = 12;
const OTHER_BUILD: i32 = 13;
/// How clap says that it does not know the subcommand.
const BAD_USAGE: i32 = 2;

/// The most functions, globals, imports and segments in one core module. Every instance of it
/// holds a slot for each, which no memory limit sees.
const MAX_ITEMS: u64 = 100_000;

/// The most native code that the host takes in. A few kilobytes of data segments, far apart, can
/// compile to gigabytes.
const MAX_NATIVE_BYTES: usize = 512 << 20;

static COMPILER: OnceLock<PathBuf> = OnceLock::new();

/// Names the `creel` program that compiles untrusted components. The first call counts.
///
/// Without it, the program is `CREEL_BIN`, else a `creel` beside this one, else one on `PATH`.
pub fn use_compiler(program: PathBuf) {
    COMPILER.get_or_init(|| program);
}

/// Whether [`use_compiler`] has been called.
pub fn is_named() -> bool {
    COMPILER.get().is_some()
}

fn find_compiler() -> Option<PathBuf> {
    let named = COMPILER.get().cloned();
    if let Some(program) = named.or_else(|| env::var_os("CREEL_BIN").map(PathBuf::from)) {
        return Some(program);
    }
    let mut beside = env::current_exe().unwrap_or_default();
    beside.pop();
    // Cargo puts tests and examples one folder below the programs.
    if beside.ends_with("deps") || beside.ends_with("examples") {
        beside.pop();
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = [beside].into_iter().chain(env::split_paths(&path));
    folders
        .map(|folder| folder.join("creel"))
        .find(|program| program.is_absolute() && program.is_file())
}

pub async fn in_child(
    engine: &Engine,
    bytes: &[u8],
    limits: &Limits,
) -> Result<Vec<u8>, LoadError> {
    let program = find_compiler().ok_or(LoadError::NoCompiler)?;
    let cannot_run = |error| LoadError::Host(format!("cannot run {program:?}: {error}"));
    let mut child = Command::new(&program)
        .arg(COMPILE_COMMAND)
        .arg(fingerprint(engine))
        .args([limits.compile_time_ms, limits.compile_memory_bytes].map(|it| it.to_string()))
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(cannot_run)?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    // A child that stops reading has failed, and its exit code says how.
    let feed = async move { stdin.write_all(bytes).await.ok() };
    let run = async { tokio::join!(feed, child.wait_with_output()).1 };

    let out_of_time = LoadError::Limit {
        name: "compileTimeMs",
        value: limits.compile_time_ms,
    };
    let allowed = Duration::from_millis(limits.compile_time_ms);
    let Ok(output) = tokio::time::timeout(allowed, run).await else {
        return Err(out_of_time);
    };
    let output = output.map_err(cannot_run)?;
    let said = shortened(String::from_utf8_lossy(&output.stderr).trim());
    Err(match output.status.code() {
        Some(0) => return Ok(output.stdout),
        Some(INVALID) => LoadError::Invalid(said),
        Some(OUT_OF_TIME) => out_of_time,
        Some(OUT_OF_MEMORY) => LoadError::Limit {
            name: "compileMemoryBytes",
            value: limits.compile_memory_bytes,
        },
        Some(OTHER_BUILD | BAD_USAGE) => other_build(&program),
        _ => LoadError::Invalid(format!("the compiler crashed ({}) {said}", output.status)),
    })
}

fn other_build(program: &Path) -> LoadError {
    LoadError::Host(format!(
        "{program:?} is another version of creel; set CREEL_BIN to one that matches this program"
    ))
}

/// Native code that is safe to run. Whoever makes one vouches for it.
#[derive(Clone, Copy)]
pub struct Native<'a>(Source<'a>);

#[derive(Clone, Copy)]
enum Source<'a> {
    Bytes(&'a [u8]),
    File(&'a Path),
}

impl<'a> Native<'a> {
    /// # Safety
    /// The bytes must be the unchanged output of `precompile_component`.
    pub unsafe fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(Source::Bytes(bytes))
    }

    /// # Safety
    /// The file must hold such bytes, and must not be written to while the code is in use.
    pub unsafe fn from_file(path: &'a Path) -> Self {
        Self(Source::File(path))
    }

    pub fn load(self, engine: &Engine) -> wasmtime::Result<Component> {
        // SAFETY: the constructors' callers have promised what wasmtime asks for.
        unsafe {
            match self.0 {
                Source::Bytes(bytes) => Component::deserialize(engine, bytes),
                Source::File(path) => Component::deserialize_file(engine, path),
            }
        }
    }
}

/// The child's side: compiles stdin to stdout within the limits, and ends the process.
pub fn serve_compile(wanted: &str, time_ms: u64, memory_bytes: u64) -> ! {
    // The child also watches the time itself, in case its parent is killed.
    let start = Instant::now();
    thread::spawn(move || {
        loop {
            if peak_memory() > memory_bytes {
                exit(OUT_OF_MEMORY);
            }
            if start.elapsed() > Duration::from_millis(time_ms) {
                exit(OUT_OF_TIME);
            }
            thread::sleep(Duration::from_millis(5));
        }
    });
    let compile = || {
        let engine = Engine::new(&config())?;
        if fingerprint(&engine) != wanted {
            exit(OTHER_BUILD);
        }
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        check_items(&bytes)?;
        let native = engine.precompile_component(&bytes)?;
        if peak_memory() > memory_bytes {
            exit(OUT_OF_MEMORY);
        }
        wasmtime::ensure!(
            native.len() <= MAX_NATIVE_BYTES,
            "it comes to over {} MiB of native code",
            MAX_NATIVE_BYTES >> 20
        );
        let mut stdout = io::stdout();
        stdout.write_all(&native)?;
        wasmtime::Result::<()>::Ok(stdout.flush()?)
    };
    if let Err(error) = compile() {
        eprintln!("{error:#}");
        exit(INVALID);
    }
    exit(0)
}

fn check_items(bytes: &[u8]) -> wasmtime::Result<()> {
    let mut items = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        items += u64::from(match payload? {
            Payload::ImportSection(section) => section.into_imports().count() as u32,
            Payload::FunctionSection(section) => section.count(),
            Payload::GlobalSection(section) => section.count(),
            Payload::ElementSection(section) => section.count(),
            Payload::DataSection(section) => section.count(),
            Payload::End(_) => {
                items = 0;
                continue;
            }
            _ => continue,
        });
        wasmtime::ensure!(
            items <= MAX_ITEMS,
            "a core module has over {MAX_ITEMS} functions, globals, imports and segments"
        );
    }
    Ok(())
}

/// Linux's `getrusage` would include the peak of the parent, from before `exec`.
#[cfg(target_os = "linux")]
fn peak_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = |line: &str| {
        let rest = line
            .strip_prefix("VmHWM:")
            .or(line.strip_prefix("VmRSS:"))?;
        rest.split_whitespace().next()?.parse::<u64>().ok()
    };
    status.lines().filter_map(kib).max().unwrap_or(0) << 10
}

/// macOS enforces no `setrlimit` on memory, so the child has to look for itself.
#[cfg(not(target_os = "linux"))]
fn peak_memory() -> u64 {
    // SAFETY: `rusage` is plain integers, and `getrusage` writes only to the one that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    usage.ru_maxrss as u64 * unit
}
