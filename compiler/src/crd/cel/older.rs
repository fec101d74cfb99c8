//! What CEL does before 1.37, where values often pass through their plain Go form and lose their schema.

use dv_engine::{Entry, Value};

use super::error::{Error, Evaluated};
use super::order::is_scalar;
use super::run::Run;
use super::values::{List, Map, Val};
use crate::crd::schema::{Node, Type, text};

impl Run<'_> {
    /// Whether the release is before 1.37.
    #[inline]
    pub(super) fn is_older(&self) -> bool {
        self.minor < 37
    }
}

/// A value that comes out of a variable or a `?:`, or that a field is selected from.
#[inline]
pub(super) fn passed_on<'a>(run: &Run<'a>, value: Val<'a>) -> Evaluated<'a> {
    match value {
        Val::Optional(Some(inner)) if run.is_older() => Ok(run.optional(Some(plain(run, *inner)?))),
        Val::Quantity(amount) if run.is_older() => Ok(amount.shared(run)),
        _ => Ok(value),
    }
}

#[cold]
fn plain<'a>(run: &Run<'a>, value: Val<'a>) -> Evaluated<'a> {
    let is_plain = |value: &Val<'_>| is_scalar(value) || matches!(value, Val::Timestamp(_));
    match value {
        Val::List(List::Stored(node, items)) => untyped(run, Some(node), Value::List(items)),
        Val::Map(Map::Stored(node, entries)) => untyped(run, Some(node), Value::Map(entries)),
        Val::Preserved(value) => untyped(run, None, *value),
        Val::List(List::Built(items)) if items.iter().all(is_plain) => Ok(value),
        Val::Map(Map::Built(_)) | Val::Format(_) => Ok(value),
        _ if is_plain(&value) => Ok(value),
        _ => Err(Error::Doubt("it passes on an optional that releases before 1.37 may garble")),
    }
}

/// A part of the object as if it had no schema, and so no formats, sets or escaped names.
fn untyped<'a>(run: &Run<'a>, node: Option<&'a Node>, value: Value<'a>) -> Evaluated<'a> {
    let item = |item: &Value<'a>| untyped(run, node.and_then(|it| it.items.as_deref()), *item);
    let member = |&Entry { key, value }: &Entry<'a>| {
        let node = node.and_then(|it| it.member(text(key)));
        Ok([Val::string(run, text(key))?, untyped(run, node, value)?])
    };
    let plain = match value {
        Value::Bool(b) => Val::Bool(b),
        Value::Int(n) => Val::Int(n),
        Value::Float(x) => Val::Double(x),
        Value::Str(text) => Val::string(run, text)?,
        Value::List(items) => run.list(items.iter().map(item))?,
        Value::Map(entries) => Map::build(run.gather(entries.iter().map(member))?)?,
        _ => Val::Null,
    };
    let is_same =
        |typed: Val<'a>| matches!(typed, Val::Preserved(_)) || typed.is_of_same_type(plain);
    if node.is_some_and(|node| !Val::of(run, node, &value).is_ok_and(is_same)) {
        run.has_lost_type.set(true);
    }
    Ok(plain)
}

/// Whether an item is still itself once it has been made plain, and is read as one of the list `node`.
pub(super) fn fits(node: &Node, item: &Val<'_>) -> bool {
    let Some(items) = node.items.as_deref() else { return false };
    match (items.ty, item) {
        (_, Val::Int(_) | Val::Str(_)) if items.int_or_string => true,
        (Type::String, Val::Str(_)) => !items.is_parsed_string(),
        (Type::Boolean, Val::Bool(_))
        | (Type::Integer, Val::Int(_))
        | (Type::Number, Val::Double(_)) => true,
        (_, Val::List(List::Stored(own, _)) | Val::Map(Map::Stored(own, _))) => {
            std::ptr::eq(*own, items)
        }
        _ => false,
    }
}
