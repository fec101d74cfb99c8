//! Edits of the old object, which the server makes to a few kinds before it compares the two.

use crate::language::{Draft, Edits};

impl Edits<'_> {
    /// Edits the old object of an update. This must be stated for the whole object, not for a part.
    pub(crate) fn edit_old(&self, function: impl Fn(&mut Draft<'_, '_>) + Send + Sync + 'static) {
        if self.is_update() {
            self.edit(move |object| {
                let mut old = Draft::of(object.old());
                function(&mut old);
                *object = Draft::of(object.against(old.value));
            });
        }
    }
}
