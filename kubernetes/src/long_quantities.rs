//! Finds the quantities that have too many digits to be judged.
//!
//! From 1.38 on the server rounds such a quantity, and before that it computes with more digits than
//! a [`Size`](dv_engine::Size) has.

use dv_engine::lowering::Marks;
use dv_engine::{Reader, Value};

const MAX_DIGITS: usize = 29;

/// Whether a struct holds one in the fields that are read, at any depth.
#[inline(always)]
pub(crate) fn are_in(reader: Reader<'_>, holder: &Value<'_>) -> bool {
    holder.marks().meets(Marks::ODD_NUMBER) && are_in_fields(reader, holder)
}

#[inline(never)]
fn are_in_fields(reader: Reader<'_>, holder: &Value<'_>) -> bool {
    let is_or_holds_one = |value: &Value<'_>| match value {
        Value::Quantity(text) => text.len() > MAX_DIGITS && significant_digits(text) > MAX_DIGITS,
        other => are_in(reader, other),
    };
    let count = holder.message().map_or(0, |id| reader.messages()[id.0 as usize].fields.len());
    let mut fields = (0..count).map(|index| holder.slot(index));
    fields.any(|field| is_or_holds_one(field) || field.elements().any(is_or_holds_one))
}

fn significant_digits(quantity: &[u8]) -> usize {
    let number = quantity.iter().take_while(|byte| !byte.is_ascii_alphabetic());
    let digits = number.filter(|byte| byte.is_ascii_digit()).skip_while(|&&digit| digit == b'0');
    (1..).zip(digits).filter(|&(_, &digit)| digit != b'0').last().map_or(0, |(count, _)| count)
}
