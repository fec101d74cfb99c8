//! A read-only view of a bbolt database.
//!
//! Only the two meta pages carry a checksum, so every page id, offset and length is checked before
//! use. Pages are reached from the root alone: freed pages still look like good leaves.

use super::prefetch;

const MAGIC: u32 = 0xED0C_DAED;
const VERSION: u32 = 2;
const HEADER_BYTES: usize = 16;
const ELEMENT_BYTES: usize = 16;
const BUCKET_HEADER_BYTES: usize = 16;
/// Enough of an entry for its revision and etcd key.
const ENTRY_HEAD_BYTES: usize = 128;
const META_CHECKSUM_AT: usize = 56;
const BRANCH: u16 = 1;
const LEAF: u16 = 2;
/// bbolt's page sizes, as powers of two: 1 KiB to 16 MiB.
const PAGE_SHIFTS: std::ops::RangeInclusive<u32> = 10..=24;

/// A part of the tree that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("page {page} {problem}")]
pub(super) struct Damage {
    pub(super) page: u64,
    pub(super) problem: &'static str,
}

/// What the newer of the valid meta pages says.
#[derive(Clone, Copy)]
pub(super) struct Meta {
    page_size: usize,
    root: u64,
    pages: u64,
    transaction: u64,
}

impl Meta {
    /// The start of a file that is sure to hold both meta pages.
    pub(super) const SEARCH_BYTES: u64 = (1 << *PAGE_SHIFTS.end()) + 1024;

    pub(super) fn find(file: &[u8]) -> Option<Self> {
        let second_at =
            |size: usize| Self::parse(file.get(size..)?).filter(|m| m.page_size == size);
        let Some(first) = Self::parse(file) else {
            return PAGE_SHIFTS.into_iter().find_map(|shift| second_at(1 << shift));
        };
        let newer = second_at(first.page_size).filter(|m| m.transaction > first.transaction);
        newer.or(Some(first))
    }

    fn parse(page: &[u8]) -> Option<Self> {
        let meta = page.get(HEADER_BYTES..)?;
        let page_size = u32_at(meta, 8)?;
        let valid = u32_at(meta, 0)? == MAGIC
            && u32_at(meta, 4)? == VERSION
            && u64_at(meta, META_CHECKSUM_AT)? == fnv1a(&meta[..META_CHECKSUM_AT])
            && PAGE_SHIFTS.contains(&page_size.checked_ilog2()?);
        valid.then_some(Self {
            page_size: page_size as usize,
            root: u64_at(meta, 16)?,
            pages: u64_at(meta, 40)?,
            transaction: u64_at(meta, 48)?,
        })
    }

    /// The length of the database, up to its high-water mark.
    pub(super) fn len(&self) -> u64 {
        self.pages.saturating_mul(self.page_size as u64)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Database<'a> {
    bytes: &'a [u8],
    meta: Meta,
}

/// A leaf that has been located but not yet touched, so that workers can share the page faults.
#[derive(Clone, Copy)]
pub(super) struct LeafId(u64);

/// A bucket's leaves, in key order.
#[derive(Default)]
pub(super) struct Bucket<'a> {
    pub(super) leaves: Vec<LeafId>,
    /// A small bucket's only leaf lies inside its parent's.
    inline: Option<Page<'a>>,
    pub(super) branch_bytes: usize,
}

