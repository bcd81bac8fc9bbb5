//! The Node program behind `creel wrap`. Its sources are in this binary, and its locked packages
//! are installed on first use.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use creel_embedders::scaffold::{Files, WIT};
use tokio::process::Command;
use xxhash_rust::xxh3::xxh3_64;

use crate::console::remark;

macro_rules! embed {
    ($($file:literal),+) => {
        &[$(($file, include_str!(concat!("../../../../../wrapper/", $file)))),+]
    };
}

#[rustfmt::skip]
const SOURCES: Files = embed!(
    ".npmrc", "package.json", "package-lock.json", "bridge/assemble.ts", "bridge/files.ts",
    "bridge/folder.ts", "bridge/hooks.ts", "bridge/index.ts", "bridge/iteration.ts",
    "bridge/llm.ts", "bridge/log.ts", "bridge/loop.ts", "bridge/match.ts", "bridge/messages.ts",
    "bridge/modules.ts", "bridge/node/buffer.ts", "bridge/node/crypto.ts",
    "bridge/node/fs-promises.ts", "bridge/node/fs-sync.ts", "bridge/node/fs.ts",
    "bridge/node/module.ts", "bridge/node/os.ts", "bridge/node/process.ts",
    "bridge/node/timers-promises.ts", "bridge/offered.ts", "bridge/plan.ts", "bridge/plugin.ts",
    "bridge/random.ts", "bridge/reading.ts", "bridge/sdk.ts", "bridge/session.ts",
    "bridge/store.ts", "bridge/text.ts", "bridge/web.ts", "build/bundle.ts", "build/main.ts",
    "build/needs.ts", "build/rewrite.ts", "build/source.ts", "build/world.ts"
);

/// A plugin's settings, by name.
pub type Settings = serde_json::Map<String, serde_json::Value>;

/// A folder that holds the program and its packages.
pub struct Wrapper(PathBuf);

impl Wrapper {
    /// Installs it under creel's home, unless this version of it is there.
    pub async fn installed() -> Result<Self> {
        let files = [SOURCES, WIT].concat();
        let parent = creel::home()?.join("wrapper");
        let folder = parent.join(format!("{:016x}", xxh3_64(&serde_json::to_vec(&files)?)));
        if folder.is_dir() {
            return Ok(Self(folder));
        }

        remark("installing the tools that `wrap` needs, once");
        creel_support::private::create_dir(&parent)?;
        let staged = tempfile::tempdir_in(&parent)?;
        for (name, text) in files {
            let path = staged.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&parent))?;
            fs::write(path, text)?;
        }
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--omit=dev", "--loglevel=error"]);
        (run(npm.current_dir(&staged)).await).context("cannot install the tools")?;
        match fs::rename(&staged, &folder) {
            // Another `creel wrap` may have finished first.
            Err(error) if !folder.is_dir() => return Err(error.into()),
            _ => remove_other_versions(&parent, &folder),
        }
        Ok(Self(folder))
    }

    /// Leaves `engine.wasm` and `needs.json` in an empty folder.
    pub async fn wrap(&self, plugin: &str, settings: &Settings, scratch: &Path) -> Result<()> {
        let mut node = Command::new("node");
        node.arg(self.0.join("build/main.ts")).arg(plugin);
        node.arg(scratch).arg(self.0.join("wit"));
        run(node.arg(serde_json::to_string(settings)?)).await
    }
}

/// Each version takes hundreds of megabytes. One that is being installed has a hidden name.
fn remove_other_versions(parent: &Path, kept: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.path() != kept && !entry.file_name().to_string_lossy().starts_with('.') {
            // A failure costs only space.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

async fn run(command: &mut Command) -> Result<()> {
    let output = command.kill_on_drop(true).output().await;
    let output = output.context("`wrap` needs Node.js 24 and npm on the PATH")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", said.trim());
    Ok(())
}
