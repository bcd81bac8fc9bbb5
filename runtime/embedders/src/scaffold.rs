//! New projects, written out from the templates.
//!
//! A project holds its own copy of the contract and the SDK, so it needs nothing unpublished.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use creel::install::Name;

/// What the templates call the project.
const PLACEHOLDER: &str = "my-guest";

/// Files as their paths in a project, and their text.
pub type Files = &'static [(&'static str, &'static str)];

/// Embeds files from a folder of the repository, bound for a folder of the project.
macro_rules! embed {
    ($from:literal => $to:literal: $($file:literal),+) => {
        &[$((concat!($to, $file), include_str!(concat!("../../../", $from, $file)))),+]
    };
}

/// The contract.
pub const WIT: Files =
    embed!("wit/" => "wit/": "engine.wit", "imports.wit", "provider.wit", "scope.wit", "types.wit");

// Two folders deep, because the SDK reads `../../wit`.
const SDK: Files = embed!("guest-engines/sdk/" => "vendor/creel-sdk/":
    "Cargo.toml", "src/bindings.rs", "src/engine.rs", "src/imports.rs", "src/lib.rs",
    "src/provider.rs", "src/values.rs");

const CARGO: Files = embed!("guest-engines/templates/rust/" => "":
    ".gitignore", "Cargo.toml", "README.md", "build.sh");

const RUST_ENGINE: Files = embed!("guest-engines/templates/rust/" => "": "src/lib.rs");

const RUST_PROVIDER: Files = embed!("guest-engines/templates/rust-provider/" => "": "src/lib.rs");

const TYPESCRIPT: Files = embed!("guest-engines/templates/typescript/" => "":
    ".gitignore", "README.md", "bundle.config.js", "package.json", "src/creel.ts", "src/engine.ts",
    "tsconfig.json");

const PYTHON: Files = embed!("guest-engines/templates/python/" => "":
    ".gitignore", "README.md", "build.sh", "pyproject.toml", "requirements.txt", "src/creel.py",
    "src/engine.py");

/// What a new project starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Template {
    /// An engine in Rust.
    Rust,
    /// A compaction provider in Rust.
    RustProvider,
    /// An engine in TypeScript.
    TypeScript,
    /// An engine in Python.
    Python,
}

impl Template {
    /// Creates the folder, which must not exist yet, and writes the project into it.
    pub fn write(self, name: &Name, folder: &Path) -> io::Result<()> {
        if let Some(parent) = folder.parent() {
            fs::create_dir_all(parent)?;
        }
        fs::create_dir(folder)?;
        for (file, text) in self.files().concat() {
            let path = folder.join(file);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mode = if text.starts_with("#!/") {
                0o777
            } else {
                0o666
            };
            OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path)?
                .write_all(text.replace(PLACEHOLDER, name.as_str()).as_bytes())?;
        }
        Ok(())
    }

    /// The shell command that builds `NAME.wasm`, in the project's folder.
    pub fn build_command(self) -> &'static str {
        match self {
            Self::Rust | Self::RustProvider | Self::Python => "./build.sh",
            Self::TypeScript => "npm install && npm run build",
        }
    }

    fn files(self) -> &'static [Files] {
        match self {
            Self::Rust => &[WIT, SDK, CARGO, RUST_ENGINE],
            Self::RustProvider => &[WIT, SDK, CARGO, RUST_PROVIDER],
            Self::TypeScript => &[WIT, TYPESCRIPT],
            Self::Python => &[WIT, PYTHON],
        }
    }
}
