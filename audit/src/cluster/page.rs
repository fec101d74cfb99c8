//! One page of a list, as the rows that its objects have in etcd under the default prefix.

use std::borrow::Cow;

use ahash::AHashSet;
use dv_engine::Envelope;
use dv_engine::wire::{self, Payload};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Listing;
use super::connection::Failure;
use crate::snapshot::Row;

/// Protobuf field numbers: of a list or any other object, of `ListMeta`, and of `ObjectMeta`.
const METADATA: u64 = 1;
const ITEMS: u64 = 2;
const CONTINUE: u64 = 3;
const NAME: u64 = 1;
const NAMESPACE: u64 = 3;
const RESOURCE_VERSION: u64 = 6;

pub(crate) struct Page {
    bytes: Vec<u8>,
    /// Where each key starts, its value starts and that ends, and the object's `resourceVersion`.
    rows: Vec<([usize; 3], u64)>,
}

impl Page {
    /// The page, and the token for the next. `seen` has the hashes of the keys to leave out.
    pub(super) fn parse(
        body: &[u8],
        listing: &Listing<'_>,
        seen: &mut AHashSet<u64>,
    ) -> Result<(Self, String), Failure> {
        let mut page =
            Self { bytes: Vec::with_capacity(body.len() + body.len() / 8), rows: Vec::new() };
        let mut add = |[namespace, name, version]: [&[u8]; 3], value: &dyn Fn(&mut Vec<u8>)| {
            let slash: &[u8] = if namespace.is_empty() { b"" } else { b"/" };
            let key = [listing.folder.as_bytes(), namespace, slash, name];
            let hash = seen.hasher().hash_one(key);
            if seen.insert(hash) {
                let start = page.bytes.len();
                key.iter().for_each(|part| page.bytes.extend_from_slice(part));
                let middle = page.bytes.len();
                value(&mut page.bytes);
                let revision = String::from_utf8_lossy(version).parse().unwrap_or_default();
                page.rows.push(([start, middle, page.bytes.len()], revision));
            }
        };
        let token = match body.starts_with(Envelope::MAGIC) {
            true => read_protobuf(body, listing, &mut add),
            false => read_json(body, listing, &mut add),
        };
        Ok((page, token.ok_or(Failure::Malformed)?))
    }

    /// In bytes.
    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn rows(&self) -> Vec<Row<'_>> {
        let row = |&([start, middle, end], revision): &([usize; 3], u64)| Row {
            key: &self.bytes[start..middle],
            value: &self.bytes[middle..end],
            revision,
        };
        self.rows.iter().map(row).collect()
    }
}

/// Takes an object's namespace, name and `resourceVersion`, and what appends its stored value.
type Add<'a> = &'a mut dyn FnMut([&[u8]; 3], &dyn Fn(&mut Vec<u8>));

fn read_protobuf(body: &[u8], listing: &Listing<'_>, add: Add<'_>) -> Option<String> {
    let list = Envelope::parse(body).ok().filter(|list| list.type_meta().kind.ends_with("List"))?;
    let mut type_meta = Vec::new();
    append_field(&mut type_meta, 1, listing.api_version.as_bytes());
    append_field(&mut type_meta, 2, listing.resource.kind.as_bytes());
    wire::fields(list.object, |number, payload| {
        let (ITEMS, Payload::Bytes(item)) = (number, payload) else { return };
        let metadata = wire::field(item, METADATA);
        add(
            [NAMESPACE, NAME, RESOURCE_VERSION].map(|field| wire::field(metadata, field)),
            &|value| {
                value.extend_from_slice(Envelope::MAGIC);
                let fields = (1..).zip([&type_meta[..], item, b"", b""]);
                fields.for_each(|(number, bytes)| append_field(value, number, bytes));
            },
        );
    })?;
    Some(protobuf_token(&list))
}

fn protobuf_token(envelope: &Envelope<'_>) -> String {
    String::from_utf8_lossy(wire::field(wire::field(envelope.object, METADATA), CONTINUE)).into()
}

fn read_json(body: &[u8], listing: &Listing<'_>, add: Add<'_>) -> Option<String> {
    let list: List<'_> = serde_json::from_slice(body).ok()?;
    let type_meta =
        serde_json::json!({ "apiVersion": listing.api_version, "kind": listing.resource.kind });
    let type_meta = type_meta.to_string();
    for item in list.items {
        let Item { kind, metadata } = serde_json::from_str(item.get()).ok()?;
        let members = item.get().strip_prefix('{')?;
        // The items of a built-in kind leave it to the list to name their type.
        let start =
            if kind.is_some() { ["{", ""] } else { [&type_meta[..type_meta.len() - 1], ","] };
        let ObjectMeta { namespace, name, resource_version } = &metadata;
        add([namespace, name, resource_version].map(|text| text.as_bytes()), &|value| {
            start
                .iter()
                .chain([&members])
                .for_each(|part| value.extend_from_slice(part.as_bytes()));
        });
    }
    Some(list.metadata.r#continue)
}

/// The token in the `Status` with which a server refuses an expired one. Empty if it has none.
pub(super) fn offered_token(status: &[u8]) -> String {
    match Envelope::parse(status) {
        Ok(status) => protobuf_token(&status),
        Err(_) => serde_json::from_slice::<Status>(status).unwrap_or_default().metadata.r#continue,
    }
}

/// Go writes an empty list as `null` at times.
pub(super) fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
struct List<'a> {
    #[serde(default)]
    metadata: ListMeta,
    #[serde(borrow, deserialize_with = "or_empty")]
    items: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Status {
    metadata: ListMeta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListMeta {
    r#continue: String,
}

#[derive(Deserialize)]
struct Item<'a> {
    kind: Option<IgnoredAny>,
    #[serde(borrow)]
    metadata: ObjectMeta<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ObjectMeta<'a> {
    #[serde(borrow, default)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow, default)]
    resource_version: Cow<'a, str>,
}

/// Appends a length-delimited field whose number is below 16.
fn append_field(message: &mut Vec<u8>, number: u8, bytes: &[u8]) {
    message.push(number << 3 | 2);
    let mut len = bytes.len();
    while len >= 0x80 {
        message.push(len as u8 | 0x80);
        len >>= 7;
    }
    message.push(len as u8);
    message.extend_from_slice(bytes);
}
