//! What the server does to an object before it validates: defaults, conversion, and the clearing
//! and dropping of fields.
//!
//! Edits copy on write, in the arena. An object that needs none, as most stored ones do, is only read.

use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;

use dv_engine::handle::{Nanos, Reading};
use dv_engine::schema::{Field, JsonForm, MessageId, Shape};
use dv_engine::{Entry, Handle, Input, Value};

use super::condition::Cond;
use super::node::{Node, is_set};
use super::scope::{Build, NO_MESSAGE, Scope};
use super::selector::Branch;

type Function = Box<dyn Fn(&mut Draft<'_, '_>) + Send + Sync>;

/// A constant to set a field to, or to compare one with.
#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Text(&'static str),
    Int(i64),
    Flag(bool),
    /// Anything else, such as `{}` or `["Persistent"]`. It is only for setting.
    Json(&'static str),
}

impl From<&'static str> for Literal {
    fn from(text: &'static str) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Literal {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<bool> for Literal {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl Literal {
    #[inline]
    pub(super) fn matches(&self, value: &Value<'_>) -> bool {
        match (self, value) {
            (Self::Text(text), Value::Str(bytes)) => {
                dv_engine::is_same_name(text.as_bytes(), bytes)
            }
            (Self::Int(a), Value::Int(b)) => a == b,
            (Self::Flag(a), Value::Bool(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text("") => f.write_str("empty"),
            Self::Text(text) | Self::Json(text) => f.write_str(text),
            Self::Int(number) => write!(f, "{number}"),
            Self::Flag(flag) => write!(f, "{flag}"),
        }
    }
}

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
    Within {
        field: Handle,
        is_each: bool,
        body: Body,
    },
    When(Cond, Box<[Edit]>),
    Function(Function),
}

enum Body {
    Edits(Box<[Edit]>),
    /// The edits of the struct's own type, by index, so that a type may hold itself.
    OfItsType,
}

/// A struct that is being edited. It reads as a [`Node`] that has the edits so far.
pub(crate) struct Draft<'p, 'a> {
    node: Node<'p, 'a>,
    is_changed: bool,
}

impl<'p, 'a> Deref for Draft<'p, 'a> {
    type Target = Node<'p, 'a>;

    fn deref(&self) -> &Self::Target {
        &self.node
    }
}

impl<'p, 'a> Draft<'p, 'a> {
    /// Starts editing a copy of a node, as a rule does to compare all but some of its fields.
    pub(crate) fn of(node: Node<'p, 'a>) -> Self {
        Self { node, is_changed: false }
    }

    /// Sets a field of this struct, or of one below it. Nil unsets it.
    pub(crate) fn set<T>(&mut self, field: Handle<T>, value: Value<'a>) {
        if field.is_bound() && !(value.is_nil() && field.scanned(self.value).is_nil()) {
            self.node = self.node.holding(self.cx.reader.with(*self.value, &field, value));
            self.is_changed = true;
        }
    }

    pub(crate) fn set_text<T>(&mut self, field: Handle<T>, text: &'a str) {
        self.set(field, Value::Str(text.as_bytes()));
    }

    pub(crate) fn set_list(&mut self, field: Handle, items: impl IntoIterator<Item = Value<'a>>) {
        let mut list = self.new_list();
        list.extend(items);
        self.set(field, Value::List(list.into_bump_slice()));
    }

    /// Adds entries to a map with string keys, or replaces them. A nil value removes one.
    pub(crate) fn put(
        &mut self,
        field: Handle,
        changes: impl IntoIterator<Item = (&'a [u8], Value<'a>)>,
    ) {
        let old = self
            .get(field)
            .entries()
            .iter()
            .map(|it| (it.key.as_str().unwrap_or_default(), it.value));
        let mut all = self.new_list();
        all.extend(old.chain(changes).enumerate());
        // Of the entries with one key, the latest comes first and stays.
        all.sort_unstable_by_key(|&(order, (key, _))| (key, std::cmp::Reverse(order)));
        all.dedup_by_key(|&mut (_, (key, _))| key);
        let kept = all.iter().filter(|(_, (_, value))| !value.is_nil());
        let mut entries = self.new_list();
        entries.extend(kept.map(|&(_, (key, value))| Entry { key: Value::Str(key), value }));
        self.set(field, Value::Map(entries.into_bump_slice()));
    }

    fn apply(&mut self, edits: &[Edit], defaults: &[Box<[Edit]>]) {
        for edit in edits {
            match edit {
                Edit::Default(field, _)
                    if is_set(field.scanned(self.value), field.is_pointer()) => {}
                Edit::Set(field, Constant::Scalar(Value::Int(wanted))) if matches!(field.scanned(self.value), Value::Int(n) if n == wanted) =>
                    {}
                Edit::Default(field, constant) | Edit::Set(field, constant) => {
                    self.set(*field, constant.value(self));
                }
                Edit::Clear(field) | Edit::Drop(field)
                    if !is_set(field.scanned(self.value), field.is_pointer()) => {}
                Edit::Clear(field) => self.set(*field, Value::Nil),
                Edit::Drop(field) => {
                    self.cx.may_hide_faults.set(true);
                    self.set(*field, Value::Nil);
                }
                Edit::Keep(field) => self.set(*field, *field.scanned(self.old_value)),
                Edit::Within { field, is_each, body } => {
                    let value = field.scanned(self.value);
                    if value.is_nil() && (*is_each || field.is_pointer()) {
                        continue;
                    }
                    let child = self.child(field, value, field.scanned(self.old_value));
                    let edited = match is_each {
                        true => edit_each(child, body, defaults),
                        false => edit_one(child, body, defaults),
                    };
                    edited.into_iter().for_each(|value| self.set(*field, value));
                }
                Edit::When(condition, edits) if condition.holds(self) => {
                    self.apply(edits, defaults)
                }
                Edit::When(..) => {}
                Edit::Function(function) => function(self),
            }
        }
    }
}

/// The struct after the edits, if they change it.
#[inline]
fn edit_one<'a>(node: Node<'_, 'a>, body: &Body, defaults: &[Box<[Edit]>]) -> Option<Value<'a>> {
    let edits = match body {
        Body::Edits(edits) => edits,
        Body::OfItsType => defaults.get(node.message()?.0 as usize)?,
    };
    let mut draft = Draft::of(node);
    draft.apply(edits, defaults);
    draft.is_changed.then_some(*draft.value)
}

/// The list or map after the edits of its structs, if they change any.
fn edit_each<'a>(node: Node<'_, 'a>, body: &Body, defaults: &[Box<[Edit]>]) -> Option<Value<'a>> {
    let edited = node
        .each()
        .enumerate()
        .filter_map(|(at, item)| Some((at, edit_one(item, body, defaults)?)));
    let mut edited = edited.peekable();
    edited.peek()?;
    Some(if let Value::Map(entries) = *node.value {
        let entries = node.arena().alloc_slice_copy(entries);
        edited.for_each(|(at, value)| entries[at].value = value);
        Value::Map(entries)
    } else {
        let items = node.arena().alloc_slice_copy(node.value.items());
        edited.for_each(|(at, value)| items[at] = value);
        Value::List(items)
    })
}

/// The edits of one struct, as they are being stated. They are made in that order.
///
/// Paths are [selectors](super::Selector). An edit is not made below a nil pointer.
pub(crate) struct Edits<'b> {
    scope: Scope<'b>,
    edits: RefCell<Vec<Edit>>,
}

