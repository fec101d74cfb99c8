//! Tells which write took an object from one stored revision to the next.
//!
//! The store does not say. Some changes come through subresources with rules of their own, or
//! with none, and must not be held against the rules for updates.

use dv_engine::{PathStep, View, Violation};

use crate::request::Request;

/// The server writes these without validating the change, on graceful deletion.
const SET_ON_DELETION: [&str; 2] = ["deletionTimestamp", "deletionGracePeriodSeconds"];

/// The request that explains the change, or `None` if it came through another subresource.
pub(crate) fn request(
    kind: &str,
    has_status: bool,
    new: View<'_>,
    old: View<'_>,
) -> Option<Request> {
    let differs = |path: &[&str]| {
        let [new, old] = [new, old].map(|root| path.iter().fold(root, |view, name| view.get(name)));
        new != old
    };
    let is_resized = || {
        ["containers", "initContainers"].iter().any(|list| {
            let [new, old] = [new, old].map(|pod| pod.get("spec").get(list).items());
            new.zip(old)
                .any(|(a, b)| ["resources", "resizePolicy"].iter().any(|it| a.get(it) != b.get(it)))
        })
    };
    let is_special = SET_ON_DELETION.iter().any(|name| differs(&["metadata", name]))
        || match kind {
            "Pod" => {
                ["nodeName", "ephemeralContainers", "resources"]
                    .iter()
                    .any(|it| differs(&["spec", it]))
                    || is_resized()
            }
            "CertificateSigningRequest" => differs(&["status", "conditions"]),
            _ => false,
        };
    let is_status = has_status && differs(&["status"]) && !differs(&["spec"]);
    (!is_special).then_some(if is_status { Request::Status } else { Request::Update })
}

/// Whether a tag's violation between two stored revisions comes from a write that skips validation.
pub(crate) fn is_unvalidated(violation: &Violation, kind: &str) -> bool {
    let is_binding = kind == "Pod" && violation.field == "spec.nodeName";
    is_binding || metadata_field(violation).is_some_and(|name| SET_ON_DELETION.contains(&name))
}

/// The field of `metadata` that a violation is at, if it is at one.
pub(crate) fn metadata_field(violation: &Violation) -> Option<&str> {
    let mut steps = violation.path.steps();
    match [steps.next(), steps.next(), steps.next()] {
        [Some(PathStep::Field("metadata")), Some(PathStep::Field(name)), None] => Some(name),
        _ => None,
    }
}
