//! PriorityClasses, and the groups of Pods that are scheduled together.

mod workloads;

use crate::common::meta::{SUBDOMAIN_NAMES, condition};
use crate::kind::{Group, Kind};
use crate::language::{Edits, Forbidden, Invalid, Required, Table};

const SCHEDULING: &str = "scheduling.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide(SCHEDULING, "PriorityClass", "priorityclasses")
            .prepare(|e| e.generation(false.into()))
            .rules(priority_class)
            .former_versions(&["v1beta1"]),
        Kind::namespaced(SCHEDULING, "Workload", "workloads")
            .prepare(workloads::prepare)
            .rules(workloads::workload),
        Kind::namespaced(SCHEDULING, "PodGroup", "podgroups")
            .prepare(prepare_group)
            .rules(pod_group)
            .status(prepare_group_status, group_status),
        Kind::namespaced(SCHEDULING, "CompositePodGroup", "compositepodgroups")
            .prepare(prepare_composite)
            .rules(group)
            .status(prepare_group_status, group_status),
    ],
    defaults: &[
        ("scheduling.PriorityClass", default_preemption),
        ("scheduling.PodGroupSpec", default_group_preemption),
        ("scheduling.CompositePodGroupSpec", default_group_preemption),
    ],
};

const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

fn default_preemption(e: &Edits<'_>) {
    e.default("preemptionPolicy", "PreemptLowerPriority");
}

fn default_group_preemption(e: &Edits<'_>) {
    e.when(e.enabled("PodGroupPreemptionPolicy") && !e.since(38), default_preemption);
}

fn priority_class(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("value").immutable().reported_as(if t.since(38) { Invalid } else { Forbidden });
    t.field("preemptionPolicy").immutable();
    t.when(t.is_create(), new_priority_class);
}

fn new_priority_class(t: &Table<'_>) {
    let (value, is_default) = (t.int("value"), t.flag("globalDefault"));
    let is_system =
        t.any("metadata.name", "starts with 'system-'", |it| it.bytes().starts_with(b"system-"));
    t.field("metadata.name")
        .only_if(&is_system)
        .holds(
            "must not start with 'system-', unless it is a built-in class as shipped",
            move |it| SYSTEM_CLASSES.contains(&(it.text(), it.get(value))) && !it.get(is_default),
        )
        .reported_as(Forbidden);
    t.field("value").only_if(!is_system).max(1_000_000_000).reported_as(Forbidden);
    t.field("preemptionPolicy")
        .holds("must not be empty", |it| !it.bytes().is_empty())
        .reported_as(Required)
        .then()
        .one_of(["PreemptLowerPriority", "Never"]);
}

fn prepare_group(e: &Edits<'_>) {
    e.keep("status");
    e.within("spec", |e| {
        gated_fields(e, false).for_each(|(gate, field)| e.gated(gate, &[field]));
        e.gated("CompositePodGroup", &["parentCompositePodGroupName"]);
    });
}

fn prepare_composite(e: &Edits<'_>) {
    e.keep("status");
    e.within("spec", |e| gated_fields(e, true).for_each(|(gate, field)| e.gated(gate, &[field])));
}

/// The gates and the gated fields of a group, or of its template.
fn gated_fields(
    e: &Edits<'_>,
    is_composite: bool,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let fields = [
        (!is_composite, "TopologyAwareWorkloadScheduling", "schedulingConstraints"),
        (!is_composite, "DRAWorkloadResourceClaims", "resourceClaims"),
        (!e.since(38), "PodGroupPreemptionPolicy", "preemptionPolicy"),
        (!e.since(37), "WorkloadAwarePreemption", "disruptionMode"),
        (!e.since(37), "WorkloadAwarePreemption", "priorityClassName"),
        (!e.since(37), "WorkloadAwarePreemption", "priority"),
    ];
    fields.into_iter().filter(|(applies, ..)| *applies).map(|(_, gate, field)| (gate, field))
}

fn pod_group(t: &Table<'_>) {
    group(t);
    t.field("spec.workloadRef")
        .required()
        .when(t.has("spec.parentCompositePodGroupName") & t.is_create());
}

/// What the tags leave unsaid of either kind of group.
fn group(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec").rules(disruption_mode);
}

fn disruption_mode(t: &Table<'_>) {
    t.field("disruptionMode")
        .only_if(t.since(38) && t.is_create())
        .refuse(Invalid, "must not be 'all' unless schedulingPolicy is 'gang'")
        .when(t.has("disruptionMode.all") & !t.has("schedulingPolicy.gang"));
}

fn prepare_group_status(e: &Edits<'_>) {
    e.status_only();
    let has_claims = e.had("spec.resourceClaims") | e.enabled("DRAWorkloadResourceClaims");
    e.drop_unless(has_claims, &["status.resourceClaimStatuses"]);
}

fn group_status(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status.conditions[]").rules(condition);
    if t.defines("spec.resourceClaims") {
        let (claims, statuses) =
            (t.select("spec.resourceClaims[].name"), t.handle("status.resourceClaimStatuses"));
        let name = t.text("status.resourceClaimStatuses[].name");
        t.rule("each claim's status names one of spec.resourceClaims", move |group| {
            let mut names = group.new_set();
            claims.for_each(group, |it| _ = names.insert(it.text()));
            for status in group.items(statuses).filter(|it| !names.contains(it.get(name))) {
                status.at(name).invalid("must name one of spec.resourceClaims");
            }
        });
    }
}
