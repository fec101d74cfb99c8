//! An object as kubectl holds it, with its members in order of name, and kubectl's JSON for it.

use std::collections::BTreeMap;
use std::fmt::Write;

use dv_engine::MAX_DEPTH;
use serde_json::value::RawValue;

const INDENT: usize = 4;

#[derive(Clone)]
pub(super) enum Node {
    Map(BTreeMap<String, Node>),
    List(Vec<Node>),
    Text(String),
    /// A number, a boolean or null, kept as Go spelt it.
    Literal(String),
}

impl Node {
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        // The engine has written all of it but what a `RawExtension` holds, which may be anything.
        Self::at_depth(json, 0)
            .ok_or_else(|| "it embeds malformed or too deeply nested JSON".into())
    }

    fn at_depth(json: &str, depth: u32) -> Option<Self> {
        let child = |raw: &RawValue| Self::at_depth(raw.get(), depth + 1);
        Some(match json.as_bytes().first().filter(|_| depth <= 2 * MAX_DEPTH)? {
            b'{' => {
                let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
                let members = members.into_iter().map(|(name, raw)| Some((name, child(raw)?)));
                Self::Map(members.collect::<Option<_>>()?)
            }
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
                Self::List(items.into_iter().map(child).collect::<Option<_>>()?)
            }
            b'"' => Self::Text(serde_json::from_str(json).ok()?),
            _ => Self::Literal(json.to_owned()),
        })
    }

    pub(super) fn get(&mut self, name: &str) -> Option<&mut Node> {
        self.members()?.get_mut(name)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        self.members()?.remove(name)
    }

    pub(super) fn set(&mut self, name: &str, value: Node) {
        self.members().map(|members| members.insert(name.to_owned(), value));
    }

    /// The items of the member with this name, if it is a list.
    pub(super) fn items(&mut self, name: &str) -> &mut [Node] {
        match self.get(name) {
            Some(Self::List(items)) => items,
            _ => &mut [],
        }
    }

    fn members(&mut self) -> Option<&mut BTreeMap<String, Node>> {
        match self {
            Self::Map(members) => Some(members),
            _ => None,
        }
    }
}

pub(super) fn print_json(object: &Node) -> Result<Vec<u8>, String> {
    let mut out = String::new();
    write_node(&mut out, object, 0);
    Ok((out + "\n").into_bytes())
}

fn write_node(out: &mut String, node: &Node, depth: usize) {
    let (brackets, children): (_, Vec<_>) = match node {
        Node::Map(members) => {
            (['{', '}'], members.iter().map(|(name, it)| (Some(name), it)).collect())
        }
        Node::List(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Node::Text(text) => return write_text(out, text),
        Node::Literal(text) => return out.push_str(text),
    };
    let new_line = |out: &mut String, depth| _ = write!(out, "\n{:1$}", "", depth * INDENT);
    out.push(brackets[0]);
    for (index, (name, child)) in children.iter().enumerate() {
        out.extend((index > 0).then_some(','));
        new_line(out, depth + 1);
        if let Some(name) = name {
            write_text(out, name);
            out.push_str(": ");
        }
        write_node(out, child, depth + 1);
    }
    if !children.is_empty() {
        new_line(out, depth);
    }
    out.push(brackets[1]);
}

/// Escapes what Go does, and also the control characters that Go would send to the terminal.
fn write_text(out: &mut String, text: &str) {
    for c in serde_json::Value::from(text).to_string().chars() {
        match matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') || c.is_control() {
            true => _ = write!(out, "\\u{:04x}", u32::from(c)),
            false => out.push(c),
        }
    }
}