impl<'a> Database<'a> {
    pub(super) fn new(file: &'a [u8], meta: Meta) -> Self {
        let len = usize::try_from(meta.len()).map_or(file.len(), |len| len.min(file.len()));
        Self { bytes: &file[..len], meta }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// How much the pages of a bucket take.
    pub(super) fn bytes_of(&self, bucket: &Bucket<'a>) -> usize {
        let leaves = bucket.leaves.iter().filter(|_| bucket.inline.is_none());
        let leaves = leaves.filter_map(|leaf| self.page(leaf.0).ok());
        bucket.branch_bytes + leaves.map(|page| page.bytes.len()).sum::<usize>()
    }

    /// How much the two meta pages and the list of buckets take.
    pub(super) fn fixed_bytes(&self) -> usize {
        2 * self.meta.page_size + self.bytes_of(&self.tree(self.meta.root, &mut Vec::new()))
    }

    /// The top-level bucket of that name, as far as it can be reached.
    pub(super) fn bucket(&self, name: &[u8], damage: &mut Vec<Damage>) -> Option<Bucket<'a>> {
        let root = self.tree(self.meta.root, damage);
        let value = self.get(&root, name, damage)?;
        match u64_at(value, 0) {
            Some(0) if value.len() >= BUCKET_HEADER_BYTES + HEADER_BYTES => {
                let page = Page { id: self.meta.root, bytes: &value[BUCKET_HEADER_BYTES..] };
                Some(Bucket { leaves: vec![LeafId(0)], inline: Some(page), branch_bytes: 0 })
            }
            Some(root) if root != 0 => Some(self.tree(root, damage)),
            _ => {
                damage.push(Damage { page: self.meta.root, problem: "holds a broken bucket" });
                None
            }
        }
    }

    /// A value in a small bucket.
    pub(super) fn get(
        &self,
        bucket: &Bucket<'a>,
        key: &[u8],
        damage: &mut Vec<Damage>,
    ) -> Option<&'a [u8]> {
        let mut found = None;
        self.each(bucket, damage, |name, value| {
            found = found.or((name == key).then_some(value));
            Ok(())
        });
        found
    }

    /// Visits the keys and values of a small bucket.
    pub(super) fn each(
        &self,
        bucket: &Bucket<'a>,
        damage: &mut Vec<Damage>,
        mut visit: impl FnMut(&'a [u8], &'a [u8]) -> Result<(), &'static str>,
    ) {
        for &leaf in &bucket.leaves {
            damage.extend(self.leaf(bucket, leaf).and_then(|page| page.entries(&mut visit)).err());
        }
    }

    pub(super) fn page_count(&self) -> usize {
        self.bytes.len() / self.meta.page_size
    }

    /// Asks for the start of a leaf, which holds its header and the places of its first entries.
    pub(super) fn prefetch_header(&self, LeafId(id): LeafId) {
        let start = (id as usize).saturating_mul(self.meta.page_size);
        prefetch(self.bytes.get(start..start.saturating_add(ENTRY_HEAD_BYTES)).unwrap_or_default());
    }

    pub(super) fn leaf(&self, bucket: &Bucket<'a>, id: LeafId) -> Result<Page<'a>, Damage> {
        bucket.inline.map_or_else(|| self.page(id.0), Ok)?.expect(LEAF)
    }

    /// Descends a level at a time. The tree is balanced, so one page tells what its level holds.
    fn tree(&self, root: u64, damage: &mut Vec<Damage>) -> Bucket<'a> {
        let mut reached = vec![0_u64; self.page_count() / 64 + 1];
        let mut first_visit = |id: u64| {
            // An id past the end is reported when its page is read.
            reached.get_mut((id / 64) as usize).is_none_or(|word| {
                let bit = 1 << (id % 64);
                std::mem::replace(word, *word | bit) & bit == 0
            })
        };
        first_visit(root);
        let mut level = vec![root];
        let (mut room, mut branch_bytes) = (self.bytes.len(), 0);
        let flags = |&id: &u64| self.page(id).ok().map(Page::flags);
        while level.iter().filter_map(flags).find(|&f| f == BRANCH || f == LEAF) == Some(BRANCH) {
            let mut below = Vec::new();
            for id in level {
                branch_bytes += self.page(id).map_or(0, |page| page.bytes.len());
                let children = self.page(id).and_then(|page| page.expect(BRANCH)?.elements());
                let children = children.and_then(|children| {
                    room = room.checked_sub(size_of_val(children)).ok_or(Damage::overlap(id))?;
                    Ok(children)
                });
                for element in children.unwrap_or_else(|broken| {
                    damage.push(broken);
                    &[]
                }) {
                    let page = u64_at(element, 8).unwrap_or_default();
                    if first_visit(page) {
                        below.push(page);
                    } else {
                        damage.push(Damage { page, problem: "is reached twice: a page cycle" });
                    }
                }
            }
            level = below;
        }
        Bucket { leaves: level.into_iter().map(LeafId).collect(), inline: None, branch_bytes }
    }

    fn page(&self, id: u64) -> Result<Page<'a>, Damage> {
        let size = self.meta.page_size;
        let bytes = || {
            let rest = self.bytes.get(usize::try_from(id).ok()?.checked_mul(size)?..)?;
            let overflow = u32_at(rest, 12)? as usize;
            rest.get(..overflow.checked_add(1)?.checked_mul(size)?)
        };
        let bytes = bytes().ok_or(Damage { page: id, problem: "runs past the end of the file" })?;
        let page = Page { id, bytes };
        if u64_at(bytes, 0) == Some(id) { Ok(page) } else { Err(page.damage("has another's id")) }
    }
}

