//! A cause in plain words: `1 CronJob has no schedule`.

use dv_engine::ViolationKind;

use super::topic::ALARM;
use super::wording::{count, list};
use crate::causes::Cause;
use crate::finding::{Breach, Check, Consequence};

/// Holders whose names tell a reader nothing.
const UNTOLD: [&str; 4] = ["metadata", "spec", "status", "template"];

/// The words, and then the rule with the id that a waiver takes.
pub(super) fn describe(cause: &Cause) -> (String, String) {
    let (id, objects) = (&cause.id, cause.own_objects());
    let kind = if id.kind.is_empty() { "object" } else { &id.kind };
    let noun = if id.update { &format!("{kind} update") } else { kind };
    let subject = count(objects, noun);
    let breach = cause.examples.first().and_then(|example| example.finding.breach());
    let has = if objects == 1 { "has" } else { "have" };
    let (words, rule) = match breach {
        None if id.consequence == Consequence::Unknown => (format!("{subject}: {}", id.text), None),
        None => (format!("{subject} cannot be decoded"), None),
        Some(_) if id.rule_id == ALARM => (format!("The alarm {}", id.text), None),
        Some(breach) if is_in_words(breach) => (format!("{subject}: {}", id.text), None),
        Some(breach) => {
            let is_written =
                matches!(breach.check, Check::Tag | Check::Crd) && breach.origin != "pruned";
            let tag = is_written.then(|| without_lifecycle(&id.text));
            (format!("{subject} {has} {}", fault(breach, cause)), tag)
        }
    };
    let heirs = cause.heirs.iter().filter(|(_, n)| **n > 0).map(|(kind, n)| count(*n, kind));
    let words = match list(heirs) {
        heirs if heirs.is_empty() => words,
        heirs => format!("{words}, repeated in {heirs}"),
    };
    (words, rule.map_or_else(|| id.rule_id.clone(), |rule| format!("{}: {rule}", id.rule_id)))
}

/// Whether the rule's own text says it best.
fn is_in_words(breach: &Breach) -> bool {
    match breach.check {
        Check::StoredVersion | Check::Deprecation => true,
        Check::Server => {
            breach.detail != "must be set"
                && !["unknown-field", "lost-field"].contains(&&*breach.origin)
        }
        Check::Tag | Check::Crd | Check::Metadata | Check::ListKey => false,
    }
}

/// What follows "has".
fn fault(breach: &Breach, cause: &Cause) -> String {
    let [name, holder] = cause.field_names.each_ref().map(Option::as_deref);
    let holder = holder.filter(|holder| !UNTOLD.contains(holder));
    let place = holder.map(|holder| format!(" in {holder}")).unwrap_or_default();
    let named = name.map(|name| format!("{name}{place}"));
    let field = named.as_deref().unwrap_or("a field");
    let aside = named.as_ref().map(|field| format!(", {field}")).unwrap_or_default();
    match (breach.kind, &*breach.origin) {
        (_, "unknown-field" | "pruned") => format!("an unknown field{aside}"),
        (_, "lost-field") => format!("a field that the release drops{aside}"),
        (_, "key") => "a name that disagrees with the etcd key".into(),
        (_, "immutable" | "update") => format!("a change to {field} that is not allowed"),
        (_, "minimum") => format!("too low a value for {field}"),
        (_, "maximum") => format!("too high a value for {field}"),
        (_, "union" | "zeroOrOneOf") => format!("the wrong number of alternatives in {field}"),
        (ViolationKind::Required, _) if name.is_none() => "a required field missing".into(),
        (ViolationKind::Required, _) => format!("no {field}"),
        (ViolationKind::Forbidden, _) => format!("{field}, which is not allowed here"),
        (ViolationKind::TypeInvalid, _) => format!("a value of the wrong type for {field}"),
        (ViolationKind::NotSupported, _) => format!("an unknown choice for {field}"),
        (ViolationKind::NotFound, _) => format!("a reference to nothing in {field}"),
        (ViolationKind::Duplicate, _) => format!("a repeated item in {}", name.unwrap_or("a list")),
        (ViolationKind::TooLong, _) => format!("too long a value for {field}"),
        (ViolationKind::TooShort, _) => format!("too short a value for {field}"),
        (ViolationKind::TooMany, _) => format!("too many {}", named.as_deref().unwrap_or("items")),
        (ViolationKind::TooFew, _) => format!("too few {}", named.as_deref().unwrap_or("items")),
        (ViolationKind::Internal, _) => format!("a value for {field} on which validation fails"),
        (ViolationKind::Invalid, _) if name.is_none() => "an invalid value".into(),
        (ViolationKind::Invalid, _) => format!("an invalid value for {field}"),
    }
}

/// `+k8s:required` of `+k8s:beta(since: "1.37")=+k8s:required`.
fn without_lifecycle(tag: &str) -> &str {
    let is_staged = tag.starts_with("+k8s:alpha") || tag.starts_with("+k8s:beta");
    tag.split_once('=').filter(|_| is_staged).map_or(tag, |(_, tag)| tag)
}
