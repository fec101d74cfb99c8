//! What the server does to an object before it validates: defaults, conversion, and the clearing
//! and dropping of fields.
//!
//! Edits copy on write, in the arena. An object that needs none, as most stored ones do, is only read.

mod by_type;
mod draft;
mod round_up;
mod state;

use dv_engine::lowering::{Agenda, Cue, Presence};
use dv_engine::schema::{MessageId, Shape};
use dv_engine::{Handle, Input, Value};

pub(crate) use self::by_type::ByType;
pub(crate) use self::draft::{Draft, Rewrite};
pub(crate) use self::state::Edits;
use super::condition::Cond;
use super::node::Node;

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
    Default(Handle, Constant),
    Set(Handle, Constant),
    Clear(Handle),
    /// Clears a field because its feature gate is off.
    Drop(Handle),
    Keep(Handle),
    /// Rounds the quantities of a map.
    RoundUp(Handle),
    Within {
        field: Handle,
        is_each: bool,
        body: Body,
    },
    When(Cond, Agenda<Edit>),
    Function(Cue, Function),
}

impl Edit {
    /// What a struct of type `message` must be like for the edit to change it.
    fn cue(&self, message: MessageId) -> Cue {
        match self {
            Self::Default(field, _) => Cue::unset(field.presence()),
            Self::Clear(field) | Self::Drop(field) | Self::RoundUp(field) => {
                Cue::set(field.presence())
            }
            Self::Within { field, is_each, body } => {
                let edits_absent = match body {
                    Body::Edits(edits) => edits.cue().is_met(Presence::NONE),
                    Body::OfItsType => false,
                };
                match edits_absent && !is_each && !field.is_pointer() {
                    true => Cue::ALWAYS,
                    false => Cue::set(field.presence()),
                }
            }
            Self::When(condition, edits) => condition.cue(message).and(edits.cue()),
            Self::Function(cue, _) => *cue,
            Self::Set(..) | Self::Keep(_) => Cue::ALWAYS,
        }
    }
}

fn agenda(edits: Vec<Edit>, message: MessageId) -> Agenda<Edit> {
    edits.into_iter().map(|edit| (edit.cue(message), edit)).collect()
}

enum Body {
    Edits(Agenda<Edit>),
    /// The edits of the struct's own type, by index, so that a type may hold itself.
    OfItsType,
}
