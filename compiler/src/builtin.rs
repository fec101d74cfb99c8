//! The rules of Kubernetes releases, embedded in the crate.

use crate::ir::Pack;

/// Each release and its pack, oldest first.
const PACKS: &[(&str, &str)] =
    &[("1.36", include_str!("../packs/1.36.json")), ("1.37", include_str!("../packs/1.37.json"))];

/// The newest release that is built in.
pub const NEWEST: &str = PACKS[PACKS.len() - 1].0;

/// The releases that are built in, oldest first.
pub fn releases() -> impl Iterator<Item = &'static str> {
    PACKS.iter().map(|&(release, _)| release)
}

/// The pack of a release, written `1.37`, `v1.37` or `1.37.3`.
pub fn release(version: &str) -> Option<Pack> {
    let version = version.strip_prefix('v').unwrap_or(version);
    let (_, text) = PACKS.iter().find(|(release, _)| {
        version
            .strip_prefix(release)
            .is_some_and(|patch| patch.is_empty() || patch.starts_with('.'))
    })?;
    Some(serde_json::from_str(text).expect("built-in packs are well formed"))
}

/// The pack of [`NEWEST`].
pub fn newest() -> Pack {
    release(NEWEST).expect("the newest release is built in")
}
