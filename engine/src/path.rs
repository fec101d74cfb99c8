//! Where a rule stands. Places are linked through the stack and become text only on failure.

use std::fmt::Write;

use crate::Value;

/// A new value, its old counterpart, and the way to them from the root.
#[derive(Clone, Copy, Debug)]
pub struct At<'p, 'a> {
    /// The value being validated.
    pub new: Value<'a>,
    /// The value it replaces; nil on create and where nothing correlates.
    pub old: Value<'a>,
    segment: Segment<'p>,
    parent: Option<&'p At<'p, 'a>>,
}

/// One step of a path.
#[derive(Clone, Copy, Debug)]
pub enum Segment<'p> {
    /// No step: map keys are reported at their map.
    Same,
    /// `.name`.
    Field(&'p str),
    /// A field with no JSON name. It adds nothing, except that upstream writes this name of its
    /// type when the path would otherwise be empty.
    Unnamed(&'p str),
    /// `[3]`.
    Index(usize),
    /// `[key]`.
    Key(&'p Value<'p>),
}

impl<'p, 'a> At<'p, 'a> {
    pub(crate) fn root(new: Value<'a>, old: Value<'a>) -> Self {
        Self { new, old, segment: Segment::Same, parent: None }
    }

    /// A place one step further down.
    #[inline]
    pub fn child(&'p self, segment: Segment<'p>, new: Value<'a>, old: Value<'a>) -> Self {
        Self { new, old, segment, parent: Some(self) }
    }

    /// A place one step further down, to report at.
    #[inline]
    pub fn below(&'p self, segment: Segment<'p>) -> Self {
        self.child(segment, Value::Nil, Value::Nil)
    }

    /// The path as upstream prints it: `spec.ports[0].name`, or `<nil>` for the root.
    pub fn path(&self) -> String {
        let mut path = String::new();
        self.write(&mut path);
        if path.is_empty() { "<nil>".into() } else { path }
    }

    fn write(&self, path: &mut String) {
        if let Some(parent) = self.parent {
            parent.write(path);
        }
        // Writing to a string cannot fail.
        let _ = match self.segment {
            Segment::Field(name) | Segment::Unnamed(name) if path.is_empty() => {
                path.write_str(name)
            }
            Segment::Field(name) => write!(path, ".{name}"),
            Segment::Same | Segment::Unnamed(_) => Ok(()),
            Segment::Index(index) => write!(path, "[{index}]"),
            Segment::Key(Value::Str(key)) => write!(path, "[{}]", String::from_utf8_lossy(key)),
            Segment::Key(Value::Bool(key)) => write!(path, "[{key}]"),
            Segment::Key(key) => write!(path, "[{}]", key.as_int().unwrap_or_default()),
        };
    }
}
