//! JSON that an object holds as text, in a `RawExtension`, an annotation or a Secret.

use std::iter;

use dv_engine::schema::Shape;
use dv_engine::{DecodeError, DecodeErrorKind, Input};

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
        Ok(value) if distinct_names(holder, value) == members(text) => return Some(value),
        Err(error) if error.kind().is_limit() => {}
        Err(error) if error.kind() != DecodeErrorKind::BadNumber => return None,
        _ => holder.unchecked("its JSON annotation repeats a name, or has a number out of range"),
    }
    Some(Value::Null)
}

/// How many members the objects in a well-formed text have between them.
fn members(json: &[u8]) -> usize {
    tokens(json).filter(|token| *token == b":").count()
}

/// The same for a value, where names that differ only in case count as one.
fn distinct_names<'a>(holder: &Node<'_, 'a>, value: Value<'a>) -> usize {
    let mut names = holder.new_list();
    names.extend(value.entries().iter().map(|entry| {
        let name = holder.arena().alloc_slice_copy(entry.key.as_str().unwrap_or_default());
        name.make_ascii_lowercase();
        &*name
    }));
    names.sort_unstable();
    names.dedup();
    names.len() + value.elements().map(|&it| distinct_names(holder, it)).sum::<usize>()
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
        scan(&it, it.raw_json()).ok()?;
        Spelling::of(&it, &mut tokens(it.raw_json()))
    });
    new.is_some() && new == old
}

/// What counts in a JSON value when two are compared. Unlike in a parsed value, `1.0` is not `1.00`,
/// and a name that is given twice is there twice.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Spelling<'a> {
    Literal(&'a [u8]),
    Text(&'a [u8]),
    List(Vec<Self>),
    /// Each member is a name and a value. They are sorted.
    Object(Vec<[Self; 2]>),
}

impl<'a> Spelling<'a> {
    /// The next value, or `None` at the end of a list or an object. The text must have been scanned,
    /// which bounds the depth of the recursion.
    fn of(holder: &Node<'_, 'a>, tokens: &mut impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let token = tokens.find(|token| !matches!(token, [b',' | b':']))?;
        let mut next = || Self::of(holder, tokens);
        Some(match token {
            [b']' | b'}'] => return None,
            [b'['] => Self::List(iter::from_fn(next).collect()),
            [b'{'] => {
                let mut members: Vec<_> = iter::from_fn(|| Some([next()?, next()?])).collect();
                members.sort_unstable();
                Self::Object(members)
            }
            [b'"', ..] => Self::Text(parse(holder, token)?.as_str()?),
            _ => Self::Literal(token),
        })
    }
}

/// The marks, strings and other scalars of a well-formed text.
fn tokens(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_mark = |byte: &u8| b"[]{}:,".contains(byte);
    iter::from_fn(move || {
        json = json.trim_ascii_start();
        let len = match json.first()? {
            b'"' => {
                let mut end = 1;
                while *json.get(end)? != b'"' {
                    end += if json[end] == b'\\' { 2 } else { 1 };
                }
                end + 1
            }
            first if is_mark(first) => 1,
            _ => json.iter().position(is_mark).unwrap_or(json.len()),
        };
        json.split_off(..len).map(<[u8]>::trim_ascii_end)
    })
}
