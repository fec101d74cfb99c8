//! A question for both validators, their answers, and what it takes for those to agree.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// A create, or an update if it has an old object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    /// The full name of the objects' type.
    #[serde(rename = "type")]
    pub ty: String,
    /// The object to judge.
    pub object: Encoded,
    /// The object that it replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Encoded>,
    /// A path such as `/status`, or empty for the main resource.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    /// The options of `ifEnabled` and `ifDisabled`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, bool>,
    /// Whether the server's defaults are applied first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub defaults: bool,
    /// Whether the check `metadata` runs in place of the tags.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub metadata: bool,
}

/// An object's bytes. Files spell JSON as a string, and anything else as `{"base64": …}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Spelling", try_from = "Spelling")]
pub struct Encoded(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Binary { base64: String },
}

impl From<Encoded> for Spelling {
    fn from(Encoded(bytes): Encoded) -> Self {
        match str::from_utf8(&bytes) {
            Ok(text) if !text.contains('\0') => Self::Text(text.to_owned()),
            _ => Self::Binary { base64: BASE64_STANDARD.encode(bytes) },
        }
    }
}

impl TryFrom<Spelling> for Encoded {
    type Error = base64::DecodeError;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        match spelling {
            Spelling::Text(text) => Ok(Self(text.into())),
            Spelling::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

/// A validator's verdict on a case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// An object could not be decoded. The wording is each decoder's own.
    Undecodable(String),
    /// dv could not evaluate a rule. Upstream never says this.
    Unchecked(String),
    /// The errors in order; none if the object is valid.
    Errors(Vec<Error>),
}

/// Upstream's `field.Error`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Error {
    /// The path.
    pub field: String,
    /// `FieldValueInvalid` and the like.
    #[serde(rename = "type")]
    pub ty: String,
    /// The rule that raised it, if upstream names one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub origin: String,
    /// `stable`, `beta` or `alpha`.
    pub lifecycle: String,
    /// Whether it stopped the rules after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub short_circuit: bool,
    /// The message after the path: label, value and detail.
    pub body: String,
}

impl Error {
    fn is_below_map_key(&self) -> bool {
        let mut subscripts = self.field.split('[').skip(1);
        subscripts
            .any(|rest| rest.split_once(']').is_none_or(|(index, _)| index.parse::<u32>().is_err()))
    }
}

impl Answer {
    /// The errors, if there was a verdict.
    pub fn errors(&self) -> &[Error] {
        match self {
            Self::Errors(errors) => errors,
            _ => &[],
        }
    }

    /// Whether the two are the same in all that upstream defines. Go walks a map in random order, so
    /// errors below a key, or about keys and thus at one path, may trade places.
    pub fn agrees_with(&self, other: &Self) -> bool {
        fn sorted(errors: &[Error]) -> Vec<&Error> {
            let mut errors: Vec<_> = errors.iter().collect();
            errors.sort();
            errors
        }
        let may_trade = |(a, b): (&Error, &Error)| {
            a == b || a.field == b.field || (a.is_below_map_key() && b.is_below_map_key())
        };
        match (self, other) {
            (Self::Undecodable(_), Self::Undecodable(_)) => true,
            (Self::Errors(a), Self::Errors(b)) => {
                a == b || (sorted(a) == sorted(b) && a.iter().zip(b).all(may_trade))
            }
            _ => false,
        }
    }
}

/// A case on which dv's answer is not the expected one.
#[derive(Debug, Serialize)]
pub struct Mismatch {
    /// The case.
    #[serde(flatten)]
    pub case: Case,
    /// Upstream's answer, or dv's for another encoding.
    pub expected: Answer,
    /// dv's answer.
    pub actual: Answer,
}

impl fmt::Display for Mismatch {
    /// The case on one line, as `corpus/` holds it, and the two answers.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", serde_json::to_string(&self.case).map_err(|_| fmt::Error)?)?;
        for (side, answer, other) in
            [("expected", &self.expected, &self.actual), ("actual", &self.actual, &self.expected)]
        {
            writeln!(f, "{side}:")?;
            if let Answer::Undecodable(reason) | Answer::Unchecked(reason) = answer {
                writeln!(f, "  ! {reason:?}")?;
            }
            for error in answer.errors() {
                let mark = if other.errors().contains(error) { ' ' } else { '!' };
                let Error { field, ty, origin, lifecycle, short_circuit, body } = error;
                writeln!(
                    f,
                    "  {mark} {field:?} {ty} origin={origin} {lifecycle} short-circuit={short_circuit} {body:?}"
                )?;
            }
        }
        Ok(())
    }
}
