//! A `JobSpec`, as both a Job and a CronJob's template have it.

use super::indexes;
use crate::common::formats::{DOMAIN_PREFIXED_PATH, LABEL_KEY};
use crate::groups::core::volumes::sources::not_empty;
use crate::groups::core::{gangs, pod};
use crate::language::{Cond, Edits, Invalid, Required, Scope, Table};

/// The limits that keep the sets of indexes in a status small enough to store.
const MANY: i64 = 100_000;
const FEWER: i64 = 10_000;

pub(super) fn prepare(e: &Edits<'_>) {
    e.gated("WorkloadWithJob", &["scheduling"]);
    e.when(e.since(38), |e| e.gated("PodFailurePolicyName", &["podFailurePolicy.rules[].name"]));
    e.within("template", pod::prepare_template);
}

pub(super) fn rules(t: &Table<'_>, tolerates_values: &Cond) {
    let (job, is_indexed) = (**t, t.is("completionMode", "Indexed"));
    let is_plain = !t.has("completionMode") | t.is("completionMode", "NonIndexed");
    t.fields(["parallelism", "completions", "backoffLimit"], |f| f.min(0));
    t.fields(["activeDeadlineSeconds", "ttlSecondsAfterFinished"], |f| f.min(0));
    t.fields(["backoffLimitPerIndex", "maxFailedIndexes"], |f| {
        f.min(0)
            .forbidden()
            .when(&is_plain)
            .reported_as(Invalid)
            .because("needs the completionMode Indexed")
    });
    t.field("backoffLimitPerIndex").required().when(t.has("maxFailedIndexes"));
    t.field("completionMode").one_of(["NonIndexed", "Indexed"]);
    t.field("managedBy").max_bytes(63);
    t.field("managedBy").with(not_empty).then().format(DOMAIN_PREFIXED_PATH);
    t.field("podReplacementPolicy")
        .one_of(["TerminatingOrFailed", "Failed"])
        .then()
        .one_of(["Failed"])
        .when(t.has("podFailurePolicy"));
    t.field("podFailurePolicy").rules(|t| failure_policy(t, job));
    t.field("successPolicy").forbidden().unless(&is_indexed).reported_as(Invalid).then().rules(
        |t| {
            t.field("rules").required().max_items(20).each().rules(|t| success_rule(t, job));
        },
    );
    t.when(is_indexed, indexed);
    gangs::scheduling(t, "parallelism", true.into());

    t.field("template").rules(|t| pod::template(t, tolerates_values));
    t.field("template.spec.restartPolicy")
        .holds("must be set to OnFailure or Never", |it| it.bytes() != b"Always")
        .reported_as(Required)
        .then()
        .one_of(["OnFailure", "Never"])
        .then()
        .one_of(["Never"])
        .when(t.has("podFailurePolicy"))
        .reported_as(Invalid);
}

fn indexed(t: &Table<'_>) {
    let completions = t.int("completions");
    let is_large = t.any("completions", "is above 100000", |it| it.int() > MANY)
        & t.has("backoffLimitPerIndex");
    t.field("completions").required();
    t.fields(["parallelism", "maxFailedIndexes"], |f| {
        f.max(MANY).then().max(FEWER).when(&is_large)
    });
    t.field("maxFailedIndexes")
        .required()
        .when(is_large)
        .holds("must not be more than completions", move |it| {
            it.opt(completions).is_none_or(|all| it.int() <= all)
        });
}

fn failure_policy(t: &Table<'_>, job: Scope<'_>) {
    t.field("rules").max_items(20).each().rules(|t| {
        let triggers = "{onExitCodes,onPodConditions}";
        t.here()
            .refuse(Invalid, "must have either onExitCodes or onPodConditions")
            .when(!t.has(triggers) | t.several(triggers));
        t.field("action")
            .required()
            .one_of(["FailJob", "FailIndex", "Ignore", "Count"])
            .holds("must not be FailIndex without backoffLimitPerIndex", |it| {
                it.bytes() != b"FailIndex"
            })
            .unless(job.has("backoffLimitPerIndex"));
        t.when(t.since(38), |t| _ = t.field("name").unique());
        t.field("onExitCodes").rules(exit_codes);
        t.field("onPodConditions").max_items(20).each().rules(|t| {
            t.field("type").format(LABEL_KEY);
            t.field("status").one_of(["True", "False", "Unknown"]);
        });
    });

    let lists =
        ["template.spec.containers", "template.spec.initContainers"].map(|it| job.handle(it));
    let (name, named) = (
        job.bytes("template.spec.containers[].name"),
        t.select("rules[].onExitCodes.containerName"),
    );
    t.rule("a rule names one of the template's containers", move |policy| {
        let mut known = policy.new_set();
        known.extend(lists.iter().flat_map(|&list| policy.items(list)).map(|it| it.get(name)));
        named.for_each(policy, |it| {
            if !known.contains(it.bytes()) {
                it.invalid("must name a container or an init container of the template");
            }
        });
    });
}

fn exit_codes(t: &Table<'_>) {
    t.field("operator").required().one_of(["In", "NotIn"]);
    t.field("values")
        .required()
        .reported_as(Invalid)
        .max_items(255)
        .holds("must be in ascending order", |codes| codes.each().is_sorted_by_key(|it| it.int()))
        .each()
        .unique()
        .holds("must not be 0 for the operator In", |code| code.int() != 0)
        .when(t.is("operator", "In"));
}

fn success_rule(t: &Table<'_>, job: Scope<'_>) {
    let (completions, listed) = (job.int("completions"), t.text("succeededIndexes"));
    t.here()
        .refuse(Required, "must have succeededCount or succeededIndexes")
        .unless(t.has("{succeededCount,succeededIndexes}"));
    t.field("succeededIndexes").max_bytes(64 << 10).holds(indexes::WELL_FORMED, move |it| {
        indexes::count(it.text(), it.get(completions)).is_some()
    });
    t.field("succeededCount")
        .min(0)
        .holds("must not be more than completions", move |it| it.int() <= it.get(completions))
        .holds("must not be more than succeededIndexes has", move |it| {
            it.opt(listed).is_none_or(|text| {
                it.int() <= indexes::count(text, it.get(completions)).unwrap_or(0)
            })
        });
}
