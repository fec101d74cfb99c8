//! Jobs: their defaults, and what may be created and changed.

use super::{generated_labels, job_spec, job_status};
use crate::common::formats::DNS_LABEL;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::{gangs, pod, workloads};
use crate::kind::Kind;
use crate::language::{Edits, Scope, Table};

pub(super) const KIND: Kind = Kind::namespaced("batch", "Job", "jobs")
    .prepare(prepare)
    .rules(rules)
    .status(workloads::prepare_status, job_status::rules)
    .warnings(workloads::warnings);

pub(super) fn defaults(e: &Edits<'_>) {
    workloads::inherit_labels(e, "metadata.labels");
    e.within("spec", |e| {
        e.when(!e.has("parallelism"), |e| e.default("{completions,parallelism}", 1));
        e.when(e.has("backoffLimitPerIndex"), |e| e.default("backoffLimit", i64::from(i32::MAX)));
        e.default("backoffLimit", 6);
        e.default("completionMode", "NonIndexed");
        e.default("{suspend,manualSelector}", false);
        e.when(e.has("podFailurePolicy"), |e| e.default("podReplacementPolicy", "Failed"));
        e.default("podReplacementPolicy", "TerminatingOrFailed");
    });
}

fn prepare(e: &Edits<'_>) {
    if e.is_create() {
        e.when(!e.is("spec.manualSelector", true), generated_labels::generate);
        e.when(!e.since(35), |e| e.gated("JobManagedBy", &["spec.managedBy"]));
    }
    e.within("spec", job_spec::prepare);
    e.spec_and_status();
}

fn rules(t: &Table<'_>) {
    let job = **t;
    if t.is_create() || !t.since(37) {
        t.metadata(SUBDOMAIN_NAMES);
        t.when(
            !t.is("spec.manualSelector", true) & t.has("spec.selector"),
            generated_labels::rules,
        );
    } else {
        t.finalizer_names();
    }
    let completions = t.int("spec.completions");
    t.field("metadata.name").only_if(t.is("spec.completionMode", "Indexed")).holds(
        "must be a DNS label once '-' and the last index are added, as in a Pod's host name",
        move |name| {
            let last = name.get(completions) - 1;
            last < 0
                || DNS_LABEL.admits(&bumpalo::format!(in name.arena(), "{}-{}", name.text(), last))
        },
    );
    t.field("spec").rules(|t| {
        let tolerates_values = pod::had_unusable_affinity(t)
            | t.had_malformed_value("selector.matchExpressions[].values[]");
        job_spec::rules(t, &tolerates_values);
        workloads::selector(t, &tolerates_values);
        t.field("selector").required();
        t.when(t.is_update(), |t| update(t, job));
    });
    gangs::own_or_delegated(t);
    gangs::fixed_delegation(t, &[gangs::PARENT_GROUP]);
}

fn update(t: &Table<'_>, job: Scope<'_>) {
    t.fields(["selector", "completionMode", "managedBy"], |f| f.immutable());
    t.fields(["podFailurePolicy", "successPolicy", "backoffLimitPerIndex"], |f| f.immutable());
    let (is_indexed, parallelism) = (t.is("completionMode", "Indexed"), t.int("parallelism"));
    t.field("completions")
        .immutable()
        .unless(&is_indexed)
        .holds("must equal parallelism if it changes", move |it| {
            !it.is_changed() || it.int() == it.get(parallelism)
        })
        .when(is_indexed);
    gangs::same_policy(t);
    template_update(t, job);
}

/// While a Job is suspended, its Pods' placement and resources may change.
fn template_update(t: &Table<'_>, job: Scope<'_>) {
    let (was_suspended, never_started) = (t.was("suspend", true), !job.had("status.startTime"));
    let has_stopped = job_status::had_condition(&job, "Suspended");
    let was_busy = job.had("status.active");
    let was_idle = &was_suspended & (has_stopped | &never_started & t.since(36)) & !was_busy;
    let may_move = match t.enabled("MutableSchedulingDirectivesForSuspendedJobs") {
        true => was_idle.clone(),
        false => was_suspended & never_started,
    };
    let may_resize = was_idle & t.enabled("MutablePodResourcesForSuspendedJobs");

    let undo_allowed = t.scope("template").rewrite(|e| {
        e.when(may_move, |e| {
            e.keep("metadata.{labels,annotations}");
            e.keep("spec.{nodeSelector,tolerations,schedulingGates}");
            e.within("spec", pod::keep_node_affinity);
        });
        e.when(&may_resize, |e| e.keep("spec.{containers,initContainers}[].resources"));
    });
    let spec = t.scope("template").handle("spec");
    t.field("template").rule("changes only as far as a suspended Job allows", move |template| {
        let rest = undo_allowed.apply(*template);
        let fixed = if may_resize.holds(template) { rest.at(spec) } else { rest };
        if fixed.is_changed() {
            fixed.invalid(
                "must not change, apart from the placement and resources of a suspended Job",
            );
        }
    });
}
