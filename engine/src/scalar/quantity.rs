//! `resource.Quantity`: its syntax, its exact value and its canonical text.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::{split_digits, split_sign};

/// Quantities are rounded away from zero to this power of ten.
pub(super) const NANO: i64 = -9;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Binary quantities are capped at `i64::MAX`.
const BINARY_CAP: &[u8] = b"9223372036854775807";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Suffix {
    /// `m`, `k`, `M`: a power of ten.
    Decimal(i32),
    /// `e3`: a power of ten.
    Exponent(i32),
    /// `Ki`, `Mi`: a power of 1024.
    Binary(i32),
}

/// A quantity's text, taken apart.
struct Parts<'t> {
    negative: bool,
    /// Without leading zeros, but at least `0`.
    whole: &'t [u8],
    fraction: &'t [u8],
    suffix: Suffix,
}

/// Whether `ParseQuantity` accepts `text`.
#[inline]
pub(crate) fn is_quantity(text: &[u8]) -> bool {
    is_plain_quantity(text) || Parts::parse(text).is_some()
}

/// Whether `text` is a short whole number with a common suffix or none, as nearly all quantities are.
#[inline]
pub(crate) fn is_plain_quantity(text: &[u8]) -> bool {
    const MOST_BYTES: usize = 20;
    text.len() <= MOST_BYTES
        && matches!(split_digits(text), ([_, ..], [] | [b'm'] | [b'K' | b'M' | b'G' | b'T', b'i']))
}

impl<'t> Parts<'t> {
    fn parse(text: &'t [u8]) -> Option<Self> {
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let rank = |suffixes: &[&str]| suffixes.iter().position(|s| s.as_bytes() == rest);
        let suffix = match (rank(&DECIMAL_SUFFIXES), rank(&BINARY_SUFFIXES), rest) {
            (Some(rank), ..) => Suffix::Decimal(rank as i32 * 3 + NANO as i32),
            (_, Some(rank), _) => Suffix::Binary(rank as i32),
            // Upstream, too, cuts the exponent down to 32 bits.
            (.., [b'e' | b'E', power @ ..]) => {
                Suffix::Exponent(str::from_utf8(power).ok()?.parse::<i64>().ok()? as i32)
            }
            _ => return None,
        };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let whole = whole.iter().position(|&d| d != b'0').map_or(&b"0"[..], |at| &whole[at..]);
        let parts = Self { negative, whole, fraction, suffix };
        // Upstream's small-number path reads a missing number, as in `+` or `Ki`, as zero.
        (!text.is_empty() && (has_digits || parts.is_small())).then_some(parts)
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        let (Suffix::Decimal(power) | Suffix::Exponent(power)) = self.suffix else {
            return -(self.fraction.len() as i64);
        };
        i64::from(power) - self.fraction.len() as i64
    }

    /// Whether upstream keeps it in an `int64`.
    fn is_small(&self) -> bool {
        match self.suffix {
            Suffix::Binary(rank) => {
                self.fraction.is_empty() && self.whole.len() + 3 * rank as usize <= 14
            }
            _ => self.whole.len() + self.fraction.len() <= 18 && self.scale() >= NANO,
        }
    }

    /// Whether upstream takes the text for canonical, and prints it as it came.
    fn looks_canonical(&self) -> bool {
        let digits = [self.whole, self.fraction].concat();
        self.is_small()
            && match self.suffix {
                Suffix::Binary(_) => super::decimal(&digits).is_some_and(|n| n % 8 != 0),
                _ => self.scale() % 3 == 0 && !digits.ends_with(b"000") && digits[0] != b'0',
            }
    }
}

/// A quantity's exact value, in a form that equal values share.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Amount<'a> {
    pub(super) negative: bool,
    /// With no zero at either end; none at all for zero.
    pub(super) digits: &'a [u8],
    /// The power of ten of the last digit.
    pub(super) scale: i64,
}

