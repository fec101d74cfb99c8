//! Violations as the `Status` with which a Kubernetes API server refuses an invalid object.

use dv_engine::{Violation, quote};
use serde::Serialize;

use crate::Violations;

/// A `meta/v1` `Status`. It serializes as Kubernetes' own does, so it can be the body of an HTTP
/// response or the `status` of an admission response.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    kind: &'static str,
    api_version: &'static str,
    status: &'static str,
    /// Every violation, in one sentence.
    pub message: String,
    reason: &'static str,
    /// The object and its violations.
    pub details: Details,
    /// The HTTP status code, which is 422 for an invalid object.
    pub code: u16,
}

/// The object that a [`Status`] is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Details {
    /// Its name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Its API group, empty for the core group.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// One for each violation.
    pub causes: Vec<Cause>,
}

/// One violation in a [`Status`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// The type of error, such as `FieldValueInvalid`.
    pub reason: &'static str,
    /// What is wrong, without the path.
    pub message: String,
    /// The path to the value.
    pub field: String,
}

impl Status {
    /// A refusal that is not about an object's fields, such as 400 and `BadRequest`.
    pub fn failure(code: u16, reason: &'static str, message: String) -> Self {
        let details = Details::default();
        Self {
            kind: "Status",
            api_version: "v1",
            status: "Failure",
            message,
            reason,
            details,
            code,
        }
    }
    /// The refusal of the object `name`, as apimachinery's `errors.NewInvalid` words it.
    pub fn invalid(group: &str, kind: &str, name: &str, violations: &Violations) -> Self {
        let cause = |violation: &Violation| Cause {
            reason: violation.kind.name(),
            message: violation.body(),
            field: violation.field.clone(),
        };
        let causes = violations.iter().map(cause).collect();
        let dot = if group.is_empty() { "" } else { "." };
        Self {
            kind: "Status",
            api_version: "v1",
            status: "Failure",
            message: format!(
                "{kind}{dot}{group} {} is invalid: {violations}",
                quote(name.as_bytes())
            ),
            reason: "Invalid",
            details: Details {
                name: name.to_owned(),
                group: group.to_owned(),
                kind: kind.to_owned(),
                causes,
            },
            code: 422,
        }
    }
}
