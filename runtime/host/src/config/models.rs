//! Which models the settings name, by a full name, an alias or a bare id.

use super::ConfigError;
use super::section::Section;
use super::spec::{ModelSpec, full_id};

/// The models that may be called. With none, creel makes no request at all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Models {
    /// The session's model, then its fallbacks.
    pub session: Vec<ModelSpec>,
    /// The one model that writes summaries, if not the session's.
    pub compaction: Option<ModelSpec>,
    /// The one model that writes memory notes, if not the session's.
    pub memory_flush: Option<ModelSpec>,
}

impl Models {
    /// Every model that is named.
    pub fn all(&self) -> impl Iterator<Item = &ModelSpec> {
        (self.session.iter().chain(&self.compaction)).chain(&self.memory_flush)
    }

    pub(super) fn read(
        root: &Section,
        own: &Section,
        defaults: &Section,
        compaction: &Section,
        flush: &Section,
    ) -> Result<Self, ConfigError> {
        let mut catalog = Catalog::read(root, own)?;
        let mut session = Vec::new();
        if defaults.raw("model").is_some_and(|model| model.is_object()) {
            let model = defaults.section("model")?;
            session.extend(catalog.named_by(&model, "primary")?);
            for name in model.get::<Vec<String>>("fallbacks")?.unwrap_or_default() {
                session.push(catalog.find(&name, &model, "fallbacks")?);
            }
        } else {
            session.extend(catalog.named_by(defaults, "model")?);
        }
        Ok(Self {
            session,
            compaction: catalog.named_by(compaction, "model")?,
            memory_flush: catalog.named_by(flush, "model")?,
        })
    }
}

struct Catalog<'a> {
    /// The entries of `models.providers`.
    providers: Vec<(String, Section<'a>)>,
    /// Their listed models: the provider, the id and the model's own keys.
    listed: Vec<(String, String, Section<'a>)>,
    /// The entries of `agents.defaults.models`: the full name, the alias and the other keys.
    described: Vec<(String, Option<String>, Section<'a>)>,
    secrets: Section<'a>,
    /// The provider of the first model named, to which a bare id belongs.
    active: Option<String>,
}

impl<'a> Catalog<'a> {
    fn read(root: &Section<'a>, own: &Section<'a>) -> Result<Self, ConfigError> {
        let secrets = root.section("secrets")?.section("providers")?;
        let providers = root
            .overridden_by(own)
            .section("models")?
            .section("providers")?;
        let providers = providers.sections()?;
        let mut listed = Vec::new();
        // Each is read once now, so that a mistake shows even in a model that is not in use.
        for (name, provider) in &providers {
            ModelSpec::read((name, ""), provider, None, &secrets)?;
            for model in provider.list("models")? {
                model.allow(&["name", "input", "cost"]);
                let id: String = model.require("id")?;
                ModelSpec::read((name, &id), &provider.overridden_by(&model), None, &secrets)?;
                listed.push((name.clone(), id, model));
            }
        }
        let mut described = Vec::new();
        let defaults = root.section("agents")?.section("defaults")?;
        for (name, model) in defaults.section("models")?.sections()? {
            described.push((name, model.get("alias")?, model));
        }
        Ok(Self {
            providers,
            listed,
            described,
            secrets,
            active: None,
        })
    }

    fn named_by(&mut self, section: &Section, key: &str) -> Result<Option<ModelSpec>, ConfigError> {
        let name = section.get::<String>(key)?;
        name.map(|name| self.find(&name, section, key)).transpose()
    }

    fn find(
        &mut self,
        written: &str,
        section: &Section,
        key: &str,
    ) -> Result<ModelSpec, ConfigError> {
        let unreachable = |problem: &str| {
            let problem = section.invalid(key, problem).to_string();
            Ok(ModelSpec::unreachable(written, problem))
        };
        if let Err(unset) = section.env.substitute(written) {
            return unreachable(&unset);
        }
        let (name, profile) = split_profile(written);
        let full = self.qualify(name).unwrap_or_default();
        // Guessing a provider could send the conversation to a company that the user never chose.
        let parts = full.split_once('/');
        let Some((name, id)) = parts.filter(|(name, id)| !name.is_empty() && !id.is_empty()) else {
            return unreachable("expected provider/model-id");
        };
        let nothing = self.secrets.empty();
        let provider = (self.providers.iter()).find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (name, provider) = provider.map_or((name, &nothing), |(name, keys)| (name, keys));
        let is_it = |(at, listed, _): &&(String, String, _)| {
            at == name && full_id(at, listed) == full_id(at, id)
        };
        let model = self.listed.iter().find(is_it).map_or(&nothing, |it| &it.2);
        let described = self.described.iter().find(|it| it.0 == full);
        let params = described.and_then(|it| it.2.raw("params"));
        let mut spec = ModelSpec::read(
            (name, id),
            &provider.overridden_by(model),
            params,
            &self.secrets,
        )?;
        spec.name += profile;
        self.active = self.active.take().or(Some(name.into()));
        Ok(spec)
    }

    /// A bare name is a listed model's id, else an alias, else an id at the session's provider.
    fn qualify(&self, name: &str) -> Option<String> {
        if name.contains('/') {
            return Some(name.into());
        }
        let listed = self
            .listed
            .iter()
            .map(|(at, id, _)| (at.as_str(), id.as_str()));
        let described = self.described.iter().filter_map(|it| it.0.split_once('/'));
        let providers = listed.chain(described).filter(|&(_, id)| id == name);
        let provider = providers.min_by_key(|&(at, _)| Some(at) != self.active.as_deref());
        let is_alias = |alias: &String| alias.eq_ignore_ascii_case(name);
        let aliased = (self.described.iter()).find(|it| it.1.as_ref().is_some_and(is_alias));
        match (provider, aliased) {
            (Some((provider, _)), _) => Some(format!("{provider}/{name}")),
            (None, Some((full, ..))) => Some(full.clone()),
            (None, None) => Some(format!("{}/{name}", self.active.as_ref()?)),
        }
    }
}

/// Splits off the `@profile` that names one of OpenClaw's logins. A date or a quantisation after
/// an `@`, as in `@20250514` and `@q4_k_m`, is part of the id.
fn split_profile(name: &str) -> (&str, &str) {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let is_part_of_id = |suffix: &str| {
        let suffix = suffix.split('@').next().unwrap_or_default().to_lowercase();
        let first = suffix.split('_').next().unwrap_or_default();
        let bits =
            (first.strip_prefix("iq").or(first.strip_prefix('q'))).or(suffix.strip_suffix("bit"));
        suffix.is_empty()
            || (suffix.len() == 8 && is_number(&suffix))
            || bits.is_some_and(is_number)
    };
    let id_start = name.rfind('/').map_or(0, |slash| slash + 1);
    let mut marks = name.match_indices('@').map(|(at, _)| at);
    let start = marks.find(|&at| at > id_start && !is_part_of_id(&name[at + 1..]));
    name.split_at(start.unwrap_or(name.len()))
}
