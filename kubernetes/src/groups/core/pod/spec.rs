//! A `PodSpec`: its own fields, and the way to the rules for its parts.

use super::{containers, mounts, network, placement, resources, security, windows};
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::groups::core::volumes;
use crate::language::{Cond, Forbidden, Handle, Invalid, Table, Text};

/// A Pod gives the handle of its name, and a template has none.
pub(super) fn rules(t: &Table<'_>, pod_name: Option<Handle<Text>>, tolerates_values: &Cond) {
    volumes::volumes(t, pod_name);
    mounts::references(t);
    containers::rules(t);
    resources::of_pod(t);
    network::rules(t);
    placement::rules(t, tolerates_values);
    security::of_pod(t);
    windows::of_pod(t);
    t.field("restartPolicy").required().one_of(["Always", "OnFailure", "Never"]);
    t.field("activeDeadlineSeconds").range(1, i32::MAX.into());
    t.field("serviceAccountName").optional().format(DNS_SUBDOMAIN);
    t.field("runtimeClassName").format(DNS_SUBDOMAIN);
    t.field("readinessGates[].conditionType").format(LABEL_KEY);
}

/// The claims of a Pod or a template. A mirror Pod can have none.
pub(super) fn resource_claims(t: &Table<'_>, is_mirror: Cond) {
    t.field("spec.resourceClaims")
        .optional()
        .refuse(Forbidden, "must not be set in a mirror Pod")
        .when(is_mirror)
        .then()
        .each()
        .rules(resource_claim);
}

fn resource_claim(t: &Table<'_>) {
    let sources = "{resourceClaimName,resourceClaimTemplateName}";
    t.field("name").required().unique().then().format(DNS_LABEL);
    t.fields(["resourceClaimName", "resourceClaimTemplateName"], |f| f.format(DNS_SUBDOMAIN));
    t.here()
        .refuse(Invalid, "must have either resourceClaimName or resourceClaimTemplateName")
        .when(!t.has(sources) | t.several(sources));
}
