//! Follows a path such as `.spec.ports['a.b']` down a schema.

use bumpalo::collections::String as BumpString;

use super::tree::Tree;
use crate::language::{Node, Value};

/// The schema that the text of `path` leads to. It is nil for the values of a map that has none.
pub(super) fn resolve<'a>(
    tree: &Tree,
    path: &Node<'_, 'a>,
    mut schema: Value<'a>,
    allows_brackets: bool,
) -> Option<Value<'a>> {
    // The server's scanner takes a token that fills its buffer for the end of the path.
    let mut tokens = tokens(path.text()).take_while(|token| token.len() < 64 << 10);
    while let Some(token) = tokens.next() {
        let name = match token {
            "." => tokens.next()?,
            "[" if allows_brackets => {
                let quoted = tokens.next()?.strip_prefix('\'')?.strip_suffix('\'')?;
                tokens.next().filter(|it| *it == "]")?;
                unescape(quoted, path.arena())?
            }
            _ => return None,
        };
        schema = if tree.lists_properties(&schema) {
            tree.properties.scanned(&schema).get(Value::Str(name.as_bytes()))?
        } else if tree.values.outer.scanned(&schema).is_nil() {
            return None;
        } else {
            *tree.values.value(&schema)
        };
    }
    Some(schema)
}

/// A token is a dot, a bracket, a string in single quotes, or the text up to a dot or bracket.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let len = if rest.starts_with('\'') {
            let mut ends = rest.match_indices('\'').skip(1).map(|(at, _)| at);
            ends.find(|&at| !rest[..at].ends_with('\\')).map(|at| at + 1)
        } else {
            rest.find(['.', '[', ']']).map(|at| at.max(1))
        };
        let token;
        (token, rest) = rest.split_at(len.unwrap_or(rest.len()));
        Some(token).filter(|it| !it.is_empty())
    })
}

fn unescape<'a>(quoted: &str, arena: &'a bumpalo::Bump) -> Option<&'a str> {
    let (mut name, mut chars) = (BumpString::new_in(arena), quoted.chars());
    while let Some(c) = chars.next() {
        name.push(match (c == '\\').then(|| chars.next()).flatten() {
            Some(escape) => char::from(b"\x07\x08\x0c\n\r\t\x0b'\\"["abfnrtv'\\".find(escape)?]),
            None => c,
        });
    }
    Some(name.into_bump_str())
}
