//! The earlier revisions of each live key. Only a damaged object needs them, so they are gathered
//! when the first one turns up.

use std::sync::OnceLock;

use ahash::AHashMap;

use super::{Row, Store};

pub(crate) struct Past<'a> {
    store: &'a Store<'a>,
    /// Each key's rows since it was last created, oldest first.
    rows: OnceLock<AHashMap<&'a [u8], Vec<Row<'a>>>>,
}

impl<'a> Past<'a> {
    pub(crate) fn new(store: &'a Store<'a>) -> Self {
        Self { store, rows: OnceLock::new() }
    }

    /// The rows that the same object had before this one, newest first.
    pub(crate) fn before(&self, row: &Row<'_>) -> impl Iterator<Item = Row<'a>> {
        let all = self.rows.get_or_init(|| {
            let mut all = AHashMap::<_, Vec<_>>::new();
            // The other workers may be waiting for this very lock, so they cannot be asked to help.
            self.store.each_row(|row, is_deleted| match is_deleted {
                true => _ = all.remove(row.key),
                false => all.entry(row.key).or_insert_with(|| Vec::with_capacity(1)).push(row),
            });
            all
        });
        let revision = row.revision;
        all.get(row.key)
            .into_iter()
            .flatten()
            .rev()
            .copied()
            .filter(move |it| it.revision < revision)
    }
}
