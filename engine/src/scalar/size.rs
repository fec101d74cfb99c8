//! Quantities as numbers that can be added and ordered, however large they are.

use std::fmt;
use std::ops::Add;

use bumpalo::Bump;

use super::quantity::{Amount, NANO};

/// How many digits are kept. The sum of two such numbers still fits in an `i128`.
const DIGITS: u32 = 37;

/// The value of a quantity. It is exact to 37 digits, and past them rounded away from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size {
    /// How many digits had to be left off. It has the number's sign, so that the derived order is right.
    dropped: i64,
    /// The value in billionths, less those digits.
    nanos: i128,
}

impl Size {
    /// The size of a valid quantity.
    pub fn of(text: &[u8], arena: &Bump) -> Self {
        let Amount { negative, digits, scale } = Amount::of(text, arena);
        let length = digits.len() as i64 + scale - NANO;
        let kept = length.min(DIGITS.into());
        let digit = |at| digits.get(at).map_or(0, |digit| i128::from(digit - b'0'));
        let nanos = (0..kept as usize).fold(0, |nanos, at| nanos * 10 + digit(at))
            + i128::from(digits.len() as i64 > kept);
        Self::new(if negative { -nanos } else { nanos }, length - kept)
    }

    /// A number of billionths, if it is small enough to be sure that it was not cut off.
    #[inline]
    pub fn of_nanos(nanos: i128) -> Option<Self> {
        (nanos.unsigned_abs() < 10_u128.pow(DIGITS)).then_some(Self { dropped: 0, nanos })
    }

    fn new(mut nanos: i128, mut dropped: i64) -> Self {
        while Self::of_nanos(nanos).is_none() {
            (nanos, dropped) = (shorten(nanos, 1), dropped + 1);
        }
        // Adding numbers of unlike signs can leave room for more digits.
        while dropped > 0 && nanos != 0 && Self::of_nanos(nanos * 10).is_some() {
            (nanos, dropped) = (nanos * 10, dropped - 1);
        }
        Self { dropped: dropped * nanos.signum() as i64, nanos }
    }

    /// The value in billionths without its last `digits`, which are at least those already dropped.
    fn without(self, digits: i64) -> i128 {
        shorten(self.nanos, digits - self.dropped.abs())
    }

    /// The sum, unless a digit of either number has no place in it.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let sum = self + other;
        let dropped = [self, other, sum].map(|it| it.dropped.abs()).into_iter().max()?;
        let is_whole = |it: Self| it.nanos % power_of_ten(dropped - it.dropped.abs()) == 0;
        [self, other].into_iter().all(is_whole).then_some(sum)
    }

    /// The low 64 bits of the value with `decimals` places, rounded away from zero.
    pub fn low_bits(self, decimals: u32) -> i64 {
        match self.dropped.abs() + NANO + i64::from(decimals) {
            power @ ..0 => shorten(self.nanos, -power) as i64,
            power => (self.nanos as i64).wrapping_mul(10_i64.wrapping_pow(power.min(64) as u32)),
        }
    }
}

/// A number without its last `digits`, rounded away from zero.
#[inline]
pub fn shorten(number: i128, digits: i64) -> i128 {
    let step = power_of_ten(digits);
    number / step + (number % step).signum()
}

/// A higher power would cut no more off any number here.
#[inline]
fn power_of_ten(exponent: i64) -> i128 {
    10_i128.pow(exponent.min(i64::from(DIGITS) + 1) as u32)
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let dropped = self.dropped.abs().max(other.dropped.abs());
        Self::new(self.without(dropped) + other.without(dropped), dropped)
    }
}

/// As a quantity.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dropped == 0 {
            return write!(f, "{}n", self.nanos);
        }
        let (mut digits, mut power) = (self.nanos, self.dropped.abs() + NANO);
        while digits % 10 == 0 {
            (digits, power) = (digits / 10, power + 1);
        }
        write!(f, "{digits}e{power}")
    }
}
