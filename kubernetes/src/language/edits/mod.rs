//! What the server does to an object before it validates: defaults, conversion, and the clearing
//! and dropping of fields.
//!
//! Edits copy on write, in the arena. An object that needs none, as most stored ones do, is only read.

mod by_type;
mod draft;
mod round_up;
mod state;

use dv_engine::lowering::{Agenda, Cue, Marks, Presence};
use dv_engine::schema::{MessageId, Shape};
use dv_engine::{Handle, Input, Value};

pub(crate) use self::by_type::ByType;
pub(crate) use self::draft::{Draft, Rewrite};
pub(crate) use self::state::Edits;
use super::condition::Cond;
use super::node::Node;
use super::scope::Scope;

type Function = Box<dyn Fn(&mut Draft<'_, '_>) + Send + Sync>;

/// A literal that has met the shape of its field.
enum Constant {
    Text(Box<str>),
    Scalar(Value<'static>),
    /// A struct's value names its type, so it is decoded anew for each object.
    Json(Box<str>, Shape),
}

impl Constant {
    fn new(json: String, shape: Shape) -> Self {
        match (serde_json::from_str(&json), shape.pointee()) {
            (Ok(serde_json::Value::String(text)), Shape::String) => Self::Text(text.into()),
            (Ok(serde_json::Value::Bool(flag)), Shape::Bool) => Self::Scalar(Value::Bool(flag)),
            (Ok(serde_json::Value::Number(n)), Shape::Int(_)) => {
                Self::Scalar(Value::Int(n.as_i64().unwrap_or_default()))
            }
            _ => Self::Json(json.into(), shape),
        }
    }

    fn value<'a>(&self, node: &Node<'_, 'a>) -> Value<'a> {
        match self {
            Self::Text(text) => Value::Str(node.arena().alloc_str(text).as_bytes()),
            Self::Scalar(value) => *value,
            Self::Json(json, shape) => {
                let input = Input::Json(node.arena().alloc_str(json).as_bytes());
                let value = node.cx.reader.scan(shape, input);
                debug_assert!(value.is_ok(), "{json} does not fit its field");
                value.unwrap_or(Value::Nil)
            }
        }
    }
}

enum Edit {
    /// The defaults of one field, or of several of the struct's own, which then is copied only once.
    Defaults(Vec<(Handle, Constant)>),
    Set(Handle, Constant),
    Clear(Handle),
    /// Clears a field because its feature gate is off.
    Drop(Handle),
    Keep(Handle),
    /// Edits a struct, or each one in a list or map.
    Within {
        field: Handle,
        is_each: bool,
        inner: Inner,
    },
    When(Cond, Body),
    Function(Cue, Function),
    /// A function that has nothing to do unless this field holds an [odd number](Marks::ODD_NUMBER).
    OfOddNumber(Handle, Function),
}

impl Edit {
    /// Takes over the default that follows it, if the two can be made at once.
    fn absorbs(&mut self, next: &mut Self) -> bool {
        let (Self::Defaults(all), Self::Defaults(more)) = (self, next) else { return false };
        let is_apart = |a: &Handle, b: &Handle| {
            a.is_direct() && b.is_direct() && a.first_index() != b.first_index()
        };
        let fits = more.iter().all(|(new, _)| all.iter().all(|(own, _)| is_apart(own, new)));
        if fits {
            all.append(more);
        }
        fits
    }

    /// The bits, any one of which spares a struct all the edits of its own fields. A cue cannot say
    /// that a volume needs a default only if it has none of thirty sources.
    fn excuses(edits: &[Self], message: MessageId) -> Presence {
        let own = edits.iter().filter(|edit| edit.own_cue(message) != Cue::NEVER);
        own.fold(Presence::EVERYTHING, |common, edit| match edit {
            Self::When(condition, _) => common & condition.refuted_by(message),
            _ => Presence::NONE,
        })
    }

