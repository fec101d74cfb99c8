//! etcd's `key` bucket: the log of revisions, in bbolt's leaves.
//!
//! Workers parse a wave of leaves at a time, which is where the page faults and cache misses are;
//! only the bookkeeping that depends on order is serial.

use dv_engine::wire::{self, Payload};
use rayon::prelude::*;

use super::alarm::Alarm;
use super::bbolt::{Bucket, Damage, Database, LeafId, Meta};
use super::store::{Order, Record, Row, Space, describe_other};

const LEAVES_PER_WAVE: usize = 2048;
const LEAVES_PER_TASK: usize = 128;
/// A leaf's entries are asked for this far ahead, and its header, which places them, twice as far.
const LEAVES_AHEAD: usize = 4;
const REVISION_BYTES: usize = 17;
const DAMAGE_LISTED: usize = 5;
const OTHER_BUCKETS: [&str; 9] = [
    "alarm",
    "auth",
    "authRoles",
    "authUsers",
    "cluster",
    "lease",
    "members",
    "members_removed",
    "meta",
];

pub(super) struct Etcd<'a> {
    database: Database<'a>,
    log: Bucket<'a>,
    /// How much the log's leaves take, once they have been walked.
    leaf_bytes: usize,
    pub(super) revision: u64,
    pub(super) alarms: Vec<Alarm>,
    /// Set if the file ends before the database does: its length, and the length it should have.
    cut_short: Option<(usize, u64)>,
    damage: Vec<Damage>,
}

impl<'a> Etcd<'a> {
    /// Finds the log in a database file, or says what else the file is.
    pub(super) fn parse(file: &'a [u8]) -> Result<Self, &'static str> {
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
        Ok(Self { database, log, leaf_bytes: 0, revision, cut_short, damage, alarms })
    }

    /// What has been found unreadable so far.
    pub(super) fn damage(&self) -> Vec<String> {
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

    /// Valid after a walk. etcd keeps no list of free pages: they are those that nothing leads to.
    pub(super) fn space(&self) -> Space {
        let database = &self.database;
        let others = OTHER_BUCKETS
            .iter()
            .filter_map(|name| database.bucket(name.as_bytes(), &mut Vec::new()));
        let others: usize = others.map(|bucket| database.bytes_of(&bucket)).sum();
        let used = database.fixed_bytes() + self.log.branch_bytes + self.leaf_bytes + others;
        Space { total: database.len() as u64, free: database.len().saturating_sub(used) as u64 }
    }

    /// How many leaves the log has. A damaged tree may name more than the file has room for.
    pub(super) fn leaf_count(&self) -> usize {
        self.log.leaves.len().min(self.database.page_count())
    }

    pub(super) fn each_row(&self, mut visit: impl FnMut(Row<'a>, bool)) {
        let mut room = self.database.len();
        for leaves in self.log.leaves.chunks(LEAVES_PER_TASK) {
            let part = read(self.database, &self.log, leaves);
            let Some(left) = room.checked_sub(part.bytes) else { return };
            room = left;
            part.records.iter().for_each(|(_, record)| visit(record.row, record.deleted));
        }
    }

    pub(super) fn walk<E>(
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
                (room, self.leaf_bytes) = (left, database.len() - left);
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
    for (at, &leaf) in leaves.iter().enumerate() {
        leaves.get(at + 2 * LEAVES_AHEAD).inspect(|&&next| database.prefetch_header(next));
        let next = leaves.get(at + LEAVES_AHEAD).and_then(|&next| database.leaf(log, next).ok());
        next.inspect(|page| page.prefetch_entries());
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
    let mut record = Record { row, sub_revision, deleted, created: 0, version: 0, replaces: 0 };
    let mut well_typed = true;
    wire::fields(message, |number, payload| match (number, payload) {
        (1, Payload::Bytes(key)) => record.row.key = key,
        (2, Payload::Varint(created)) => record.created = created,
        (4, Payload::Varint(version)) => {
            (record.version, record.replaces) = (version, version.wrapping_sub(1))
        }
        (5, Payload::Bytes(value)) => record.row.value = value,
        (3 | 6, Payload::Varint(_)) | (7.., _) => {}
        _ => well_typed = false,
    })?;
    (well_typed && (message.is_empty() || !record.row.key.is_empty())).then_some(record)
}
