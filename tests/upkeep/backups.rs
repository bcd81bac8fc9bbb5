//! Backups, and stores that may not be written to.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use super::{exported, open};
use crate::host::erasing::database;
use crate::host::migration::old_home;
use crate::support::Home;
use crate::support::library::openclaw;
use crate::support::messages::{conversation, jsonl};

#[tokio::test]
async fn a_backup_beside_a_writer_is_private_whole_and_replaces_nothing() {
    let home = Home::new();
    let missing = home.run(&["backup", "copy.db"]).exits(2);
    assert!(missing.stderr.contains("creel.db"), "{missing:?}");

    let mut running = open(&home, "chat").await;
    running.append(openclaw(&conversation(3))).unwrap();
    let writer = database(&home);
    (writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM bodies")).unwrap();
    home.run(&["backup", "copy.db"]).exits(0);
    let again = home.run(&["backup", "copy.db"]).exits(2);
    assert!(again.stderr.contains("exists already"), "{again:?}");
    let mode = home
        .path("copy.db")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);

    let restored = Home::new();
    restored.write("home/creel.db", fs::read(home.path("copy.db")).unwrap());
    assert_eq!(exported(&restored, "chat"), conversation(3));
    let hits = restored.run(&["search", "chat", "\"Answer 1\"", "--json"]);
    assert_eq!(hits.json()[0]["seq"], 7);
    restored.run(&["forget", "chat"]).exits(0);
}

#[test]
fn a_backup_leaves_a_store_of_format_1_as_it_is() {
    let home = old_home();
    home.run(&["backup", "copy.db"]).exits(0);
    for file in ["copy.db", "home/creel.db"] {
        let db = rusqlite::Connection::open(home.path(file)).unwrap();
        let format = db.query_row("PRAGMA user_version", [], |row| row.get(0));
        assert_eq!(format, Ok(1));
    }
}

/// Runs creel without root's power to write to any file.
fn unprivileged(home: &Home, args: &[&str]) -> Output {
    let mut creel = home.command(args);
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    if unsafe { libc::geteuid() } != 0 {
        return creel.output().unwrap();
    }
    let mut command = Command::new("setpriv");
    command.args(["--bounding-set", "-dac_override"]);
    command.arg(creel.get_program()).args(args);
    command.envs(creel.get_envs().map(|(key, value)| (key, value.unwrap())));
    command.current_dir(home.path("")).output().unwrap()
}

#[test]
fn a_read_only_store_of_either_format_is_read_and_never_changed() {
    let new = Home::new();
    let import = ["import", "-", "--session", "summarised"];
    new.pipe(&import, &jsonl(&conversation(30))).exits(0);
    new.run(&["compact", "summarised", "-e", "lossless"])
        .exits(0);
    // The engine has yet to see these, and would store what it makes of them.
    new.pipe(&import, &jsonl(&conversation(100))).exits(0);
    // As after a rewind, a search must derive a part of the index, and here it cannot keep that.
    let unindex = "DELETE FROM postings WHERE size = 64";
    assert!(database(&new).execute(unindex, []).unwrap() > 0);
    for home in [new, old_home()] {
        let file = home.path("home/creel.db");
        let before = fs::read(&file).unwrap();
        let writable = Home::new();
        writable.write("home/creel.db", &before);
        fs::set_permissions(&file, Permissions::from_mode(0o400)).unwrap();
        fs::set_permissions(home.path("home"), Permissions::from_mode(0o500)).unwrap();

        for args in [
            &["export", "summarised"][..],
            &["search", "summarised", "--regex", "e"],
            &["search", "summarised", "the round river"],
            &["search", "--all", "the round river"],
            &["export", "summarised", "--active"],
            &["show", "summarised", "tree"],
            &["status", "summarised"],
            &["context", "list", "summarised"],
        ] {
            let (read, expected) = (unprivileged(&home, args), writable.run(args).stdout);
            assert!(read.status.success() && !expected.is_empty(), "{read:?}");
            assert_eq!(String::from_utf8(read.stdout).unwrap(), expected);
        }
        assert!(unprivileged(&home, &["backup", "copy.db"]).status.success());
        let refused = unprivileged(&home, &["forget", "summarised"]);
        assert!(
            String::from_utf8(refused.stderr)
                .unwrap()
                .contains("read-only")
        );
        assert!(fs::read(&file).unwrap() == before && !home.path("home/creel.db-wal").exists());
        fs::set_permissions(home.path("home"), Permissions::from_mode(0o700)).unwrap();
    }
}
