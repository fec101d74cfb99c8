//! How a Job or a Deployment has its Pods scheduled together, or leaves that to a Workload.

use crate::language::{Cond, Invalid, Table};

/// The annotations that hand the scheduling over to a Workload.
const DELEGATION: [&str; 2] =
    ["scheduling.k8s.io/workload-name", "scheduling.k8s.io/group-template-name"];
pub(crate) const PARENT_GROUP: &str = "scheduling.k8s.io/parent-compositepodgroup";

/// The `scheduling` of a spec. A gang has at most as many Pods as the field `size` says.
pub(crate) fn scheduling(t: &Table<'_>, size: &'static str, is_bounded: Cond) {
    let (size, is_lenient) = (t.int(size), t.since(38) && t.is_update());
    let is_excused = t.test("the spec is unchanged", |spec| !spec.is_changed()) & is_lenient;
    t.field("scheduling").rules(|t| {
        let is_gang = t.has("schedulingPolicy.gang") & !t.has("schedulingPolicy.basic");
        t.field("schedulingPolicy.gang.minCount")
            .holds("must not be more than the Pods that run at once", move |it| {
                it.int() <= it.opt(size).unwrap_or(1)
            })
            .when(is_bounded);
        t.field("disruptionMode")
            .refuse(Invalid, "must not be all, except for a gang")
            .when(t.has("disruptionMode.all") & !t.has("disruptionMode.single") & !is_gang)
            .unless(is_excused);
    });
    if t.since(38) {
        let group = "template.spec.schedulingGroup";
        t.field("scheduling")
            .forbidden()
            .when(t.has(group))
            .unless(t.had("scheduling") & t.had(group))
            .reported_as(Invalid);
    }
}

/// An update of a spec keeps its sort of scheduling policy.
pub(crate) fn same_policy(t: &Table<'_>) {
    let (policy, basic) = ("scheduling.schedulingPolicy", "scheduling.schedulingPolicy.basic");
    t.field(policy)
        .forbidden()
        .when(t.had(policy) & t.changed(basic))
        .reported_as(Invalid)
        .because("must not change between basic and gang");
}

/// An object that delegates its scheduling has no `spec.scheduling` of its own.
pub(crate) fn own_or_delegated(t: &Table<'_>) {
    if !t.since(38) {
        return;
    }
    let (annotations, scheduling) = (t.handle("metadata.annotations"), t.handle("spec.scheduling"));
    t.field("spec.scheduling").holds(
        "must not be set beside annotations that name a Workload",
        move |it| {
            let (now, old) = (it.at(annotations), it.old());
            let was_so = |key| old.has(scheduling) && old.lookup(annotations, key).is_some();
            DELEGATION.iter().all(|key| !now.entry(key).is_set() || was_so(key))
        },
    );
}

/// The annotations come as a pair, unless an update leaves them as they were.
pub(crate) fn whole_delegation(t: &Table<'_>) {
    let is_create = t.is_create();
    t.field("metadata.annotations").optional().only_if(t.since(38)).rule(
        "a Workload is named with a template",
        move |all| {
            let entries = DELEGATION.map(|key| all.entry(key));
            if entries.iter().any(|it| it.is_set())
                && (is_create || entries.iter().any(|it| it.is_changed()))
            {
                for entry in entries.iter().filter(|it| it.bytes().is_empty()) {
                    entry.required(
                        "must be set, since the two annotations that name a Workload go together",
                    );
                }
            }
        },
    );
}

/// A new object has both annotations or neither, and an update changes none of them or of `others`.
pub(crate) fn fixed_delegation(t: &Table<'_>, others: &'static [&'static str]) {
    if t.is_create() {
        return whole_delegation(t);
    }
    t.field("metadata.annotations").only_if(t.since(38)).rule(
        "the Workload never changes",
        move |all| {
            for entry in DELEGATION
                .iter()
                .chain(others)
                .map(|key| all.entry(key))
                .filter(|it| it.is_changed())
            {
                entry.invalid("must not change");
            }
        },
    );
}
