//! Instants, and RFC 3339 as Go's `time.Parse` reads it.

use std::fmt;

use chrono::{Datelike, NaiveDate};

use super::{decimal, split_digits};

const DAY: i64 = 86_400;
/// The days in 400 years.
const ERA: i64 = 146_097;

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
        let [month, day] = [number(&date[5..7], 12)?, number(&date[8..10], 31)?].map(|n| n as u32);
        let date = NaiveDate::from_ymd_opt(number(&date[..4], 9999)? as i32, month, day)?;
        let time =
            number(hour, 23)? * 3600 + number(&clock[1..3], 59)? * 60 + number(&clock[4..], 59)?;
        Some(Self { seconds: i64::from(date.to_epoch_days()) * DAY + time - offset, nanos })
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
        // Protobuf can hold years that chrono cannot, but the calendar repeats with each era.
        let days = self.seconds.div_euclid(DAY);
        let date = NaiveDate::from_epoch_days(days.rem_euclid(ERA) as i32).ok_or(fmt::Error)?;
        let year = i64::from(date.year()) + days.div_euclid(ERA) * 400;
        let (month, day) = (date.month(), date.day());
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
