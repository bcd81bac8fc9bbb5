//! The two parts of a session's name.

/// A session's name as people know it, and the suffix by which the OpenClaw plugin tells apart the
/// profiles that share a store: `@` and eight hex digits. The suffix is empty if there is none.
pub fn split_profile(name: &str) -> (&str, &str) {
    let is_digest = |text: &str| text.len() == 8 && text.bytes().all(|it| it.is_ascii_hexdigit());
    match name.rsplit_once('@') {
        Some((key, digest)) if is_digest(digest) => name.split_at(key.len()),
        _ => (name, ""),
    }
}
