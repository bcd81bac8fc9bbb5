//! Finding a workspace's skills. Only a skill's name, description and location are kept.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::front_matter::FrontMatter;
use super::workspace::Reader;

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
pub(super) fn discover(reader: &mut Reader) -> Vec<Skill> {
    let roots = ROOTS.map(|root| reader.root.join(root));
    let mut search = Search {
        reader,
        visited: HashSet::new(),
        found: BTreeMap::new(),
    };
    for root in roots {
        search.visit(&root, 0);
    }
    search.found.into_values().flatten().collect()
}

struct Search<'a> {
    reader: &'a mut Reader,
    /// Links may lead in circles.
    visited: HashSet<PathBuf>,
    /// None for a skill that is not offered, which still hides others of its name.
    found: BTreeMap<String, Option<Skill>>,
}

impl Search<'_> {
    /// One broken skill does not take the others with it.
    fn visit(&mut self, folder: &Path, depth: usize) {
        if let Err(error) = self.try_visit(folder, depth) {
            self.reader.skip(folder, error);
        }
    }

    fn try_visit(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH || !folder.is_dir() {
            return Ok(());
        }
        let real = self.reader.resolve(folder)?;
        if !real.is_some_and(|real| self.visited.insert(real)) {
            return Ok(());
        }
        let location = folder.join("SKILL.md");
        if let Some(text) = self.reader.text(&location)? {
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
        let skill = is_offered(matter).then(|| Skill {
            name: name.to_owned(),
            description: description.to_owned(),
            location,
        });
        self.found.entry(name.to_owned()).or_insert(skill);
        Ok(())
    }
}

/// Whether a skill is meant for the model, and this machine has what it needs.
fn is_offered(matter: &FrontMatter) -> bool {
    let gate = |name| matter.all(&format!("metadata.openclaw.{name}"));
    let any_of = |name, test: fn(&String) -> bool| {
        let choices = gate(name);
        choices.is_empty() || choices.iter().any(test)
    };
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_what_it_needs = gate("requires.bins").iter().all(|bin| is_on_path(bin))
        && any_of("requires.anyBins", |bin| is_on_path(bin))
        && gate("requires.env").iter().all(is_set);
    !matter.is_true("disable-model-invocation")
        && any_of("os", |os| os == node_platform())
        && (has_what_it_needs || matter.is_true("metadata.openclaw.always"))
}

fn is_on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(&file).is_file())
}

/// Skills name systems as Node does.
fn node_platform() -> &'static str {
    match env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    }
}
