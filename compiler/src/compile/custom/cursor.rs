//! Moves from a custom rule's value to one below it, to report there or to run other rules there.

use std::fmt;

use dv_engine::lowering::walk::ratchet;
use dv_engine::lowering::{At, Cx, Segment};
use dv_engine::schema::Shape;
use dv_engine::{BadValue, Fault, Handle, Value, View, Violation};
use smallvec::SmallVec;

use super::NestedRules;
use super::call::CallSite;

/// One move of a [`Cursor`]. It is made from a [`Handle`], the name of a field, the index of an item,
/// or the key of an entry as text or as a [`View`].
pub struct Hop<'h>(To<'h>);

enum To<'h> {
    Field(Handle),
    Name(&'h str),
    Index(usize),
    Key(Value<'h>),
}

impl<T> From<Handle<T>> for Hop<'_> {
    fn from(handle: Handle<T>) -> Self {
        Self(To::Field(handle.any()))
    }
}

impl<'h> From<&'h str> for Hop<'h> {
    fn from(name: &'h str) -> Self {
        Self(To::Name(name))
    }
}

impl From<usize> for Hop<'_> {
    fn from(index: usize) -> Self {
        Self(To::Index(index))
    }
}

impl<'h> From<View<'h>> for Hop<'h> {
    fn from(key: View<'h>) -> Self {
        Self(To::Key(key.value()))
    }
}

/// A value at or below the one that a custom rule was called on. It need not be set.
///
/// A move that the type does not allow, such as to a field that it lacks, fails the object with an
/// Internal error.
#[must_use = "a cursor does nothing until it reports or validates"]
pub struct Cursor<'c, 'a> {
    site: CallSite<'c, 'a>,
    /// The way from the tagged value.
    segments: SmallVec<[Segment<'a>; 8]>,
    new: Value<'a>,
    old: Value<'a>,
    /// The value's type, or `None` after a move that was not allowed.
    shape: Option<&'c Shape>,
    /// Every field on the way was named by a handle, so the scanner has kept what rules need of it.
    is_recorded: bool,
}

impl<'c, 'a> Cursor<'c, 'a> {
    pub(super) fn new(site: CallSite<'c, 'a>) -> Self {
        let (new, old, shape) = (site.at.new, site.at.old, Some(&site.bound.shape));
        Self { site, segments: SmallVec::new(), new, old, shape, is_recorded: true }
    }

    /// Moves to a field of a struct, an item of a list or an entry of a map.
    pub fn at<'h>(self, hop: impl Into<Hop<'h>>) -> Self {
        let Some(shape) = self.shape else { return self };
        match (hop.into().0, shape.pointee()) {
            (To::Field(handle), _) if shape.message() == Some(handle.owner()) => {
                handle.name().split('.').fold(self, Self::field)
            }
            (To::Field(handle), _) => {
                self.refuse(|| format!("the handle `{}` is for another type", handle.name()))
            }
            (To::Name(key), Shape::Map(..) | Shape::Any) => self.entry(Value::Str(key.as_bytes())),
            (To::Name(path), _) => {
                Self { is_recorded: false, ..path.split('.').fold(self, Self::field) }
            }
            (To::Key(key), Shape::Map(..) | Shape::Any) => self.entry(key),
            (To::Index(key), Shape::Map(..)) => self.entry(Value::Int(key as i64)),
            (To::Index(index), Shape::List(_) | Shape::Any) => {
                let item = self.new.items().get(index).copied().unwrap_or(Value::Nil);
                // Items pair with old ones by their keys, and never by their position.
                self.moved(
                    Segment::Index(index),
                    [item, Value::Nil],
                    shape.element().unwrap_or(shape),
                )
            }
            _ => self.refuse(|| "an index needs a list, and a key needs a map".to_owned()),
        }
    }

    /// Reports a fault of the value.
    pub fn report(self, fault: Fault) {
        let rule = self.site.bound.rule;
        self.visit(|cx, at| _ = cx.report(rule, at, |_| fault));
    }

    /// Reports that the value is invalid, and why.
    pub fn invalid(self, detail: impl Into<String>) {
        let reader = self.site.cx.reader;
        let shown = self.new.as_str().map_or_else(|| reader.bad_value(self.new), BadValue::quoted);
        self.report(Fault::invalid(shown, detail));
    }

