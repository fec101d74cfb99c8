//! Typed handles to the fields of a struct.
//!
//! A handle is bound once, by JSON name, and then reads its field with no search. Binding checks
//! the name and the type, so a misspelt field is an error where the rule is built, and not a value
//! that is silently missing.

use std::marker::PhantomData;

use crate::scalar::{Instant, Quantity};
use crate::schema::{Field, JsonForm, Message, MessageId, Shape};
use crate::value::{Record, Source};
use crate::{Marks, Presence, Reader, Size, Value};

/// How many structs a handle may pass through, counting those that JSON inlines.
const MAX_HOPS: usize = 8;

/// A field of one struct type, or of the structs below it, which reads as a `T`.
pub struct Handle<T = Any> {
    name: &'static str,
    owner: MessageId,
    target: Option<MessageId>,
    hops: [u16; MAX_HOPS],
    len: u8,
    is_pointer: bool,
    /// The position of its bit in the owner's presence, or 0 if it has none.
    bit: u8,
    reading: PhantomData<fn() -> T>,
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

/// Why a name cannot be bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BindError {
    /// The struct with this id has no field of this name.
    NoSuchField(MessageId, &'static str),
    /// The field is not what was asked for, which is described.
    WrongType(&'static str),
    /// The path passes through too many structs.
    TooDeep,
}

/// A way to read a field. An unset field reads as its zero value.
pub trait Reading {
    /// What a rule gets.
    type Output<'a>;

    /// The type in words, such as `a string`.
    const NOUN: &'static str;

    /// Whether a field of this shape, with any pointer taken off, can be read so.
    fn fits(shape: &Shape, messages: &[Message]) -> bool;

    /// Reads a value, which may be nil.
    fn read<'a>(reader: Reader<'a>, value: Value<'a>) -> Self::Output<'a>;
}

/// Declares a marker type and its [`Reading`].
macro_rules! reading {
    ($(#[$doc:meta])* $name:ident, $noun:literal, $fits:pat, |$reader:pat_param, $value:ident| -> $output:ty $body:block) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl Reading for $name {
            type Output<'a> = $output;

            const NOUN: &'static str = $noun;

            fn fits(shape: &Shape, _: &[Message]) -> bool {
                matches!(shape, $fits)
            }

            #[inline(always)]
            fn read<'a>($reader: Reader<'a>, $value: Value<'a>) -> $output $body
        }
    };
}

reading! {
    /// Any field, as it was decoded.
    Any, "anything", _, |_, value| -> Value<'a> { value }
}

reading! {
    /// A string. Each byte that is not UTF-8 reads as U+001A, so lengths are true.
    Text, "a string", Shape::String, |reader, value| -> &'a str {
        let bytes = value.as_str().unwrap_or_default();
        str::from_utf8(bytes).unwrap_or_else(|_| substitute(reader, bytes))
    }
}

reading! {
    /// The bytes of a string or of a byte slice.
    Bytes, "a string or bytes", Shape::String | Shape::Bytes, |_, value| -> &'a [u8] {
        match value {
            Value::Str(bytes) | Value::Bytes(bytes) => bytes,
            _ => &[],
        }
    }
}

reading! {
    /// An integer or an enum's number. One above `i64::MAX` reads as that.
    Integer, "an integer", Shape::Int(_) | Shape::Enum(_), |_, value| -> i64 {
        match value {
            Value::Int(n) => n,
            Value::BigUint(_) => i64::MAX,
            _ => 0,
        }
    }
}

reading! {
    /// A `float` or a `double`.
    Real, "a float", Shape::Float32 | Shape::Float64, |_, value| -> f64 {
        match value {
            Value::Float32(x) => x.into(),
            Value::Float(x) => x,
            _ => 0.0,
        }
    }
}

reading! {
    /// A boolean.
    Flag, "a boolean", Shape::Bool, |_, value| -> bool { matches!(value, Value::Bool(true)) }
}

