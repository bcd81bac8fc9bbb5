//! Works out which world a component is for, and links its imports to the host's.

use wasmtime::Store;
use wasmtime::component::types::{ComponentInstance, ComponentItem};
use wasmtime::component::{
    Component, ComponentExportIndex, Instance, InstancePre, Linker, ResourceType,
};

use super::backend::Backend;
use super::bindings::ContextEngine;
use super::bindings::provider::CompactionProvider;
use super::call_state::CallState;
use super::output::shortened;
use super::{Cause, LoadError, WIT_VERSION};

const PACKAGE: &str = "creel:engine/";

/// Language runtimes import these whether or not the guest uses them. [`OFFERED`] has exceptions.
const NETWORK: [&str; 2] = ["wasi:sockets/", "wasi:http/"];

const OFFERED: [&str; 8] = [
    PACKAGE,
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:filesystem/",
    "wasi:http/outgoing-handler@0.2.",
    "wasi:http/types@0.2.",
    "wasi:io/",
    "wasi:random/",
];

#[derive(Clone, Copy)]
pub enum World {
    Engine,
    Provider,
}

impl World {
    /// Checks that every hook is there, with the right type.
    pub fn check_hooks(
        self,
        store: &mut Store<CallState>,
        instance: &Instance,
    ) -> Result<(), Cause> {
        let checked = match self {
            Self::Engine => ContextEngine::new(store, instance).map(drop),
            Self::Provider => CompactionProvider::new(store, instance).map(drop),
        };
        checked.map_err(|error| {
            let why = shortened(&format!("{error:#}"));
            Cause::Refused(format!(
                "the hooks are not those of creel:engine@{WIT_VERSION}: {why}"
            ))
        })
    }
}

/// A component whose imports are linked, ready to instantiate at one backend.
pub struct Linked {
    pub ready: InstancePre<CallState>,
    /// The exported interface that holds the hooks.
    pub hooks: ComponentExportIndex,
}

pub fn link(backend: &Backend, component: &Component, export: &str) -> Result<Linked, LoadError> {
    let mut linker = backend.linker.clone();
    let mut resources = Vec::new();
    let mismatch = |error: wasmtime::Error| LoadError::Mismatch(shortened(&format!("{error:#}")));
    for (name, import) in component.component_type().imports(&backend.engine) {
        let among = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        match import.ty {
            ComponentItem::Type(_) => {}
            ComponentItem::ComponentInstance(interface) if among(&OFFERED) => {
                let items = interface.exports(&backend.engine);
                resources.extend(items.filter_map(|(_, item)| match item.ty {
                    ComponentItem::Resource(resource) => Some(resource),
                    _ => None,
                }));
            }
            ComponentItem::ComponentInstance(interface) if among(&NETWORK) => {
                cut_off(&mut linker, name, &interface, &mut resources).map_err(mismatch)?;
            }
            _ => return Err(LoadError::UnknownImport(shortened(name))),
        }
    }
    let hooks = component.get_export_index(None, export);
    Ok(Linked {
        ready: linker.instantiate_pre(component).map_err(mismatch)?,
        hooks: hooks.ok_or_else(|| LoadError::WrongWorld(export.into()))?,
    })
}

/// The world, the name of the export that holds its hooks, and that export's version.
pub fn find_world(component: &Component) -> Result<(World, String, String), LoadError> {
    let outline = component.component_type();
    let names: Vec<_> = outline.exports(component.engine()).map(|it| it.0).collect();
    let ours = |name: &&str| {
        let (interface, version) = name.strip_prefix(PACKAGE)?.split_once('@')?;
        let world = match interface {
            "engine" => World::Engine,
            "provider" => World::Provider,
            _ => return None,
        };
        Some((world, name.to_string(), shortened(version)))
    };
    let Some((world, export, version)) = names.iter().find_map(ours) else {
        let names = if names.is_empty() {
            "nothing".into()
        } else {
            names.join(", ")
        };
        return Err(LoadError::WrongWorld(shortened(&names)));
    };
    let numbers = |version: &str| -> Vec<u64> {
        version.split('.').map_while(|it| it.parse().ok()).collect()
    };
    let (theirs, ours) = (numbers(&version), numbers(WIT_VERSION));
    if theirs > ours {
        return Err(LoadError::NewerWit(version));
    }
    if !theirs.starts_with(&ours[..2]) {
        return Err(LoadError::OlderWit(version));
    }
    Ok((world, export, version))
}

/// Links an interface so that each of its functions stops the call.
///
/// `resources` holds the resource types linked so far: an interface that merely uses one must not
/// define it again.
fn cut_off(
    linker: &mut Linker<CallState>,
    name: &str,
    interface: &ComponentInstance,
    resources: &mut Vec<ResourceType>,
) -> wasmtime::Result<()> {
    let engine = linker.engine().clone();
    let mut stub = linker.instance(name)?;
    for (item, export) in interface.exports(&engine) {
        match export.ty {
            ComponentItem::ComponentFunc(_) => stub.func_new(item, |_, _, _, _| {
                let why = "it tried to use the network in a way that no guest may";
                Err(Cause::Refused(why.into()).into())
            })?,
            ComponentItem::Resource(resource) if !resources.contains(&resource) => {
                resources.push(resource);
                stub.resource(item, ResourceType::host::<()>(), |_, _| Ok(()))?;
            }
            _ => {}
        }
    }
    Ok(())
}