impl<'b> Deref for Edits<'b> {
    type Target = Scope<'b>;

    fn deref(&self) -> &Scope<'b> {
        &self.scope
    }
}

/// Edits that have been built.
#[derive(Default)]
pub(crate) struct Rewrite(Box<[Edit]>);

impl Rewrite {
    /// The struct at `node` after the edits.
    #[inline]
    pub(crate) fn apply<'p, 'a>(&self, node: Node<'p, 'a>) -> Node<'p, 'a> {
        let mut draft = Draft::of(node);
        draft.apply(&self.0, &[]);
        draft.node
    }
}

impl<'b> Scope<'b> {
    /// Builds edits for this struct.
    pub(crate) fn rewrite(&self, state: impl FnOnce(&Edits<'b>)) -> Rewrite {
        let edits = Edits { scope: *self, edits: RefCell::default() };
        if self.message != NO_MESSAGE {
            state(&edits);
        }
        Rewrite(edits.edits.into_inner().into())
    }
}

impl<'b> Edits<'b> {
    /// Sets a field that is unset.
    #[track_caller]
    pub(crate) fn default(&self, path: &'static str, value: impl Into<Literal>) {
        let value = value.into();
        self.at_each(path, &|field| Edit::Default(field, self.constant(field, &value)));
    }