reading! {
    /// A `Time` or a `MicroTime`.
    Time, "a time", Shape::Time | Shape::MicroTime, |_, value| -> Instant {
        match value {
            Value::Time(instant) | Value::MicroTime(instant) => instant,
            _ => Instant::ZERO,
        }
    }
}

reading! {
    /// A `Quantity`, in billionths. One that is out of range reads as the nearest that is not.
    Nanos, "a quantity", Shape::Quantity, |reader, value| -> i128 {
        match value {
            Value::Quantity(text) => Quantity::saturating_nanos(text, reader.arena),
            _ => 0,
        }
    }
}

/// An `IntOrString`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOrText<'a> {
    /// It holds an integer.
    Int(i64),
    /// It holds a string.
    Text(&'a str),
}

impl Reading for IntOrText<'static> {
    type Output<'a> = IntOrText<'a>;

    const NOUN: &'static str = "an integer or a string";

    fn fits(shape: &Shape, messages: &[Message]) -> bool {
        matches!(shape, Shape::Message(id) if messages[id.0 as usize].form == JsonForm::IntOrString)
    }

    #[inline]
    fn read<'a>(reader: Reader<'a>, value: Value<'a>) -> IntOrText<'a> {
        let Value::Struct(record) = value else { return IntOrText::Int(0) };
        let record = reader.with_recorded_fields(record);
        match record.slot(0) {
            Value::Int(1) => IntOrText::Text(Text::read(reader, record.slot(2))),
            _ => IntOrText::Int(Integer::read(reader, record.slot(1))),
        }
    }
}

#[cold]
fn substitute<'a>(reader: Reader<'a>, bytes: &[u8]) -> &'a str {
    let mut text = bumpalo::collections::String::with_capacity_in(bytes.len(), reader.arena);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '\u{1a}'));
    }
    text.into_bump_str()
}

impl<T: Reading> Handle<T> {
    /// Binds a path of JSON names, such as `spec.replicas`, and has the scanner record its fields.
    pub fn bind(
        messages: &mut [Message],
        owner: MessageId,
        path: &'static str,
    ) -> Result<Self, BindError> {
        let mut handle = Self::unbound(owner, path);
        let (mut holder, mut rest) = (Some(owner), Some(path));
        while let Some(path) = rest {
            let dot = memchr::memchr(b'.', path.as_bytes());
            let name = &path[..dot.unwrap_or(path.len())];
            let parent = holder.ok_or(BindError::WrongType("a struct"))?;
            (holder, rest) =
                (handle.descend(messages, parent, name)?, dot.map(|at| &path[at + 1..]));
        }
        handle.target = holder;
        handle.find_bit(messages);
        if !handle.shape(messages).is_some_and(|shape| T::fits(shape.pointee(), messages)) {
            return Err(BindError::WrongType(T::NOUN));
        }
        holder.into_iter().for_each(|target| messages[target.0 as usize].record_if_scalar());
        Ok(handle)
    }

    /// Adds the hops to the field called `name`, and gives its type if that is a struct.
    fn descend(
        &mut self,
        messages: &mut [Message],
        mut id: MessageId,
        name: &'static str,
    ) -> Result<Option<MessageId>, BindError> {
        loop {
            let (index, is_own) =
                find(messages, id, name).ok_or(BindError::NoSuchField(id, name))?;
            *self.hops.get_mut(usize::from(self.len)).ok_or(BindError::TooDeep)? = index as u16;
            let message = &mut messages[id.0 as usize];
            message.record(index);
            let shape = &message.fields[index].shape;
            (self.len, self.is_pointer) = (self.len + 1, matches!(shape, Shape::Pointer(_)));
            match shape.message() {
                Some(inlined) if !is_own => id = inlined,
                target => return Ok(target),
            }
        }
    }
}

impl Handle {
    /// Binds a struct's own field by its index. The handle has no name.
    pub fn of_field(messages: &mut [Message], owner: MessageId, index: usize) -> Self {
        let message = &mut messages[owner.0 as usize];
        message.record(index);
        let shape = &message.fields[index].shape;
        let (target, is_pointer) = (shape.message(), matches!(shape, Shape::Pointer(_)));
        let hops = [index as u16; MAX_HOPS];
        let mut handle = Self { target, is_pointer, hops, len: 1, ..Self::unbound(owner, "") };
        handle.find_bit(messages);
        handle
    }
}

