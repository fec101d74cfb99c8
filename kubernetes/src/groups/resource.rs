//! The group `resource`.

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };
