//! What tells the scheduler where and when a Pod may run.

use super::label_keys;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::labels::{self, Matcher};
use crate::groups::core::node_selectors::{self, node_selector};
use crate::groups::core::tolerations::toleration;
use crate::groups::core::volumes::sources::not_empty;
use crate::language::{Cond, Invalid, Scope, Table};

/// The paths through the required and the preferred terms of both sorts of Pod affinity.
macro_rules! in_terms {
    ($before:literal, $after:literal) => {
        [
            concat!(
                $before,
                "affinity.{podAffinity,podAntiAffinity}.",
                "requiredDuringSchedulingIgnoredDuringExecution[]",
                $after
            ),
            concat!(
                $before,
                "affinity.{podAffinity,podAntiAffinity}.",
                "preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm",
                $after
            ),
        ]
    };
}
pub(super) use in_terms;

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// For the struct that has a `template`: an affinity of the old one had a malformed selector. An
/// update may then have malformed values in any.
pub(crate) fn had_unusable_affinity(t: &Scope<'_>) -> Cond {
    let selectors = in_terms!("template.spec.", ".{labelSelector,namespaceSelector}");
    had_unusable(t, t.scope("template.spec"), &selectors)
}

/// The same for a Pod.
pub(super) fn pod_had_unusable(t: &Scope<'_>) -> Cond {
    had_unusable(t, t.scope("spec"), &in_terms!("spec.", ".{labelSelector,namespaceSelector}"))
}

fn had_unusable(t: &Scope<'_>, spec: Scope<'_>, selectors: &[&'static str]) -> Cond {
    let matcher = Matcher::new(spec.scope("topologySpreadConstraints[].labelSelector"));
    selectors.iter().fold(false.into(), |so_far: Cond, path| {
        so_far | t.any_old(path, "is malformed", move |selector| !matcher.is_usable(selector))
    })
}

/// Whether tolerations may compare numbers. The path leads to the operators of the Pod's own.
pub(super) fn may_compare(t: &Scope<'_>, operators: &'static str) -> Cond {
    let did = t.was(operators, "Lt") | t.was(operators, "Gt");
    did & t.since(35) | t.enabled("TaintTolerationComparisonOperators")
}

pub(super) fn rules(t: &Table<'_>, tolerates_values: &Cond) {
    let spec = **t;
    t.labels("nodeSelector");
    t.fields(["nodeName", "priorityClassName"], |f| f.optional().format(DNS_SUBDOMAIN));
    t.field("preemptionPolicy").with(not_empty).then().one_of(["PreemptLowerPriority", "Never"]);
    t.field("tolerations[]")
        .rules(|t| toleration(t, &may_compare(&spec, "tolerations[].operator")));
    t.field("schedulingGates[].name")
        .format(LABEL_KEY)
        .reported_at_parent()
        .unique()
        .reported_at_parent();
    t.field("topologySpreadConstraints[]").rules(|t| spread(t, spec));
    t.field("affinity").rules(|t| {
        t.field("nodeAffinity").rules(node_affinity);
        t.fields(["podAffinity", "podAntiAffinity"], |f| {
            f.rules(|t| pod_affinity(t, tolerates_values))
        });
    });
    t.field("schedulingGroup")
        .forbidden()
        .when(t.has("evictionResponders"))
        .field("podGroupName")
        .required()
        .reported_as(Invalid)
        .format(DNS_SUBDOMAIN);
    t.when(!t.since(36), |t| _ = t.field("workloadRef").rules(workload_reference));
}

fn workload_reference(t: &Table<'_>) {
    t.field("name").format(DNS_SUBDOMAIN);
    t.field("podGroup").format(DNS_LABEL);
    t.field("podGroupReplicaKey").optional().format(DNS_LABEL);
}

/// A rule for new Pods, which a template need not meet.
pub(super) fn unbound_while_gated(t: &Table<'_>) {
    t.field("nodeName").forbidden().when(t.has("schedulingGates"));
}

fn node_affinity(t: &Table<'_>) {
    let values = "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[].\
        matchExpressions[].values[]";
    let tolerates_values = t.had_malformed_value(values);
    t.field(REQUIRED).rules(|t| node_selector(t, &tolerates_values));
    t.field(PREFERRED).each().rules(|t| {
        t.field("weight").range(1, 100);
        t.field("preference").rules(|t| node_selectors::term(t, &true.into()));
    });
}

fn pod_affinity(t: &Table<'_>, tolerates_values: &Cond) {
    t.field(REQUIRED).each().rules(|t| term(t, tolerates_values));
    t.field(PREFERRED).each().rules(|t| {
        t.field("weight").range(1, 100);
        t.field("podAffinityTerm").rules(|t| term(t, tolerates_values));
    });
}

fn term(t: &Table<'_>, tolerates_values: &Cond) {
    t.fields(["labelSelector", "namespaceSelector"], |f| {
        f.rules(|t| labels::lenient_selector(t, tolerates_values))
    });
    t.field("namespaces[]").format(DNS_LABEL);
    t.field("topologyKey").format(LABEL_KEY).required();
    label_keys::of_term(t);
}

fn spread(t: &Table<'_>, spec: Scope<'_>) {
    let had_unusable = had_unusable(&spec, spec, &["topologySpreadConstraints[].labelSelector"]);
    t.here().unique_by(["topologyKey", "whenUnsatisfiable"]);
    t.field("maxSkew").positive();
    t.field("topologyKey").required();
    t.field("whenUnsatisfiable").one_of(["DoNotSchedule", "ScheduleAnyway"]);
    t.field("minDomains")
        .positive()
        .forbidden()
        .unless(t.is("whenUnsatisfiable", "DoNotSchedule"))
        .reported_as(Invalid);
    t.fields(["nodeAffinityPolicy", "nodeTaintsPolicy"], |f| f.one_of(["Honor", "Ignore"]));
    t.field("labelSelector").only_if(!had_unusable).rules(labels::selector);
    label_keys::of_spread(t, spec);
}
