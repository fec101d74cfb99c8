//! Timestamps and durations.

use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};
use dv_engine::{Instant, parse_duration};

use super::conversions::unconvertible;
use crate::crd::cel::error::{Error, Evaluated, UNHANDLED};
use crate::crd::cel::run::Run;
use crate::crd::cel::values::Val::{Duration, Int, Str, Timestamp};

/// A timestamp keeps the offset that it was written with.
pub(in crate::crd::cel) type Time = DateTime<FixedOffset>;

pub(super) const SECOND: i64 = 1_000_000_000;
/// The start of the year 1, which is Go's zero time.
pub(super) const FIRST_SECOND: i64 = Instant::ZERO.seconds;

overloads! { |run|
    "duration"(Duration(nanos)) => Duration(nanos),
    "duration"(Int(_)) => Err(UNHANDLED)?,
    "duration"(Str(text)) => {
        let nanos = parse_duration(text.as_bytes());
        Duration(nanos.ok_or_else(|| unconvertible(run, "google.protobuf.Duration"))?)
    },
    "timestamp"(Timestamp(time)) => Timestamp(time),
    "timestamp"(Int(seconds)) => timestamp(Instant { seconds, nanos: 0 }, b"Z")?,
    "timestamp"(Str(text)) => {
        let instant = Instant::from_rfc3339(text.as_bytes());
        let instant = instant.ok_or_else(|| unconvertible(run, "google.protobuf.Timestamp"))?;
        timestamp(instant, text.as_bytes())?
    },
    ".getHours"(Duration(nanos)) => Int(in_units(nanos, 3600 * SECOND) as i64),
    ".getMinutes"(Duration(nanos)) => Int(in_units(nanos, 60 * SECOND) as i64),
    ".getSeconds"(Duration(nanos)) => Int(in_units(nanos, SECOND) as i64),
    ".getMilliseconds"(Duration(nanos)) => Int(nanos / 1_000_000),
}

/// `instant`, which keeps the offset that `written` ends with.
pub(in crate::crd::cel) fn timestamp<'a>(instant: Instant, written: &[u8]) -> Evaluated<'a> {
    let offset = written.last_chunk::<6>().and_then(|end| str::from_utf8(end).ok()?.parse().ok());
    let time = DateTime::from_timestamp(instant.seconds, instant.nanos)
        .filter(|_| instant.is_in_range())
        .ok_or(Error::Doubt("it reads a time outside the years 1 to 9999"))?;
    let zoned = offset.map(|offset: FixedOffset| time.with_timezone(&offset));
    Ok(Timestamp(zoned.unwrap_or_else(|| time.fixed_offset())))
}

pub(super) fn shifted<'a>(time: Time, nanos: i64) -> Evaluated<'a> {
    let is_in_range = |time: &Time| Instant { seconds: time.timestamp(), nanos: 0 }.is_in_range();
    let shifted = time.checked_add_signed(TimeDelta::nanoseconds(nanos)).filter(is_in_range);
    shifted.map(Timestamp).ok_or(Error::Failure("timestamp overflow"))
}

/// A duration in hours, minutes or seconds, rounded as Go rounds it.
pub(super) fn in_units(nanos: i64, unit: i64) -> f64 {
    (nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64
}

/// Go's `RFC3339Nano`.
pub(super) fn spell<'a>(run: &Run<'a>, time: Time) -> &'a str {
    let padded = time.to_rfc3339_opts(SecondsFormat::Nanos, true);
    let (clock, zone) = padded.split_at(padded.rfind(['Z', '+', '-']).unwrap_or(padded.len()));
    run.print(format_args!("{}{zone}", clock.trim_end_matches('0').trim_end_matches('.')))
}
