//! The engines and providers that are installed under a home.
//!
//! What runs under an installed name is the very component that the operator agreed to, with the
//! grants that they gave.

mod folder;
mod name;
mod record;

use std::io;
use std::path::PathBuf;

pub use folder::{InstallFolder, Installed};
pub use name::Name;
pub use record::Record;

/// Why the installed components could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// The text is not fit to be a name.
    #[error(
        "{0:?} is not a usable name: it takes 1 to 64 of a-z, 0-9, - and _, and starts with a letter"
    )]
    BadName(String),
    /// The name is one of creel's own.
    #[error("the name {0} is taken by creel itself")]
    Reserved(String),
    /// The stored component is not the one that was installed.
    #[error(
        "{} has changed since it was installed, and will not be run; add it again from {origin}",
        .path.display()
    )]
    Changed {
        /// The component's file.
        path: PathBuf,
        /// Where it was installed from.
        origin: String,
    },
    /// A later creel wrote the record.
    #[error("{} was written by a newer creel (format {format}); upgrade creel", .path.display())]
    Newer {
        /// The record's file.
        path: PathBuf,
        /// Its format version.
        format: u32,
    },
    /// The record cannot be understood.
    #[error("{} is damaged ({reason}); remove that engine and add it again", .path.display())]
    Damaged {
        /// The record's file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The file system refused.
    #[error("{}: {cause}", .path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
}
