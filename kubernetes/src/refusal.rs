//! Why a server refuses a request.

use dv_engine::Violation;

use crate::judgement::Unreadable;

/// Why an object is not accepted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It breaks rules.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))]
    Invalid(Vec<Violation>),
    /// The server cannot read it.
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// The server has no route for its kind and version.
    #[error("{0}")]
    NotServed(String),
    /// dv cannot tell what the server would say, and so does not call it valid.
    #[error("{0}")]
    Unchecked(String),
}

impl Refusal {
    /// The rules that the object breaks. There are none if it did not get as far as validation.
    pub fn violations(&self) -> &[Violation] {
        match self {
            Self::Invalid(violations) => violations,
            _ => &[],
        }
    }
}
