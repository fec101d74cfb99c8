//! Edits that belong to a type, and the way from an object's root to each struct that has some.

use dv_engine::lowering::{Cue, Marks, Presence};
use dv_engine::schema::{JsonForm, Message, MessageId, Shape};
use dv_engine::{Handle, Value};

use super::draft::edit_root;
use super::{Body, Edit, Edits, Inner};
use crate::language::context::Context;
use crate::language::scope::{Build, Scope};

/// Edits for the struct types of one kind, which apply wherever such a struct stands, as defaults do.
#[derive(Default)]
pub(crate) struct ByType(Box<[Body]>);

impl ByType {
    /// Gathers, for each type, the edits that `state` has for its full name, and then the way down
    /// to the other types that have some. That way does not lead into an `unread` field.
    pub(crate) fn new(
        build: &Build<'_>,
        unread: Option<Handle>,
        mut state: impl FnMut(&str, &Edits<'_>),
    ) -> Self {
        let names: Vec<_> = build.messages.borrow().iter().map(|it| it.name.clone()).collect();
        let own =
            |(id, name): (_, &String)| Scope::new(build, MessageId(id)).edits(|e| state(name, e));
        let mut all: Vec<_> = (0..).zip(&names).map(own).collect();
        let mut messages = build.messages.borrow_mut();
        let has_some = all.iter().map(|edits| !edits.is_empty()).collect();
        let leads_to_some = spread(&messages, has_some, struct_in);
        let own_cue = |id: usize, edits: &[Edit]| {
            edits.iter().fold(Cue::NEVER, |all, it| all.or(it.own_cue(MessageId(id as u32))))
        };
        let fills_in = |(id, edits): (_, &Vec<_>)| own_cue(id, edits).is_met(Presence::NONE);
        let edits_absent = all.iter().enumerate().map(fills_in).collect();
        let edits_absent = spread(&messages, edits_absent, |shape| match shape {
            Shape::Message(id) => Some(*id),
            _ => None,
        });
        // One mark stands for the cues of all the types. Their edits may look for others below.
        let marks = build.new_mark();
        let for_edits = all.iter().flatten().fold(Marks::NONE, |all, edit| all | edit.marks());
        for (id, edits) in all.iter_mut().enumerate() {
            for index in 0..messages[id].fields.len() {
                let shape = &messages[id].fields[index].shape;
                if let Some(target) = struct_in(shape).filter(|it| leads_to_some[it.0 as usize]) {
                    let is_each = shape.element().is_some();
                    let field = Handle::of_field(&mut messages, MessageId(id as u32), index);
                    let edits_absent = edits_absent[target.0 as usize];
                    let inner =
                        Inner::OfItsType { id: target, marks: marks | for_edits, edits_absent };
                    edits.push(Edit::Within { field, is_each, inner });
                }
            }
            if let Some(unread) = unread {
                let place = |it: &Handle| (it.owner(), it.first_index());
                edits.retain(|it| !matches!(it, Edit::Within { field, .. } if place(field) == place(&unread)));
            }
            let unless = Edit::excuses(edits, MessageId(id as u32));
            messages[id].mark_unless(own_cue(id, edits), unless, marks);
        }
        Self((0..).zip(all).map(|(id, edits)| Body::new(edits, MessageId(id))).collect())
    }

    /// An object after the edits.
    #[inline(always)]
    pub(crate) fn apply<'a>(&self, cx: &Context<'a>, root: &'a Value<'a>) -> &'a Value<'a> {
        match root.message().and_then(|id| self.0.get(id.0 as usize)) {
            Some(body) if body.is_due(root) => edit_root(cx, (root, &Value::Nil), body, &self.0).0,
            _ => root,
        }
    }
}

fn struct_in(shape: &Shape) -> Option<MessageId> {
    shape.element().unwrap_or(shape).message()
}

/// Flags each type that holds a flagged one, at any depth, in fields for which `inner` gives a type.
fn spread(
    messages: &[Message],
    mut flags: Vec<bool>,
    inner: fn(&Shape) -> Option<MessageId>,
) -> Vec<bool> {
    let mut is_growing = true;
    while std::mem::take(&mut is_growing) {
        for (id, message) in messages.iter().enumerate().rev() {
            let mut below = message.fields.iter().filter_map(|field| inner(&field.shape));
            if !flags[id]
                && message.form == JsonForm::Object
                && below.any(|it| flags[it.0 as usize])
            {
                (flags[id], is_growing) = (true, true);
            }
        }
    }
    flags
}
