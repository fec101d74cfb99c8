//! A value of the object under judgement, with its old counterpart and the way to it.
//!
//! Nodes are linked through the stack, and their paths become text only when a rule fails.

use std::hash::Hash;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use dv_engine::handle::{Bytes, Flag, IntOrText, Integer, Nanos, Reading, Text, Time};
use dv_engine::lowering::Presence;
use dv_engine::schema::{JsonForm, MessageId};
use dv_engine::{
    BadValue, Entry, Fault, Handle, Instant, Path, PathStep, Size, Value, ViolationKind,
};

use super::context::{Context, PENDING};
use super::scope::{NO_MESSAGE, parts};
use super::set::{Map, Set};

/// A quantity of 1, in the billionths that [`Nanos`] reads.
pub(crate) const UNIT: i128 = 1_000_000_000;

/// The index of a node that is no field.
const NO_INDEX: u16 = u16::MAX;

/// Which of a field's items or entries a node is.
#[derive(Clone, Copy)]
enum Position<'a> {
    Whole,
    Index(usize),
    Key(&'a Value<'a>),
}

/// A place in the object.
///
/// A handle may belong to the node's own struct or to any struct above it: reading climbs to the
/// nearest one of the handle's type. So a rule for a container can read its Pod's fields.
#[derive(Clone, Copy)]
pub(crate) struct Node<'p, 'a> {
    pub(crate) value: &'a Value<'a>,
    /// Nil on create. An item's counterpart is the old item with the same index or key.
    pub(crate) old_value: &'a Value<'a>,
    /// Its type, if it is a struct, and otherwise [`NO_MESSAGE`].
    message: MessageId,
    is_pointer: bool,
    /// The node stands in the old object.
    is_old: bool,
    name: &'static str,
    /// For a field that was reached by a handle with no name: its index in its struct.
    index: u16,
    position: Position<'a>,
    parent: Option<&'p Node<'p, 'a>>,
    pub(crate) cx: &'p Context<'a>,
}

/// Moving about.
impl<'p, 'a> Node<'p, 'a> {
    pub(crate) fn root(
        cx: &'p Context<'a>,
        value: &'a Value<'a>,
        old_value: &'a Value<'a>,
    ) -> Self {
        let (message, position) = (value.message().unwrap_or(NO_MESSAGE), Position::Whole);
        let (is_pointer, is_old, name, parent) = (false, false, "", None);
        Self {
            value,
            old_value,
            message,
            is_pointer,
            is_old,
            name,
            index: NO_INDEX,
            position,
            parent,
            cx,
        }
    }

    /// The nearest node of this struct type, with its value and old value as seen from here.
    #[inline(always)]
    pub(super) fn anchor(&self, owner: MessageId) -> (&Self, &'a Value<'a>, &'a Value<'a>) {
        if self.message == owner {
            return (self, self.value, self.old_value);
        }
        self.anchor_above(owner)
    }

    #[inline(never)]
    fn anchor_above(&self, owner: MessageId) -> (&Self, &'a Value<'a>, &'a Value<'a>) {
        let mut ancestors = std::iter::successors(self.parent, |node| node.parent);
        match ancestors.find(|node| node.message == owner) {
            Some(found) if self.is_old && !found.is_old => (found, found.old_value, &Value::Nil),
            Some(found) => (found, found.value, found.old_value),
            None => {
                debug_assert!(owner == NO_MESSAGE, "a handle is used out of place");
                (self, &Value::Nil, &Value::Nil)
            }
        }
    }

    /// The node of [`anchor`](Self::anchor), on this node's side of the update.
    pub(super) fn ancestor(&self, owner: MessageId) -> Self {
        let (node, value, old_value) = self.anchor(owner);
        Self { value, old_value, is_old: self.is_old, ..*node }
    }

    /// The node of a field.
    #[inline(always)]
    pub(crate) fn at<T>(&self, field: Handle<T>) -> Node<'_, 'a> {
        let (parent, value, old) = self.anchor(field.owner());
        Node {
            is_old: self.is_old,
            ..parent.child(&field, field.scanned(value), field.scanned(old))
        }
    }

    #[inline(always)]
    pub(super) fn child<T>(
        &self,
        field: &Handle<T>,
        value: &'a Value<'a>,
        old_value: &'a Value<'a>,
    ) -> Node<'_, 'a> {
        Node {
            value,
            old_value,
            message: field.target().unwrap_or(NO_MESSAGE),
            is_pointer: field.is_pointer(),
            is_old: self.is_old,
            name: field.name(),
            index: field.first_index(),
            position: Position::Whole,
            parent: Some(self),
            cx: self.cx,
        }
    }