    #[track_caller]
    pub(crate) fn set(&self, path: &'static str, value: impl Into<Literal>) {
        let value = value.into();
        self.at_each(path, &|field| Edit::Set(field, self.constant(field, &value)));
    }

    #[track_caller]
    pub(crate) fn clear(&self, path: &'static str) {
        self.at_each(path, &Edit::Clear);
    }

    /// A request cannot write the field: an update keeps the old value, and a create has none.
    #[track_caller]
    pub(crate) fn keep(&self, path: &'static str) {
        self.at_each(path, if self.is_update() { &Edit::Keep } else { &Edit::Clear });
    }

    /// Drops fields while their feature gate is off, unless the old object has any of them.
    #[track_caller]
    pub(crate) fn gated(&self, gate: &'static str, paths: &[&'static str]) {
        let mut is_kept = Cond::from(self.enabled(gate));
        for path in paths {
            is_kept = is_kept | self.had(path);
        }
        self.drop_unless(is_kept, paths);
    }

    /// Drops the fields of a feature unless a condition holds, for a gate that is not so simple.
    #[track_caller]
    pub(crate) fn drop_unless(&self, is_kept: impl Into<Cond>, paths: &[&'static str]) {
        let (drops, mut is_used) =
            (Edits { scope: self.scope, edits: RefCell::default() }, Cond::from(false));
        for path in paths {
            is_used = is_used | self.has(path);
            drops.at_each(path, &Edit::Drop);
        }
        self.push_when(is_used & !is_kept.into(), drops.edits.into_inner().into());
    }

    /// Rounds the quantities of a resource list away from zero, to a thousandth.
    #[track_caller]
    pub(crate) fn round_up(&self, path: &'static str) {
        self.at_each(path, &|field| Edit::Function(Box::new(move |draft| round_up(draft, field))));
    }

    /// States the edits of the structs that a path selects.
    #[track_caller]
    pub(crate) fn within(&self, path: &'static str, state: impl Fn(&Edits<'b>)) {
        let leaf = |branch: &Branch| {
            let Rewrite(edits) = Scope::new(self.build, branch.message).rewrite(&state);
            within(branch, edits)
        };
        self.edits.borrow_mut().extend(along(&self.select(path).branches, &leaf));
    }

