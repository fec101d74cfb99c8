//! pod

use crate::kind::Group;

pub(crate) const GROUP: Group = Group { kinds: &[], defaults: &[] };

/// A `PodTemplateSpec`, with its leniencies worked out from its old counterpart.
pub(crate) fn template(_: &crate::language::Table<'_>) {}

/// Drops the gated fields of a `PodTemplateSpec`.
pub(crate) fn prepare_template(_: &crate::language::Edits<'_>) {}
