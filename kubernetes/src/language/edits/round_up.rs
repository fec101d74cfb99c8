//! Rounds the quantities of a resource list, as its type's defaults do.

use dv_engine::handle::{Nanos, Reading};
use dv_engine::{Entry, Handle, Value};

use super::Draft;

/// Only a fraction or a suffix that is smaller than a thousandth can leave something to round.
fn may_be_fine(entry: &Entry<'_>) -> bool {
    let is_mark = |byte: &u8| matches!(byte, b'.' | b'n' | b'u' | b'e' | b'E');
    matches!(entry.value, Value::Quantity(text) if text.iter().any(is_mark))
}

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
