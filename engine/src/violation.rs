//! What a broken rule reports: upstream's `field.Error`, and where the rule came from.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::Path;
use crate::quote;

/// A rule that an object breaks. It displays as upstream's error does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The path to the offending value, such as `spec.ports[0].name`; `<nil>` for the root.
    pub field: String,
    /// The same path, step by step.
    pub path: Path,
    /// The type of error.
    pub kind: ViolationKind,
    /// The offending value.
    pub value: BadValue,
    /// Why it is wrong. May be empty.
    pub detail: String,
    /// The detail without the object's text, if the detail quotes some.
    pub redacted_detail: Option<String>,
    /// Which check found it, such as `minimum` or `format=k8s-uuid`. May be empty.
    pub origin: Cow<'static, str>,
    /// How mature the rule is.
    pub lifecycle: Lifecycle,
    /// It stopped the other rules of its field or type.
    pub short_circuit: bool,
    /// The rule.
    pub rule: Arc<RuleSource>,
}

impl Violation {
    /// Whether it rejects the object when rules are enforced from `least_mature` upward.
    pub fn is_enforced(&self, least_mature: Lifecycle) -> bool {
        self.kind == ViolationKind::Internal || self.lifecycle >= least_mature
    }

    /// How long its path, value and detail are together.
    pub fn text_bytes(&self) -> usize {
        self.field.len() + self.detail.len() + self.value.text().map_or(0, str::len)
    }

    /// The message without the path, such as `Invalid value: -1: must be greater than 0`.
    pub fn body(&self) -> String {
        let value = self.value.text().filter(|_| self.kind.shows_value());
        let detail = Some(self.detail.as_str()).filter(|detail| !detail.is_empty());
        [Some(self.kind.label()), value, detail]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(": ")
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.body())
    }
}

impl std::error::Error for Violation {}

/// Upstream's types of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ViolationKind {
    /// A value is missing.
    Required,
    /// A value must not be given.
    Forbidden,
    /// A value is malformed.
    Invalid,
    /// A value has the wrong JSON type.
    TypeInvalid,
    /// A value is not among those allowed.
    NotSupported,
    /// A value refers to something that does not exist.
    NotFound,
    /// An item repeats an earlier one.
    Duplicate,
    /// A string is too long.
    TooLong,
    /// A string is too short.
    TooShort,
    /// A list or map is too large.
    TooMany,
    /// A list or map is too small.
    TooFew,
    /// Validation itself failed.
    Internal,
}

impl ViolationKind {
    /// Upstream's name, as a `Status` cause gives it: `FieldValueInvalid`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The words that open its message: `Invalid value`.
    pub fn label(self) -> &'static str {
        self.words().1
    }

    /// Whether its message includes the offending value.
    pub fn shows_value(self) -> bool {
        use ViolationKind::{Forbidden, Internal, Required, TooLong, TooShort};
        !matches!(self, Required | Forbidden | TooLong | TooShort | Internal)
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooShort => ("FieldValueTooShort", "Too short"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
            Self::TooFew => ("FieldValueTooFew", "Too few"),
            Self::Internal => ("InternalError", "Internal error"),
        }
    }
}

/// An offending value, rendered as upstream prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BadValue {
    /// The message shows no value.
    #[default]
    Omitted,
    /// A number, a boolean, `null`, or text that comes from the rule. It is safe to show.
    Plain(String),
    /// Text or a structure from the object, which may be secret.
    Content(String),
}

impl BadValue {
    /// Go's nil.
    pub fn null() -> Self {
        Self::Plain("null".into())
    }

    /// A number.
    pub fn number(n: impl fmt::Display) -> Self {
        Self::Plain(n.to_string())
    }

    /// A plain Go string from the object.
    pub fn quoted(text: &[u8]) -> Self {
        Self::Content(quote(text))
    }

    /// The rendered value.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Omitted => None,
            Self::Plain(text) | Self::Content(text) => Some(text),
        }
    }
}

/// How mature a rule is, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lifecycle {
    /// Under `+k8s:alpha`: the API server runs it in shadow.
    Alpha,
    /// Under `+k8s:beta`: enforced unless `DeclarativeValidationBeta` is off.
    Beta,
    /// No prefix: always enforced.
    #[default]
    Stable,
}

impl Lifecycle {
    /// `alpha`, `beta` or `stable`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Alpha => "alpha",
            Self::Beta => "beta",
            Self::Stable => "stable",
        }
    }
}

/// Where a rule was written.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleSource {
    /// The family of rules it belongs to: `tag`, `server`, `crd`, `metadata` or `list-key`.
    pub check: &'static str,
    /// The rule as written, such as `+k8s:minimum=0`.
    pub text: String,
    /// The file that holds it. May be empty.
    pub file: String,
    /// Its line, or 0 if unknown.
    pub line: u32,
}

/// The part of a [`Violation`] that a rule supplies.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(crate) kind: ViolationKind,
    value: BadValue,
    detail: String,
    redacted_detail: Option<String>,
    origin: Cow<'static, str>,
}

impl Fault {
    /// A fault with no value and no origin.
    pub fn new(kind: ViolationKind, detail: impl Into<String>) -> Self {
        let (value, origin) = (BadValue::Omitted, Cow::Borrowed(""));
        Self { kind, value, detail: detail.into(), redacted_detail: None, origin }
    }

    /// An `Invalid value` fault.
    pub fn invalid(value: BadValue, detail: impl Into<String>) -> Self {
        Self::new(ViolationKind::Invalid, detail).value(value)
    }

    /// Sets the offending value.
    pub fn value(self, value: BadValue) -> Self {
        Self { value, ..self }
    }

    /// Sets the origin.
    pub fn origin(self, origin: impl Into<Cow<'static, str>>) -> Self {
        Self { origin: origin.into(), ..self }
    }

    /// Says that the detail quotes the object, and gives one that does not.
    pub fn redacted(self, detail: impl Into<String>) -> Self {
        Self { redacted_detail: Some(detail.into()), ..self }
    }

    /// A stable violation at `field` that comes from no compiled rule.
    pub fn at(self, field: impl Into<String>) -> Violation {
        self.of_rule(Path::from(&*field.into()), Arc::default())
    }

    /// A stable violation of `rule` at `path`.
    pub fn of_rule(self, path: Path, rule: Arc<RuleSource>) -> Violation {
        let Self { kind, value, detail, redacted_detail, origin } = self;
        let (lifecycle, short_circuit) = (Lifecycle::Stable, false);
        Violation {
            field: path.as_str().to_owned(),
            path,
            kind,
            value,
            detail,
            redacted_detail,
            origin,
            lifecycle,
            short_circuit,
            rule,
        }
    }
}
