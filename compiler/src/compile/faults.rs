//! The faults about size that tags, formats and schemas share, in upstream's words.

use dv_engine::{BadValue, Fault, ViolationKind};

/// A list or map has `len` items, where the `end` (`most` or `least`) that it may have is `bound`.
pub(crate) fn miscounted(kind: ViolationKind, len: usize, end: &str, bound: usize) -> Fault {
    Fault::new(kind, format!("must have at {end} {}", count(bound, "item")))
        .value(BadValue::number(len))
}

/// A string has more than `max` of a `unit`: `byte` or `character`.
pub(crate) fn too_long(max: usize, unit: &str) -> Fault {
    Fault::new(ViolationKind::TooLong, format!("may not be more than {}", count(max, unit)))
}

/// `1 item` or `2 items`.
pub(crate) fn count(n: usize, unit: &str) -> String {
    format!("{n} {unit}{}", if n == 1 { "" } else { "s" })
}
