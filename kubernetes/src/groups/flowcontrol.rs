//! The group `flowcontrol`.

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };
