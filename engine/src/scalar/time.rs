//! Instants, and RFC 3339 as Go's `time.Parse` reads it.

use std::fmt;

use super::{decimal, split_digits};

const DAY: i64 = 86_400;
/// The days in 400 years.
const ERA: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01. Years that start in March end with the leap day.
const EPOCH_DAY: i64 = 719_468;
/// The last second of the year 9999.
const LAST_SECOND: i64 = 253_402_300_799;

/// A moment in time. It displays as RFC 3339 in UTC; with `{:#}`, to the microsecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant {
    /// Seconds since the Unix epoch.
    pub seconds: i64,
    /// Nanoseconds past that second.
    pub nanos: u32,
}

/// What may follow the seconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fraction {
    /// Any number of digits, or none.
    Any,
    /// Exactly six digits.
    Micros,
}

impl Instant {
    /// Go's zero time, the start of year 1. It is not the epoch.
    pub const ZERO: Instant = Instant { seconds: -62_135_596_800, nanos: 0 };

    /// Whether it lies in the years 1 to 9999.
    pub fn is_in_range(self) -> bool {
        (Self::ZERO.seconds..=LAST_SECOND).contains(&self.seconds)
    }

    /// As `time.Unix`, which carries surplus nanoseconds into the seconds.
    pub(crate) fn from_unix(seconds: i64, nanos: i64) -> Self {
        let seconds = seconds.wrapping_add(nanos.div_euclid(1_000_000_000));
        Self { seconds, nanos: nanos.rem_euclid(1_000_000_000) as u32 }
    }

    /// As `time.Parse(time.RFC3339, text)`.
    pub fn from_rfc3339(text: &[u8]) -> Option<Self> {
        Self::parse(text, Fraction::Any)
    }

    /// Reads RFC 3339 with Go's leniencies: a one-digit hour, a decimal comma, offsets up to 24:60.
    pub(crate) fn parse(text: &[u8], fraction: Fraction) -> Option<Self> {
        let number = |digits: &[u8], max: i64| Some(decimal(digits)? as i64).filter(|&n| n <= max);
        let (date, rest) = text.split_first_chunk::<11>()?;
        let (hour, rest) = split_digits(rest);
        let (clock, rest) = rest.split_first_chunk::<6>()?;
        if [date[4], date[7], date[10], clock[0], clock[3]] != *b"--T::"
            || !matches!(hour.len(), 1 | 2)
        {
            return None;
        }
        let (digits, zone) = match rest {
            // Go reads six characters as a number, which may thus have a sign.
            [b'.' | b',', b'+' | b'-', rest @ ..] if fraction == Fraction::Micros => {
                return Self::with_signed_micros(text, text.len() - rest.len() - 1);
            }
            [b'.' | b',', rest @ ..] if rest.first()?.is_ascii_digit() => split_digits(rest),
            _ => (&[][..], rest),
        };
        if fraction == Fraction::Micros && digits.len() != 6 {
            return None;
        }
        let digits = &digits[..digits.len().min(9)];
        let nanos = decimal(digits)? as u32 * 10u32.pow(9 - digits.len() as u32);
        let offset = match zone {
            b"Z" => 0,
            [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
                let seconds = number(&zone[1..3], 24)? * 3600 + number(&zone[4..], 60)? * 60;
                if *sign == b'-' { -seconds } else { seconds }
            }
            _ => return None,
        };
        let civil =
            (number(&date[..4], 9999)?, number(&date[5..7], 12)?, number(&date[8..10], 31)?);
        if !(1..=days_in_month(civil.0, civil.1)?).contains(&civil.2) {
            return None;
        }
        let time =
            number(hour, 23)? * 3600 + number(&clock[1..3], 59)? * 60 + number(&clock[4..], 59)?;
        Some(Self { seconds: day_of(civil) * DAY + time - offset, nanos })
    }

    #[cold]
    fn with_signed_micros(text: &[u8], sign: usize) -> Option<Self> {
        let mut unsigned = smallvec::SmallVec::<[u8; 32]>::from_slice(text);
        unsigned[sign] = b'0';
        Self::parse(&unsigned, Fraction::Micros).filter(|at| text[sign] == b'+' || at.nanos == 0)
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = civil_of(self.seconds.div_euclid(DAY));
        let time = self.seconds.rem_euclid(DAY);
        let (sign, year) = (if year < 0 { "-" } else { "" }, year.abs());
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        write!(f, "{sign}{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")?;
        if f.alternate() {
            write!(f, ".{:06}", self.nanos / 1000)?;
        }
        f.write_str("Z")
    }
}

fn days_in_month(year: i64, month: i64) -> Option<i64> {
    match month {
        2 => Some(28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0))),
        4 | 6 | 9 | 11 => Some(30),
        1..=12 => Some(31),
        _ => None,
    }
}

/// Days since the epoch.
fn day_of((year, month, day): (i64, i64, i64)) -> i64 {
    let year = year - i64::from(month <= 2);
    let in_era = year.rem_euclid(400);
    let in_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    year.div_euclid(400) * ERA + in_era * 365 + in_era / 4 - in_era / 100 + in_year - EPOCH_DAY
}

/// The inverse of [`day_of`].
fn civil_of(day: i64) -> (i64, i64, i64) {
    let (era, in_era) = ((day + EPOCH_DAY).div_euclid(ERA), (day + EPOCH_DAY).rem_euclid(ERA));
    let year = (in_era - in_era / 1460 + in_era / 36_524 - in_era / (ERA - 1)) / 365;
    let in_year = in_era - (365 * year + year / 4 - year / 100);
    let from_march = (5 * in_year + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    (era * 400 + year + i64::from(month <= 2), month, in_year - (153 * from_march + 2) / 5 + 1)
}
