//! Tells a list of objects from an object, and finds its items.
//!
//! kubectl takes whatever has `items` for a list. Other clients can store a custom resource with
//! such a field, and backups hold them, so here an object that has a name stays an object.

use std::sync::Arc;

use dv_engine::TypeMeta;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::header::{Header, value_at};

pub(super) const BROKEN_LIST: &str = "a list that is cut short, or holds other than objects";

/// What a list such as `PodList` gives the items that name no type. Empty for a plain `List`.
#[derive(Default)]
pub(super) struct ItemType {
    pub(super) api_version: String,
    pub(super) kind: String,
}

impl ItemType {
    pub(super) fn of_list(TypeMeta { api_version, kind }: &TypeMeta<'_>) -> Arc<Self> {
        match kind.strip_suffix("List").unwrap_or(kind) {
            "" => Arc::default(),
            kind => Arc::new(Self { api_version: api_version.to_string(), kind: kind.to_owned() }),
        }
    }
}

/// A list, as far as it can be told without its items.
pub(super) struct List {
    /// Its metadata says that more items follow.
    pub(super) is_page: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<IgnoredAny>,
    generate_name: Option<IgnoredAny>,
    #[serde(rename = "continue")]
    next_page: Option<String>,
}

impl List {
    /// `None` for an object.
    pub(super) fn of(json: &[u8], header: &Header, kind: &str) -> Option<Self> {
        let is_called_list = kind.ends_with("List");
        (is_called_list || header.items.is_some()).then_some(())?;
        let metadata: Metadata = value_at(json, header.metadata).unwrap_or_default();
        let is_named = metadata.name.is_some() || metadata.generate_name.is_some();
        let holds_objects = || {
            let first = items(json, header.items).and_then(|items| items.first().copied());
            first.is_some_and(|item| super::request::Survey::of(item).header.metadata.is_some())
        };
        let is_page = metadata.next_page.is_some_and(|token| !token.is_empty());
        (kind == "List" || !is_named || is_called_list && holds_objects())
            .then_some(Self { is_page })
    }
}

/// The items of the array at `offset`, as slices of `json`. `None` unless all are objects.
pub(super) fn items(json: &[u8], offset: Option<usize>) -> Option<Vec<&[u8]>> {
    let items = value_at::<Vec<&RawValue>>(json, offset)?.into_iter();
    items.map(|item| Some(item.get().as_bytes()).filter(|item| item.starts_with(b"{"))).collect()
}