    /// What a struct of type `message` must be like for the edit to change it, or something in it.
    fn cue(&self, message: MessageId) -> Cue {
        match self {
            Self::Within { field, .. } => self.own_cue(message).or(Cue::set(field.presence())),
            Self::When(condition, body) => condition.cue(message).and(body.edits.cue()),
            Self::OfOddNumber(field, _) => Cue::set(field.presence()),
            _ => self.own_cue(message),
        }
    }

    /// The same, apart from the changes that [marks](Self::marks) tell of.
    fn own_cue(&self, message: MessageId) -> Cue {
        match self {
            Self::Defaults(all) => {
                all.iter().fold(Cue::NEVER, |cue, (field, _)| cue.or(Cue::unset(field.presence())))
            }
            Self::Clear(field) | Self::Drop(field) => Cue::set(field.presence()),
            // Go sees an absent struct that is no pointer as one of zeros, which edits can change too.
            Self::Within { field, is_each: false, inner }
                if !field.is_pointer() && inner.edits_absent() =>
            {
                Cue::unset(field.presence())
            }
            Self::Within { .. } | Self::OfOddNumber(..) => Cue::NEVER,
            Self::When(_, body) if body.own == Cue::NEVER => Cue::NEVER,
            Self::When(condition, body) if condition.compares_text() && body.own != Cue::ALWAYS => {
                body.own
            }
            Self::When(condition, body) => condition.cue(message).and(body.own),
            Self::Function(cue, _) => *cue,
            Self::Set(..) | Self::Keep(_) => Cue::ALWAYS,
        }
    }

    /// The marks of what it may change below.
    fn marks(&self) -> Marks {
        match self {
            Self::Within {
                inner: Inner::Stated(_, marks) | Inner::OfItsType { marks, .. },
                ..
            } => *marks,
            Self::When(_, body) => body.below,
            Self::OfOddNumber(..) => Marks::ODD_NUMBER,
            _ => Marks::NONE,
        }
    }
}

/// The edits of one struct.
#[derive(Default)]
struct Body {
    edits: Agenda<Edit>,
    /// They change nothing unless the struct meets this cue or has one of these marks.
    own: Cue,
    /// Any of these bits cancels that cue.
    excuses: Presence,
    below: Marks,
}

impl Body {
    fn new(mut edits: Vec<Edit>, message: MessageId) -> Self {
        edits.dedup_by(|later, earlier| earlier.absorbs(later));
        let own = edits.iter().fold(Cue::NEVER, |all, edit| all.or(edit.own_cue(message)));
        let below = edits.iter().fold(Marks::NONE, |all, edit| all | edit.marks());
        Self {
            excuses: Edit::excuses(&edits, message),
            edits: edits.into_iter().map(|edit| (edit.cue(message), edit)).collect(),
            own,
            below,
        }
    }

    #[inline(always)]
    fn is_due(&self, value: &Value<'_>) -> bool {
        let presence = value.presence();
        self.own.is_met(presence) && !presence.meets(self.excuses)
            || value.marks().meets(self.below)
    }
}

/// The edits of a struct within another, and the marks of one that they may change.
enum Inner {
    Stated(Body, Marks),
    /// Those of its type, by index, so that a type may hold itself.
    OfItsType {
        id: MessageId,
        marks: Marks,
        edits_absent: bool,
    },
}

impl Inner {
    fn stated(edits: Vec<Edit>, scope: Scope<'_>) -> Self {
        let body = Body::new(edits, scope.message);
        let marks = body.below | scope.build.mark(scope.message, body.own);
        Self::Stated(body, marks)
    }

    fn edits_absent(&self) -> bool {
        match self {
            Self::Stated(body, _) => body.own.is_met(Presence::NONE),
            Self::OfItsType { edits_absent, .. } => *edits_absent,
        }
    }

    #[inline(always)]
    fn body<'e>(&'e self, by_type: &'e [Body]) -> &'e Body {
        match self {
            Self::Stated(body, _) => body,
            Self::OfItsType { id, .. } => &by_type[id.0 as usize],
        }
    }
}
