//! `string()` of the values that the crate spells differently from cel-go.

use cel::common::types::{CelDouble, CelTimestamp, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use chrono::SecondsFormat;

use super::{CONSISTENT, Library, SPELL, string};
use crate::crd::numbers::Go;

pub(super) fn add(library: &mut Library) {
    let added =
        library.0.add_overload_with(SPELL, SPELL, vec![DYN_TYPE], |mut args| {
            match spelling(&*args[0]) {
                Some(text) => string(text).map(CowVal::Owned),
                None => Ok(args.remove(0)),
            }
        });
    added.expect(CONSISTENT);
}

/// Go's `%g` for a double, and its `RFC3339Nano` for a timestamp.
fn spelling(value: &dyn Val) -> Option<String> {
    if let Some(double) = value.downcast_ref::<CelDouble>() {
        return Some(match *double.inner() {
            f64::INFINITY => "+Inf".into(),
            f64::NEG_INFINITY => "-Inf".into(),
            double => Go(double).to_string(),
        });
    }
    let time = value.downcast_ref::<CelTimestamp>()?.inner();
    let padded = time.to_rfc3339_opts(SecondsFormat::Nanos, true);
    let (clock, zone) = padded.split_at(padded.rfind(['Z', '+', '-'])?);
    Some(format!("{}{zone}", clock.trim_end_matches('0').trim_end_matches('.')))
}
