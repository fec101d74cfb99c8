//! Edits that belong to a type, and the way from an object's root to each struct that has some.

use dv_engine::lowering::{Agenda, Cue, Presence};
use dv_engine::schema::{JsonForm, MessageId, Shape};
use dv_engine::{Handle, Value};

use super::draft::edited;
use super::{Body, Edit, Edits};
use crate::language::node::Node;
use crate::language::scope::{Build, Scope};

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
