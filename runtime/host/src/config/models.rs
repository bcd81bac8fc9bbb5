//! Which models the settings name, and what each can take.

use super::ConfigError;
use super::provider::{Endpoint, Provider};
use super::section::Section;

/// The models that may be called. With none, creel makes no request at all.
#[derive(Clone, Debug, Default)]
pub struct Models {
    /// The session's model, then its fallbacks.
    pub session: Vec<ModelSpec>,
    /// The one model that writes summaries, if not the session's.
    pub compaction: Option<ModelSpec>,
    /// The one model that writes memory notes, if not the session's.
    pub memory_flush: Option<ModelSpec>,
}

/// One model.
#[derive(Clone, Debug)]
pub struct ModelSpec {
    /// `provider/model-id`.
    pub name: String,
    /// Its context window in tokens, if the settings say.
    pub window: Option<u32>,
    /// The longest reply that it can write, if the settings say.
    pub max_tokens: Option<u32>,
    /// Whether it spends output tokens on reasoning before it answers.
    pub reasoning: bool,
    /// How to reach it, or why creel cannot. That is no error until it is called.
    pub(crate) endpoint: Result<Endpoint, String>,
}

impl ModelSpec {
    /// The window to assume until the settings or an overflow say otherwise.
    pub const USUAL_WINDOW: u32 = 128_000;

    /// The name that its provider knows it by.
    pub fn id(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(_, id)| id)
    }
}

impl Models {
    pub(super) fn read(
        root: &Section,
        own: &Section,
        defaults: &Section,
        compaction: &Section,
        flush: &Section,
    ) -> Result<Self, ConfigError> {
        let secrets = root.section("secrets")?.section("providers")?;
        let listed = root.under(own).section("models")?.section("providers")?;
        let aliased = root.section("agents")?.section("defaults")?;
        let mut catalog = Catalog {
            providers: (listed.sections()?.into_iter())
                .map(|(name, section)| Provider::read(name, &section, &secrets))
                .collect::<Result<_, _>>()?,
            aliases: Vec::new(),
            active: None,
            root,
        };
        for (name, model) in aliased.section("models")?.sections()? {
            let alias = model.get::<String>("alias")?;
            catalog.aliases.extend(alias.map(|alias| (alias, name)));
        }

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
    providers: Vec<Provider>,
    aliases: Vec<(String, String)>,
    /// The provider of the first model named, to which a bare id belongs.
    active: Option<String>,
    root: &'a Section<'a>,
}

impl Catalog<'_> {
    fn named_by(&mut self, section: &Section, key: &str) -> Result<Option<ModelSpec>, ConfigError> {
        let name = section.get::<String>(key)?;
        name.map(|name| self.find(&name, section, key)).transpose()
    }

    fn find(&mut self, name: &str, section: &Section, key: &str) -> Result<ModelSpec, ConfigError> {
        let full = self.qualify(name).unwrap_or_default();
        let (provider, id) = (full.split_once('/'))
            .filter(|(provider, id)| !provider.is_empty() && !id.is_empty())
            .ok_or_else(|| section.invalid(key, "expected provider/model-id"))?;
        self.active.get_or_insert_with(|| provider.into());
        let mut listed = self.providers.iter();
        Ok(
            match listed.find(|p| p.name.eq_ignore_ascii_case(provider)) {
                Some(provider) => provider.model(id),
                None => {
                    let nothing = self.root.empty();
                    Provider::read(provider.into(), &nothing, &nothing)?.model(id)
                }
            },
        )
    }

    /// A bare name is a listed model's id, else an alias, else an id at the session's provider.
    fn qualify(&self, name: &str) -> Option<String> {
        if name.contains('/') {
            return Some(name.into());
        }
        let listing = self.providers.iter().filter(|p| p.lists(name));
        let listing = listing.min_by_key(|p| Some(&p.name) != self.active.as_ref());
        let mut aliases = self.aliases.iter();
        let alias = aliases.find(|(alias, _)| alias.eq_ignore_ascii_case(name));
        match (listing, alias) {
            (Some(provider), _) => Some(format!("{}/{name}", provider.name)),
            (None, Some((_, model))) => Some(model.clone()),
            (None, None) => Some(format!("{}/{name}", self.active.as_ref()?)),
        }
    }
}
