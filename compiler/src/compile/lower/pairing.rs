//! Pairs the items of a new list with those of the old one, and runs a block on each.

use dv_engine::lowering::{BlockId, Identity, Step, walk};

use super::Lowering;
use crate::pack::resolve::{Route, Ty};

/// How the items of a list are told apart.
#[derive(Clone, Default)]
pub(crate) enum Semantics<'p> {
    /// Items have no identity, so none pairs with an old one and they may repeat.
    #[default]
    Atomic,
    /// An item is identified by its whole value.
    Set,
    /// An item is identified by the values of these fields.
    Map(Vec<Route<'p>>),
}

impl<'p> Semantics<'p> {
    /// What the engine compares items by, or `None` for an atomic list.
    pub(crate) fn identity(&self, lowering: &mut Lowering<'p>) -> Option<Identity> {
        match self {
            Self::Atomic => None,
            Self::Set => Some(Identity::Whole),
            Self::Map(keys) => {
                Some(Identity::Keys(keys.iter().map(|key| lowering.getter(key).slots).collect()))
            }
        }
    }

    /// The closure that runs `block` on each element of a list or map of type `ty`.
    pub(crate) fn each_element(
        &self,
        lowering: &mut Lowering<'p>,
        ty: Ty<'p>,
        block: BlockId,
    ) -> Step {
        if !ty.is_list() {
            return walk::each_value(ty.element().is_some_and(|value| value.pointer), block);
        }
        walk::each_item(lowering.is_update().then(|| self.identity(lowering)).flatten(), block)
    }
}
