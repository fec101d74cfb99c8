//! Binds the fields that a custom rule reads, so that a wrong name or type is found at start-up.

use std::fmt;

use dv_engine::Handle;
use dv_engine::handle::{Any, BindError, Bytes, Flag, Integer, Reading, Real, Text};
use dv_engine::lowering::BlockId;
use dv_engine::schema::{Message, MessageId, Shape};

use crate::Diagnostic;
use crate::pack::suggest::closest;

/// The fields of a struct, from which a custom rule takes a [`Handle`] for each one that it reads.
///
/// A name is the JSON or proto name of a field, or a path of them such as `opens_at.seconds`. One that
/// does not exist, or is of another type, fails [`build`](crate::ValidatorBuilder::build).
pub struct Fields<'f> {
    messages: &'f mut [Message],
    /// The struct, or `None` if the value neither is one nor holds any.
    owner: Option<MessageId>,
    /// Gives the block that will run a struct type's rules.
    block_of: &'f mut dyn FnMut(&Message) -> BlockId,
    errors: &'f mut Vec<Diagnostic>,
}

/// The rules of a struct type, for [`Cursor::validate`](crate::Cursor::validate).
#[derive(Clone, Copy, Debug)]
pub struct NestedRules {
    pub(super) message: MessageId,
    pub(super) block: BlockId,
}

impl<'f> Fields<'f> {
    /// The fields of a value of type `shape` or, if that is a list or a map, of its elements.
    pub(crate) fn new(
        messages: &'f mut [Message],
        shape: &Shape,
        block_of: &'f mut dyn FnMut(&Message) -> BlockId,
        errors: &'f mut Vec<Diagnostic>,
    ) -> Self {
        Self { messages, owner: struct_within(shape), block_of, errors }
    }

    /// A field that reads as a `T`, for any of the types in [`handle`](crate::handle).
    pub fn bind<T: Reading>(&mut self, name: &'static str) -> Handle<T> {
        let bound = self.owner.ok_or(BindError::WrongType("a field of a struct"));
        bound.and_then(|owner| Handle::bind(self.messages, owner, name)).unwrap_or_else(|error| {
            self.errors.push(explain(error, name, self.messages));
            Handle::unbound(self.owner.unwrap_or(MessageId(0)), name)
        })
    }

    /// A string, which reads as a `&str`.
    pub fn text(&mut self, name: &'static str) -> Handle<Text> {
        self.bind(name)
    }

    /// Bytes or a string, which read as a `&[u8]`.
    pub fn bytes(&mut self, name: &'static str) -> Handle<Bytes> {
        self.bind(name)
    }

    /// An integer or an enum, which reads as an `i64`. One above `i64::MAX` reads as that.
    pub fn integer(&mut self, name: &'static str) -> Handle<Integer> {
        self.bind(name)
    }

    /// A float, which reads as an `f64`.
    pub fn real(&mut self, name: &'static str) -> Handle<Real> {
        self.bind(name)
    }

    /// A boolean.
    pub fn flag(&mut self, name: &'static str) -> Handle<Flag> {
        self.bind(name)
    }

    /// A field of any type, such as a struct, a list or a map, for [`View::field`](crate::View::field).
    pub fn any(&mut self, name: &'static str) -> Handle<Any> {
        self.bind(name)
    }

    /// The fields of the struct that `field` is or, if that is a list or a map, of its elements.
    pub fn within<T>(&mut self, field: Handle<T>) -> Fields<'_> {
        let owner = field.shape(self.messages).and_then(struct_within);
        Fields { messages: self.messages, owner, block_of: self.block_of, errors: self.errors }
    }

    /// The rules of this struct's type.
    pub fn rules(&mut self) -> NestedRules {
        let (message, block) = match self.owner {
            Some(owner) => (owner, (self.block_of)(&self.messages[owner.0 as usize])),
            None => {
                self.errors.push(Diagnostic::general("`rules` needs a struct"));
                (MessageId(0), (self.block_of)(&Message::default()))
            }
        };
        NestedRules { message, block }
    }
}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fields").finish_non_exhaustive()
    }
}

fn struct_within(shape: &Shape) -> Option<MessageId> {
    shape.message().or_else(|| struct_within(shape.element()?))
}

fn explain(error: BindError, path: &str, messages: &[Message]) -> Diagnostic {
    match error {
        BindError::NoSuchField(id, name) => {
            let Message { name: ty, fields, .. } = &messages[id.0 as usize];
            let similar = closest(name, fields.iter().map(|field| field.name.as_str()));
            let help = similar.map(|similar| format!("did you mean `{similar}`?"));
            Diagnostic { help, ..Diagnostic::general(format!("{ty} has no field `{name}`")) }
        }
        BindError::WrongType(wanted) => Diagnostic::general(format!("`{path}` is not {wanted}")),
        BindError::TooDeep => {
            Diagnostic::general(format!("`{path}` passes through too many structs"))
                .help("bind its parts one by one, with `within`")
        }
    }
}
