//! etcd's `key` bucket: a log of revisions, in which a key's last row is its object.
//!
//! Rows are borrowed from the file. Workers parse a wave of leaves at a time, which is where the
//! page faults and cache misses are; only the bookkeeping that depends on order is serial.

use std::convert::Infallible;

use ahash::{AHashMap, RandomState};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use super::alarm::Alarm;
use super::bbolt::{Bucket, Damage, Database, LeafId, Meta};
use super::prefetch;
use crate::wire::{self, Payload};

const LEAVES_PER_WAVE: usize = 2048;
const LEAVES_PER_TASK: usize = 64;
const KEYS_AHEAD: usize = 8;
const REVISION_BYTES: usize = 17;
const DAMAGE_LISTED: usize = 5;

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
struct Record<'a> {
    row: Row<'a>,
    sub_revision: u64,
    created: u64,
    version: u64,
    deleted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    OldestFirst,
    NewestFirst,
}

/// The keys and values in the bytes of an etcd database.
pub struct Store<'a> {
    database: Database<'a>,
    log: Bucket<'a>,
    revision: u64,
    /// Set if the file ends before the database does: its length, and the length it should have.
    cut_short: Option<(usize, u64)>,
    damage: Vec<Damage>,
    pub(crate) alarms: Vec<Alarm>,
}