    /// The items of a list field, or the values of a map field.
    #[inline(always)]
    pub(crate) fn items(
        &self,
        field: Handle,
    ) -> impl ExactSizeIterator<Item = Node<'_, 'a>> + DoubleEndedIterator + Clone {
        self.at(field).each()
    }

    /// The items of this list, or the values of this map.
    #[inline(always)]
    pub(crate) fn each(
        self,
    ) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone + use<'p, 'a> {
        (0..self.value.items().len() + self.value.entries().len()).map(
            #[inline(always)]
            move |at| self.item(at),
        )
    }

    /// The item or entry at an index. It is nil past the end.
    #[inline(always)]
    pub(crate) fn item(&self, index: usize) -> Self {
        match self.value.entries().get(index) {
            None => {
                let (value, old) =
                    (self.value.items().get(index), self.old_value.items().get(index));
                self.element(value, old, Position::Index(index))
            }
            Some(Entry { key, value }) => {
                let old = if self.old_value.is_nil() { None } else { self.old_value.lookup(*key) };
                self.element(Some(value), old, Position::Key(key))
            }
        }
    }

    /// The same for a value that is known to be the item at `index` of this list, and of this type.
    #[inline(always)]
    pub(super) fn list_item(&self, index: usize, value: &'a Value<'a>, message: MessageId) -> Self {
        let old_value = self.old_value.items().get(index).unwrap_or(&Value::Nil);
        Self {
            value,
            old_value,
            message,
            is_pointer: false,
            position: Position::Index(index),
            ..*self
        }
    }

    /// The entry of this map with a key. It is nil if there is none.
    pub(crate) fn entry(&self, key: &'a str) -> Self {
        let key = &*self.arena().alloc(Value::Str(key.as_bytes()));
        let entry =
            self.element(self.value.lookup(*key), self.old_value.lookup(*key), Position::Key(key));
        Self { is_pointer: true, ..entry }
    }

    #[inline(always)]
    fn element(
        &self,
        value: Option<&'a Value<'a>>,
        old_value: Option<&'a Value<'a>>,
        position: Position<'a>,
    ) -> Self {
        let (value, old_value) = (value.unwrap_or(&Value::Nil), old_value.unwrap_or(&Value::Nil));
        // A list of lists would lose the outer index without a node in between.
        debug_assert!(matches!(self.position, Position::Whole), "use `below().each()`");
        let message = value.message().or_else(|| old_value.message()).unwrap_or(NO_MESSAGE);
        Self { value, old_value, message, is_pointer: false, position, ..*self }
    }

    /// The same value one step down, so that the items of an item keep both positions.
    #[inline(always)]
    pub(crate) fn below(&self) -> Node<'_, 'a> {
        Node { name: "", index: NO_INDEX, position: Position::Whole, parent: Some(self), ..*self }
    }

    /// The keys of this map. They are reported at the map itself.
    pub(crate) fn keys(self) -> impl Iterator<Item = Self> + Clone + use<'p, 'a> {
        let entries = self.value.entries().iter();
        entries.map(move |entry| Self { value: &entry.key, old_value: &Value::Nil, ..self })
    }

    /// The same place in the old object.
    pub(crate) fn old(&self) -> Self {
        Self { value: self.old_value, old_value: &Value::Nil, is_old: true, ..*self }
    }

    /// The same place with another old counterpart, such as the old item of the same name.
    pub(crate) fn against(&self, old_value: &'a Value<'a>) -> Self {
        Self { old_value, ..*self }
    }

    /// The same place holding another value of its type.
    pub(crate) fn holding(&self, value: Value<'a>) -> Self {
        let message = value.message().unwrap_or(self.message);
        Self { value: self.arena().alloc(value), message, ..*self }
    }

    /// The node that this one was reached from. An item's is the struct that holds its list.
    pub(crate) fn parent(&self) -> &Node<'p, 'a> {
        self.parent.unwrap_or(self)
    }

    pub(super) fn outer(&self) -> Option<&Self> {
        self.parent
    }

    #[inline(always)]
    pub(super) fn is_item(&self) -> bool {
        !matches!(self.position, Position::Whole)
    }

    pub(super) fn message(&self) -> MessageId {
        self.message
    }

    pub(super) fn is_pointer(&self) -> bool {
        self.is_pointer
    }

