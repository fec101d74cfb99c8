//! Why a request is rejected.

use std::collections::HashSet;
use std::fmt;

use dv_engine::{DecodeError, Violation};

/// Why an object is not valid.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It breaks rules that are enforced.
    #[error(transparent)]
    Invalid(Violations),
    /// Its bytes are not an object of the type, or are past a limit.
    #[error(transparent)]
    Undecodable(#[from] DecodeError),
    /// Its `Serialize` implementation failed, or does not produce JSON.
    #[error("cannot serialize the object: {0}")]
    Unserializable(#[from] serde_json::Error),
}

/// One or more violations, in upstream's order. They display as upstream's aggregate error does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violations {
    list: Vec<Violation>,
    truncated: bool,
}

impl Violations {
    /// A list of violations, unless it is empty. `truncated` says that there were more.
    pub fn new(list: Vec<Violation>, truncated: bool) -> Option<Self> {
        (!list.is_empty()).then_some(Self { list, truncated })
    }

    /// Fails if there are any.
    #[inline]
    pub(crate) fn reject(list: Vec<Violation>, truncated: bool) -> Result<(), Error> {
        if list.is_empty() { Ok(()) } else { Err(Error::Invalid(Self { list, truncated })) }
    }

    /// Whether the object has more violations than were kept.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }
}

impl std::ops::Deref for Violations {
    type Target = [Violation];

    fn deref(&self) -> &[Violation] {
        &self.list
    }
}

impl IntoIterator for Violations {
    type Item = Violation;
    type IntoIter = std::vec::IntoIter<Violation>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut seen = HashSet::new();
        let mut messages: Vec<_> = self.iter().map(Violation::to_string).collect();
        messages.retain(|message| seen.insert(message.clone()));
        messages.extend(self.truncated.then(|| "and more, past the limit on violations".into()));
        match &messages[..] {
            [only] => f.write_str(only),
            _ => write!(f, "[{}]", messages.join(", ")),
        }
    }
}

impl std::error::Error for Violations {}
