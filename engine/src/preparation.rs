//! Describes what is done to a free-form object between decoding and validation, so that a scan can
//! prove it valid without doing that.

use std::sync::Arc;

use crate::{At, Cx, Kinds, Value};

/// What is done to the values at one place of an object.
///
/// Nulls may be treated in any way. A value of the [described](Self::described) kinds changes only
/// as its members, items and defaults say.
pub trait Preparation: Send + Sync {
    /// The kinds of value that the other methods describe in full.
    fn described(&self) -> Kinds;

    /// The members of an object that have a preparation or a default of their own.
    fn members(&self) -> Vec<Member>;

    /// What becomes of its other members.
    fn others(&self) -> Others;

    /// What is done to the items of a list, if anything.
    fn items(&self) -> Option<Arc<dyn Preparation>>;

    /// The value at `at`, prepared; nil if it is dropped.
    fn apply<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Value<'a>;

    /// Called on the root's preparation before any rule runs on an object.
    fn begin(&self);
}

/// A member that a [`Preparation`] names.
pub struct Member {
    /// Its name.
    pub name: Arc<str>,
    /// What is done to it, and to its default.
    pub preparation: Arc<dyn Preparation>,
    /// The JSON that takes its place if it is absent.
    pub default: Option<Box<str>>,
}

/// What becomes of the members that a [`Preparation`] does not name.
pub enum Others {
    /// They are removed.
    Dropped,
    /// They stay, and this is done to them.
    Kept(Option<Arc<dyn Preparation>>),
}