    /// The list or map that this node is an item of. It is good only for reporting.
    pub(crate) fn collection(&self) -> Self {
        Self { value: &Value::Nil, position: Position::Whole, ..*self }
    }

    /// The index of an item.
    pub(crate) fn index(&self) -> usize {
        if let Position::Index(index) = self.position { index } else { 0 }
    }

    /// The key of an entry.
    pub(crate) fn key(&self) -> &'a str {
        Text::read(self.cx.reader, self.key_value())
    }

    /// The same as it was decoded, which is quicker.
    #[inline(always)]
    pub(crate) fn key_value(&self) -> Value<'a> {
        if let Position::Key(key) = self.position { *key } else { Value::Nil }
    }

    #[inline(always)]
    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.key_value().as_str() == Some(key.as_bytes())
    }
}

/// Reading fields.
impl<'a> Node<'_, 'a> {
    /// A field, or its zero value if it is unset.
    #[inline(always)]
    pub(crate) fn get<T: Reading>(&self, field: Handle<T>) -> T::Output<'a> {
        T::read(self.cx.reader, *field.scanned(self.anchor(field.owner()).1))
    }

    /// A field, if it is set.
    #[inline(always)]
    pub(crate) fn opt<T: Reading>(&self, field: Handle<T>) -> Option<T::Output<'a>> {
        let value = field.scanned(self.anchor(field.owner()).1);
        value.is_set(field.is_pointer()).then(|| T::read(self.cx.reader, *value))
    }

    /// Whether a field is set.
    #[inline(always)]
    pub(crate) fn has<T>(&self, field: Handle<T>) -> bool {
        field.scanned(self.anchor(field.owner()).1).is_set(field.is_pointer())
    }

    /// Whether a field differs from the old one.
    pub(crate) fn changed<T>(&self, field: Handle<T>) -> bool {
        let (_, new, old) = self.anchor(field.owner());
        !self.cx.are_equal(field.scanned(new), field.scanned(old), field.is_pointer())
    }

    /// The value under `key` in a field that maps strings to strings, such as the annotations.
    #[inline]
    pub(crate) fn lookup(&self, map: Handle, key: &str) -> Option<&'a str> {
        Some(Text::read(self.cx.reader, self.get(map).get(Value::Str(key.as_bytes()))?))
    }
}

/// Reading the node's own value. One of another type reads as zero.
impl<'a> Node<'_, 'a> {
    #[inline(always)]
    pub(crate) fn is_set(&self) -> bool {
        self.value.is_set(self.is_pointer)
    }

    #[inline(always)]
    pub(super) fn presence(&self) -> Presence {
        Presence::of(self.value, self.is_pointer)
    }

    /// Whether it is a pointer that is nil. Rules on values say nothing of such a field.
    #[inline(always)]
    pub(super) fn is_nil_pointer(&self) -> bool {
        self.is_pointer && self.value.is_nil()
    }

    #[inline]
    pub(crate) fn text(&self) -> &'a str {
        Text::read(self.cx.reader, *self.value)
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &'a [u8] {
        Bytes::read(self.cx.reader, *self.value)
    }

    /// The text that a `RawExtension` holds.
    pub(crate) fn raw_json(&self) -> &'a [u8] {
        match self.cx.reader.view(*self.value).as_raw_json().unwrap_or_default() {
            std::borrow::Cow::Borrowed(text) => text.as_bytes(),
            mended => self.arena().alloc_slice_copy(mended.as_bytes()),
        }
    }

    /// Whether its string is one of some texts.
    #[inline]
    pub(crate) fn is_among(&self, texts: &[&str]) -> bool {
        dv_engine::lowering::is_among(self.bytes(), texts)
    }

    #[inline]
    pub(crate) fn int(&self) -> i64 {
        Integer::read(self.cx.reader, *self.value)
    }

    pub(crate) fn flag(&self) -> bool {
        Flag::read(self.cx.reader, *self.value)
    }

    /// A quantity in billionths, of which [`UNIT`] make 1.
    #[inline]
    pub(crate) fn nanos(&self) -> i128 {
        Nanos::read(self.cx.reader, *self.value)
    }

    /// This quantity, for comparing it with another or adding the two.
    #[inline]
    pub(crate) fn size(&self) -> Size {
        self.cx.reader.size(*self.value)
    }

    pub(crate) fn time(&self) -> Instant {
        Time::read(self.cx.reader, *self.value)
    }

    #[inline]
    pub(crate) fn int_or_text(&self) -> IntOrText<'a> {
        IntOrText::read(self.cx.reader, *self.value)
    }

    /// How many items or entries it has.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.value.count()
    }

    /// Semantic equality with a value of the same type. An absent value equals a zero one, unless
    /// they are pointers.
    pub(crate) fn equals(&self, other: &Value<'a>) -> bool {
        self.cx.are_equal(self.value, other, self.is_pointer)
    }

    /// Whether it differs from its old counterpart.
    pub(crate) fn is_changed(&self) -> bool {
        !self.equals(self.old_value)
    }
}

