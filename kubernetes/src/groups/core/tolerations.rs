//! Tolerations, as Pods and RuntimeClasses have them.

use crate::common::formats::{LABEL_KEY, LABEL_VALUE};
use crate::language::{Cond, Format, Invalid, Table};

pub(crate) const TAINT_EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

const INTEGER: Format = Format::new("a 64-bit integer, with no '+' and no leading zero", |text| {
    let digits = text.trim_start_matches('-');
    text == "0" || text.parse::<i64>().is_ok() && !digits.starts_with(['0', '+'])
});

/// A `Toleration`, which may use `Lt` and `Gt` where `may_compare` holds.
pub(crate) fn toleration(t: &Table<'_>, may_compare: &Cond) {
    let equals = !t.has("operator") | t.is("operator", "Equal");
    let compares = t.is_one_of("operator", ["Lt", "Gt"]) & may_compare;
    t.field("key").optional().format(LABEL_KEY);
    t.field("operator").optional().one_of(["Equal", "Exists"]).unless(&compares);
    t.field("operator").one_of(["Exists"]).reported_as(Invalid).unless(t.has("key"));
    t.field("value")
        .format(LABEL_VALUE)
        .when(equals)
        .reported_at("operator")
        .because("must come with a value of up to 63 letters, digits, '-', '_' and '.'");
    t.field("value")
        .forbidden()
        .when(t.is("operator", "Exists"))
        .reported_as(Invalid)
        .reported_at("operator")
        .because("must not be Exists when value is set");
    t.field("value").only_if(compares).format(INTEGER);
    t.field("effect").optional().one_of(TAINT_EFFECTS);
    t.field("effect").one_of(["NoExecute"]).reported_as(Invalid).when(t.has("tolerationSeconds"));
}
