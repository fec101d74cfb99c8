//! The rules of Kubernetes releases, embedded in the crate.

mod store;

use self::store::Store;
use crate::ir::Pack;

const STORE: Store<'static> = Store(include_str!("../../packs/kubernetes.txt"));

/// The newest final release that is built in. It is the one meant where none is named.
pub const NEWEST: &str = "1.37";

/// The releases that are built in, such as `1.37`, oldest first.
pub fn releases() -> impl Iterator<Item = &'static str> {
    STORE.versions().map(minor_release)
}

/// The exact version that a release's rules were taken from, such as `1.37.3` or `1.38.0-rc.0`.
pub fn source_version(release: &str) -> Option<&'static str> {
    let release = minor_release(release.strip_prefix('v').unwrap_or(release));
    STORE.versions().find(|version| minor_release(version) == release)
}

/// The pack of a release, written `1.37`, `v1.37` or `1.37.3`.
pub fn release(version: &str) -> Option<Pack> {
    Some(STORE.pack(minor_release(source_version(version)?)))
}

/// The pack of [`NEWEST`].
pub fn newest() -> Pack {
    release(NEWEST).expect("the newest release is built in")
}

/// The text of `packs/kubernetes.txt` with the pack of `version` added, or in place of the one there.
pub fn store_with(store: &str, version: &str, pack: &Pack) -> String {
    Store(store).with(version, pack)
}

/// `1.37` of `1.37.3`.
fn minor_release(version: &str) -> &str {
    version.match_indices('.').nth(1).map_or(version, |(at, _)| &version[..at])
}
