//! What validation found in an object.

use std::fmt;

use crate::schema::Shape;
use crate::{Entry, Input, Reader, Value, View, Violation};

/// What validation found in an object that could be decoded.
#[derive(Debug)]
pub struct Verdict<'a> {
    /// The violations, shadow ones included, in upstream's order.
    pub violations: Vec<Violation>,
    /// Why some rules could not be evaluated. The object is not known to be valid unless this is empty.
    pub unchecked: Vec<String>,
    /// There were more violations than the program's limit.
    pub truncated: bool,
    /// A rule panicked, and the only violation says so.
    pub panicked: bool,
    /// The object.
    pub object: Validated<'a>,
}

/// An object that has been validated. If that did not take decoding it, reading it does.
#[derive(Clone, Copy)]
pub struct Validated<'a> {
    pub(crate) reader: Reader<'a>,
    pub(crate) state: State<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum State<'a> {
    Decoded(Value<'a>),
    /// `kept` has those of its fields that are decoded, by name, and perhaps others as nil.
    Proven {
        root: &'a Shape,
        input: Input<'a>,
        kept: &'a [Entry<'a>],
    },
}

impl<'a> Verdict<'a> {
    /// The verdict on an object in which nothing was found.
    #[inline]
    pub fn of_valid(object: Validated<'a>) -> Self {
        let (violations, unchecked) = (Vec::new(), Vec::new());
        Self { violations, unchecked, truncated: false, panicked: false, object }
    }
}

impl<'a> Reader<'a> {
    /// An object that this reader has decoded, to hand on with its verdict.
    pub fn validated(self, object: Value<'a>) -> Validated<'a> {
        Validated { reader: self, state: State::Decoded(object) }
    }
}

impl<'a> Validated<'a> {
    /// Whether it was found valid from its bytes alone, without being decoded.
    pub fn is_proven(self) -> bool {
        matches!(self.state, State::Proven { .. })
    }

    /// All of it.
    #[inline]
    pub fn view(self) -> View<'a> {
        self.reader.view(match self.state {
            State::Decoded(value) => value,
            State::Proven { root, input, .. } => {
                self.reader.scan(root, input).expect("a proof passes only what can be decoded")
            }
        })
    }

    /// One of its fields, which may be quicker.
    #[inline]
    pub fn get(self, name: &str) -> View<'a> {
        let State::Proven { kept, .. } = self.state else { return self.view().get(name) };
        match kept.iter().rfind(|entry| entry.key.as_str() == Some(name.as_bytes())) {
            Some(entry) if !entry.value.is_nil() => self.reader.view(entry.value),
            _ => self.view().get(name),
        }
    }
}

/// Shows no content, which may be secret.
impl fmt::Debug for Validated<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validated").finish_non_exhaustive()
    }
}
