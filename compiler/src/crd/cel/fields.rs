//! Which member of an object a rule means by a name.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::syntax::RESERVED;
use crate::crd::schema::Node;

/// The words of the grammar itself.
const KEYWORDS: [&str; 4] = ["true", "false", "null", "in"];
const ESCAPES: [(&str, &str); 4] =
    [("underscores", "__"), ("dot", "."), ("dash", "-"), ("slash", "/")];

/// What rules see of a resource's type and metadata, whatever its schema says.
static RESOURCE: LazyLock<Node> = LazyLock::new(|| {
    let json = r#"{"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"},
        "metadata": {"type": "object",
            "properties": {"name": {"type": "string"}, "generateName": {"type": "string"}}}}}"#;
    serde_json::from_str(json).expect("the schema is a constant")
});

/// Whether the members of such an object are properties, as opposed to the entries of a map.
pub(super) fn has_properties(node: &Node) -> bool {
    node.is_resource || node.values().is_none()
}

/// The key of the member that a rule calls `name`.
pub(super) fn key<'t>(node: &Node, name: &'t str) -> Option<Cow<'t, str>> {
    if has_properties(node) { unescape(name) } else { Some(name.into()) }
}

pub(super) fn member_schema<'n>(node: &'n Node, key: &[u8]) -> Option<&'n Arc<Node>> {
    let property = |node: &'n Node| Some(&node.properties.sorted[node.properties.position(key)?].1);
    // Upstream's `WithTypeAndObjectMeta` leaves alone a schema that already has all four fields.
    let has = |node: &Node, names: [&str; 2]| {
        names.iter().all(|name| node.properties.get(name.as_bytes()).is_some())
    };
    let is_complete = || {
        let metadata = node.properties.get(b"metadata");
        has(node, ["apiVersion", "kind"])
            && metadata.is_some_and(|it| has(it, ["name", "generateName"]))
    };
    let standard = node.is_resource.then(|| property(&RESOURCE)).flatten();
    standard.filter(|_| !is_complete()).or_else(|| property(node)).or_else(|| node.values())
}

/// The name of the property that a CEL identifier stands for.
fn unescape(mut name: &str) -> Option<Cow<'_, str>> {
    if !name.contains("__") {
        return Some(name.into());
    }
    let (whole, mut plain) = (name.len(), String::new());
    while let Some(start) = name.find("__") {
        let rest = &name[start + 2..];
        let (word, after) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
        if word.is_empty() || !after.starts_with("__") {
            plain.push_str(&name[..=start]);
            name = &name[start + 1..];
            continue;
        }
        let escape = ESCAPES.iter().find(|(escape, _)| *escape == word).map(|(_, text)| *text);
        let reserved = Some(word).filter(|word| word.len() + 4 == whole && is_reserved(word));
        plain.extend([&name[..start], escape.or(reserved)?]);
        name = &after[2..];
    }
    Some((plain + name).into())
}

fn is_reserved(name: &str) -> bool {
    KEYWORDS.contains(&name) || RESERVED.contains(&name)
}

/// Whether a rule has to spell this property in another way.
pub(super) fn needs_escape(name: &str) -> bool {
    is_reserved(name) || ESCAPES.iter().any(|(_, text)| name.contains(text))
}
