//! What the server does to an object before it validates: defaults, conversion, and the clearing
//! and dropping of fields.
//!
//! Edits copy on write, in the arena. An object that needs none, as most stored ones do, is only read.

use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;

use dv_engine::handle::{Nanos, Reading};
use dv_engine::schema::{Field, JsonForm, MessageId, Shape};
use dv_engine::{Agenda, Cue, Entry, Handle, Input, Presence, Value};

use super::condition::Cond;
use super::node::Node;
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
    #[inline(always)]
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

/// A struct that is being edited. It reads as a [`Node`] that has the edits so far.
pub(crate) struct Draft<'p, 'a> {
    node: Node<'p, 'a>,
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
        Self { node }
    }

    /// Sets a field of this struct, or of one below it. Nil unsets it.
    pub(crate) fn set<T>(&mut self, field: Handle<T>, value: Value<'a>) {
        if field.is_bound() && !(value.is_nil() && field.scanned(self.value).is_nil()) {
            self.node = self.node.holding(self.cx.reader.with(*self.value, &field, value));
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

    fn apply(&mut self, edits: &Agenda<Edit>, by_type: &[Agenda<Edit>]) {
        let mut due = edits.due(self.value.presence());
        while let Some(edit) = due.next() {
            let before = self.value;
            match edit {
                Edit::Within { field, is_each: false, body } => {
                    self.edit_struct(field, body, by_type)
                }
                Edit::Within { field, is_each: true, body } => self.edit_each(field, body, by_type),
                Edit::When(condition, edits) => {
                    if condition.holds(self) {
                        self.apply(edits, by_type);
                    }
                }
                Edit::Function(_, function) => function(self),
                other => self.write(other),
            }
            // What one edit has set or cleared can be the cue of a later one.
            if !std::ptr::eq(before, self.value) {
                due.revise(edit, self.value.presence());
            }
        }
    }

    /// Makes an edit of one field.
    #[inline(never)]
    fn write(&mut self, edit: &Edit) {
        let has = |field: Handle| field.scanned(self.value).is_set(field.is_pointer());
        match *edit {
            Edit::Default(field, _) if has(field) => {}
            Edit::Set(field, Constant::Scalar(Value::Int(wanted)))
                if field.scanned(self.value).as_int() == Some(wanted.into()) => {}
            Edit::Default(field, ref constant) | Edit::Set(field, ref constant) => {
                self.set(field, constant.value(self));
            }
            Edit::Clear(field) if has(field) => self.set(field, Value::Nil),
            Edit::Drop(field) if has(field) => {
                self.cx.may_hide_faults.set(true);
                self.set(field, Value::Nil);
            }
            Edit::Keep(field) => self.set(field, *field.scanned(self.old_value)),
            Edit::RoundUp(field) => round_up(self, field),
            _ => {}
        }
    }

    #[inline(never)]
    fn edit_struct(&mut self, field: &Handle, body: &Body, by_type: &[Agenda<Edit>]) {
        let value = field.scanned(self.value);
        if !(value.is_nil() && field.is_pointer())
            && let Some(edits) = body.due_for(value, field.target(), by_type)
            && let Some(edited) =
                edited(self.child(field, value, field.scanned(self.old_value)), edits, by_type)
        {
            self.set(*field, *edited);
        }
    }

    /// Edits the structs of a list or map. It is copied when the first of them changes.
    #[inline(never)]
    fn edit_each(&mut self, field: &Handle, body: &Body, by_type: &[Agenda<Edit>]) {
        let (value, mut changes) = (field.scanned(self.value), self.new_list());
        for (at, item) in value.elements().enumerate() {
            if let Some(edits) = body.due_for(item, item.message(), by_type) {
                let list = self.child(field, value, field.scanned(self.old_value));
                changes.extend(edited(list.item(at), edits, by_type).map(|item| (at, item)));
            }
        }
        let copy = match *value {
            _ if changes.is_empty() => return,
            Value::Map(entries) => {
                let entries = self.arena().alloc_slice_copy(entries);
                changes.iter().for_each(|&(at, item)| entries[at].value = *item);
                Value::Map(entries)
            }
            _ => {
                let items = self.arena().alloc_slice_copy(value.items());
                changes.iter().for_each(|&(at, item)| items[at] = *item);
                Value::List(items)
            }
        };
        self.set(*field, copy);
    }
}

impl Body {
    /// The edits for a struct, unless none of them can change it.
    #[inline(always)]
    fn due_for<'e>(
        &'e self,
        value: &Value<'_>,
        message: Option<MessageId>,
        by_type: &'e [Agenda<Edit>],
    ) -> Option<&'e Agenda<Edit>> {
        let edits = match self {
            Self::Edits(edits) => edits,
            Self::OfItsType => by_type.get(message?.0 as usize)?,
        };
        let is_due = edits.cue().is_met(value.presence()) && !are_idle(edits, value, by_type);
        is_due.then_some(edits)
    }
}

