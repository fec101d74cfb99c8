//! Deployments, and the ReplicaSets that they make.

use super::rollouts::{self, allows_some};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::{gangs, pod, workloads};
use crate::kind::Kind;
use crate::language::{Edits, Invalid, Literal, Table};

pub(super) const DEPLOYMENT: Kind = Kind::namespaced("apps", "Deployment", "deployments")
    .prepare(prepare)
    .rules(deployment)
    .status(prepare_deployment_status, deployment_status)
    .warnings(workloads::warnings);

pub(super) const REPLICA_SET: Kind = Kind::namespaced("apps", "ReplicaSet", "replicasets")
    .prepare(workloads::prepare)
    .rules(replica_set)
    .status(prepare_status, replica_set_status)
    .warnings(replica_set_warnings);

const ROLLBACK: &str = "deprecated.deployment.rollback.to";

pub(super) fn defaults(e: &Edits<'_>) {
    rollouts::numeric_annotation(e, ROLLBACK, true);
    e.within("spec", |e| {
        e.default("replicas", 1);
        e.default("revisionHistoryLimit", 10);
        e.default("progressDeadlineSeconds", 600);
        e.within("strategy", |e| {
            e.default("type", "RollingUpdate");
            e.when(e.is("type", "RollingUpdate"), |e| {
                e.default("rollingUpdate", Literal::Json("{}"));
                e.default("rollingUpdate.{maxUnavailable,maxSurge}", "25%");
            });
        });
    });
}

fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.when(e.since(38), |e| e.gated("WorkloadWithDeployment", &["spec.scheduling"]));
    e.within("spec.template", pod::prepare_template);
    e.generation(e.changed("metadata.annotations") | e.changed("spec"));
}

fn deployment(t: &Table<'_>) {
    let annotations = t.handle("metadata.annotations");
    workloads::metadata(t, SUBDOMAIN_NAMES);
    t.field("metadata.annotations").optional().rule("a rollback is to a revision", move |all| {
        if all
            .lookup(annotations, ROLLBACK)
            .is_some_and(|it| it.parse().is_ok_and(|it: i64| it < 0))
        {
            all.entry(ROLLBACK).invalid("must not be negative");
        }
    });
    t.field("spec").rules(|t| {
        let ready = t.int("minReadySeconds");
        replicas(t);
        t.field("revisionHistoryLimit").min(0);
        t.field("progressDeadlineSeconds")
            .min(0)
            .holds("must be more than minReadySeconds", move |it| it.int() > it.get(ready));
        t.field("strategy").rules(strategy);
        if t.since(38) {
            let (gang, strategy) = ("scheduling.schedulingPolicy.gang", "strategy.type");
            gangs::scheduling(
                t,
                "replicas",
                t.any("replicas", "is more than 0", |it| it.int() > 0),
            );
            gangs::same_policy(t);
            t.field(strategy)
                .one_of(["Recreate"])
                .when(t.has(gang))
                .unless(t.had(gang) & t.unchanged(strategy))
                .reported_as(Invalid)
                .because("must be Recreate for a gang");
        }
    });
    gangs::own_or_delegated(t);
    gangs::fixed_delegation(t, &[]);
}

fn strategy(t: &Table<'_>) {
    t.field("type").one_of(["RollingUpdate", "Recreate"]).reported_at_parent();
    t.field("rollingUpdate").forbidden().when(t.is("type", "Recreate"));
    t.field("rollingUpdate").only_if(t.is("type", "RollingUpdate")).rules(|t| {
        t.field("maxSurge").pods();
        t.field("maxUnavailable")
            .pods()
            .at_most_all()
            .holds("must not be 0 when maxSurge is", rollouts::is_some)
            .unless(allows_some(t, "maxSurge"));
    });
}

/// What the specs of both kinds have.
fn replicas(t: &Table<'_>) {
    t.fields(["replicas", "minReadySeconds"], |f| f.min(0));
    let (is_usable, tolerates_values) =
        (workloads::strict_selector(t), pod::had_unusable_affinity(t));
    t.when(is_usable, |t| {
        t.field("template").rules(|t| pod::template(t, &tolerates_values));
        workloads::lasting_pods(t);
    });
    t.field("selector").immutable();
}

fn replica_set(t: &Table<'_>) {
    workloads::metadata(t, SUBDOMAIN_NAMES);
    t.field("spec").rules(replicas);
    gangs::fixed_delegation(t, &[]);
}

fn replica_set_warnings(t: &Table<'_>) {
    // A revision that its Deployment has left behind makes no Pods, whatever its template says.
    let is_history = t.is("spec.replicas", 0) & t.has("metadata.ownerReferences");
    t.when(!is_history, workloads::warnings);
}

fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
    e.gated("DeploymentReplicaSetTerminatingReplicas", &["status.terminatingReplicas"]);
}

fn prepare_deployment_status(e: &Edits<'_>) {
    prepare_status(e);
    e.keep("metadata.labels");
}

fn deployment_status(t: &Table<'_>) {
    workloads::status_metadata(t);
    gangs::fixed_delegation(t, &[]);
    t.field("status").rules(|t| {
        workloads::replica_counts(t, &["updatedReplicas"]);
        t.fields(["unavailableReplicas", "terminatingReplicas"], |f| f.min(0));
        rollouts::collision_count(t);
    });
}

fn replica_set_status(t: &Table<'_>) {
    workloads::status_metadata(t);
    gangs::fixed_delegation(t, &[]);
    t.field("status").rules(|t| {
        workloads::replica_counts(t, &["fullyLabeledReplicas"]);
        t.field("terminatingReplicas").min(0);
    });
}