/// The index of the field called `name`, with `true`, or else of the inlined struct that has it.
fn find(messages: &[Message], id: MessageId, name: &str) -> Option<(usize, bool)> {
    let fields = &messages[id.0 as usize].fields;
    let has_it = |field: &Field| {
        field.inline && field.shape.message().is_some_and(|it| find(messages, it, name).is_some())
    };
    let own = fields.iter().position(|field| field.is_called(name));
    own.map(|index| (index, true)).or_else(|| Some((fields.iter().position(has_it)?, false)))
}

impl<T> Handle<T> {
    /// A handle that always reads as unset, for a field that only other versions of a type have.
    pub fn unbound(owner: MessageId, name: &'static str) -> Self {
        // No struct has a slot this far out.
        let (hops, reading) = ([u16::MAX; MAX_HOPS], PhantomData);
        Self { name, owner, target: None, hops, len: 0, is_pointer: false, bit: 0, reading }
    }

    fn find_bit(&mut self, messages: &[Message]) {
        fn bit(messages: &[Message], id: MessageId, hops: &[u16]) -> Option<Presence> {
            let (message, (&hop, rest)) = (&messages[id.0 as usize], hops.split_first()?);
            let index = usize::from(hop);
            match rest {
                [] => message.bit(index),
                _ if message.inlined_in_presence() != Some(index) => None,
                _ => bit(messages, message.fields[index].shape.message()?, rest)?.inlined(),
            }
        }
        let found = bit(messages, self.owner, self.hops());
        self.bit = found.map_or(0, |bit| bit.0.trailing_zeros() as u8);
    }

    /// The bit of the owner's presence that tells whether the field is set, if it has one.
    #[inline(always)]
    pub fn presence(&self) -> Option<Presence> {
        (self.bit != 0).then(|| Presence(1 << self.bit))
    }

    /// Whether it names a field.
    pub fn is_bound(&self) -> bool {
        self.len > 0
    }

    /// The path that it was bound by.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The index in the [`owner`](Self::owner) of the first field on its way.
    pub fn first_index(&self) -> u16 {
        self.hops[0]
    }

    /// Whether that first field is the one that it names.
    pub fn is_direct(&self) -> bool {
        self.len == 1
    }

    /// The struct type that it reads from.
    pub fn owner(&self) -> MessageId {
        self.owner
    }

    /// The field's type, if that is a struct or a pointer to one.
    pub fn target(&self) -> Option<MessageId> {
        self.target
    }

    /// Whether the field can be nil as well as zero.
    pub fn is_pointer(&self) -> bool {
        self.is_pointer
    }

    /// The same handle, reading the value as it was decoded.
    pub fn any(self) -> Handle {
        let Self { name, owner, target, hops, len, is_pointer, bit, .. } = self;
        Handle { name, owner, target, hops, len, is_pointer, bit, reading: PhantomData }
    }

    /// The field's shape.
    pub fn shape<'m>(&self, messages: &'m [Message]) -> Option<&'m Shape> {
        let (mut holder, mut shape) = (Some(self.owner), None);
        for &hop in self.hops() {
            shape = Some(&messages[holder?.0 as usize].fields[usize::from(hop)].shape);
            holder = shape?.message();
        }
        shape
    }

    #[inline(always)]
    fn hops(&self) -> &[u16] {
        &self.hops[..usize::from(self.len).min(MAX_HOPS)]
    }

    /// The field as it was scanned: nil if the input leaves it out, and with no default applied.
    ///
    /// `parent` must be nil or an [`owner`](Self::owner), and be reached from the root by handles alone.
    #[inline(always)]
    pub fn scanned<'a>(&self, parent: &Value<'a>) -> &'a Value<'a> {
        debug_assert!(self.len == 0 || parent.message().is_none_or(|id| id == self.owner));
        let mut value = parent.slot(self.hops[0].into());
        // Nearly every handle has one hop. A loop without calls leaves its caller's registers alone.
        let mut taken = 1;
        while taken < self.len {
            std::hint::cold_path();
            value = value.slot(self.hops[usize::from(taken) % MAX_HOPS].into());
            taken += 1;
        }
        value
    }
}

