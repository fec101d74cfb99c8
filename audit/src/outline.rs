//! Follows a violation's field path into JSON text, parsing only the levels on the way.

use std::borrow::Cow;

use ahash::AHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The names, map keys and list indexes of a path such as `spec.ports[0].name`.
pub(crate) fn steps(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = if path == "<nil>" { "" } else { path };
    std::iter::from_fn(move || {
        let (step, after) = match rest.strip_prefix('[') {
            // Map keys are not quoted, so they may hold brackets themselves.
            Some(inner) => {
                let closes =
                    |&at: &usize| matches!(inner.as_bytes().get(at + 1), None | Some(b'.' | b'['));
                let end = inner.match_indices(']').map(|(at, _)| at).find(closes)?;
                (&inner[..end], &inner[end + 1..])
            }
            None if rest.is_empty() => return None,
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        rest = after.strip_prefix('.').unwrap_or(after);
        Some(step)
    })
}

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
pub(crate) struct Outline<'a> {
    levels: AHashMap<*const u8, Level<'a>>,
}

impl<'a> Outline<'a> {
    /// The member with that name or the item with that index, as a slice of `node`.
    pub(crate) fn child(&mut self, node: &'a str, step: &str) -> Option<&'a str> {
        let level = self.level(node);
        let item = || level.items.get(step.parse::<usize>().ok()?);
        level.members.get(step).or_else(item).map(|child| child.get())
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

#[cfg(test)]
mod tests {
    #[test]
    fn map_keys_keep_their_dots_and_brackets() {
        let steps: Vec<_> = super::steps("spec.a[3][example.com/x[y]z].b").collect();
        assert_eq!(steps, ["spec", "a", "3", "example.com/x[y]z", "b"]);
    }
}
