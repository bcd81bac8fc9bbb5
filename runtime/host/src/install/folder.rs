//! The folder of installed components: `NAME.json` beside `NAME.SHA256.wasm`.
//!
//! The record is the commit point. It is renamed into place after its component is on disk and
//! deleted before it, so a crash leaves the old installation or the new one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::{InstallError, Name, Record};
use crate::sandbox::Powers;
use crate::sandbox::wit::Grant;
use creel_support::private;

/// The engines and providers that are installed under one home.
#[derive(Clone, Debug)]
pub struct InstallFolder {
    folder: PathBuf,
}

/// An installed component, checked against its pinned digest.
#[derive(Debug)]
pub struct Installed {
    /// The component.
    pub bytes: Vec<u8>,
    /// The grants that the operator gave it.
    pub grants: Vec<Grant>,
    /// The powers that the operator gave it.
    pub powers: Powers,
    /// What its state is kept under: see [`Record::state_key`].
    pub state_key: String,
}

impl InstallFolder {
    /// The folder of this home. Nothing is read or created yet.
    pub fn new(home: &Path) -> Self {
        let folder = home.join("engines");
        Self { folder }
    }

    /// What is installed under this name. Text that is no name, such as a path, finds nothing.
    pub fn get(&self, name: &str) -> Result<Option<Installed>, InstallError> {
        let Ok(name) = name.parse() else {
            return Ok(None);
        };
        let _lock = self.lock(File::lock_shared)?;
        let Some(record) = self.record(&name)? else {
            return Ok(None);
        };
        let path = self.component_path(&name, &record);
        let bytes = unless_absent(fs::read(&path)).map_err(at(&path))?;
        let pinned = |bytes: &Vec<u8>| hex::encode(Sha256::digest(bytes)) == record.sha256;
        let Some(bytes) = bytes.filter(pinned) else {
            let origin = record.source;
            return Err(InstallError::Changed { path, origin });
        };
        Ok(Some(Installed {
            bytes,
            state_key: record.state_key(&name),
            grants: record.grants,
            powers: record.powers,
        }))
    }

    /// The record under this name, without reading its component.
    pub fn record(&self, name: &Name) -> Result<Option<Record>, InstallError> {
        let path = self.record_path(name);
        let json = unless_absent(fs::read(&path)).map_err(at(&path))?;
        json.map(|json| Record::decode(&json, &path)).transpose()
    }

    /// The installed names, in order.
    pub fn list(&self) -> Result<Vec<Name>, InstallError> {
        let name = |file: &String| file.strip_suffix(".json")?.parse().ok();
        let mut names: Vec<_> = self.files()?.iter().filter_map(name).collect();
        names.sort();
        Ok(names)
    }

    /// Installs a component, in place of whatever has the name.
    pub fn put(&self, name: &Name, record: &Record, bytes: &[u8]) -> Result<(), InstallError> {
        private::create_dir(&self.folder).map_err(at(&self.folder))?;
        let _lock = self.lock(File::lock)?;
        // Refuses to overwrite what a newer creel wrote.
        self.record(name)?;

        let component = self.component_path(name, record);
        self.write(&component, bytes).map_err(at(&component))?;
        let path = self.record_path(name);
        let json = record.encode().map_err(io::Error::from);
        json.and_then(|json| self.write(&path, &json))
            .map_err(at(&path))?;
        self.sweep(name, Some(&component))
    }

    /// Uninstalls, even if the record is damaged. Tells whether the name was installed.
    pub fn remove(&self, name: &Name) -> Result<bool, InstallError> {
        let _lock = self.lock(File::lock)?;
        match self.record(name) {
            Ok(None) => return Ok(false),
            Ok(Some(_)) | Err(InstallError::Damaged { .. }) => {}
            Err(error) => return Err(error),
        }
        let path = self.record_path(name);
        fs::remove_file(&path)
            .and_then(|()| self.sync())
            .map_err(at(&path))?;
        self.sweep(name, None)?;
        Ok(true)
    }

    fn record_path(&self, name: &Name) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    fn component_path(&self, name: &Name, record: &Record) -> PathBuf {
        self.folder.join(format!("{name}.{}.wasm", record.sha256))
    }

    /// Keeps a writer from deleting a component between another process's two reads.
    fn lock(&self, take: fn(&File) -> io::Result<()>) -> Result<Option<File>, InstallError> {
        let locked = File::open(&self.folder).and_then(|folder| take(&folder).map(|()| folder));
        unless_absent(locked).map_err(at(&self.folder))
    }

    fn files(&self) -> Result<Vec<String>, InstallError> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        let files = fs::read_dir(&self.folder).and_then(|entries| entries.map(name).collect());
        let files = unless_absent(files).map_err(at(&self.folder))?;
        Ok(files.unwrap_or_default())
    }

    /// Writes a whole file, readable by its owner alone, or nothing.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        self.sync()
    }

    fn sync(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }

    /// Deletes the name's components, those that a crash left behind included.
    fn sweep(&self, name: &Name, keep: Option<&Path>) -> Result<(), InstallError> {
        let prefix = format!("{name}.");
        for file in self.files()? {
            let path = self.folder.join(&file);
            if file.starts_with(&prefix) && file.ends_with(".wasm") && keep != Some(&path) {
                fs::remove_file(&path).map_err(at(&path))?;
            }
        }
        Ok(())
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> InstallError {
    |cause| InstallError::Io {
        path: path.into(),
        cause,
    }
}
