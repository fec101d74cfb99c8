//! The types that Kubernetes decodes with hand-written code.

use super::protobuf::{delimited, integer};
use super::well_known::{self, Spellings};
use super::{Manner, Value};
use crate::Choices;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    Time,
    MicroTime,
    Duration,
    Quantity,
    IntOrString,
    /// Any JSON, kept as bytes.
    Json,
    /// One of a CRD's unions of a schema and something else, with the schema's field number.
    SchemaOr(u32, &'static str),
    WellKnown(Spellings),
}

/// Pairs of the same instant test equality by meaning.
const TIMES: &[(&str, &str, i64)] = &[
    ("2024-01-02T03:04:05", "Z", 1_704_164_645),
    ("2024-01-02T04:04:05", "+01:00", 1_704_164_645),
    ("2024-02-29T23:59:59", "Z", 1_709_251_199),
    ("1970-01-01T00:00:00", "Z", 0),
    ("1969-12-31T23:59:59", "-00:00", -1),
    ("0001-01-01T00:00:00", "Z", -62_135_596_800),
    ("9999-12-31T23:59:59", "Z", 253_402_300_799),
];
const FRACTIONS: &[(&str, i64)] = &[
    ("", 0),
    (".000001", 1000),
    (".5", 500_000_000),
    (",250000", 250_000_000),
    (".0000019", 1900),
];
const DURATIONS: &[(&str, i64)] = &[
    ("1m", 60_000_000_000),
    ("60s", 60_000_000_000),
    ("0", 0),
    ("-1.5µs", -1500),
    ("1h0.5ms", 3_600_000_500_000),
];
const QUANTITIES: &[&str] = &[
    "1",
    "1000m",
    "1e0",
    "0",
    "0.5",
    "500m",
    "1Gi",
    "1073741824",
    "1024Mi",
    "1k",
    "1E3",
    "-2.50",
    "+1",
    "9Ei",
    "12345678901234567890123",
];
/// The server rounds these up while it defaults a list of resources.
const TINY_QUANTITIES: &[&str] = &["100n", "0.0000001", "0.0000000001", "1n"];
const JSON: &[&str] = &[
    "{}",
    r#"{"a":1}"#,
    r#"{"a": 1}"#,
    r#"{"f:a":{".":{}}}"#,
    "[1.5,null]",
    r#""<a>""#,
    "true",
    "7",
];

/// What each type's grammar is made of, to be put together at random.
const QUANTITY_PIECES: &[&str] = &[
    "1",
    "0",
    "25",
    ".",
    "-",
    "+",
    "e",
    "E",
    "i",
    "Ki",
    "m",
    "G",
    "k",
    "K",
    "n",
    " ",
    "999999999999",
];
const DURATION_PIECES: &[&str] = &[
    "1",
    "0",
    ".",
    "-",
    "+",
    "h",
    "m",
    "s",
    "ms",
    "us",
    "μs",
    "ns",
    "d",
    " ",
    "2562047",
    "9223372036854775808",
];
const TIME_PIECES: &[&str] = &[
    "0", "1", "2", "3", "6", "9", "24", "60", "-", "+", ":", ".", ",", "T", "t", "Z", "z", " ", "",
];

impl Special {
    pub(super) fn named(name: &str) -> Option<Self> {
        if let Some(spellings) = well_known::spellings(name) {
            return Some(Self::WellKnown(spellings));
        }
        let (package, name) = name.strip_prefix("k8s.io/")?.rsplit_once('.')?;
        if !package.starts_with("apimachinery/") && !package.starts_with("apiextensions-api") {
            return None;
        }
        Some(match name {
            "Time" => Self::Time,
            "MicroTime" => Self::MicroTime,
            "Duration" => Self::Duration,
            "Quantity" => Self::Quantity,
            "IntOrString" => Self::IntOrString,
            "RawExtension" | "FieldsV1" | "JSON" => Self::Json,
            "JSONSchemaPropsOrArray" => Self::SchemaOr(1, r#"[{"id":"a"}]"#),
            "JSONSchemaPropsOrBool" => Self::SchemaOr(2, "false"),
            "JSONSchemaPropsOrStringArray" => Self::SchemaOr(1, r#"["a"]"#),
            _ => return None,
        })
    }

    pub(super) fn value(self, choices: &mut Choices<'_>, manner: Manner) -> Value<'static> {
        let is_broken = manner == Manner::Broken && choices.one_in(3);
        let quoted = |text: &str| format!("\"{text}\"");
        let mut message = Vec::new();
        let json = match self {
            Self::Time | Self::MicroTime => {
                let (clock, zone, seconds) = choices.pick(TIMES);
                let (fraction, nanos) = match self {
                    _ if is_broken => choices.pick(FRACTIONS),
                    Self::MicroTime => choices.pick(&[(".000000", 0), (".000001", 1000)]),
                    _ if manner == Manner::Wild => choices.pick(FRACTIONS),
                    _ => ("", 0),
                };
                integer(&mut message, 1, seconds);
                integer(&mut message, 2, nanos);
                let mut text = format!("{clock}{fraction}{zone}");
                if is_broken {
                    let at = choices.below(text.len());
                    text.replace_range(at..=at, choices.pick(TIME_PIECES));
                }
                quoted(&text)
            }
            Self::Duration => {
                let (text, nanos) = choices.pick(DURATIONS);
                integer(&mut message, 1, nanos);
                quoted(&if is_broken { pieced(choices, DURATION_PIECES) } else { text.to_owned() })
            }
            Self::Quantity => {
                let text = match manner {
                    _ if is_broken => quantity_like(choices),
                    Manner::Wild if choices.one_in(4) => choices.pick(TINY_QUANTITIES).to_owned(),
                    _ => choices.pick(QUANTITIES).to_owned(),
                };
                delimited(&mut message, 1, text.as_bytes());
                let is_number = serde_json::from_str::<f64>(&text).is_ok();
                if is_number && choices.one_in(3) { text } else { quoted(&text) }
            }
            Self::IntOrString if choices.one_in(2) => {
                let text = choices.pick(&["1", "25%", ""]);
                integer(&mut message, 1, 1);
                delimited(&mut message, 3, text.as_bytes());
                quoted(text)
            }
            Self::IntOrString => {
                let number = choices.pick(&[0, 1, -1, i64::from(i32::MAX) + i64::from(is_broken)]);
                integer(&mut message, 2, number);
                number.to_string()
            }
            Self::WellKnown(spellings) => {
                let (json, contents) = choices.pick(spellings);
                message.extend(contents);
                json.to_owned()
            }
            Self::Json => {
                let text = choices.pick(JSON);
                delimited(&mut message, 1, text.as_bytes());
                text.to_owned()
            }
            Self::SchemaOr(_, other) if manner > Manner::Portable && choices.one_in(2) => {
                other.to_owned()
            }
            Self::SchemaOr(number, _) => {
                delimited(&mut message, number, b"\x0a\x01a");
                if is_broken { r#"{"id":1}"# } else { r#"{"id":"a"}"# }.to_owned()
            }
        };
        Value::Spelled(json.into(), message)
    }
}

/// Upstream computes ten to the power of an exponent, so a long one would stall it.
fn quantity_like(choices: &mut Choices<'_>) -> String {
    let text = pieced(choices, QUANTITY_PIECES);
    if text.split(['e', 'E']).skip(1).any(|exponent| exponent.len() > 4) {
        "e".to_owned()
    } else {
        text
    }
}

fn pieced(choices: &mut Choices<'_>, pieces: &[&str]) -> String {
    (0..choices.below(6)).map(|_| choices.pick(pieces)).collect()
}
