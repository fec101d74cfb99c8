//! DaemonSets.

use super::rollouts::{self, allows_some};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::{pod, workloads};
use crate::kind::Kind;
use crate::language::{Edits, Literal, Required, Table};

pub(super) const KIND: Kind = Kind::namespaced("apps", "DaemonSet", "daemonsets")
    .prepare(workloads::prepare)
    .rules(rules)
    .status(workloads::prepare_status, status)
    .warnings(workloads::warnings);

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(super) fn defaults(e: &Edits<'_>) {
    rollouts::numeric_annotation(e, TEMPLATE_GENERATION, false);
    e.default("spec.revisionHistoryLimit", 10);
    e.within("spec.updateStrategy", |e| {
        e.default("type", "RollingUpdate");
        e.when(e.is("type", "RollingUpdate"), |e| {
            e.default("rollingUpdate", Literal::Json("{}"));
            e.default("rollingUpdate.maxUnavailable", 1);
            e.default("rollingUpdate.maxSurge", 0);
        });
    });
}

fn rules(t: &Table<'_>) {
    workloads::metadata(t, SUBDOMAIN_NAMES);
    t.field("spec").rules(|t| {
        let tolerates_values = pod::had_unusable_affinity(t)
            | t.had_malformed_value("selector.matchExpressions[].values[]");
        workloads::selector(t, &tolerates_values);
        workloads::narrow_selector(t);
        t.field("selector").immutable();
        t.field("template").rules(|t| pod::template(t, &tolerates_values));
        workloads::lasting_pods(t);
        t.fields(["minReadySeconds", "revisionHistoryLimit"], |f| f.min(0));
        t.field("updateStrategy").rules(strategy);
    });

    let (annotations, template) = (t.handle("metadata.annotations"), t.handle("spec.template"));
    t.here().only_if(t.had("metadata.annotations")).rule(
        "the template's generation is not negative",
        move |it| {
            let old = it
                .old()
                .lookup(annotations, TEMPLATE_GENERATION)
                .and_then(|it| it.parse::<i64>().ok());
            let is_near_end = |old: &i64| *old < 0 || *old == i64::MAX;
            if old
                .filter(is_near_end)
                .is_some_and(|old| old.wrapping_add(it.changed(template).into()) < 0)
            {
                it.at(annotations)
                    .entry(TEMPLATE_GENERATION)
                    .invalid("must not have been negative");
            }
        },
    );
}

fn strategy(t: &Table<'_>) {
    t.field("type").one_of(["RollingUpdate", "OnDelete"]).reported_at_parent();
    t.field("rollingUpdate").only_if(t.is("type", "RollingUpdate")).rules(|t| {
        t.field("maxUnavailable")
            .pods()
            .at_most_all()
            .holds("must not be 0 when maxSurge is", rollouts::is_some)
            .unless(allows_some(t, "maxSurge"))
            .reported_as(Required);
        t.field("maxSurge")
            .pods()
            .at_most_all()
            .holds("must be 0 unless maxUnavailable is", |it| !rollouts::is_some(it))
            .when(allows_some(t, "maxUnavailable"));
    });
}

fn status(t: &Table<'_>) {
    workloads::status_metadata(t);
    t.field("status").rules(|t| {
        let scheduled =
            ["currentNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled"];
        let states = ["numberMisscheduled", "numberReady", "numberAvailable", "numberUnavailable"];
        t.fields(scheduled.into_iter().chain(states), |f| f.min(0));
        t.field("observedGeneration").min(0);
        rollouts::collision_count(t);
    });
}
