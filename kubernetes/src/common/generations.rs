//! The usual ways in which the server prepares an object that has a spec, a status and a generation.

use dv_engine::Reader;

use crate::language::{Cond, Edits, Node, Value};

impl Edits<'_> {
    /// The generation starts at 1, and grows with each update for which `is_changed` holds.
    pub(crate) fn generation(&self, is_changed: Cond) {
        let generation = self.int("metadata.generation");
        if self.is_create() {
            // No rule tells 1 from another generation that is not negative, so the rest are spared a
            // copy. An update starts from the stored generation, whatever it is.
            return self.when(!self.is_stored(), |e| e.replace_negative("metadata.generation", 1));
        }
        self.when(is_changed, |e| {
            e.edit(move |it| it.set(generation, Value::Int(it.get(generation).wrapping_add(1))));
        });
    }

    /// The same for a kind whose generation also grows when an empty list or map comes or goes.
    #[track_caller]
    pub(crate) fn touchy_generation(&self, path: &'static str) {
        let field = self.handle(path);
        // One step more or less matters only where it can lead into or out of the negative numbers.
        let is_at_an_edge = |it: &Node<'_, '_>| matches!(it.int(), -1 | i64::MAX);
        let is_touched = self.any_old("metadata.generation", "is at an edge", is_at_an_edge)
            & self.test("an empty list or map comes or goes", move |it| {
                let part = it.at(field);
                differ_in_emptiness(it.cx.reader, *part.value, *part.old_value)
            });
        self.generation(self.changed(path) | is_touched);
    }

    /// A write to the object leaves its status alone, and the generation follows the spec.
    pub(crate) fn spec_and_status(&self) {
        self.keep("status");
        self.generation(self.changed("spec"));
    }

    /// A write to `/status` leaves the spec and most of the metadata alone.
    pub(crate) fn status_only(&self) {
        self.keep("spec");
        self.keep_metadata();
    }
}

/// Whether one of two equal values has an empty list or map where the other has none.
fn differ_in_emptiness<'a>(reader: Reader<'a>, new: Value<'a>, old: Value<'a>) -> bool {
    let Some(id) = new.message() else {
        let mut pairs = new.elements().zip(old.elements());
        return new.is_nil() != old.is_nil()
            || pairs.any(|(new, old)| differ_in_emptiness(reader, *new, *old));
    };
    reader.messages()[id.0 as usize].fields.iter().any(|field| {
        let [new, old] = [new, old].map(|it| reader.view(it).get(&field.name).value());
        differ_in_emptiness(reader, new, old)
    })
}
