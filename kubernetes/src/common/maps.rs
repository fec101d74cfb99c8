//! Rules for maps of strings: for one annotation, for a map's size, and for one that is frozen.

use crate::language::{Cond, Forbidden, Row, Table, TooLong};

impl Table<'_> {
    /// The object does not have an annotation where a condition holds.
    #[track_caller]
    pub(crate) fn forbidden_annotation(&self, key: &'static str, when: Cond, detail: &'static str) {
        self.field("metadata.annotations[]")
            .holds(detail, move |annotation| !annotation.has_key(key))
            .when(when)
            .reported_as(Forbidden);
    }

    /// Warns of one of the object's annotations.
    #[track_caller]
    pub(crate) fn deprecated_annotation(&self, key: &'static str, detail: &'static str) {
        self.forbidden_annotation(key, true.into(), detail);
    }
}

impl Row<'_, '_> {
    /// The keys and values of this map together have at most 256 KiB.
    #[track_caller]
    pub(crate) fn within_256_kib(self) -> Self {
        self.holds("must have at most 256 KiB in all", |map| {
            let halves = map.value.entries().iter().flat_map(|it| [it.key, it.value]);
            halves.map(|it| it.as_str().map_or(0, <[u8]>::len)).sum::<usize>() <= 256 << 10
        })
        .reported_as(TooLong)
    }

    /// An update leaves the value as it was, and the server tells an empty map from an absent one.
    #[track_caller]
    pub(crate) fn strictly_immutable(self) -> Self {
        let is_update = self.scope().is_update();
        self.immutable()
            .reported_as(Forbidden)
            .then()
            .holds("must not change, even between empty and absent", |it| {
                it.value.is_nil() == it.old_value.is_nil()
            })
            .reported_as(Forbidden)
            .when(is_update)
    }
}
