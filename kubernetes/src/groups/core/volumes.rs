//! volumes

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };

/// The `volumes` of a `PodSpec`.
pub(crate) fn volumes(_: &crate::language::Table<'_>) {}
