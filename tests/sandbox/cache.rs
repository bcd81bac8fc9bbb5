//! The compile cache holds native code, so only what this user wrote whole may come out of it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use creel::sandbox::{Limits, Sandbox};
use tempfile::TempDir;

use super::bare::limit;
use super::wat::Wat;

async fn loads(dir: &Path, limits: &Limits) -> bool {
    let sandbox = Sandbox::new(Some(dir.into())).unwrap();
    sandbox.load(&Wat::default().bytes(), limits).await.is_ok()
}

/// With no time to compile, a load can only succeed from the cache.
async fn is_cached(dir: &Path) -> bool {
    loads(dir, &limit("compileTimeMs", 0)).await
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect()
}

async fn warm() -> (TempDir, PathBuf, PathBuf) {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("compiled");
    assert!(!is_cached(&dir).await);
    assert!(loads(&dir, &Limits::default()).await);
    let entry = entries(&dir).pop().unwrap();
    (scratch, dir, entry)
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[tokio::test]
async fn a_second_load_comes_from_a_private_cache() {
    let (_scratch, dir, entry) = warm().await;
    assert!(is_cached(&dir).await);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&dir), mode(&entry)), (0o700, 0o600));
}

#[tokio::test]
async fn a_damaged_entry_is_never_run_and_is_replaced() {
    let (_scratch, dir, entry) = warm().await;
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 3] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 2], &[]] {
        fs::write(&entry, damaged).unwrap();
        assert!(!is_cached(&dir).await);
        assert!(loads(&dir, &Limits::default()).await);
        assert!(is_cached(&dir).await);
    }
}

#[tokio::test]
async fn what_other_users_could_have_written_is_not_used() {
    let (_scratch, dir, entry) = warm().await;
    set_mode(&dir, 0o777);
    assert!(!is_cached(&dir).await);
    assert!(loads(&dir, &Limits::default()).await);
    set_mode(&dir, 0o700);
    assert!(is_cached(&dir).await);
    set_mode(&entry, 0o666);
    assert!(!is_cached(&dir).await);
}

#[tokio::test]
async fn racing_loads_all_succeed_and_leave_one_entry() {
    let (scratch, limits) = (TempDir::new().unwrap(), Limits::default());
    let dir = scratch.path().join("compiled");
    let racers = (0..6).map(|_| loads(&dir, &limits));
    assert_eq!(futures::future::join_all(racers).await, [true; 6]);
    assert_eq!(entries(&dir).len(), 1);
}
