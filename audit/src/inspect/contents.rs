//! What takes the room in a snapshot. Only keys and sizes are read: no value is decoded or shown.

use std::cmp::Reverse;
use std::fmt;
use std::ops::AddAssign;
use std::path::Path;

use ahash::AHashMap;
use serde::Serialize;

use super::table::{self, size};
use crate::error::Error;
use crate::snapshot::{Holding, Servers, Snapshot, Survey};

const NO_NAMESPACE: &[u8] = b"(none)";
const NOT_KUBERNETES: &[u8] = b"(not Kubernetes)";

/// What to add the keys up by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// Such as pods, or certificates.cert-manager.io
    #[default]
    Resource,
    /// The objects' namespace
    Namespace,
    /// Each key by itself
    Key,
}

/// Which keys to list, and how.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// What the keys start with.
    pub start: String,
    /// Their namespaces. Empty means all keys.
    pub namespaces: Vec<String>,
    /// What to add them up by.
    pub by: Grouping,
    /// How many of the largest objects to name.
    pub largest: usize,
    /// Key prefixes of API servers, beside those that the snapshot's values show.
    pub prefixes: Vec<String>,
}

/// What a snapshot holds. It displays as tables.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    revision: u64,
    database_bytes: u64,
    free_bytes: u64,
    /// Of the whole store, whatever is selected.
    #[serde(flatten)]
    total: Weight,
    alarms: Vec<&'static str>,
    by: Grouping,
    groups: Vec<Group>,
    largest: Vec<Object>,
    /// What is wrong with the file. The figures then cover only its readable part.
    pub errors: Vec<String>,
}

/// Bytes are those of keys and values. History is every row but a live key's newest.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Weight {
    keys: u64,
    live_bytes: u64,
    history_rows: u64,
    history_bytes: u64,
}

#[derive(Debug, Serialize)]
struct Group {
    name: String,
    #[serde(flatten)]
    weight: Weight,
}

#[derive(Debug, Serialize)]
struct Object {
    key: String,
    revision: u64,
    bytes: u64,
}

impl Contents {
    /// Reads a snapshot without verifying its checksum, which would take several times as long.
    pub fn read(path: &Path, selection: &Selection) -> Result<Self, Error> {
        let snapshot = Snapshot::open_unverified(path)?;
        snapshot.while_unchanged(|| Self::of(&snapshot, selection))
    }

    fn of(snapshot: &Snapshot, selection: &Selection) -> Result<Self, Error> {
        let (mut store, mut survey) = (snapshot.store()?, Survey::new(&selection.prefixes, None));
        let holdings = store.holdings(|row| _ = survey.observe(row));
        let servers = survey.finish(&[]);

        let (mut total, mut live) = (Weight::default(), Vec::new());
        let mut groups = AHashMap::<_, Weight>::new();
        for holding in &holdings {
            total += Weight::of(holding);
            if let Some(name) = selection.group_of(holding.row.key, &servers) {
                *groups.entry(name).or_default() += Weight::of(holding);
                live.extend((!holding.is_deleted).then_some(&holding.row));
            }
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let group = |((name, api_group), weight): ((&[u8], &[u8]), _)| match api_group {
            [] => Group { name: text(name), weight },
            _ => Group { name: text(&[name, api_group].join(&b'.')), weight },
        };
        let mut groups: Vec<_> = groups.into_iter().map(group).collect();
        groups
            .sort_unstable_by(|a, b| (b.weight.bytes(), &a.name).cmp(&(a.weight.bytes(), &b.name)));
        let rank = |row: &&crate::Row<'_>| Reverse((row.bytes(), row.revision));
        if selection.largest < live.len() {
            live.select_nth_unstable_by_key(selection.largest, rank);
            live.truncate(selection.largest);
        }
        live.sort_unstable_by_key(rank);
        let largest = live.iter().map(|row| Object {
            key: text(row.key),
            revision: row.revision,
            bytes: row.bytes(),
        });

        let (space, mut errors) = (store.space(), store.damage());
        snapshot.verify(&mut errors, |_, _| {});
        Ok(Self {
            revision: store.revision(),
            database_bytes: space.total,
            free_bytes: space.free,
            total,
            alarms: store.alarms().iter().map(|alarm| alarm.name()).collect(),
            by: selection.by,
            groups,
            largest: largest.collect(),
            errors,
        })
    }
}

impl Selection {
    /// A selected key's group: a name, and for a resource its API group.
    fn group_of<'k>(&self, key: &'k [u8], servers: &Servers<'_>) -> Option<(&'k [u8], &'k [u8])> {
        let parts = servers.key(key).map(|key| key.parts()).filter(|parts| !parts.name.is_empty());
        let namespace = parts.as_ref().map_or(&[][..], |parts| parts.namespace);
        let is_selected = key.starts_with(self.start.as_bytes())
            && (self.namespaces.is_empty()
                || self.namespaces.iter().any(|wanted| wanted.as_bytes() == namespace));
        is_selected.then_some(match (self.by, parts) {
            (Grouping::Key, _) => (key, &[][..]),
            (_, None) => (NOT_KUBERNETES, &[]),
            (Grouping::Resource, Some(parts)) => (parts.resource, parts.group),
            (Grouping::Namespace, _) if namespace.is_empty() => (NO_NAMESPACE, &[]),
            (Grouping::Namespace, _) => (namespace, &[]),
        })
    }
}

