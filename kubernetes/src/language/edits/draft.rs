//! Makes the edits on an object.

use std::ops::Deref;

use dv_engine::lowering::Agenda;
use dv_engine::schema::MessageId;
use dv_engine::{Entry, Handle, Value};

use super::round_up::{may_be_fine, round_up};
use super::{Body, Constant, Edit};
use crate::language::node::Node;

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
    pub(super) fn due_for<'e>(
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
pub(super) fn edited<'a>(
    node: Node<'_, 'a>,
    edits: &Agenda<Edit>,
    by_type: &[Agenda<Edit>],
) -> Option<&'a Value<'a>> {
    let (before, mut draft) = (node.value, Draft::of(node));
    draft.apply(edits, by_type);
    Some(draft.value).filter(|after| !std::ptr::eq(*after, before))
}

/// Edits that have been built.
#[derive(Default)]
pub(crate) struct Rewrite(pub(super) Agenda<Edit>);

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
