//! Quantities as the 64-bit integers that some of the server's rules turn them into.
//!
//! One that does not fit comes out as 0 or wraps around, depending on how it was written, and the
//! verdict follows that number.

use dv_engine::lowering::shorten;

use crate::language::{Node, Value};

impl Node<'_, '_> {
    /// This quantity in whole units, rounded away from zero.
    pub(crate) fn wrapped_units(&self) -> i64 {
        self.wrapped(0)
    }

    /// The same in thousandths.
    pub(crate) fn wrapped_millis(&self) -> i64 {
        self.wrapped(3)
    }

    fn wrapped(&self, decimals: u32) -> i64 {
        let exact = shorten(self.nanos(), 9 - i64::from(decimals));
        i64::try_from(exact).unwrap_or_else(|_| match short_decimal(self.value) {
            Some((digits, exponent)) => match exponent.saturating_add(decimals.into()) {
                power @ (1 | 2 | 3 | 6 | 9) => digits.wrapping_mul(10_i64.pow(power as u32)),
                _ => 0,
            },
            None => self.size().low_bits(decimals),
        })
    }
}

/// The digits and the power of ten of a decimal quantity, if it has no more than 18 digits.
fn short_decimal(quantity: &Value<'_>) -> Option<(i64, i64)> {
    let Value::Quantity(text) = quantity else { return None };
    let text = str::from_utf8(text).ok()?;
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let exponent = match ["m", "", "k", "M", "G", "T", "P", "E"].iter().position(|&it| it == suffix)
    {
        Some(index) => 3 * (index as i64 - 1),
        None => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
    };
    let unsigned = number.trim_start_matches(['+', '-', '0']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    (whole.len().max(1) + fraction.len() <= 18).then(|| {
        let digits = whole.bytes().chain(fraction.bytes());
        let digits = digits.fold(0, |so_far, digit| so_far * 10 + i64::from(digit & 0xf));
        let sign = if number.starts_with('-') { -1 } else { 1 };
        (sign * digits, exponent.saturating_sub(fraction.len() as i64))
    })
}
