//! Copying the store as it is at one moment, while others go on writing to it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, absolute};

use tempfile::NamedTempFile;

use super::{FILE, Result, StoreError, connection, migrations, unwritable};

/// Writes a new, private file, which appears only once it is whole and on disk. The store is not
/// migrated first, so a copy that is made before an upgrade suits the older creel too.
pub(crate) fn backup(home: &Path, to: &Path) -> Result<()> {
    let path = home.join(FILE);
    let open = || {
        path.metadata()?;
        let db = match unwritable::is_unwritable(&path) {
            true => unwritable::open_as_it_is(&path)?,
            false => connection::open(&path)?,
        };
        migrations::format_of(&db).map(|_| db)
    };
    let db = open().map_err(|error| StoreError::Open {
        path: path.clone(),
        source: Box::new(error),
    })?;

    let to = absolute(to)?;
    let (Some(folder), false) = (to.parent(), to.exists()) else {
        let problem = "it exists already, and a backup replaces nothing";
        return Err(io::Error::new(ErrorKind::AlreadyExists, problem).into());
    };
    let copy = NamedTempFile::new_in(folder)?;
    db.execute("VACUUM INTO ?", [copy.path().to_string_lossy()])?;
    copy.as_file().sync_all()?;
    copy.persist_noclobber(&to).map_err(io::Error::from)?;
    Ok(File::open(folder)?.sync_all()?)
}