    /// Runs the rules of the value's type on it, unless it is unset or an update leaves it unchanged.
    ///
    /// Use it where they do not run by themselves: on a member of a `oneof`, or under
    /// `+k8s:opaqueType`. The cursor must have reached each field on the way by its handle.
    pub fn validate(self, rules: NestedRules) {
        let mistake = match self.shape {
            Some(shape) if shape.message() != Some(rules.message) => {
                "these rules are for another type"
            }
            _ if !self.is_recorded => "`validate` needs each field on the way named by a handle",
            _ if self.segments.is_empty() && self.site.bound.is_on_type => {
                "a type's rule cannot run that type's rules on its own value"
            }
            _ if self.new.is_nil() => return,
            _ => return self.visit(|cx, at| _ = ratchet(cx, rules.block, !at.old.is_nil(), at)),
        };
        self.site.misuse.note(|| mistake.to_owned());
    }

    /// Reports violations that were found in the value by other means, with its path in front of
    /// theirs. They may come from a [`TypeValidator`](crate::TypeValidator) that was given the bytes
    /// of a `google.protobuf.Any`.
    pub fn report_all(self, violations: impl IntoIterator<Item = Violation>) {
        let rule = self.site.bound.rule;
        self.visit(|cx, at| {
            for Violation { field, kind, value, detail, origin, .. } in violations {
                let fault = Fault::new(kind, detail).value(value).origin(origin);
                cx.report_elsewhere(rule, |_| (joined(&at.path(), &field), fault));
            }
        });
    }

    fn field(self, name: &str) -> Self {
        let (reader, Some(shape)) = (self.site.cx.reader, self.shape) else { return self };
        let Some(field) = shape.message().and_then(|id| reader.field_named(id, name)) else {
            self.site.misuse.note_no_field(reader, shape, name);
            return Self { shape: None, ..self };
        };
        let values = [self.new, self.old].map(|parent| reader.view(parent).get(name).value());
        self.moved(Segment::Field(&field.name), values, &field.shape)
    }

    fn entry(self, key: Value<'_>) -> Self {
        let (arena, Some(shape)) = (self.site.cx.reader.arena(), self.shape) else { return self };
        // The key may be the rule's own text, which the path must outlive.
        let key = match key {
            Value::Str(text) => Value::Str(arena.alloc_slice_copy(text)),
            Value::Bool(key) => Value::Bool(key),
            Value::Int(key) => Value::Int(key),
            Value::BigUint(key) => Value::BigUint(key),
            _ => return self.refuse(|| "a key is a string, an integer or a boolean".to_owned()),
        };
        let values = [self.new, self.old].map(|map| map.get(key).unwrap_or(Value::Nil));
        self.moved(Segment::Key(arena.alloc(key)), values, shape.element().unwrap_or(shape))
    }

    fn moved(mut self, segment: Segment<'a>, [new, old]: [Value<'a>; 2], shape: &'c Shape) -> Self {
        self.segments.push(segment);
        Self { new, old, shape: Some(shape), ..self }
    }

    fn refuse(self, why: impl FnOnce() -> String) -> Self {
        self.site.misuse.note(why);
        Self { shape: None, ..self }
    }

    /// Calls `action` with the value and its whole path, unless a move was refused.
    fn visit(self, action: impl FnOnce(&mut Cx<'a>, &At<'_, 'a>)) {
        // Paths are linked through the stack, so each segment takes a frame.
        fn descend<'a>(
            at: &At<'_, 'a>,
            segments: &[Segment<'a>],
            action: impl FnOnce(&At<'_, 'a>),
        ) {
            match segments {
                [] => action(at),
                [first, rest @ ..] => descend(&at.below(*first), rest, action),
            }
        }
        let Self { site: CallSite { cx, at, .. }, segments, new, old, shape, .. } = self;
        if shape.is_some() {
            descend(at, &segments, |at| action(cx, &at.child(Segment::Same, new, old)));
        }
    }
}

/// The path `inner`, for a root that is itself at `outer`. Either may be `<nil>`, the root.
fn joined(outer: &str, inner: &str) -> String {
    match (outer, inner) {
        ("<nil>", only) | (only, "<nil>") => only.to_owned(),
        _ if inner.starts_with('[') => format!("{outer}{inner}"),
        _ => format!("{outer}.{inner}"),
    }
}

/// Shows no content, which may be secret.
impl fmt::Debug for Cursor<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cursor").finish_non_exhaustive()
    }
}

/// Shows no content, which may be secret.
impl fmt::Debug for Hop<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hop").finish_non_exhaustive()
    }
}
