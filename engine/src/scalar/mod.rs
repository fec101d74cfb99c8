//! Scalars with a syntax of their own. Each parser accepts exactly what Go's does, since a malformed
//! value makes the whole object unreadable.

mod duration;
mod quantity;
mod quote;
mod size;
mod time;

pub(crate) use duration::format_duration;
pub use duration::parse_duration;
pub use quantity::Quantity;
pub(crate) use quantity::{Amount, canonical_quantity, is_plain_quantity, is_quantity};
pub use quote::quote;
pub use size::{Size, shorten};
pub(crate) use time::Fraction;
pub use time::Instant;

/// Splits `text` after its leading ASCII digits.
#[inline]
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count())
}

/// Splits off a leading sign, and tells whether it was a minus.
#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// The number that ASCII digits spell, unless it overflows.
#[inline]
pub(crate) fn decimal(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |n, &digit| {
        n.checked_mul(10)?.checked_add(u64::from(char::from(digit).to_digit(10)?))
    })
}