/// Whether edits are sure to leave a struct as it is. Stored objects have all their defaults, and
/// this finds that out without the cost of nodes.
fn are_idle(edits: &Agenda<Edit>, parent: &Value<'_>, by_type: &[Agenda<Edit>]) -> bool {
    for edit in edits.due(parent.presence()) {
        match edit {
            Edit::Within { field, is_each, body } => match field.scanned(parent) {
                Value::List(items) if *is_each => {
                    for item in *items {
                        if body.due_for(item, item.message(), by_type).is_some() {
                            return false;
                        }
                    }
                }
                value if !is_each && body.due_for(value, field.target(), by_type).is_none() => {}
                _ => return false,
            },
            Edit::RoundUp(field) if !field.scanned(parent).entries().iter().any(may_be_fine) => {}
            _ => return false,
        }
    }
    true
}

/// The struct after the edits, if they change it.
#[inline(always)]
fn edited<'a>(
    node: Node<'_, 'a>,
    edits: &Agenda<Edit>,
    by_type: &[Agenda<Edit>],
) -> Option<&'a Value<'a>> {
    let (before, mut draft) = (node.value, Draft::of(node));
    draft.apply(edits, by_type);
    Some(draft.value).filter(|after| !std::ptr::eq(*after, before))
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
pub(crate) struct Rewrite(Agenda<Edit>);

impl Rewrite {
    /// The struct at `node` after the edits.
    #[inline]
    pub(crate) fn apply<'p, 'a>(&self, node: Node<'p, 'a>) -> Node<'p, 'a> {
        let mut draft = Draft::of(node);
        if !are_idle(&self.0, node.value, &[]) {
            draft.apply(&self.0, &[]);
        }
        draft.node
    }
}

impl<'b> Scope<'b> {
    /// Builds edits for this struct.
    pub(crate) fn rewrite(&self, state: impl FnOnce(&Edits<'b>)) -> Rewrite {
        Rewrite(agenda(self.edits(state), self.message))
    }

    fn edits(&self, state: impl FnOnce(&Edits<'b>)) -> Vec<Edit> {
        let edits = Edits { scope: *self, edits: RefCell::default() };
        if self.message != NO_MESSAGE {
            state(&edits);
        }
        edits.edits.into_inner()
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
        self.push_when(is_used & !is_kept.into(), drops.edits.into_inner());
    }

    /// Rounds the quantities of a resource list away from zero, to a thousandth.
    #[track_caller]
    pub(crate) fn round_up(&self, path: &'static str) {
        self.at_each(path, &Edit::RoundUp);
    }

    /// States the edits of the structs that a path selects.
    #[track_caller]
    pub(crate) fn within(&self, path: &'static str, state: impl Fn(&Edits<'b>)) {
        let leaf =
            |branch: &Branch| within(branch, Scope::new(self.build, branch.message).edits(&state));
        self.edits.borrow_mut().extend(along(&self.select(path).branches, &leaf));
    }

    /// States edits that are made only where a condition holds.
    pub(crate) fn when(&self, condition: impl Into<Cond>, state: impl FnOnce(&Edits<'b>)) {
        let condition = condition.into();
        if condition.constant() != Some(false) {
            self.push_when(condition, self.scope.edits(state));
        }
    }

    /// States an edit as a function. A fault that it reports means that the object cannot be
    /// converted, if this is among a type's defaults, and otherwise that no rule runs.
    pub(crate) fn edit(&self, function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static) {
        self.edits.borrow_mut().push(Edit::Function(Cue::ALWAYS, Box::new(function)));
    }

    /// States a function that has nothing to do unless one of this struct's fields is set.
    pub(crate) fn edit_if_set(
        &self,
        field: Handle,
        function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static,
    ) {
        self.edits
            .borrow_mut()
            .push(Edit::Function(Cue::set(field.presence()), Box::new(function)));
    }

    fn push_when(&self, condition: Cond, edits: Vec<Edit>) {
        match condition.constant() {
            Some(true) => self.edits.borrow_mut().extend(edits),
            None if !edits.is_empty() => {
                self.edits.borrow_mut().push(Edit::When(condition, agenda(edits, self.message)));
            }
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
        below => within(branch, along(below, leaf)),
    };
    branches.iter().filter_map(edit).collect()
}

fn within(&Branch { field, is_each, message, .. }: &Branch, edits: Vec<Edit>) -> Option<Edit> {
    let is_needed = !edits.is_empty();
    is_needed.then(|| Edit::Within { field, is_each, body: Body::Edits(agenda(edits, message)) })
}

/// Only a fraction or a suffix that is smaller than a thousandth can leave something to round.
#[inline]
fn may_be_fine(entry: &Entry<'_>) -> bool {
    let is_mark = |byte: &u8| matches!(byte, b'.' | b'n' | b'u' | b'e' | b'E');
    matches!(entry.value, Value::Quantity(text) if text.iter().any(is_mark))
}

fn round_up(draft: &mut Draft<'_, '_>, list: Handle) {
    const MILLI: i128 = 1_000_000;
    let reader = draft.cx.reader;
    let rounded = draft.get(list).entries().iter().filter_map(|entry| {
        let nanos = may_be_fine(entry).then(|| Nanos::read(reader, entry.value))?;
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
pub(crate) struct ByType(Box<[Agenda<Edit>]>);

impl ByType {
    /// Gathers, for each type, the edits that `state` has for its full name, and then the way down
    /// to the other types that have some.
    pub(crate) fn new(build: &Build<'_>, mut state: impl FnMut(&str, &Edits<'_>)) -> Self {
        let names: Vec<_> = build.messages.borrow().iter().map(|it| it.name.clone()).collect();
        let own =
            |(id, name): (_, &String)| Scope::new(build, MessageId(id)).edits(|e| state(name, e));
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
        // Go sees an absent struct that is no pointer as one of zeros, which edits can change too.
        let mut edits_absent: Vec<_> = (0..)
            .zip(&all)
            .map(|(id, edits)| edits.iter().any(|it| it.cue(MessageId(id)).is_met(Presence::NONE)))
            .collect();
        let holds_such = |edit: &Edit, edits_absent: &[bool]| {
            matches!(edit, Edit::Within { field, is_each: false, body: Body::OfItsType }
                if !field.is_pointer() && field.target().is_some_and(|it| edits_absent[it.0 as usize]))
        };
        while let Some(id) = (0..all.len()).rfind(|&id| {
            !edits_absent[id] && all[id].iter().any(|it| holds_such(it, &edits_absent))
        }) {
            edits_absent[id] = true;
        }
        let cued = |id, edit: Edit| match holds_such(&edit, &edits_absent) {
            true => (Cue::ALWAYS, edit),
            false => (edit.cue(MessageId(id)), edit),
        };
        let of_type = |(id, edits): (_, Vec<_>)| edits.into_iter().map(|it| cued(id, it)).collect();
        Self((0..).zip(all).map(of_type).collect())
    }

    /// The object at `root` after the edits.
    #[inline]
    pub(crate) fn apply<'a>(&'a self, root: Node<'_, 'a>) -> &'a Value<'a> {
        let edits = Body::OfItsType.due_for(root.value, Some(root.message()), &self.0);
        edits.and_then(|edits| edited(root, edits, &self.0)).unwrap_or(root.value)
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
