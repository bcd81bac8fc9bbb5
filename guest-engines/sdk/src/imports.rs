//! What a guest can ask of the host. Everything is fixed to the calling session and its scope.

/// The session's log, as it was when the call began.
pub mod history {
    pub use crate::bindings::engine::creel::engine::history::{
        calls, headers, length, measure, passages, read, read_part, search, search_within, speaker,
    };
    use crate::{Header, Range, Seq};

    /// The header of one message. None past the log's end.
    pub fn header(seq: Seq) -> Option<Header> {
        headers(Range::single(seq)).pop()
    }

    /// The header of the newest message. None if the log is empty.
    pub fn last() -> Option<Header> {
        header(length().checked_sub(1)?)
    }
}

/// The model call that the engine is planning for.
pub mod situation {
    pub use crate::bindings::engine::creel::engine::situation::{
        agent_id, cache_age_ms, model, session_id, threshold, time_ms, tool_name, tools,
    };
}

/// Values that outlast a call, private to this engine and this session.
///
/// Writes are stored only if the hook succeeds. `get` and `set` encode values with postcard, which
/// is compact and holds no field names: when a type changes its shape, give it a new key. With
/// `get_json` and `set_json` a type can gain optional fields.
pub mod state {
    use std::fmt::Display;

    use serde::{Serialize, de::DeserializeOwned};

    use crate::Result;
    pub use crate::bindings::engine::creel::engine::state::{
        get as get_bytes, remove, set as set_bytes,
    };

    /// The value under a key. Fails if what is stored there is not a `T`.
    pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
        read(key, |bytes| postcard::from_bytes(bytes))
    }

    /// The JSON value under a key. Fails if what is stored there is not a `T`.
    pub fn get_json<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
        read(key, |bytes| serde_json::from_slice(bytes))
    }

    /// The text under a key, as `set_bytes` stored it. None if there is none, or it is not UTF-8.
    pub fn get_text(key: &str) -> Option<String> {
        String::from_utf8(get_bytes(key)?).ok()
    }

    /// Stores a value.
    pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
        write(key, postcard::to_allocvec(value))
    }

    /// Stores a value as JSON.
    pub fn set_json<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
        write(key, serde_json::to_vec(value))
    }

    fn read<T, E: Display>(key: &str, decode: impl Fn(&[u8]) -> Result<T, E>) -> Result<Option<T>> {
        let value = get_bytes(key).map(|bytes| decode(&bytes)).transpose();
        Ok(value.map_err(|error| format!("cannot read the state under {key}: {error}"))?)
    }

    fn write(key: &str, bytes: Result<Vec<u8>, impl Display>) -> Result<()> {
        let bytes =
            bytes.map_err(|error| format!("cannot store the state under {key}: {error}"))?;
        set_bytes(key, &bytes);
        Ok(())
    }
}

/// The conversations that the operator lets this session recall. By default, only its own.
pub mod scope {
    pub use crate::bindings::engine::creel::engine::scope::{
        ask, conversations, headers, is_wide, passages, read_text, search, speaker,
    };
}

/// Texts that this engine shares within a scope. Each is erased with the session that wrote it.
pub mod memory {
    pub use crate::bindings::engine::creel::engine::memory::{entries, get, remove, set};
}

/// Summaries from the operator's provider or model. Each is cached by its request.
pub mod summaries {
    pub use crate::bindings::engine::creel::engine::summaries::{
        prepare, summarize, summarize_all, to_rewrite, uses_model,
    };
}

/// Free model calls, which need [`Grant::Complete`](crate::Grant::Complete).
pub mod model {
    pub use crate::bindings::engine::creel::engine::model::complete;
}

/// Requests to the origins of the `http` power. A client for `wasi:http` works too.
pub mod http {
    use serde::{Serialize, de::DeserializeOwned};

    use crate::Result;
    pub use crate::bindings::engine::creel::engine::http::{Request, Response, send};

    /// Posts a JSON value, and reads the JSON answer. Fails on a status outside 200 to 299.
    pub fn post_json<T: DeserializeOwned>(url: &str, value: &impl Serialize) -> Result<T> {
        let Response { status, body, .. } = send(&Request {
            method: "POST".into(),
            url: url.into(),
            headers: vec![("content-type".into(), "application/json".into())],
            body: serde_json::to_vec(value)?,
        })?;
        match status {
            200..300 => Ok(serde_json::from_slice(&body)?),
            _ => Err(format!("{url} answered with status {status}").into()),
        }
    }
}

/// Services that every guest has, in every hook.
pub mod host {
    use serde::de::DeserializeOwned;

    pub use crate::bindings::engine::creel::engine::host::{
        config as config_json, count_tokens, granted, log, origins, powers, want,
    };
    use crate::{Grant, Result};

    /// The operator's settings for this guest. Fails, naming the cause, if they are not a `T`.
    pub fn config<T: DeserializeOwned>() -> Result<T> {
        Ok(serde_json::from_str(&config_json()).map_err(|error| format!("bad config: {error}"))?)
    }

    /// Whether this guest both asked for a grant and was given it.
    pub fn has(grant: Grant) -> bool {
        granted().contains(&grant)
    }
}
