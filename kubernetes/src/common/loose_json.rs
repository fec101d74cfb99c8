//! JSON in an annotation, read as Go's `encoding/json` fills a struct: names match in any case,
//! `null` leaves a field unset, and one value of the wrong type spoils the whole text.

use std::cell::Cell;

use dv_engine::handle::Reading;
use dv_engine::schema::Shape;
use dv_engine::{Input, Reader};

use super::embedded_json;
use crate::language::{Nanos, Node, Value};

/// One value of the text. It is nil if it is absent.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    value: Value<'a>,
    reader: Reader<'a>,
    is_spoilt: &'a Cell<bool>,
}

/// What `read` makes of an annotation, if that is JSON and has the types that `read` asks for.
pub(crate) fn decode<'a, T>(
    annotation: &Node<'_, 'a>,
    read: impl FnOnce(Json<'a>) -> T,
) -> Option<T> {
    // The scanner would allocate its complaint about an annotation that is not there.
    let text = Some(annotation.bytes()).filter(|text| !text.is_empty())?;
    let (reader, value) =
        (annotation.cx.reader, embedded_json::parse_for_struct(annotation, text)?);
    let is_spoilt = &*annotation.arena().alloc(Cell::new(false));
    let result = read(Json { value, reader, is_spoilt });
    (!is_spoilt.get()).then_some(result)
}

impl<'a> Json<'a> {
    pub(crate) fn is_set(self) -> bool {
        !matches!(self.value, Value::Nil | Value::Null)
    }

    fn expect<T>(self, read: impl FnOnce(Value<'a>) -> Option<T>) -> Option<T> {
        let result = self.is_set().then(|| read(self.value))?;
        self.is_spoilt.set(self.is_spoilt.get() || result.is_none());
        result
    }

    fn entries(self) -> &'a [dv_engine::Entry<'a>] {
        self.expect(|it| matches!(it, Value::Map(_)).then(|| it.entries())).unwrap_or_default()
    }

    pub(crate) fn field(self, name: &str) -> Self {
        let is_named = |key: &[u8]| key.eq_ignore_ascii_case(name.as_bytes());
        let entry = self.entries().iter().find(|it| it.key.as_str().is_some_and(is_named));
        Self { value: entry.map_or(Value::Nil, |it| it.value), ..self }
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let items = self.expect(|it| matches!(it, Value::List(_)).then(|| it.items()));
        items.unwrap_or_default().iter().map(move |&value| Self { value, ..self })
    }

    pub(crate) fn text(self) -> &'a str {
        self.expect(|it| str::from_utf8(it.as_str()?).ok()).unwrap_or_default()
    }

    pub(crate) fn flag(self) -> bool {
        self.expect(|it| if let Value::Bool(flag) = it { Some(flag) } else { None })
            .unwrap_or(false)
    }

    pub(crate) fn time(self) -> Option<dv_engine::Instant> {
        self.expect(|it| dv_engine::Instant::from_rfc3339(it.as_str()?))
    }

    pub(crate) fn int64(self) -> Option<i64> {
        self.expect(|it| it.as_int()?.try_into().ok())
    }

    pub(crate) fn int32(self) -> Option<i64> {
        self.expect(|it| i32::try_from(it.as_int()?).ok()).map(i64::from)
    }

    /// The sign of a quantity: -1, 0 or 1.
    pub(crate) fn sign(self) -> Option<i64> {
        self.expect(|value| match value {
            Value::Float(number) => Some(i64::from(number > 0.0) - i64::from(number < 0.0)),
            Value::Str(_) => {
                let quoted = bumpalo::format!(in self.reader.arena(), "{:?}", self.text());
                let input = Input::Json(quoted.into_bump_str().as_bytes());
                let quantity = self.reader.scan(&Shape::Quantity, input).ok()?;
                Some(Nanos::read(self.reader, quantity).signum() as i64)
            }
            _ => Some(value.as_int()?.signum() as i64),
        })
    }

    /// Asks only that this has the types of a label selector.
    pub(crate) fn selector(self) {
        for label in self.field("matchLabels").entries() {
            Self { value: label.value, ..self }.text();
        }
        for term in self.field("matchExpressions").items() {
            let texts = [term.field("key"), term.field("operator")].into_iter();
            texts.chain(term.field("values").items()).for_each(|it| _ = it.text());
        }
    }
}
