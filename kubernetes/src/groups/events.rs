//! The group `events`.

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };
