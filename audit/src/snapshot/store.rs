//! A log of revisions, etcd's or kine's, in which a key's last row is its object.
//!
//! Rows are borrowed from the mapped file.

use std::convert::Infallible;

use ahash::{AHashMap, RandomState};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::alarm::Alarm;
use super::etcd::Etcd;
use super::kine::Kine;
use super::{KEYS_AHEAD, prefetch};

/// A little more than a page of a compacted cluster holds.
const KEYS_PER_LEAF: usize = 4;

/// A key's value at one revision.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The etcd key.
    pub key: &'a [u8],
    /// The stored bytes.
    pub value: &'a [u8],
    /// The revision that wrote them.
    pub revision: u64,
}

/// A row of the log, with what places it among the others.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) row: Row<'a>,
    pub(super) sub_revision: u64,
    pub(super) deleted: bool,
    /// The revision at which the key was last created.
    pub(super) created: u64,
    /// Tells this row from the key's others since then.
    pub(super) version: u64,
    /// The `version` of the row that this one replaced.
    pub(super) replaces: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    OldestFirst,
    NewestFirst,
}

/// The size of a database, and how much of it defragmenting would give back.
#[derive(Clone, Copy)]
pub(crate) struct Space {
    pub(crate) total: u64,
    pub(crate) free: u64,
}

/// All that a store holds of one key.
pub(crate) struct Holding<'a> {
    /// The newest row, which is a tombstone if the key is deleted.
    pub(crate) row: Row<'a>,
    pub(crate) is_deleted: bool,
    pub(crate) older_rows: u64,
    pub(crate) older_bytes: u64,
}

/// The keys and values in the bytes of a database.
pub struct Store<'a>(Log<'a>);

enum Log<'a> {
    Etcd(Etcd<'a>),
    Kine(&'a Kine, &'a [u8]),
}

impl Row<'_> {
    /// The size of its key and value.
    pub(crate) fn bytes(&self) -> u64 {
        (self.key.len() + self.value.len()) as u64
    }
}

