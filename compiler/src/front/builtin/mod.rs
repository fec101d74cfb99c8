//! The rules of Kubernetes releases, embedded in the crate.

mod fields;
mod store;

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use self::store::Store;
use crate::Rules;
use crate::compile::rules::DeferredTypes;
use crate::pack::ir::{FieldDef, Pack};

const STORE: Store<'static> = Store(include_str!("../../../packs/kubernetes.txt"));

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

/// The rules of a release. Unlike [`release`], this reads only the types that are used.
pub fn rules(version: &str) -> Option<Rules> {
    let release = minor_release(source_version(version)?);
    let types = Deferred { release, whole: OnceLock::new(), partial_reads: AtomicUsize::new(0) };
    Some(Rules::deferring(STORE.heading(release), Some(Arc::new(types))))
}

/// The fields that other built-in releases give a type, newest first.
pub fn fields_elsewhere(release: &str, type_name: &str) -> impl Iterator<Item = FieldDef> + use<> {
    STORE.variants(release, type_name).into_iter().rev().flat_map(|def| def.fields)
}

#[derive(Debug)]
struct Deferred {
    release: &'static str,
    whole: OnceLock<Pack>,
    partial_reads: AtomicUsize,
}

impl DeferredTypes for Deferred {
    fn whole(&self) -> &Pack {
        self.whole.get_or_init(|| STORE.pack(self.release))
    }

    fn including(&self, type_name: &str) -> Cow<'_, Pack> {
        /// Kinds share many types, so after this many it is quicker to read them all once.
        const MAX_PARTIAL_READS: usize = 4;
        if self.whole.get().is_some()
            || self.partial_reads.fetch_add(1, Ordering::Relaxed) >= MAX_PARTIAL_READS
        {
            return Cow::Borrowed(self.whole());
        }
        Cow::Owned(STORE.part(self.release, type_name))
    }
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
