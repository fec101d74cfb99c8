//! JSON that an object holds as text, in a `RawExtension`, an annotation or a Secret.

use dv_engine::schema::Shape;
use dv_engine::{DecodeError, DecodeErrorKind, Input};
use serde_json::value::RawValue;

use crate::language::{Node, Value};

/// What a text of `holder` says, if it is JSON. An empty text gives nil.
///
/// A text that is past dv's limits may well be valid, so it leaves the object unchecked, and reads
/// as an empty list or object.
pub(crate) fn parse<'a>(holder: &Node<'_, 'a>, text: &'a [u8]) -> Option<Value<'a>> {
    if text.is_empty() {
        return Some(Value::Nil);
    }
    match scan(holder, text) {
        Err(error) if error.kind().is_limit() => {
            let is_list = text.trim_ascii_start().starts_with(b"[");
            Some(if is_list { Value::List(&[]) } else { Value::Map(&[]) })
        }
        Ok(Value::Nil) => Some(Value::Null),
        scanned => scanned.ok(),
    }
}

/// The same for a text that the server decodes into a struct. There it merges the values of a name
/// that comes twice in any case, and skips even a number out of range under a name that it does not
/// know. Such a text leaves the object unchecked, and reads as `null`.
pub(crate) fn parse_for_struct<'a>(holder: &Node<'_, 'a>, text: &'a [u8]) -> Option<Value<'a>> {
    match scan(holder, text) {
        Ok(value) if !Spelling::of_text(holder, text)?.repeats_a_name() => return Some(value),
        Err(error) if error.kind().is_limit() => {}
        Err(error) if error.kind() != DecodeErrorKind::BadNumber => return None,
        _ => holder.unchecked("its JSON annotation repeats a name, or has a number out of range"),
    }
    Some(Value::Null)
}

fn scan<'a>(holder: &Node<'_, 'a>, text: &'a [u8]) -> Result<Value<'a>, DecodeError> {
    holder.cx.reader.scan(&Shape::Any, Input::Json(text)).inspect_err(|error| {
        if error.kind().is_limit() {
            holder.unchecked("it holds JSON text that nests past the limit");
        }
    })
}

/// Whether a `RawExtension` differs from its old self only in spaces, escapes and the order of members.
pub(crate) fn is_respelt(extension: &Node<'_, '_>) -> bool {
    let [new, old] = [*extension, extension.old()].map(|it| {
        scan(&it, it.raw_json()).ok().and_then(|_| Spelling::of_text(&it, it.raw_json()))
    });
    new.is_some() && new == old
}

/// What counts in a JSON value when two are compared. Unlike in a parsed value, `1.0` is not `1.00`,
/// and a name that is given twice is there twice.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Spelling<'a> {
    Literal(&'a str),
    Text(&'a [u8]),
    List(Vec<Self>),
    /// Each member is a name and a value. They are sorted.
    Object(Vec<[Self; 2]>),
}

impl<'a> Spelling<'a> {
    /// The text must have been scanned, which bounds the depth of the recursion.
    fn of_text(holder: &Node<'_, 'a>, text: &[u8]) -> Option<Self> {
        Self::of(holder, holder.arena().alloc_str(&String::from_utf8_lossy(text.trim_ascii())))
    }

    fn of(holder: &Node<'_, 'a>, json: &'a str) -> Option<Self> {
        let mut parts = parts(json).map(|part| Self::of(holder, part));
        Some(match json.as_bytes().first()? {
            b'"' => Self::Text(parse(holder, json.as_bytes())?.as_str()?),
            b'[' => Self::List(parts.collect::<Option<_>>()?),
            b'{' => {
                let members = std::iter::from_fn(|| Some([parts.next()??, parts.next()??]));
                let mut members: Vec<_> = members.collect();
                members.sort_unstable();
                Self::Object(members)
            }
            _ => Self::Literal(json),
        })
    }

    fn repeats_a_name(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::repeats_a_name),
            Self::Object(members) => {
                let mut names = ahash::AHashSet::new();
                members.iter().any(|[name, value]| {
                    matches!(name, Self::Text(name) if !names.insert(name.to_ascii_lowercase()))
                        || value.repeats_a_name()
                })
            }
            _ => false,
        }
    }
}

/// The items of a well-formed list, or the names and values of an object in turn.
fn parts(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json.get(1..).unwrap_or_default();
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start().trim_start_matches([',', ':']);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let part = values.next()?.ok()?.get();
        rest = &rest[values.byte_offset()..];
        Some(part)
    })
}
