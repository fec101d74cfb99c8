//! Writes to a Job's status. Most rules hold only where the write changes something that they read.

use super::indexes;
use crate::groups::core::{gangs, workloads};
use crate::language::{Cond, Duplicate, Invalid, Node, Required, Scope, Table};

/// Whether a condition of the Job is true, and whether it was.
struct State {
    is: Cond,
    was: Cond,
}

impl State {
    fn of(job: &Scope<'_>, kind: &'static str) -> Self {
        let is = job.any("status.conditions[]", "is true", condition(job, kind, "True"));
        Self { is, was: had_condition(job, kind) }
    }

    fn changes(&self) -> Cond {
        &self.is & !&self.was | self.ends()
    }

    fn ends(&self) -> Cond {
        &self.was & !&self.is
    }
}

pub(super) fn had_condition(job: &Scope<'_>, kind: &'static str) -> Cond {
    job.any_old("status.conditions[]", "is true", condition(job, kind, "True"))
}

fn condition(
    job: &Scope<'_>,
    kind: &'static str,
    status: &'static str,
) -> impl Fn(&Node<'_, '_>) -> bool + use<> {
    let fields = [job.text("status.conditions[].type"), job.text("status.conditions[].status")];
    move |it| fields.map(|field| it.get(field)) == [kind, status]
}

pub(super) fn rules(t: &Table<'_>) {
    let job = **t;
    workloads::status_metadata(t);
    gangs::fixed_delegation(t, &[gangs::PARENT_GROUP]);
    t.field("status").rules(|t| {
        t.fields(["active", "succeeded", "failed", "ready", "terminating"], |f| f.min(0));
        t.field("uncountedTerminatedPods").rules(uncounted);
        success_criteria(t, job);
        if t.since(35) || t.enabled("JobManagedBy") {
            outcomes(t, job);
            times(t, job);
            counts(t, job);
            completion_indexes(t, job);
        }
    });
}

fn uncounted(t: &Table<'_>) {
    let uids = t.select("{succeeded,failed}[]");
    t.rule("each Pod is listed once, by its UID", move |lists| {
        let mut seen = lists.new_set();
        uids.for_each(lists, |uid| match uid.bytes() {
            [] => uid.invalid("must not be empty"),
            bytes if !seen.insert(bytes) => uid.report(Duplicate, "must not repeat an earlier one"),
            _ => {}
        });
    });
}

#[track_caller]
fn conditions_never(t: &Table<'_>, condition: Cond, detail: &'static str) {
    t.field("conditions").only_if(condition).refuse(Invalid, detail);
}

fn success_criteria(t: &Table<'_>, job: Scope<'_>) {
    let [met, complete, failed, failing] =
        ["SuccessCriteriaMet", "Complete", "Failed", "FailureTarget"]
            .map(|kind| State::of(&job, kind));
    conditions_never(
        t,
        &met.is & (failed.is | failing.is),
        "must not have SuccessCriteriaMet beside a failure",
    );
    conditions_never(
        t,
        job.has("spec.successPolicy") & complete.is & !&met.is,
        "must have SuccessCriteriaMet before Complete, under a successPolicy",
    );
    conditions_never(t, met.ends(), "must keep SuccessCriteriaMet");
    conditions_never(
        t,
        complete.was & met.is & !met.was,
        "must not gain SuccessCriteriaMet after Complete",
    );
}

fn outcomes(t: &Table<'_>, job: Scope<'_>) {
    let [met, complete, failed, failing] =
        ["SuccessCriteriaMet", "Complete", "Failed", "FailureTarget"]
            .map(|kind| State::of(&job, kind));
    for failure in [&failed, &failing] {
        let is_new = complete.changes() | failure.changes();
        conditions_never(
            t,
            &complete.is & &failure.is & is_new,
            "must not have Complete beside a failure",
        );
    }
    let is_new = failed.changes() | t.changed("failedIndexes");
    conditions_never(
        t,
        &failed.is & !&failing.is & is_new,
        "must have FailureTarget before Failed",
    );
    let is_new = complete.changes() | met.changes();
    conditions_never(
        t,
        &complete.is & !met.is & is_new,
        "must have SuccessCriteriaMet before Complete",
    );
    conditions_never(
        t,
        complete.ends() | failed.ends() | failing.ends(),
        "must keep Complete, Failed and FailureTarget",
    );
}

