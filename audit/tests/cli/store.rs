//! Writes small etcd databases, for histories and damage that the corpus does not hold.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

pub(crate) const PAGE: usize = 4096;
/// The `key` bucket's branch page. Its leaves follow, one for each row.
pub(crate) const BRANCH_PAGE: usize = 3;

#[derive(Default)]
pub(crate) struct Store {
    rows: Vec<(Vec<u8>, Vec<u8>)>,
    /// Each live key's revision of creation, and its version.
    live: HashMap<String, (u64, u64)>,
    /// The only key of the `alarm` bucket.
    alarm: Vec<u8>,
}

impl Store {
    pub(crate) fn put(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        let revision = self.revision();
        let (created, version) = self.live.entry(key.to_owned()).or_insert((revision, 0));
        *version += 1;
        let numbers = [(2, *created), (3, revision), (4, *version)]
            .map(|(tag, n)| [varint(tag << 3), varint(n)].concat());
        self.row(
            b"",
            [field(1, key.as_bytes()), numbers.concat(), field(5, value.as_ref())].concat(),
        )
    }

    pub(crate) fn put_json(self, key: &str, object: &serde_json::Value) -> Self {
        self.put(key, object.to_string())
    }

    pub(crate) fn delete(mut self, key: &str) -> Self {
        self.live.remove(key);
        self.row(b"t", field(1, key.as_bytes()))
    }

    pub(crate) fn row(mut self, mark: &[u8], message: Vec<u8>) -> Self {
        self.rows
            .push(([&self.revision().to_be_bytes()[..], b"_", &[0; 8], mark].concat(), message));
        self
    }

    /// `kind` is 1 for NOSPACE and 2 for CORRUPT.
    pub(crate) fn alarm(self, member: u64, kind: u64) -> Self {
        Self { alarm: [1 << 3, member, 2 << 3, kind].map(varint).concat(), ..self }
    }

    fn revision(&self) -> u64 {
        self.rows.len() as u64 + 2
    }

    /// The database as a member keeps it, without a trailer.
    pub(crate) fn database(&self) -> Vec<u8> {
        let (mut leaves, mut elements, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (key, value)) in self.rows.iter().enumerate() {
            let id = BRANCH_PAGE + 1 + leaves.len() / PAGE;
            let position = (self.rows.len() - index) * 16 + keys.len();
            elements
                .extend([words(&[position, key.len()]), (id as u64).to_le_bytes().into()].concat());
            keys.extend(key);
            leaves.extend(leaf(id, 0, key, value));
        }
        let branch = page(BRANCH_PAGE, 1, self.rows.len(), &[elements, keys].concat());
        assert_eq!(branch.len(), PAGE, "too many rows");
        let alarms = [vec![0; 16], leaf(0, 0, &self.alarm, b"")[..64].to_vec()].concat();
        let log = words(&[BRANCH_PAGE, 0, 0, 0]);
        let buckets = words(&[1, 32, 5, alarms.len(), 1, 16 + 5 + alarms.len(), 3, log.len()]);
        let root = page(2, 2, 2, &[&buckets[..], b"alarm", &alarms, b"key", &log].concat());
        let pages = BRANCH_PAGE + 1 + leaves.len() / PAGE;
        [meta(0, pages), meta(1, pages), root, branch, leaves].concat()
    }

    pub(crate) fn snapshot(&self) -> Vec<u8> {
        let database = self.database();
        [&database[..], &Sha256::digest(&database)].concat()
    }
}

/// A stored protobuf object that holds only its name and namespace.
pub(crate) fn envelope(api_version: &str, kind: &str, namespace: &str, name: &str) -> Vec<u8> {
    let pair = |a: (u64, &str), b: (u64, &str)| {
        [field(a.0, a.1.as_bytes()), field(b.0, b.1.as_bytes())].concat()
    };
    let object = field(1, &pair((1, name), (3, namespace)));
    [b"k8s\0".to_vec(), field(1, &pair((1, api_version), (2, kind))), field(2, &object)].concat()
}

fn field(number: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(number << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn varint(n: u64) -> Vec<u8> {
    if n < 0x80 { vec![n as u8] } else { [vec![n as u8 | 0x80], varint(n >> 7)].concat() }
}

fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&n| (n as u32).to_le_bytes()).collect()
}

fn page(id: usize, flags: usize, count: usize, body: &[u8]) -> Vec<u8> {
    let pages = (16 + body.len()).div_ceil(PAGE);
    let mut page = [&words(&[id, 0, flags | count << 16, pages - 1]), body].concat();
    page.resize(pages * PAGE, 0);
    page
}

fn leaf(id: usize, flags: usize, key: &[u8], value: &[u8]) -> Vec<u8> {
    page(id, 2, 1, &[&words(&[flags, 16, key.len(), value.len()]), key, value].concat())
}

fn meta(id: usize, pages: usize) -> Vec<u8> {
    let none = u32::MAX as usize;
    let body = words(&[0xED0C_DAED, 2, PAGE, 0, 2, 0, 0, 0, none, none, pages, 0, 2 - id, 0]);
    let fnv = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(1_099_511_628_211);
    let checksum = body.iter().fold(14_695_981_039_346_656_037, fnv);
    page(id, 4, 0, &[&body[..], &checksum.to_le_bytes()].concat())
}
