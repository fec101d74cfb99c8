//! Why a server refuses a request, and the `Status` with which it says so.

use dv_compiler::Violations;
use dv_compiler::status::Status;
use dv_engine::Violation;

use crate::judgement::Unreadable;
use crate::settings::SetupError;

/// Why an object is not accepted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It breaks rules.
    #[error(transparent)]
    Invalid(Box<Invalid>),
    /// The server cannot read it.
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// It is not of the kind that was asked for, names no kind, or cannot be written as JSON.
    #[error("{0}")]
    WrongKind(String),
    /// The server has no route for its kind and version.
    #[error("{0}")]
    NotServed(String),
    /// dv cannot tell what the server would say, and so does not call it valid.
    #[error("{0}")]
    Unchecked(String),
    /// The user's own tags for its kind are in error.
    #[error(transparent)]
    Setup(#[from] SetupError),
}

/// An object that breaks rules. It displays as the server's message does.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.status().message)]
#[non_exhaustive]
pub struct Invalid {
    /// Its API group, which is empty for the core group.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// The rules that it breaks.
    pub violations: Violations,
}

impl Invalid {
    fn status(&self) -> Status {
        Status::invalid(&self.group, &self.kind, &self.name, &self.violations)
    }
}

impl Refusal {
    /// The rules that the object breaks. There are none if it did not get as far as validation.
    pub fn violations(&self) -> &[Violation] {
        match self {
            Self::Invalid(invalid) => &invalid.violations,
            _ => &[],
        }
    }
}

/// The answer of a server, or of an admission webhook.
impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let (code, reason) = match &refusal {
            Refusal::Invalid(invalid) => return invalid.status(),
            Refusal::Unreadable(_) | Refusal::WrongKind(_) => (400, "BadRequest"),
            Refusal::NotServed(_) => (404, "NotFound"),
            Refusal::Unchecked(_) | Refusal::Setup(_) => (500, "InternalError"),
        };
        Status::failure(code, reason, refusal.to_string())
    }
}
