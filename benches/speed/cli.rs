//! The command line, a new process each time.

use std::process::{Child, Stdio};

use anyhow::{Result, ensure};

use crate::corpus::{ABSENT_PATTERN, COMMON_WORD};
use crate::table::{Samples, Table};
use crate::{SESSION, Subject, repo, timed};

pub fn import(subject: &Subject, table: &mut Table) -> Result<()> {
    // Fills the compile cache, which a user pays for once.
    let sample = repo("samples/session.jsonl");
    for engine in ["legacy", "lossless"] {
        time(
            subject,
            &["assemble", &sample.to_string_lossy(), "--engine", engine],
        )?;
    }
    let (time, peak) = time(
        subject,
        &[
            "import",
            &subject.file.to_string_lossy(),
            "--session",
            SESSION,
        ],
    )?;
    let input = subject.file.metadata()?.len() as f64;
    let store = subject.home.join("creel.db").metadata()?.len() as f64;
    table.put("input", format!("{:.1} MB", input / 1e6));
    table.put("CLI: import", time);
    table.put("CLI: import, peak memory", format!("{peak} MB"));
    table.put("store ÷ input", format!("{:.2}", store / input));
    Ok(())
}

pub fn run(subject: &Subject, table: &mut Table) -> Result<()> {
    let file = &*subject.file.to_string_lossy();
    let commands: [(&str, &[&str]); 8] = [
        (
            "search for a common word",
            &["search", SESSION, COMMON_WORD],
        ),
        (
            "search for a regex",
            &["search", SESSION, ABSENT_PATTERN, "--regex"],
        ),
        ("status", &["status", SESSION]),
        ("context detail", &["context", "detail", SESSION]),
        ("compact", &["compact", SESSION]),
        ("export", &["export", SESSION]),
        (
            "assemble the file",
            &["assemble", file, "--engine", "lossless"],
        ),
        ("replay the file", &["replay", file, "--engine", "lossless"]),
    ];
    for (row, args) in commands {
        table.put(&format!("CLI: {row}"), time(subject, args)?.0);
    }
    Ok(())
}

/// How long a command took, and its peak memory in megabytes.
fn time(subject: &Subject, args: &[&str]) -> Result<(String, i64)> {
    let (mut command, mut samples) = (subject.creel(), Samples::default());
    command.args(args).stdout(Stdio::null());
    let peak = timed!(samples, finish(command.spawn()?)?);
    Ok((samples.median(), peak))
}

/// Waits for a process to succeed. Returns its peak memory in megabytes.
pub fn finish(child: Child) -> Result<i64> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    ensure!(status == 0, "creel failed");
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok(usage.ru_maxrss * unit / 1_000_000)
}
