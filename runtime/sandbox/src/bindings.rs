//! The code generated from `wit/`.

#![allow(missing_docs)]

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "context-engine",
    imports: {
        "creel:engine/history.length": trappable,
        "creel:engine/history.replace-result": trappable,
        "creel:engine/situation": trappable,
        "creel:engine/summaries.uses-model": trappable,
        "creel:engine/state": trappable,
        "creel:engine/summaries.prepare": trappable,
        "creel:engine/host.config": trappable,
        "creel:engine/host.granted": trappable,
        "creel:engine/host.want": trappable,
        "creel:engine/host.powers": trappable,
        "creel:engine/host.origins": trappable,
        "creel:engine/host.log": trappable,
        default: async | trappable,
    },
    exports: { default: async },
    additional_derives: [PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize],
});

pub mod provider {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "compaction-provider",
        imports: { default: async | trappable },
        exports: { default: async },
        with: {
            "creel:engine/types": super::creel::engine::types,
            "creel:engine/model": super::creel::engine::model,
            "creel:engine/host": super::creel::engine::host,
        },
        additional_derives: [PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize],
    });
}