impl<'a> Reader<'a> {
    /// A quantity for comparing and adding, since [`Nanos`] cannot tell huge ones apart.
    #[inline]
    pub fn size(self, value: Value<'a>) -> Size {
        match (Size::of_nanos(Nanos::read(self, value)), value) {
            (None, Value::Quantity(text)) => Size::of(text, self.arena),
            (size, _) => size.unwrap_or_default(),
        }
    }

    /// The field as Go would see it, defaults included, or `None` if `parent` is not the handle's struct.
    pub fn get<T>(self, parent: Value<'a>, handle: &Handle<T>) -> Option<Value<'a>> {
        if !parent.is_nil() && parent.message() != Some(handle.owner) {
            return None;
        }
        let step = |value, &hop: &u16| match value {
            Value::Struct(record) => self.field_at(self.with_recorded_fields(record), hop.into()),
            _ => Value::Nil,
        };
        Some(if handle.is_bound() { handle.hops().iter().fold(parent, step) } else { Value::Nil })
    }

    /// A copy of `parent` in which the field has `value`. Structs on the way to it come into being.
    pub fn with<T>(self, parent: Value<'a>, handle: &Handle<T>, value: Value<'a>) -> Value<'a> {
        match handle.hops() {
            [] => parent,
            hops => self.replace(parent, handle.owner, hops, value),
        }
    }

    /// A copy of `parent`, a struct of type `id`, with other values at some indices.
    #[inline(always)]
    pub fn with_slots(
        self,
        parent: Value<'a>,
        id: MessageId,
        changes: &[(usize, Value<'a>)],
    ) -> Value<'a> {
        let record = self.record_of(parent, id);
        let len = changes.iter().fold(record.slots.len(), |len, (index, _)| len.max(index + 1));
        let slots = match len == record.slots.len() {
            true => self.arena.alloc_slice_copy(record.slots),
            false => self.arena.alloc_slice_fill_with(len, |at| record.slot(at)),
        };
        let (mut presence, mut marks) = (record.presence, record.marks);
        for (index, value) in changes {
            slots[*index] = *value;
            presence = self.schema.presence_maps[id.0 as usize].revise(presence, *index, slots);
            marks |= Marks::within(value);
        }
        marks |= self.schema.message(id).marking.of(presence);
        // The bytes no longer say what the struct holds, so equality must not go by them.
        let source = match record.source {
            Source::Recorded | Source::Edited => Source::Edited,
            _ => Source::Assembled,
        };
        Value::Struct(self.arena.alloc(Record { slots, presence, marks, source, ..*record }))
    }

    /// A struct with no field set.
    pub fn empty(self, message: MessageId) -> Value<'a> {
        self.zero(&Shape::Message(message))
    }

    fn replace(
        self,
        parent: Value<'a>,
        id: MessageId,
        hops: &[u16],
        value: Value<'a>,
    ) -> Value<'a> {
        let [hop, rest @ ..] = hops else { return value };
        let index = usize::from(*hop);
        let value = match rest {
            [] => value,
            _ => {
                let inner = self.schema.message(id).fields[index].shape.message().unwrap_or(id);
                self.replace(self.record_of(parent, id).slot(index), inner, rest, value)
            }
        };
        self.with_slots(parent, id, &[(index, value)])
    }

    #[inline(always)]
    fn record_of(self, value: Value<'a>, id: MessageId) -> &'a Record<'a> {
        match value {
            Value::Struct(record) => self.with_recorded_fields(record),
            _ => &self.schema.zeros[id.0 as usize],
        }
    }

    #[inline]
    fn with_recorded_fields(self, record: &'a Record<'a>) -> &'a Record<'a> {
        if record.source == Source::Unopened { self.open(record) } else { record }
    }
}