impl Weight {
    fn of(&Holding { row, is_deleted, older_rows, older_bytes }: &Holding<'_>) -> Self {
        let (keys, live_bytes) = if is_deleted { (0, 0) } else { (1, row.bytes()) };
        let history_bytes = older_bytes + row.bytes() - live_bytes;
        Self { keys, live_bytes, history_rows: older_rows + 1 - keys, history_bytes }
    }

    fn bytes(self) -> u64 {
        self.live_bytes + self.history_bytes
    }
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.keys += other.keys;
        self.live_bytes += other.live_bytes;
        self.history_rows += other.history_rows;
        self.history_bytes += other.history_bytes;
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { revision, database_bytes, free_bytes, total, .. } = self;
        writeln!(f, "{} keys at revision {revision}, in {}", total.keys, size(*database_bytes))?;
        self.alarms.iter().try_for_each(|alarm| writeln!(f, "The alarm {alarm} is raised."))?;
        let shares = [
            (total.live_bytes, "live objects"),
            (total.history_bytes, "history, which compaction frees"),
            (*free_bytes, "free pages, which defragmentation gives back"),
            (
                database_bytes.saturating_sub(total.bytes() + free_bytes),
                "indexes and part-filled pages",
            ),
        ];
        let percent = |bytes| format!("{:.0}%", 100.0 * bytes as f64 / *database_bytes as f64);
        let shares = shares.map(|(bytes, what)| [size(bytes), percent(bytes), what.to_owned()]);
        writeln!(f)?;
        table::write(f, ["SIZE", "SHARE", "USE"], shares.into_iter())?;

        let name = match self.by {
            Grouping::Resource => "RESOURCE",
            Grouping::Namespace => "NAMESPACE",
            Grouping::Key => "KEY",
        };
        let groups = self.groups.iter().map(|Group { name, weight }| {
            let Weight { keys, live_bytes, history_rows, history_bytes } = *weight;
            [
                keys.to_string(),
                size(live_bytes),
                history_rows.to_string(),
                size(history_bytes),
                name.clone(),
            ]
        });
        writeln!(f)?;
        table::write(f, ["KEYS", "LIVE", "OLD ROWS", "HISTORY", name], groups)?;
        if self.largest.is_empty() {
            return Ok(());
        }
        let largest =
            self.largest.iter().map(|it| [size(it.bytes), it.revision.to_string(), it.key.clone()]);
        writeln!(f)?;
        table::write(f, ["SIZE", "REVISION", "LARGEST OBJECTS"], largest)
    }
}
