//! The parts of a timestamp, from its year to its milliseconds.

use chrono::{Datelike, NaiveDateTime, TimeDelta, Timelike};
use chrono_tz::Tz;

use super::Time;
use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::values::Val::{self, Int, Str, Timestamp};

/// Declares the parts of a timestamp, each in UTC and in a named zone.
macro_rules! parts {
    ($($name:literal => $part:expr,)*) => {
        overloads! { |run| $(
            $name(Timestamp(time)) => part(time.naive_utc(), $part),
            $name(Timestamp(time), Str(zone)) => part(in_zone(time, zone)?, $part),
        )* }
    };
}

parts! {
    ".getFullYear" => |time| time.year(),
    ".getMonth" => |time| time.month0(),
    ".getDayOfYear" => |time| time.ordinal0(),
    ".getDayOfMonth" => |time| time.day0(),
    ".getDate" => |time| time.day(),
    ".getDayOfWeek" => |time| time.weekday().num_days_from_sunday(),
    ".getHours" => |time| time.hour(),
    ".getMinutes" => |time| time.minute(),
    ".getSeconds" => |time| time.second(),
    ".getMilliseconds" => |time| time.nanosecond() / 1_000_000,
}

fn part<'a, N: Into<i64>>(time: NaiveDateTime, read: fn(NaiveDateTime) -> N) -> Val<'a> {
    Int(read(time).into())
}

/// What the clocks show in a zone such as `Asia/Tokyo` or `-02:30`.
fn in_zone<'a>(time: Time, zone: &str) -> Evaluated<'a, NaiveDateTime> {
    const UNKNOWN: Error<'static> = Error::Failure("unknown time zone");
    match zone.split_once(':') {
        None if zone.is_empty() => Ok(time.naive_utc()),
        None if zone == "Local" => Err(Error::Doubt("it reads the server's time zone")),
        None => Ok(time.with_timezone(&zone.parse::<Tz>().map_err(|_| UNKNOWN)?).naive_local()),
        Some((hours, minutes)) => {
            let (Ok(hours @ -23..=23), Ok(minutes @ 0..=59)) =
                (hours.parse::<i64>(), minutes.parse::<i64>())
            else {
                return Err(UNKNOWN);
            };
            let minutes = if zone.starts_with('-') { -minutes } else { minutes };
            Ok(time.naive_utc() + TimeDelta::minutes(hours * 60 + minutes))
        }
    }
}
