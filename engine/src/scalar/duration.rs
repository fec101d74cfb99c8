//! Go's `time.Duration` as text, such as `1h30m`.

use super::{decimal, split_digits, split_sign};

const SECOND: u64 = 1_000_000_000;

/// Nanoseconds, as by `time.ParseDuration`.
pub fn parse_duration(text: &[u8]) -> Option<i64> {
    let (negative, mut rest) = split_sign(text);
    if matches!(rest, b"" | b"0") {
        return (rest == b"0").then_some(0);
    }
    let mut total = 0i128;
    while !rest.is_empty() {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix(b".").map_or((&[][..], after), split_digits);
        let unit_len = after.iter().take_while(|&&b| b != b'.' && !b.is_ascii_digit()).count();
        let unit = match str::from_utf8(&after[..unit_len]).ok()? {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        // Go scales the fraction in floating point, and drops digits past 63 bits.
        let fraction = &fraction[..fraction.len().min(18)];
        let part = decimal(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total += i128::from(decimal(whole)?.checked_mul(unit)?) + part as i128;
        rest = &after[unit_len..];
    }
    i64::try_from(if negative { -total } else { total }).ok()
}

/// As `Duration.String`.
pub(crate) fn format_duration(nanos: i128) -> String {
    let scaled = |n: u64, places: u32| {
        let (unit, width) = (10u64.pow(places), places as usize);
        let text = format!("{}.{:0width$}", n / unit, n % unit);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let (sign, n) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs() as u64);
    let (minutes, seconds) = (n / (60 * SECOND), scaled(n % (60 * SECOND), 9));
    match n {
        0 => "0s".into(),
        1..1000 => format!("{sign}{n}ns"),
        1000..1_000_000 => format!("{sign}{}\u{b5}s", scaled(n, 3)),
        1_000_000..SECOND => format!("{sign}{}ms", scaled(n, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
