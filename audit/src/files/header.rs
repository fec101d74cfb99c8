//! What the members at the top of a document say about it.

use std::ops::Range;

use serde::Deserialize;

/// Where the values of the members that matter start. kubectl knows them by their exact names only.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Header {
    pub(super) api_version: Option<usize>,
    pub(super) kind: Option<usize>,
    pub(super) metadata: Option<usize>,
    pub(super) items: Option<usize>,
    /// It has the member in which SOPS keeps its keys.
    pub(super) has_sops: bool,
    /// How many members are called `apiVersion` or `kind`, in any case.
    type_marks: u8,
    /// One is called `metadata`, `spec` or `items`, in any case.
    has_body: bool,
}

impl Header {
    /// `keys` are the places of the object's keys in `json`, with their quotes.
    pub(super) fn of(json: &[u8], keys: &[Range<usize>]) -> Self {
        let mut header = Self::default();
        for key in keys {
            let name = &json[key.start + 1..key.end - 1];
            let value = || memchr::memchr(b':', &json[key.end..]).map(|colon| key.end + colon + 1);
            match name {
                b"apiVersion" => header.api_version = value(),
                b"kind" => header.kind = value(),
                b"metadata" => header.metadata = value(),
                b"items" => header.items = value(),
                b"sops" => header.has_sops = true,
                _ => {}
            }
            let is_among =
                |all: &[&str]| all.iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
            header.type_marks =
                header.type_marks.saturating_add(is_among(&["apiVersion", "kind"]).into());
            header.has_body |= is_among(&["metadata", "spec", "items"]);
        }
        header
    }

    /// Whether it is a manifest, or would be but for one name that is missing or misspelt. Other
    /// tools' files often have an `apiVersion` or a `kind`, but seldom more.
    pub(super) fn resembles_manifest(&self) -> bool {
        self.type_marks.saturating_add(self.has_body.into()) >= 2
    }
}

/// The value that starts at `offset`, or the default if there is none or it is null. `None` if it has
/// another type.
pub(super) fn value_at<'a, T: Deserialize<'a> + Default>(
    json: &'a [u8],
    offset: Option<usize>,
) -> Option<T> {
    let Some(offset) = offset else { return Some(T::default()) };
    let mut rest = serde_json::Deserializer::from_slice(&json[offset..]);
    Option::deserialize(&mut rest).ok().map(Option::unwrap_or_default)
}
