//! Finding a workspace's skills. Only a skill's name, description and location are kept.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::Folder;
use super::front_matter::FrontMatter;
use super::gates::is_offered;
use crate::config::Bootstrap;

/// Of two skills with one name, the one under the earlier root wins.
const ROOTS: [&str; 2] = ["skills", ".agents/skills"];
const MAX_DEPTH: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Skill {
    pub name: String,
    pub description: String,
    pub location: PathBuf,
}

/// The skills that a model is offered on this machine, by name.
pub(super) fn discover(workspace: &mut Folder, settings: &Bootstrap) -> Vec<Skill> {
    let roots = ROOTS.map(|root| workspace.root.join(root));
    let mut search = Search {
        workspace,
        settings,
        visited: HashSet::new(),
        found: BTreeMap::new(),
    };
    for root in roots {
        search.visit(&root, 0);
    }
    search.found.into_values().flatten().collect()
}

struct Search<'a> {
    workspace: &'a mut Folder,
    settings: &'a Bootstrap,
    /// The folders seen so far, since symbolic links may form a cycle.
    visited: HashSet<PathBuf>,
    /// None for a skill that is not offered, which still hides others of its name.
    found: BTreeMap<String, Option<Skill>>,
}

impl Search<'_> {
    /// One broken skill does not take the others with it.
    fn visit(&mut self, folder: &Path, depth: usize) {
        if let Err(error) = self.try_visit(folder, depth) {
            self.workspace.skip(folder, error);
        }
    }

    fn try_visit(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || !folder.is_dir() {
            return Ok(());
        }
        let real = self.workspace.resolve(folder)?;
        if !real.is_some_and(|real| self.visited.insert(real)) {
            return Ok(());
        }
        let location = folder.join("SKILL.md");
        if let Some(text) = self.workspace.text(&location)? {
            return self.add(folder, location, &FrontMatter::read(&text));
        }
        let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| name != "node_modules" && !name.to_string_lossy().starts_with('.'));
        names.sort();
        for name in names {
            self.visit(&folder.join(name), depth + 1);
        }
        Ok(())
    }

    fn add(&mut self, folder: &Path, location: PathBuf, matter: &FrontMatter) -> io::Result<()> {
        let description = matter.text("description").ok_or_else(|| {
            io::Error::other("its SKILL.md has no description in its front matter")
        })?;
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = matter.text("name").unwrap_or(&folder_name);
        let skill = is_offered(name, matter, self.settings).then(|| Skill {
            name: name.to_owned(),
            description: description.to_owned(),
            location,
        });
        self.found.entry(name.to_owned()).or_insert(skill);
        Ok(())
    }
}
