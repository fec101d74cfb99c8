//! claims

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };

/// A `PersistentVolumeClaimSpec`, with its leniencies worked out from its old counterpart.
pub(crate) fn claim_spec(_: &crate::language::Table<'_>) {}
