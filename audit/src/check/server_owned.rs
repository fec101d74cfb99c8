//! Changes between two objects that are the server's doing, and so never reach validation.

use dv_engine::{View, Violation};

/// The server writes these without validating the change, on graceful deletion.
const SET_ON_DELETION: [&str; 2] = ["deletionTimestamp", "deletionGracePeriodSeconds"];

/// `rest.BeforeUpdate` copies these from the old object, so a manifest need not repeat them.
const CARRIED_OVER: [&str; 5] =
    ["uid", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"];

/// Whether a violation between two stored revisions comes from a write that skips validation.
pub(super) fn is_unvalidated_write(violation: &Violation, kind: &str) -> bool {
    let is_binding = kind == "Pod" && violation.field == "spec.nodeName";
    is_binding || metadata_field(violation).is_some_and(|name| SET_ON_DELETION.contains(&name))
}

/// Whether a violation comes from a request's leaving out what the server would fill in.
pub(super) fn is_carried_over(violation: &Violation, new: View<'_>) -> bool {
    metadata_field(violation).filter(|name| CARRIED_OVER.contains(name)).is_some_and(|name| {
        matches!(&*new.get("metadata").get(name).to_json(), "null" | "0" | "\"\"")
    })
}

fn metadata_field(violation: &Violation) -> Option<&str> {
    violation.field.strip_prefix("metadata.")
}
