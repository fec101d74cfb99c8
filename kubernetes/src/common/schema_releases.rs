//! How releases differ in naming what a CRD's schema finds.

use dv_engine::{Violation, ViolationKind};

/// The release from which too small a size has types of error of its own.
pub(crate) const FIRST_TO_NAME_SHORTFALLS: u32 = 38;

/// The type of error that such a release gives to what a schema's program found.
pub(crate) fn naming_shortfalls(found: &Violation) -> ViolationKind {
    match (found.kind, found.rule.text.split_once(':')) {
        (ViolationKind::Invalid, Some(("minLength", _))) => ViolationKind::TooShort,
        (ViolationKind::Invalid, Some(("minItems" | "minProperties", _))) => ViolationKind::TooFew,
        (kind, _) => kind,
    }
}
