//! The usual ways in which the server prepares an object that has a spec, a status and a generation.

use crate::language::{Cond, Edits, Value};

impl Edits<'_> {
    /// The generation starts at 1, and grows with each update for which `is_changed` holds.
    pub(crate) fn generation(&self, is_changed: Cond) {
        let generation = self.int("metadata.generation");
        if self.is_create() {
            // An update starts from the stored generation, whatever it is.
            return self.when(!self.is_stored(), |e| e.set("metadata.generation", 1));
        }
        self.when(is_changed, |e| {
            e.edit(move |it| it.set(generation, Value::Int(it.get(generation).wrapping_add(1))));
        });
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
