//! What a YAML scalar means to Kubernetes: YAML 1.1, as `resolve` in go.yaml.in/yaml/v2 reads it.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scalar {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

/// Writes a scalar as JSON. `tag` is the name after `!!`, or empty for a tag of any other kind.
pub(super) fn write(
    json: &mut Vec<u8>,
    text: &str,
    is_plain: bool,
    tag: Option<&str>,
) -> Result<(), &'static str> {
    let scalar = match tag {
        None if is_plain => resolve(text),
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            let bytes = bytes.map_err(|_| "a !!binary value is not base64")?;
            write_string(json, &String::from_utf8_lossy(&bytes));
            return Ok(());
        }
        Some(tag @ ("null" | "bool" | "int" | "float")) => match (tag, resolve(text)) {
            ("float", Scalar::Int(int)) if i64::try_from(int).is_ok() => Scalar::Float(int as f64),
            ("null", scalar @ Scalar::Null)
            | ("bool", scalar @ Scalar::Bool(_))
            | ("int", scalar @ Scalar::Int(_))
            | ("float", scalar @ Scalar::Float(_)) => scalar,
            _ => return Err("a value does not have the type that its tag names"),
        },
        _ => Scalar::Text,
    };
    // Writing to a `Vec` cannot fail.
    let _ = match scalar {
        Scalar::Text => {
            write_string(json, text);
            Ok(())
        }
        Scalar::Null => json.write_all(b"null"),
        Scalar::Bool(value) => write!(json, "{value}"),
        // kubectl holds an integer past 63 bits as a float.
        Scalar::Int(value) if i64::try_from(value).is_err() => {
            write_float(json, value as f64);
            Ok(())
        }
        Scalar::Int(value) => write!(json, "{value}"),
        Scalar::Float(value) if !value.is_finite() => return Err("JSON has no .inf or .nan"),
        Scalar::Float(value) => {
            // It also reads its own `-0` back as an integer.
            write_float(json, value + 0.0);
            Ok(())
        }
    };
    Ok(())
}

/// Writes a finite number as Go does, so that `1.0` and `1e3` fit an integer field.
pub(in crate::files) fn write_float(json: &mut Vec<u8>, value: f64) {
    // Writing to a `Vec` cannot fail.
    let _ = match value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
        true => write!(json, "{value}"),
        false if value.abs() < 1.0 => write!(json, "{value:e}"),
        false => json.write_all(format!("{value:e}").replace('e', "e+").as_bytes()),
    };
}

pub(super) fn write_string(json: &mut Vec<u8>, text: &str) {
    if text.bytes().fold(false, |escapes, byte| escapes | matches!(byte, ..b' ' | b'"' | b'\\')) {
        // Neither a string nor a `Vec` can make this fail.
        let _ = serde_json::to_writer(json, text);
    } else {
        json.push(b'"');
        json.extend_from_slice(text.as_bytes());
        json.push(b'"');
    }
}

/// Whether a plain scalar starts with a letter, and stands for a string.
#[inline(always)]
pub(super) fn is_name(text: &str) -> bool {
    let may_be_keyword = |first: u8| text.len() <= 5 && b"nytfo".contains(&(first | 0x20));
    text.bytes().next().is_some_and(|first| {
        first.is_ascii_alphabetic() && (!may_be_keyword(first) || resolve(text) == Scalar::Text)
    })
}

fn resolve(text: &str) -> Scalar {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Scalar::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Scalar::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => Scalar::Text,
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => Scalar::Float(f64::INFINITY),
        _ if text.starts_with('.') && !underscores_lie_between_digits(text) => Scalar::Text,
        _ if text.contains('_') => number(&text.replace('_', "")),
        _ => number(text),
    }
}

/// A scalar that starts with a dot goes straight to Go's `ParseFloat`, which insists on this.
fn underscores_lie_between_digits(text: &str) -> bool {
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| is_digit(at - 1) && is_digit(at + 1))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Scalar {
    // Rust's syntax for floats is YAML's, but for the words `inf` and `nan`.
    let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float);
    integer(text).map(Scalar::Int).or_else(float).unwrap_or(Scalar::Text)
}

/// Go's `ParseInt` and then `ParseUint`, with the base taken from the prefix.
fn integer(text: &str) -> Option<i128> {
    let digits = unsigned(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match text.as_bytes()[0] {
        b'-' => 0_i64.checked_sub_unsigned(magnitude).map(i128::from),
        b'+' => i64::try_from(magnitude).ok().map(i128::from),
        _ => Some(magnitude.into()),
    }
}
