//! The metadata of the kinds whose names the server checks only when they are created.

use super::meta::Names;
use crate::language::Table;

impl Table<'_> {
    /// A new object's metadata. An update may keep a name that a create would refuse.
    pub(crate) fn metadata_named_once(&self, names: Names) {
        if self.is_create() { self.metadata(names) } else { self.finalizer_names() }
    }
}