impl<'a> Amount<'a> {
    /// The value of text that [`is_quantity`].
    pub(crate) fn of(text: &[u8], arena: &'a Bump) -> Self {
        let Some(parts) = Parts::parse(text) else { return Self::default() };
        // Room for the carries of six multiplications by 1024 and of rounding.
        let mut digits = BumpVec::from_iter_in([b'0'; 20], arena);
        digits.extend_from_slice(parts.whole);
        digits.extend_from_slice(parts.fraction);
        if let Suffix::Binary(rank) = parts.suffix {
            (0..rank).for_each(|_| multiply_add(&mut digits, 1024, 0));
        }
        let mut scale = parts.scale();
        if scale < NANO {
            let keep = (digits.len() as i64 - (NANO - scale)).max(1) as usize;
            let inexact = digits[keep..].iter().any(|&d| d != b'0');
            digits.truncate(keep);
            multiply_add(&mut digits, 1, inexact.into());
            scale = NANO;
        }
        let digits = digits.into_bump_slice();
        let Some(first) = digits.iter().position(|&d| d != b'0') else { return Self::default() };
        let zeros = digits.iter().rev().take_while(|&&d| d == b'0').count();
        let (digits, scale) = (&digits[first..digits.len() - zeros], scale + zeros as i64);
        let over_cap =
            (digits.len() as i64 + scale, digits) > (BINARY_CAP.len() as i64, BINARY_CAP);
        match parts.suffix {
            Suffix::Binary(_) if over_cap => {
                Self { negative: parts.negative, digits: BINARY_CAP, scale: 0 }
            }
            _ => Self { negative: parts.negative, digits, scale },
        }
    }

    fn nanos(&self) -> Option<i128> {
        let mut digits = self.digits.iter().map(|digit| i128::from(digit - b'0'));
        let n = digits.try_fold(0i128, |n, digit| n.checked_mul(10)?.checked_add(digit))?;
        let n = n.checked_mul(10i128.checked_pow((self.scale - NANO).try_into().ok()?)?)?;
        Some(if self.negative { -n } else { n })
    }

    fn whole_number(&self) -> Option<u64> {
        super::decimal(self.digits)?.checked_mul(10u64.checked_pow(self.scale.try_into().ok()?)?)
    }
}

/// A quantity as a number to compute with.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// Its value in billionths, unless that is out of range.
    pub nanos: Option<i128>,
    /// Upstream's `AsInt64` may succeed, which depends on the spelling: `1000m` is no integer.
    pub is_whole: bool,
}

impl Quantity {
    /// As `resource.ParseQuantity`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (parts, arena) = (Parts::parse(text)?, Bump::new());
        let nanos = Amount::of(text, &arena).nanos();
        Some(Self { nanos, is_whole: parts.is_small() && parts.scale() >= 0 })
    }

    /// The value of a valid quantity in billionths, or the nearest one that is in range.
    #[inline]
    pub(crate) fn saturating_nanos(text: &[u8], arena: &Bump) -> i128 {
        const UNIT: i128 = 1_000_000_000;
        // Nearly all quantities are a few digits and one of these suffixes.
        let (digits, suffix) = split_digits(text);
        let factor = match suffix {
            [] => Some(UNIT),
            b"m" => Some(UNIT / 1000),
            b"Ki" => Some(UNIT << 10),
            b"Mi" => Some(UNIT << 20),
            b"Gi" => Some(UNIT << 30),
            _ => None,
        };
        if let (Some(factor), Some(n @ ..=0xffff_ffff)) = (factor, super::decimal(digits)) {
            return factor * i128::from(n);
        }
        let amount = Amount::of(text, arena);
        amount.nanos().unwrap_or(if amount.negative { -i128::MAX } else { i128::MAX })
    }
}

/// `digits = digits * factor + carry`. The leading zeros take the overflow.
fn multiply_add(digits: &mut [u8], factor: u32, mut carry: u32) {
    for digit in digits.iter_mut().rev() {
        carry += u32::from(*digit - b'0') * factor;
        *digit = b'0' + (carry % 10) as u8;
        carry /= 10;
    }
}

/// As `Quantity.String`.
pub(crate) fn canonical_quantity(text: &[u8], arena: &Bump) -> String {
    let Some(parts) = Parts::parse(text).filter(|parts| !parts.looks_canonical()) else {
        return String::from_utf8_lossy(text).into_owned();
    };
    let amount = Amount::of(text, arena);
    let sign = if amount.negative { "-" } else { "" };
    if let (Suffix::Binary(_), Some(n @ 1024..)) = (parts.suffix, amount.whole_number()) {
        let rank = n.trailing_zeros() / 10;
        return format!("{sign}{}{}", n >> (10 * rank), BINARY_SUFFIXES[rank as usize]);
    }
    let padding = amount.scale.rem_euclid(3);
    let power = amount.scale - padding;
    let suffix = match parts.suffix {
        _ if amount.digits.is_empty() => return "0".into(),
        Suffix::Exponent(_) if power != 0 => format!("e{power}"),
        _ => DECIMAL_SUFFIXES.get(((power - NANO) / 3) as usize).copied().unwrap_or("").into(),
    };
    let digits = String::from_utf8_lossy(amount.digits);
    format!("{sign}{digits}{}{suffix}", "0".repeat(padding as usize))
}