    /// States edits that are made only where a condition holds.
    pub(crate) fn when(&self, condition: impl Into<Cond>, state: impl FnOnce(&Edits<'b>)) {
        let condition = condition.into();
        if condition.constant() != Some(false) {
            self.push_when(condition, self.rewrite(state).0);
        }
    }

    /// States an edit as a function. A fault that it reports means that the object cannot be
    /// converted, if this is among a type's defaults, and otherwise that no rule runs.
    pub(crate) fn edit(&self, function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static) {
        self.edits.borrow_mut().push(Edit::Function(Box::new(function)));
    }

    fn push_when(&self, condition: Cond, edits: Box<[Edit]>) {
        match condition.constant() {
            Some(true) => self.edits.borrow_mut().extend(edits),
            None if !edits.is_empty() => self.edits.borrow_mut().push(Edit::When(condition, edits)),
            _ => {}
        }
    }

    #[track_caller]
    fn at_each(&self, path: &'static str, edit: &dyn Fn(Handle) -> Edit) {
        let edits = along(&self.select(path).branches, &|branch| Some(edit(branch.field)));
        self.edits.borrow_mut().extend(edits);
    }

    fn constant(&self, field: Handle, value: &Literal) -> Constant {
        let json = match value {
            Literal::Text(text) => serde_json::Value::from(*text).to_string(),
            other => other.to_string(),
        };
        Constant::new(json, self.build.shape(&field).unwrap_or(Shape::Any))
    }
}

/// The edits that lead along the branches to what `leaf` makes of their ends.
fn along(branches: &[Branch], leaf: &dyn Fn(&Branch) -> Option<Edit>) -> Vec<Edit> {
    let edit = |branch: &Branch| match &*branch.below {
        [] => leaf(branch),
        below => within(branch, along(below, leaf).into()),
    };
    branches.iter().filter_map(edit).collect()
}

fn within(&Branch { field, is_each, .. }: &Branch, edits: Box<[Edit]>) -> Option<Edit> {
    (!edits.is_empty()).then(|| Edit::Within { field, is_each, body: Body::Edits(edits) })
}

fn round_up(draft: &mut Draft<'_, '_>, list: Handle) {
    const MILLI: i128 = 1_000_000;
    let reader = draft.cx.reader;
    // Only a fraction or a suffix that is smaller than a thousandth can leave something to round.
    let is_fine =
        |text: &[u8]| text.iter().any(|byte| matches!(byte, b'.' | b'n' | b'u' | b'e' | b'E'));
    let rounded = draft.get(list).entries().iter().filter_map(|entry| {
        let Value::Quantity(text) = entry.value else { return None };
        let nanos = is_fine(text).then(|| Nanos::read(reader, entry.value))?;
        (nanos % MILLI != 0 && nanos.abs() != i128::MAX).then(|| {
            let text = bumpalo::format!(in reader.arena(), "{}m", nanos / MILLI + nanos.signum());
            (
                entry.key.as_str().unwrap_or_default(),
                Value::Quantity(text.into_bump_str().as_bytes()),
            )
        })
    });
    let mut rounded = rounded.peekable();
    if rounded.peek().is_some() {
        draft.put(list, rounded);
    }
}

/// Edits for the struct types of one kind, which apply wherever such a struct stands, as defaults do.
#[derive(Default)]
pub(crate) struct ByType(Box<[Box<[Edit]>]>);

impl ByType {
    /// Gathers, for each type, the edits that `state` has for its full name, and then the way down
    /// to the other types that have some.
    pub(crate) fn new(build: &Build<'_>, mut state: impl FnMut(&str, &Edits<'_>)) -> Self {
        let names: Vec<_> = build.messages.borrow().iter().map(|it| it.name.clone()).collect();
        let own = |(id, name): (_, &String)| {
            Scope::new(build, MessageId(id)).rewrite(|e| state(name, e)).0.into_vec()
        };
        let mut all: Vec<_> = (0..).zip(&names).map(own).collect();
        let mut messages = build.messages.borrow_mut();
        let inner =
            |shape: &Shape| shape.element().unwrap_or(shape).message().map(|id| id.0 as usize);
        let mut leads_to_some: Vec<_> = all.iter().map(|edits| !edits.is_empty()).collect();
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for (id, message) in messages.iter().enumerate().rev() {
                let mut below = message.fields.iter().filter_map(|field| inner(&field.shape));
                if !leads_to_some[id]
                    && message.form == JsonForm::Object
                    && below.any(|it| leads_to_some[it])
                {
                    (leads_to_some[id], is_growing) = (true, true);
                }
            }
        }
        for (id, edits) in all.iter_mut().enumerate() {
            for index in 0..messages[id].fields.len() {
                let shape = &messages[id].fields[index].shape;
                if inner(shape).is_some_and(|it| leads_to_some[it]) {
                    let is_each = shape.element().is_some();
                    let field = Handle::of_field(&mut messages, MessageId(id as u32), index);
                    edits.push(Edit::Within { field, is_each, body: Body::OfItsType });
                }
            }
        }
        Self(all.into_iter().map(Into::into).collect())
    }

    /// The object at `root` after the edits.
    #[inline]
    pub(crate) fn apply<'a>(&'a self, root: Node<'_, 'a>) -> Value<'a> {
        edit_one(root, &Body::OfItsType, &self.0).unwrap_or(*root.value)
    }
}

impl Edits<'_> {
    /// States the plain defaults that the pack has for this struct. They are taken out of the
    /// schema, which would apply them on every read, so that a field that is dropped stays unset.
    pub(crate) fn take_defaults_from_pack(&self) {
        let (mut messages, id) = (self.build.messages.borrow_mut(), self.message.0 as usize);
        for index in 0..messages[id].fields.len() {
            let field = &mut messages[id].fields[index];
            if let Some(default) =
                field.default.take().filter(|it| it.when.is_none() && it.with.is_none())
            {
                let constant = Constant::new(default.json, field.shape.clone());
                let field = Handle::of_field(&mut messages, self.message, index);
                self.edits.borrow_mut().push(Edit::Default(field, constant));
            }
        }
    }

    /// Gives the struct one more field, unless it has one with that number.
    pub(crate) fn add_field(&self, field: Field) -> Option<Handle> {
        let mut messages = self.build.messages.borrow_mut();
        let fields = &mut messages[self.message.0 as usize].fields;
        let index = fields.iter().all(|own| own.number != field.number).then_some(fields.len())?;
        fields.push(field);
        Some(Handle::of_field(&mut messages, self.message, index))
    }
}
