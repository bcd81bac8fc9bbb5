use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::refuses;
use crate::support::{Home, repo};

/// Every file under a folder, by its path from there.
fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let inner = tree(&entry.path()).into_iter();
            files.extend(inner.map(|(path, text)| (name.join(path), text)));
        } else if name != Path::new(".DS_Store") {
            files.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    files
}

#[test]
fn a_project_holds_its_whole_template_and_the_contract_under_its_own_name() {
    let home = Home::new();
    for lang in ["rust", "typescript", "python"] {
        let folder = format!("{lang}/tidy");
        home.run(&["new", &folder, "--lang", lang]).exits(0);
        let project = tree(&home.path(&folder));
        for (path, text) in tree(&repo("guest-engines/templates").join(lang)) {
            assert_eq!(
                project.get(&path),
                Some(&text.replace("my-guest", "tidy")),
                "{path:?}"
            );
        }
        assert_eq!(tree(&home.path(&folder).join("wit")), tree(&repo("wit")));
    }
}

#[test]
fn a_rust_project_holds_the_whole_sdk_and_a_script_that_can_be_run() {
    let home = Home::new();
    home.run(&["new", "brief", "--provider"]).exits(0);
    assert_eq!(
        tree(&home.path("brief/vendor/creel-sdk/src")),
        tree(&repo("guest-engines/sdk/src"))
    );
    let source = fs::read_to_string(home.path("brief/src/lib.rs")).unwrap();
    assert!(source.contains("export_provider!"));
    let script = fs::metadata(home.path("brief/build.sh")).unwrap();
    assert_ne!(script.permissions().mode() & 0o100, 0);
}

#[test]
fn new_overwrites_nothing_and_writes_nothing_that_it_cannot_finish() {
    let home = Home::new();
    home.write("tidy/README.md", "mine");
    refuses(home.run(&["new", "tidy"]), "cannot create tidy");
    refuses(home.run(&["new", "My Engine"]), "not a usable name");
    refuses(home.run(&["new", "lossless"]), "taken by creel");
    refuses(
        home.run(&["new", "brief", "--lang", "python", "--provider"]),
        "Rust only",
    );
    assert_eq!(
        tree(&home.path("")),
        [("tidy/README.md".into(), "mine".into())].into()
    );
}
