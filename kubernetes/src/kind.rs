//! What there is to state about a kind, and about an API group.

use crate::language::{Edits, Table};

pub(crate) type StateRules = fn(&Table<'_>);
pub(crate) type StateEdits = fn(&Edits<'_>);

/// The kinds and defaults that one file of `groups` states.
pub(crate) struct Group {
    pub(crate) kinds: &'static [Kind],
    /// By Go package and type, with no version: `core.Container`. They apply wherever such a struct
    /// stands, in the new object and the old. So does what conversion does to the struct.
    pub(crate) defaults: &'static [(&'static str, StateEdits)],
}

/// One sort of write: what the server does to the object, and what it then demands.
#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub(crate) prepare: StateEdits,
    pub(crate) rules: StateRules,
}

/// A kind that can be stored, in all of its versions.
pub(crate) struct Kind {
    pub(crate) group: &'static str,
    pub(crate) name: &'static str,
    pub(crate) plural: &'static str,
    pub(crate) is_namespaced: bool,
    /// Creates and updates. The tables ask [`is_update`](crate::language::Scope::is_update).
    pub(crate) write: Write,
    /// Writes to `/status`.
    pub(crate) status: Option<Write>,
    /// The first minor release that serves `/status`.
    pub(crate) status_since: u32,
    /// Takes out of a stored object what the server generated, and would refuse from a client.
    pub(crate) restore: StateEdits,
    /// Takes out what these rules read, but conversion removes before metadata is checked.
    pub(crate) consumed: Option<StateEdits>,
    /// What the server warns of, once it has accepted the object.
    pub(crate) warnings: StateRules,
    /// The versions that are no longer served, but that these tables fit if one is found in a store.
    pub(crate) former_versions: &'static [&'static str],
}

impl Kind {
    pub(crate) const fn namespaced(
        group: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            group,
            name,
            plural,
            is_namespaced: true,
            write: Write { prepare: |_| {}, rules: |_| {} },
            status: None,
            status_since: 0,
            restore: |_| {},
            consumed: None,
            warnings: |_| {},
            former_versions: &[],
        }
    }

    pub(crate) const fn cluster_wide(
        group: &'static str,
        name: &'static str,
        plural: &'static str,
    ) -> Self {
        Self { is_namespaced: false, ..Self::namespaced(group, name, plural) }
    }

    pub(crate) const fn prepare(self, prepare: StateEdits) -> Self {
        Self { write: Write { prepare, ..self.write }, ..self }
    }

    pub(crate) const fn rules(self, rules: StateRules) -> Self {
        Self { write: Write { rules, ..self.write }, ..self }
    }

    pub(crate) const fn status(self, prepare: StateEdits, rules: StateRules) -> Self {
        Self { status: Some(Write { prepare, rules }), ..self }
    }

    pub(crate) const fn status_since(self, status_since: u32) -> Self {
        Self { status_since, ..self }
    }

    pub(crate) const fn restore(self, restore: StateEdits) -> Self {
        Self { restore, ..self }
    }

    pub(crate) const fn consumed(self, consumed: StateEdits) -> Self {
        Self { consumed: Some(consumed), ..self }
    }

    pub(crate) const fn warnings(self, warnings: StateRules) -> Self {
        Self { warnings, ..self }
    }

    pub(crate) const fn former_versions(self, former_versions: &'static [&'static str]) -> Self {
        Self { former_versions, ..self }
    }
}