/// The Job is finished, and this write finishes it or changes a field.
fn finished_anew(t: &Table<'_>, job: Scope<'_>, field: &'static str) -> Cond {
    let [complete, failed] = ["Complete", "Failed"].map(|kind| State::of(&job, kind));
    (complete.is | failed.is) & (!(complete.was | failed.was) | t.changed(field))
}

fn times(t: &Table<'_>, job: Scope<'_>) {
    let (complete, start) = (State::of(&job, "Complete"), t.time("startTime"));
    let is_new = complete.changes() | t.changed("completionTime");
    t.field("completionTime")
        .required()
        .when(&complete.is & &is_new)
        .because("must be set in a complete Job")
        .refuse(Invalid, "must be set only in a complete Job")
        .when(!complete.is & is_new)
        .immutable()
        .when(t.had("completionTime"))
        .holds("must not be before startTime", move |it| {
            it.opt(start).is_none_or(|start| it.time() >= start)
        })
        .when(t.changed("startTime") | t.changed("completionTime"));

    let is_suspended = job.is("spec.suspend", true);
    let resumes = had_condition(&job, "Suspended")
        & job.any("status.conditions[]", "is false", condition(&job, "Suspended", "False"));
    t.field("startTime")
        .immutable()
        .when(t.had("startTime") & !&is_suspended & !resumes)
        .reported_as(if t.since(36) { Invalid } else { Required })
        .because("must not change unless the Job is suspended")
        .required()
        .when(finished_anew(t, job, "startTime") & !(is_suspended & job.is("spec.completions", 0)))
        .because("must be set in a finished Job");
}

fn counts(t: &Table<'_>, job: Scope<'_>) {
    for field in ["active", "terminating"] {
        t.field(field)
            .max(0)
            .when(finished_anew(t, job, field))
            .because("must be 0 in a finished Job");
    }
    t.field("uncountedTerminatedPods")
        .forbidden()
        .when(
            t.has("uncountedTerminatedPods.{succeeded,failed}")
                & finished_anew(t, job, "uncountedTerminatedPods"),
        )
        .reported_as(Invalid)
        .because("must be empty in a finished Job");
    let active = t.int("active");
    t.field("ready")
        .holds("must not be more than active", move |it| it.int() <= it.get(active))
        .when(t.changed("ready") | t.changed("active"));

    // An indexed Job whose completions follow its parallelism can be scaled down.
    let (completions, parallelism) = (job.int("spec.completions"), job.int("spec.parallelism"));
    let is_elastic = job.is("spec.completionMode", "Indexed")
        & job.test("completions equals parallelism", move |it| {
            it.opt(completions) == it.opt(parallelism)
        });
    let never_falls = |it: &Node<'_, '_>| it.int() >= it.old().int();
    t.field("failed").holds("must not decrease", never_falls);
    t.field("succeeded").holds("must not decrease", never_falls).unless(is_elastic);
}

fn completion_indexes(t: &Table<'_>, job: Scope<'_>) {
    let (completions, completed) = (job.int("spec.completions"), t.text("completedIndexes"));
    let is_well_formed = move |it: &Node<'_, '_>| {
        it.opt(completions).is_none_or(|all| indexes::count(it.text(), all).is_some())
    };
    let counts_failures = job.has("spec.backoffLimitPerIndex");
    t.field("completedIndexes")
        .only_if(t.changed("completedIndexes"))
        .holds(indexes::WELL_FORMED, is_well_formed)
        .forbidden()
        .unless(job.is("spec.completionMode", "Indexed"))
        .reported_as(Invalid);
    t.field("failedIndexes")
        .only_if(t.changed("failedIndexes"))
        .forbidden()
        .unless(counts_failures)
        .reported_as(Invalid)
        .then()
        .holds(indexes::WELL_FORMED, is_well_formed);
    t.field("failedIndexes")
        .only_if(t.changed("failedIndexes") | t.changed("completedIndexes"))
        .holds("must share no index with completedIndexes", move |it| {
            it.opt(completions)
                .is_none_or(|all| !indexes::overlap(it.get(completed), it.text(), all))
        });
}
