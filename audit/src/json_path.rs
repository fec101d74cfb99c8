//! Follows a violation's field path into JSON text, parsing only the levels on the way.

use std::borrow::Cow;

use ahash::AHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::borrow::Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[derive(Default)]
struct Level<'a> {
    members: std::collections::HashMap<Name<'a>, &'a RawValue, ahash::RandomState>,
    items: Vec<&'a RawValue>,
}

/// Remembers the levels that it has parsed, so that many paths into one object stay linear.
#[derive(Default)]
pub(crate) struct JsonLevels<'a> {
    levels: AHashMap<*const u8, Level<'a>>,
}

impl<'a> JsonLevels<'a> {
    /// The member with that name, as a slice of `node`.
    pub(crate) fn child(&mut self, node: &'a str, name: &str) -> Option<&'a str> {
        self.level(node).members.get(name).map(|child| child.get())
    }

    pub(crate) fn item(&mut self, node: &'a str, index: usize) -> Option<&'a str> {
        self.level(node).items.get(index).map(|item| item.get())
    }

    /// An object's members, in no particular order.
    pub(crate) fn members(&mut self, node: &'a str) -> impl Iterator<Item = (&str, &'a str)> {
        self.level(node).members.iter().map(|(name, value)| (&*name.0, value.get()))
    }

    fn level(&mut self, node: &'a str) -> &Level<'a> {
        self.levels.entry(node.as_ptr()).or_insert_with(|| match node.as_bytes().first() {
            Some(b'{') => {
                Level { members: serde_json::from_str(node).unwrap_or_default(), items: Vec::new() }
            }
            Some(b'[') => {
                Level { items: serde_json::from_str(node).unwrap_or_default(), ..Level::default() }
            }
            _ => Level::default(),
        })
    }
}