/// Working memory, which is released with the object.
impl<'a> Node<'_, 'a> {
    pub(crate) fn arena(&self) -> &'a Bump {
        self.cx.reader.arena()
    }

    /// A set that a list makes expects a key for each of its items.
    #[inline]
    pub(crate) fn new_set<K: Hash + Eq>(&self) -> Set<'a, K> {
        Set::new(self.arena(), self.value.items().len())
    }

    #[inline]
    pub(crate) fn new_map<K: Hash + Eq, V>(&self) -> Map<'a, K, V> {
        Map::new(self.arena(), self.value.items().len())
    }

    pub(crate) fn new_list<T>(&self) -> BumpVec<'a, T> {
        BumpVec::new_in(self.arena())
    }
}

/// Reporting. A detail continues the sentence that the field's name begins.
impl Node<'_, '_> {
    #[cold]
    pub(crate) fn report(&self, kind: ViolationKind, detail: &'static str) {
        self.cx.add(|| self.fault(kind, detail).of_rule(self.path(), PENDING.clone()));
    }

    pub(crate) fn invalid(&self, detail: &'static str) {
        self.report(ViolationKind::Invalid, detail);
    }

    pub(crate) fn required(&self, detail: &'static str) {
        self.report(ViolationKind::Required, detail);
    }

    pub(crate) fn forbidden(&self, detail: &'static str) {
        self.report(ViolationKind::Forbidden, detail);
    }

    /// Says that a rule could not be evaluated here, so the object cannot be called valid.
    pub(crate) fn unchecked(&self, reason: &'static str) {
        let reasons = &mut self.cx.findings().unchecked;
        if !reasons.iter().any(|known| known == reason) {
            reasons.push(reason.into());
        }
    }

    /// Whether a fault has been reported here or below.
    #[inline]
    pub(crate) fn is_faulty(&self) -> bool {
        self.cx.faults.get() > 0 && self.cx.has_fault_within(&self.path())
    }

    /// Only a scalar is shown. A structure could be large, and could hold a secret deep inside.
    pub(super) fn fault(&self, kind: ViolationKind, detail: impl Into<String>) -> Fault {
        let reader = self.cx.reader;
        let is_scalar =
            |id: MessageId| reader.messages()[id.0 as usize].name.ends_with(".IntOrString");
        let value = match *self.value {
            Value::Nil | Value::List(_) | Value::Map(_) | Value::Bytes(_) => BadValue::Omitted,
            Value::Struct(_) if !self.value.message().is_some_and(is_scalar) => BadValue::Omitted,
            _ if !kind.shows_value() => BadValue::Omitted,
            Value::Str(text) => BadValue::quoted(text),
            value => reader.bad_value(value),
        };
        Fault::new(kind, detail).value(value)
    }

    pub(crate) fn path(&self) -> Path {
        let mut path = Path::default();
        self.write_path(&mut path);
        path
    }

    fn write_path(&self, path: &mut Path) {
        if let Some(parent) = self.parent {
            parent.write_path(path);
        }
        let holder = self.parent.map(|parent| parent.message);
        let holder =
            holder.filter(|&id| id != NO_MESSAGE && self.name.is_empty() && self.index != NO_INDEX);
        // JSON does not show the fields of a struct that has a form of its own.
        let holder =
            holder.filter(|id| self.cx.reader.messages()[id.0 as usize].form == JsonForm::Object);
        let in_schema = holder.map(|id| {
            &*self.cx.reader.messages()[id.0 as usize].fields[usize::from(self.index)].name
        });
        let names = parts(in_schema.unwrap_or(self.name), b'.').filter(|name| !name.is_empty());
        names.for_each(|name| path.push(PathStep::Field(name)));
        match self.position {
            Position::Whole => {}
            Position::Index(index) => path.push(PathStep::Index(index)),
            Position::Key(key) => path.push_key(key),
        }
    }
}