impl<'a> Store<'a> {
    /// Finds the log in an etcd database, or says what else the file is.
    pub fn parse(file: &'a [u8]) -> Result<Self, &'static str> {
        Etcd::parse(file).map(|etcd| Self(Log::Etcd(etcd)))
    }

    pub(super) fn of_kine(kine: &'a Kine, rows: &'a [u8]) -> Self {
        Self(Log::Kine(kine, rows))
    }

    /// The last row of every key that has not been deleted, oldest first.
    ///
    /// `observe` sees each of them, newest first, while it is in the cache.
    pub fn live(&mut self, mut observe: impl FnMut(&Row<'a>)) -> Vec<Row<'a>> {
        /// Marks a tombstone while it is needed to hide the key's older rows.
        const DELETED: u64 = u64::MAX;
        let newest = |&Record { row, deleted, .. }: &Record<'a>| {
            if deleted {
                return Row { revision: DELETED, ..row };
            }
            observe(&row);
            row
        };
        let mut rows = self.by_key(|row: &Row<'a>| row.key, newest, |_, _| {});
        rows.retain(|row| row.revision != DELETED);
        rows.reverse();
        rows
    }

    /// Every key, live or not, with the weight of its history. `observe` is as for `live`.
    pub(crate) fn holdings(&mut self, mut observe: impl FnMut(&Row<'a>)) -> Vec<Holding<'a>> {
        let newest = |&Record { row, deleted, .. }: &Record<'a>| {
            if !deleted {
                observe(&row);
            }
            Holding { row, is_deleted: deleted, older_rows: 0, older_bytes: 0 }
        };
        let older = |holding: &mut Holding<'a>, row: &Row<'a>| {
            holding.older_rows += 1;
            holding.older_bytes += row.bytes();
        };
        self.by_key(|holding: &Holding<'a>| holding.row.key, newest, older)
    }

    /// Makes something of each key's `newest` row and adds the `older` ones to it, newest first.
    fn by_key<T>(
        &mut self,
        key_of: impl Fn(&T) -> &'a [u8],
        mut newest: impl FnMut(&Record<'a>) -> T,
        mut older: impl FnMut(&mut T, &Row<'a>),
    ) -> Vec<T> {
        let hasher = RandomState::new();
        // Growing would copy the keys, and so touch twice the memory.
        let mut keys: Vec<T> = Vec::with_capacity(self.likely_keys());
        // Half of each key's hash and its place in `keys`, so that growing never touches the file.
        let mut index: HashTable<(u32, u32)> = HashTable::with_capacity(keys.capacity());
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let Ok(()) = self.walk::<Infallible>(Order::NewestFirst, |records| {
            for (at, record) in records.iter().enumerate() {
                records.get(at + KEYS_AHEAD).inspect(|next| prefetch(next.row.key));
                let (key, hash) = (record.row.key, hasher.hash_one(record.row.key) as u32);
                let is_same =
                    |&(h, at): &(u32, u32)| h == hash && key_of(&keys[at as usize]) == key;
                match index.entry(spread(hash), is_same, |entry| spread(entry.0)) {
                    Entry::Occupied(slot) => older(&mut keys[slot.get().1 as usize], &record.row),
                    Entry::Vacant(slot) => {
                        slot.insert((hash, keys.len() as u32));
                        keys.push(newest(record));
                    }
                }
            }
            Ok(())
        });
        keys
    }

    /// Hands over, a wave at a time and oldest first, each row with the one that it replaced.
    pub(crate) fn updates<E>(
        &mut self,
        mut visit: impl FnMut(&[[Row<'a>; 2]]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut latest: AHashMap<&[u8], Record<'a>> = AHashMap::new();
        let mut pairs = Vec::new();
        self.walk(Order::OldestFirst, |records| {
            pairs.clear();
            for (at, new) in records.iter().enumerate() {
                records.get(at + KEYS_AHEAD).inspect(|next| prefetch(next.row.key));
                if new.deleted {
                    latest.remove(new.row.key);
                } else if let Some(old) = latest.insert(new.row.key, *new)
                    && (old.created, old.version) == (new.created, new.replaces)
                {
                    pairs.push([old.row, new.row]);
                }
            }
            visit(&pairs)
        })
    }

    /// Visits every row on this thread alone, oldest first, with whether it is a tombstone.
    /// Damage is passed over, since [`live`](Self::live) has noted it.
    pub(crate) fn each_row(&self, mut visit: impl FnMut(Row<'a>, bool)) {
        match &self.0 {
            Log::Etcd(etcd) => etcd.each_row(visit),
            Log::Kine(kine, rows) => kine.records(rows).for_each(|it| visit(it.row, it.deleted)),
        }
    }

    fn likely_keys(&self) -> usize {
        match &self.0 {
            Log::Etcd(etcd) => etcd.leaf_count() * KEYS_PER_LEAF,
            Log::Kine(..) => 0,
        }
    }

    fn walk<E>(
        &mut self,
        order: Order,
        visit: impl FnMut(&[Record<'a>]) -> Result<(), E>,
    ) -> Result<(), E> {
        match &mut self.0 {
            Log::Etcd(etcd) => etcd.walk(order, visit),
            Log::Kine(kine, rows) => kine.walk(rows, order, visit),
        }
    }

    /// The store's revision, once its rows have been read.
    pub fn revision(&self) -> u64 {
        match &self.0 {
            Log::Etcd(etcd) => etcd.revision,
            Log::Kine(kine, _) => kine.revision(),
        }
    }

    /// What has been found unreadable so far.
    pub fn damage(&self) -> Vec<String> {
        match &self.0 {
            Log::Etcd(etcd) => etcd.damage(),
            Log::Kine(kine, _) => kine.damage.iter().cloned().collect(),
        }
    }

    /// The store's size, once its rows have been read.
    pub(crate) fn space(&self) -> Space {
        match &self.0 {
            Log::Etcd(etcd) => etcd.space(),
            Log::Kine(kine, _) => kine.space,
        }
    }

    pub(crate) fn alarms(&self) -> &[Alarm] {
        match &self.0 {
            Log::Etcd(etcd) => &etcd.alarms,
            Log::Kine(..) => &[],
        }
    }
}

/// Names the files that people mistake for a snapshot.
pub(super) fn describe_other(file: &[u8]) -> &'static str {
    if file.is_empty() {
        "the file is empty"
    } else if matches!(file, [0x37, 0x7f, 0x06, 0x82 | 0x83, ..]) {
        "the write-ahead log of an SQLite database; name the database that lies beside it"
    } else if file.starts_with(b"age-encryption.org/") || file.starts_with(b"-----BEGIN AGE") {
        "encrypted with age; decrypt it first"
    } else if crate::unpack::is_tar(file) {
        "a tar archive, not an etcd snapshot; unpack it, or give a Velero backup without --snapshot"
    } else {
        "not an etcd snapshot: it has no valid bbolt meta page"
    }
}
