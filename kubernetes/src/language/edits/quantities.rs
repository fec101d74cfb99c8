//! What reading an object does to its quantities.

use dv_engine::handle::{Nanos, Reading};
use dv_engine::{Entry, Handle, Value};

use super::Draft;

/// From 1.38 on the server rounds a quantity that has more. The rules are exact for those that do not.
const MAX_DIGITS: usize = 29;

/// Only a fraction or a suffix that is smaller than a thousandth can leave something to round.
fn may_be_fine(entry: &Entry<'_>) -> bool {
    let is_mark = |byte: &u8| matches!(byte, b'.' | b'n' | b'u' | b'e' | b'E');
    matches!(entry.value, Value::Quantity(text) if text.iter().any(is_mark))
}

/// Rounds the quantities of a resource list, as its type's defaults do.
pub(super) fn round_up(draft: &mut Draft<'_, '_>, list: Handle) {
    const MILLI: i128 = 1_000_000;
    let reader = draft.cx.reader;
    let rounded = draft.get(list).entries().iter().filter_map(|entry| {
        let nanos = may_be_fine(entry).then(|| Nanos::read(reader, entry.value))?;
        (nanos % MILLI != 0 && nanos.abs() != i128::MAX).then(|| {
            let text = bumpalo::format!(in reader.arena(), "{}m", nanos / MILLI + nanos.signum());
            (
                entry.key.as_str().unwrap_or_default(),
                Value::Quantity(text.into_bump_str().as_bytes()),
            )
        })
    });
    let mut rounded = rounded.peekable();
    if rounded.peek().is_some() {
        draft.put(list, rounded);
    }
}

/// Leaves the object unchecked if a field, or an item of it, is a quantity with too many digits.
pub(super) fn limit_digits(draft: &Draft<'_, '_>, field: Handle) {
    let value = field.scanned(draft.value);
    let is_too_long = |value: &Value<'_>| match value {
        Value::Quantity(text) => significant_digits(text) > MAX_DIGITS,
        _ => false,
    };
    if is_too_long(value) || value.elements().any(is_too_long) {
        draft.cx.lose_digits();
    }
}

fn significant_digits(quantity: &[u8]) -> usize {
    let number = quantity.iter().take_while(|byte| !byte.is_ascii_alphabetic());
    let digits = number.filter(|byte| byte.is_ascii_digit()).skip_while(|&&digit| digit == b'0');
    (1..).zip(digits).filter(|&(_, &digit)| digit != b'0').last().map_or(0, |(count, _)| count)
}
