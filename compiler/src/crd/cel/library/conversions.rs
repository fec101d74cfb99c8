//! `type`, and the conversions between numbers, strings and bytes.

use super::time;
use crate::crd::cel::error::{Error, Evaluated, OVERFLOW, UNHANDLED};
use crate::crd::cel::run::Run;
use crate::crd::cel::values::Val::{self, Bool, Bytes, Double, Int, Str, Timestamp, Uint};
use crate::crd::numbers::Go;

/// The types that a rule can name.
pub(in crate::crd::cel) const TYPES: [&str; 15] = [
    "null_type",
    "bool",
    "int",
    "uint",
    "double",
    "string",
    "bytes",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "list",
    "map",
    "optional_type",
    "type",
    "net.IP",
    "net.CIDR",
];
const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

overloads! { |run|
    "dyn"(value) => value,
    "type"(value) => Val::Type(type_name(value)?),
    "string"(value) => Str(spell(run, value)?),
    "bytes"(Bytes(bytes)) => Bytes(bytes),
    "bytes"(Str(text)) => Bytes(text.as_bytes()),
    "bool"(Bool(b)) => Bool(b),
    "bool"(Str("1" | "t" | "T" | "true" | "TRUE" | "True")) => Bool(true),
    "bool"(Str("0" | "f" | "F" | "false" | "FALSE" | "False")) => Bool(false),
    "bool"(Str(_)) => Err(unconvertible(run, "bool"))?,
    "int"(Int(n)) => Int(n),
    "int"(Uint(n)) => Int(n.try_into().map_err(|_| OVERFLOW)?),
    "int"(Double(x)) => Int((x.abs() < TWO_TO_THE_63).then_some(x as i64).ok_or(OVERFLOW)?),
    "int"(Str(text)) => Int(text.parse().map_err(|_| unconvertible(run, "int"))?),
    "int"(Timestamp(time)) => Int(time.timestamp()),
    "uint"(Uint(n)) => Uint(n),
    "uint"(Int(n)) => Uint(n.try_into().map_err(|_| OVERFLOW)?),
    "uint"(Double(x)) => {
        Uint((0.0..2.0 * TWO_TO_THE_63).contains(&x).then_some(x as u64).ok_or(OVERFLOW)?)
    },
    "uint"(Str(text)) => {
        let n = text.parse().ok().filter(|_| !text.starts_with('+'));
        Uint(n.ok_or_else(|| unconvertible(run, "uint"))?)
    },
    "double"(Double(x)) => Double(x),
    "double"(Int(n)) => Double(n as f64),
    "double"(Uint(n)) => Double(n as f64),
    "double"(Str(text)) => Double(double(run, text)?),
}

pub(super) fn unconvertible<'a>(run: &Run<'a>, target: &str) -> Error<'a> {
    run.failure(format_args!("type conversion error from 'string' to '{target}'"))
}

fn type_name(value: Val<'_>) -> Evaluated<'static, &'static str> {
    Ok(match value {
        Val::Null => "null_type",
        Bool(_) => "bool",
        Int(_) => "int",
        Uint(_) => "uint",
        Double(_) => "double",
        Str(_) | Val::Pattern(_) => "string",
        Bytes(_) => "bytes",
        Val::Duration(_) => "google.protobuf.Duration",
        Timestamp(_) => "google.protobuf.Timestamp",
        Val::List(_) => "list",
        Val::Map(_) => "map",
        Val::Optional(_) => "optional_type",
        Val::Type(_) => "type",
        Val::Ip(_) => "net.IP",
        Val::Cidr(_) => "net.CIDR",
        Val::Quantity(_) => "kubernetes.Quantity",
        Val::Semver(_) => "kubernetes.Semver",
        Val::Url(_) => "kubernetes.URL",
        Val::Format(_) => "kubernetes.NamedFormat",
        Val::Preserved(_) => return Err(UNHANDLED),
    })
}

/// `string(value)`.
pub(super) fn spell<'a>(run: &Run<'a>, value: Val<'a>) -> Evaluated<'a, &'a str> {
    Ok(match value {
        Str(text) => text,
        Bytes(bytes) => {
            str::from_utf8(bytes).map_err(|_| Error::Failure("invalid UTF-8 in bytes"))?
        }
        Bool(b) => run.print(b),
        Int(n) => run.print(n),
        Uint(n) => run.print(n),
        Double(f64::INFINITY) => "+Inf",
        Double(f64::NEG_INFINITY) => "-Inf",
        Double(x) => run.print(Go(x)),
        Val::Duration(nanos) => run.print(format_args!("{}s", time::in_units(nanos, time::SECOND))),
        Timestamp(time) => time::spell(run, time),
        Val::Ip(address) => run.print(address),
        Val::Cidr(cidr) => run.print(cidr),
        _ => return Err(Error::mismatch(&[value])),
    })
}

/// Go's `ParseFloat`, which refuses a sign before NaN and digits that come to infinity.
fn double<'a>(run: &Run<'a>, text: &str) -> Evaluated<'a, f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_word = unsigned.starts_with(char::is_alphabetic);
    let is_hexadecimal = unsigned.starts_with("0x") || unsigned.starts_with("0X");
    if is_hexadecimal && text.contains(['p', 'P']) || !is_word && text.contains('_') {
        return Err(UNHANDLED);
    }
    let is_allowed = |x: &f64| if x.is_nan() { unsigned == text } else { x.is_finite() || is_word };
    text.parse().ok().filter(is_allowed).ok_or_else(|| unconvertible(run, "double"))
}