impl Damage {
    pub(super) fn overlap(page: u64) -> Self {
        Self { page, problem: "overlaps other pages" }
    }
}

/// A page with its overflow. It is at least as long as a header.
#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    pub(super) id: u64,
    pub(super) bytes: &'a [u8],
}

impl<'a> Page<'a> {
    /// Visits a leaf's keys and values in order, up to the first that is damaged.
    pub(super) fn entries(
        self,
        mut visit: impl FnMut(&'a [u8], &'a [u8]) -> Result<(), &'static str>,
    ) -> Result<(), Damage> {
        let elements = self.elements()?;
        // bbolt writes entries one after another. Insisting on that keeps the work linear.
        let mut used = HEADER_BYTES + size_of_val(elements);
        for (index, element) in elements.iter().enumerate() {
            let mut entry = || {
                let own_start = HEADER_BYTES + index * ELEMENT_BYTES;
                let start = own_start.checked_add(u32_at(element, 4)? as usize)?;
                let rest = self.bytes.get(start..).filter(|_| start >= used)?;
                let (key, rest) = rest.split_at_checked(u32_at(element, 8)? as usize)?;
                let value = rest.get(..u32_at(element, 12)? as usize)?;
                used = start + key.len() + value.len();
                Some((key, value))
            };
            let (key, value) = entry().ok_or(self.damage("has an entry out of bounds"))?;
            visit(key, value).map_err(|problem| self.damage(problem))?;
        }
        Ok(())
    }

    /// Asks for the start of each entry of a leaf.
    pub(super) fn prefetch_entries(self) {
        for (index, element) in self.elements().unwrap_or_default().iter().enumerate() {
            let start =
                HEADER_BYTES + index * ELEMENT_BYTES + u32_at(element, 4).unwrap_or(0) as usize;
            prefetch(self.bytes.get(start..start + ENTRY_HEAD_BYTES).unwrap_or_default());
        }
    }

    fn elements(self) -> Result<&'a [[u8; ELEMENT_BYTES]], Damage> {
        let count = u16::from_le_bytes([self.bytes[10], self.bytes[11]]);
        let (elements, _) = self.bytes[HEADER_BYTES..].as_chunks();
        elements.get(..count.into()).ok_or(self.damage("counts more entries than it can hold"))
    }

    fn flags(self) -> u16 {
        u16::from_le_bytes([self.bytes[8], self.bytes[9]])
    }

    fn expect(self, flags: u16) -> Result<Self, Damage> {
        if self.flags() == flags { Ok(self) } else { Err(self.damage("is of the wrong type")) }
    }

    fn damage(self, problem: &'static str) -> Damage {
        Damage { page: self.id, problem }
    }
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

fn fnv1a(bytes: &[u8]) -> u64 {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix)
}