impl<'a> Store<'a> {
    /// Finds the log in a database file, or says what else the file is.
    pub fn parse(file: &'a [u8]) -> Result<Self, &'static str> {
        let meta = Meta::find(file).ok_or_else(|| describe_other(file))?;
        let database = Database::new(file, meta);
        let mut damage = Vec::new();
        let log = match database.bucket(b"key", &mut damage) {
            Some(log) => log,
            None if damage.is_empty() => return Err("a bbolt database, but not one of etcd's"),
            None => Bucket::default(),
        };
        // A compaction can be newer than every row that it left.
        let compacted = database.bucket(b"meta", &mut damage).and_then(|meta| {
            let names = [&b"scheduledCompactRev"[..], b"finishedCompactRev"].into_iter();
            names.filter_map(|name| parse_revision(database.get(&meta, name, &mut damage)?)).max()
        });
        let revision = compacted.map_or(1, |(main, _)| main);
        let cut_short = Some((file.len(), meta.len())).filter(|&(has, needs)| (has as u64) < needs);
        let mut alarms = Vec::new();
        if let Some(bucket) = database.bucket(b"alarm", &mut damage) {
            database.each(&bucket, &mut damage, |alarm, _| {
                Alarm::parse(alarm).map(|it| alarms.extend(it))
            });
        }
        Ok(Self { database, log, revision, cut_short, damage, alarms })
    }

    /// The last row of every key that has not been deleted, oldest first.
    ///
    /// `observe` sees each of them, newest first, while it is in the cache.
    pub fn live(&mut self, mut observe: impl FnMut(&Row<'a>)) -> Vec<Row<'a>> {
        /// Marks a tombstone while it is needed to hide the key's older rows.
        const DELETED: u64 = u64::MAX;
        let hasher = RandomState::new();
        let mut rows: Vec<Row<'a>> = Vec::new();
        // Half of each key's hash and its place in `rows`, so that growing never touches the file.
        let mut index: HashTable<(u32, u32)> = HashTable::new();
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let Ok(()) = self.walk::<Infallible>(Order::NewestFirst, |records| {
            for (at, &Record { row, deleted, .. }) in records.iter().enumerate() {
                records.get(at + KEYS_AHEAD).inspect(|next| prefetch(next.row.key));
                let hash = hasher.hash_one(row.key) as u32;
                let is_same = |&(h, at): &(u32, u32)| h == hash && rows[at as usize].key == row.key;
                if let Entry::Vacant(slot) = index.entry(spread(hash), is_same, |e| spread(e.0)) {
                    slot.insert((hash, rows.len() as u32));
                    if deleted {
                        rows.push(Row { revision: DELETED, ..row });
                    } else {
                        observe(&row);
                        rows.push(row);
                    }
                }
            }
            Ok(())
        });
        rows.retain(|row| row.revision != DELETED);
        rows.reverse();
        rows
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
                    && (old.created, old.version.wrapping_add(1)) == (new.created, new.version)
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
        let mut room = self.database.len();
        for leaves in self.log.leaves.chunks(LEAVES_PER_TASK) {
            let part = read(self.database, &self.log, leaves);
            let Some(left) = room.checked_sub(part.bytes) else { return };
            room = left;
            part.records.iter().for_each(|(_, record)| visit(record.row, record.deleted));
        }
    }

    /// The store's revision, once its rows have been read.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// What has been found unreadable so far.
    pub fn damage(&self) -> Vec<String> {
        if let Some((has, needs)) = self.cut_short {
            return vec![format!("the snapshot is truncated: it has {has} of {needs} bytes")];
        }
        let mut damage = self.damage.clone();
        damage.sort_by_key(|damage| (damage.page, damage.problem));
        damage.dedup();
        let listed = damage.iter().take(DAMAGE_LISTED).map(Damage::to_string);
        let others = damage.len().saturating_sub(DAMAGE_LISTED);
        listed.chain((others > 0).then(|| format!("{others} more pages are damaged"))).collect()
    }

    fn walk<E>(
        &mut self,
        order: Order,
        mut visit: impl FnMut(&[Record<'a>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut waves: Vec<_> = self.log.leaves.chunks(LEAVES_PER_WAVE).collect();
        if order == Order::NewestFirst {
            waves.reverse();
        }
        let mut room = self.database.len();
        let mut previous = None;
        let mut records = Vec::new();
        let (database, log) = (self.database, &self.log);
        let read_wave = |wave: &[LeafId]| -> Vec<_> {
            wave.par_chunks(LEAVES_PER_TASK).map(|leaves| read(database, log, leaves)).collect()
        };
        for wave in waves {
            // The workers read this wave while the one before is visited.
            let mut parts = Vec::new();
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| parts = read_wave(wave));
                visit(&records)
            })?;
            if order == Order::NewestFirst {
                parts.reverse();
                parts.iter_mut().for_each(|part| part.records.reverse());
            }
            records.clear();
            for part in parts {
                self.damage.extend(part.damage);
                // Pages that share bytes could make a small file any amount of work.
                let Some(left) = room.checked_sub(part.bytes) else {
                    self.damage.push(Damage::overlap(part.last_page));
                    return visit(&records);
                };
                room = left;
                for (page, record) in part.records {
                    let this = (record.row.revision, record.sub_revision);
                    let in_order = previous.replace(this).is_none_or(|previous| match order {
                        Order::OldestFirst => previous < this,
                        Order::NewestFirst => previous > this,
                    });
                    if !in_order {
                        self.damage.push(Damage { page, problem: "holds revisions out of order" });
                    }
                    self.revision = self.revision.max(this.0);
                    // A restore with --bump-revision writes a row that names no key.
                    if !record.row.key.is_empty() {
                        records.push(record);
                    }
                }
            }
        }
        visit(&records)
    }
}

fn read<'a>(database: Database<'a>, log: &Bucket<'a>, leaves: &[LeafId]) -> Part<'a> {
    let mut part = Part { records: Vec::with_capacity(leaves.len() * 8), ..Part::default() };
    for &leaf in leaves {
        let read = database.leaf(log, leaf).and_then(|page| {
            part.last_page = page.id;
            part.bytes += page.bytes.len();
            if part.bytes > database.len() {
                return Err(Damage::overlap(page.id));
            }
            page.entries(|revision, message| {
                let record = parse_record(revision, message).ok_or("holds a malformed row")?;
                part.records.push((page.id, record));
                Ok(())
            })
        });
        part.damage.extend(read.err());
    }
    part
}

/// What one task found in its leaves.
#[derive(Default)]
struct Part<'a> {
    records: Vec<(u64, Record<'a>)>,
    damage: Vec<Damage>,
    bytes: usize,
    last_page: u64,
}

fn parse_revision(bytes: &[u8]) -> Option<(u64, u64)> {
    let (main, rest) = bytes.split_first_chunk()?;
    let sub = rest.strip_prefix(b"_")?.first_chunk()?;
    Some((u64::from_be_bytes(*main), u64::from_be_bytes(*sub)))
}

/// Reads an `mvccpb.KeyValue` and the revision that it is filed under.
fn parse_record<'a>(filed_under: &[u8], message: &'a [u8]) -> Option<Record<'a>> {
    let (revision, sub_revision) = parse_revision(filed_under)?;
    let deleted = match &filed_under[REVISION_BYTES..] {
        b"" => false,
        b"t" => true,
        _ => return None,
    };
    let row = Row { key: b"", value: b"", revision };
    let mut record = Record { row, sub_revision, created: 0, version: 0, deleted };
    let mut well_typed = true;
    wire::fields(message, |number, payload| match (number, payload) {
        (1, Payload::Bytes(key)) => record.row.key = key,
        (2, Payload::Varint(created)) => record.created = created,
        (4, Payload::Varint(version)) => record.version = version,
        (5, Payload::Bytes(value)) => record.row.value = value,
        (3 | 6, Payload::Varint(_)) | (7.., _) => {}
        _ => well_typed = false,
    })?;
    (well_typed && (message.is_empty() || !record.row.key.is_empty())).then_some(record)
}

/// Names the files that people mistake for a snapshot.
pub(super) fn describe_other(file: &[u8]) -> &'static str {
    if file.is_empty() {
        "the file is empty"
    } else if file.starts_with(b"SQLite format 3") {
        "an SQLite database, as k3s keeps without etcd, and no etcd snapshot; \
         audit the output of `kubectl get -o json` instead"
    } else if file.starts_with(b"age-encryption.org/") || file.starts_with(b"-----BEGIN AGE") {
        "encrypted with age; decrypt it first"
    } else if crate::unpack::is_tar(file) {
        "a tar archive, not an etcd snapshot; unpack it, or give a Velero backup without --snapshot"
    } else {
        "not an etcd snapshot: it has no valid bbolt meta page"
    }
}
