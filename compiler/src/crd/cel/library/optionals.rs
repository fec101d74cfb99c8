//! cel-go's optional values. `or` and `orValue` are operations, since they are lazy.

use super::time::FIRST_SECOND;
use crate::crd::cel::error::{Error, SWAPPED, UNHANDLED};
use crate::crd::cel::values::Val::{self, Bool, Optional};
use crate::crd::cel::values::{List, Map};

overloads! { |run|
    "optional.none"() => Optional(None),
    "optional.of"(value) => run.optional(Some(run.nest(value)?)),
    "optional.ofNonZeroValue"(value) => {
        if run.has_bound_empty.get() && value.is_empty_collection() && !is_zero(&value) {
            Err(SWAPPED)?;
        }
        run.optional(Some(run.nest(value)?).filter(|it| !is_zero(it)))
    },
    ".hasValue"(Optional(value)) => Bool(value.is_some()),
    ".value"(Optional(value)) => *value.ok_or(Error::Failure("optional.none() dereference"))?,
    ".first"(Val::List(list)) => run.optional(list.items(run).next().transpose()?),
    ".last"(Val::List(list)) => run.optional(list.vetted(run)?.items(run).next_back().transpose()?),
    ".unwrapOpt" | "optional.unwrap"(Val::List(list)) => {
        run.list(list.items(run).filter_map(|item| match item {
            Ok(Optional(value)) => value.copied().map(Ok),
            other => Some(other.and(Err(UNHANDLED))),
        }))?
    },
}

/// Upstream's views of the object's lists and maps are never zero, even if they are empty.
fn is_zero(value: &Val<'_>) -> bool {
    use Val::{Bytes, Double, Duration, Int, Null, Str, Timestamp, Uint};
    match *value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) | Str("") | Bytes([]) => true,
        Val::List(List::Built([])) | Val::Map(Map::Built([])) => true,
        Double(x) => x == 0.0,
        Timestamp(time) => time.timestamp() == FIRST_SECOND && time.timestamp_subsec_nanos() == 0,
        _ => false,
    }
}
