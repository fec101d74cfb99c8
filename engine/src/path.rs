//! Where a rule stands. Places are linked through the stack and become text only on failure.

use std::fmt::{self, Write};

use crate::Value;
use smallvec::SmallVec;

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
        self.route().to_string()
    }

    /// The path, step by step.
    pub fn route(&self) -> Path {
        let mut path = Path::default();
        self.write(&mut path);
        path
    }

    fn write(&self, path: &mut Path) {
        if let Some(parent) = self.parent {
            parent.write(path);
        }
        match self.segment {
            Segment::Field(name) => path.push(PathStep::Field(name)),
            Segment::Unnamed(name) if path.ends.is_empty() => path.push(PathStep::Field(name)),
            Segment::Same | Segment::Unnamed(_) => {}
            Segment::Index(index) => path.push(PathStep::Index(index)),
            Segment::Key(key) => path.push_key(key),
        }
    }
}

/// The way from the root of an object to a value. It displays as upstream's paths do.
///
/// A map's key may hold dots and brackets, so the text alone does not tell the steps apart.
#[derive(Clone, Debug, Default)]
pub struct Path {
    text: String,
    /// Where each step ends in the text, and what sort it is.
    ends: SmallVec<[(u32, Sort); 12]>,
}

#[derive(Clone, Copy, Debug)]
enum Sort {
    Field,
    Index,
    Key,
}

/// One step of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStep<'p> {
    /// A field, by its JSON name.
    Field(&'p str),
    /// An item of a list.
    Index(usize),
    /// An entry of a map. The key is the object's own text.
    Key(&'p str),
}

impl Path {
    /// Adds a step.
    pub fn push(&mut self, step: PathStep<'_>) {
        self.text.reserve(if self.text.is_empty() { 64 } else { 0 });
        let sort = match step {
            PathStep::Field(name) => {
                if !self.text.is_empty() {
                    self.text.push('.');
                }
                self.text.push_str(name);
                Sort::Field
            }
            PathStep::Index(index) => {
                // Writing to a string cannot fail.
                let _ = write!(self.text, "[{index}]");
                Sort::Index
            }
            PathStep::Key(key) => {
                self.text.extend(["[", key, "]"]);
                Sort::Key
            }
        };
        self.ends.push((self.text.len() as u32, sort));
    }

    /// Adds the step to the entry of a map with this key.
    pub fn push_key(&mut self, key: &Value<'_>) {
        let text = match key {
            Value::Str(key) => String::from_utf8_lossy(key),
            Value::Bool(key) => key.to_string().into(),
            key => key.as_int().unwrap_or_default().to_string().into(),
        };
        self.push(PathStep::Key(&text));
    }

    /// Its steps, from the root down.
    pub fn steps(&self) -> impl Iterator<Item = PathStep<'_>> + Clone {
        self.ends.iter().scan(0, |start, &(end, sort)| {
            let from = std::mem::replace(start, end as usize);
            let text = &self.text[from..end as usize];
            Some(match sort {
                Sort::Field => PathStep::Field(&text[usize::from(from > 0)..]),
                Sort::Index => PathStep::Index(text[1..text.len() - 1].parse().unwrap_or_default()),
                Sort::Key => PathStep::Key(&text[1..text.len() - 1]),
            })
        })
    }

    /// Its text, which is `<nil>` for the root.
    pub fn as_str(&self) -> &str {
        if self.text.is_empty() { "<nil>" } else { &self.text }
    }
}

/// Reads a path that a person or another program wrote. Brackets around a number make an index.
impl From<&str> for Path {
    fn from(text: &str) -> Self {
        let mut path = Self::default();
        let mut rest = if text == "<nil>" { "" } else { text };
        while !rest.is_empty() {
            // A key ends at the first bracket that another step, or nothing, follows.
            let closes =
                |&at: &usize| matches!(rest.as_bytes().get(at + 1), None | Some(b'.' | b'['));
            let close = rest
                .starts_with('[')
                .then(|| rest.match_indices(']').map(|(at, _)| at).find(closes));
            let (sort, len) = match close.flatten() {
                Some(at) if rest[1..at].parse::<usize>().is_ok() => (Sort::Index, at + 1),
                Some(at) => (Sort::Key, at + 1),
                None => {
                    let mut marks = rest.match_indices(['.', '[']).map(|(at, _)| at);
                    (Sort::Field, marks.find(|&at| at > 0).unwrap_or(rest.len()))
                }
            };
            path.text.push_str(&rest[..len]);
            path.ends.push((path.text.len() as u32, sort));
            rest = &rest[len..];
        }
        path
    }
}

impl PartialEq for Path {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Path {}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
