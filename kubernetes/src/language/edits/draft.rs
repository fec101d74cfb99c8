//! Makes the edits on an object.

use std::ops::Deref;

use bumpalo::collections::Vec as BumpVec;
use dv_engine::lowering::{Marks, Presence};
use dv_engine::{Entry, Handle, Value};

use super::{Body, Edit};
use crate::language::context::Context;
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

    fn apply(&mut self, body: &Body, by_type: &[Body]) {
        let mut due = body.edits.due(self.value.presence());
        while let Some(edit) = due.next() {
            let before = self.value;
            match edit {
                Edit::Within { field, is_each: false, inner } => {
                    let (value, body) = (field.scanned(self.value), inner.body(by_type));
                    if !body.is_due(value) || value.is_nil() && field.is_pointer() {
                        continue;
                    }
                    let child = self.child(field, value, field.scanned(self.old_value));
                    let Some(edited) = edited(child, body, by_type) else { continue };
                    self.set(*field, *edited);
                }
                Edit::Within { field, is_each: true, inner } => {
                    let (value, body) = (field.scanned(self.value), inner.body(by_type));
                    if matches!(value, Value::List(items) if !items.iter().any(|it| body.is_due(it)))
                    {
                        continue;
                    }
                    self.edit_each(field, body, by_type);
                }
                Edit::When(condition, body) => {
                    if body.is_due(self.value) && condition.holds(self) {
                        self.apply(body, by_type);
                    }
                }
                Edit::Function(_, function) => function(self),
                Edit::OfOddNumber(_, function) if self.value.marks().meets(Marks::ODD_NUMBER) => {
                    function(self)
                }
                Edit::OfOddNumber(..) => continue,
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
            Edit::Defaults(ref all) => {
                let mut changes = BumpVec::with_capacity_in(all.len(), self.cx.reader.arena());
                for (field, constant) in all.iter().filter(|(field, _)| !has(*field)) {
                    if !field.is_direct() {
                        return self.set(*field, constant.value(self));
                    }
                    changes.push((field.first_index().into(), constant.value(self)));
                }
                if !changes.is_empty() {
                    let edited = self.cx.reader.with_slots(*self.value, all[0].0.owner(), &changes);
                    self.node = self.node.holding(edited);
                }
            }
            Edit::Set(field, ref constant) => self.set(field, constant.value(self)),
            Edit::Clear(field) if has(field) => self.set(field, Value::Nil),
            Edit::Drop(field) if has(field) => {
                self.cx.may_hide_faults.set(true);
                self.set(field, Value::Nil);
            }
            Edit::Keep(field) => self.set(field, *field.scanned(self.old_value)),
            _ => {}
        }
    }

    /// Edits the structs of a list or map. It is copied when the first of them changes.
    #[inline(never)]
    fn edit_each(&mut self, field: &Handle, body: &Body, by_type: &[Body]) {
        let (value, mut changes) = (field.scanned(self.value), self.new_list());
        let list = self.child(field, value, field.scanned(self.old_value));
        value.elements().enumerate().filter(|(_, item)| body.is_due(item)).for_each(|(at, _)| {
            changes.extend(edited(list.item(at), body, by_type).map(|item| (at, item)));
        });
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

/// The struct after the edits, if they change it.
#[inline(always)]
fn edited<'a>(node: Node<'_, 'a>, body: &Body, by_type: &[Body]) -> Option<&'a Value<'a>> {
    let (before, mut draft) = (node.value, Draft::of(node));
    draft.apply(body, by_type);
    Some(draft.value).filter(|after| !std::ptr::eq(*after, before))
}

/// An object and its old revision. A pair travels in registers, where an array would not.
type Revisions<'a> = (&'a Value<'a>, &'a Value<'a>);

#[inline(never)]
pub(super) fn edit_root<'a>(
    cx: &Context<'a>,
    (new, old): Revisions<'a>,
    body: &Body,
    by_type: &[Body],
) -> Revisions<'a> {
    let mut draft = Draft::of(Node::root(cx, new, old));
    draft.apply(body, by_type);
    (draft.value, draft.old_value)
}

/// Edits that have been built.
#[derive(Default)]
pub(crate) struct Rewrite(pub(super) Body);

impl Rewrite {
    /// The struct's own field of this name, if the edits always clear it.
    pub(crate) fn always_clears(&self, name: &str) -> Option<Handle> {
        self.0.edits.due(Presence::EVERYTHING).find_map(|edit| match edit {
            Edit::Clear(field) if field.name() == name => Some(*field),
            _ => None,
        })
    }

    /// A whole object and its old revision after the edits.
    #[inline(always)]
    pub(crate) fn apply_to_root<'a>(&self, cx: &Context<'a>, both: Revisions<'a>) -> Revisions<'a> {
        if self.0.is_due(both.0) { edit_root(cx, both, &self.0, &[]) } else { both }
    }

    /// The struct at `node` after the edits.
    pub(crate) fn apply<'p, 'a>(&self, node: Node<'p, 'a>) -> Node<'p, 'a> {
        let mut draft = Draft::of(node);
        if self.0.is_due(node.value) {
            draft.apply(&self.0, &[]);
        }
        draft.node
    }
}
