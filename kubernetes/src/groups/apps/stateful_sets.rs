//! StatefulSets.

use super::rollouts;
use crate::common::formats::DNS_LABEL;
use crate::common::meta::LABEL_NAMES;
use crate::groups::core::{claims, pod, workloads};
use crate::kind::Kind;
use crate::language::{Cond, Draft, Edits, Forbidden, Invalid, Literal, Table};

pub(super) const KIND: Kind = Kind::namespaced("apps", "StatefulSet", "statefulsets")
    .prepare(prepare)
    .rules(rules)
    .status(workloads::prepare_status, status)
    .warnings(warnings);

const FIXED: [&str; 4] = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"];
const KEEPS_FIXED: &str =
    "must keep its selector, serviceName, podManagementPolicy and volumeClaimTemplates";

pub(super) fn defaults(e: &Edits<'_>) {
    e.within("spec", |e| {
        e.default("replicas", 1);
        e.default("revisionHistoryLimit", 10);
        e.default("podManagementPolicy", "OrderedReady");
        e.default("persistentVolumeClaimRetentionPolicy", Literal::Json("{}"));
        e.default("persistentVolumeClaimRetentionPolicy.{whenDeleted,whenScaled}", "Retain");
        e.clear("volumeClaimTemplates[].{apiVersion,kind}");
        e.within("updateStrategy", |e| {
            e.when(!e.has("type"), |e| {
                e.set("type", "RollingUpdate");
                e.default("rollingUpdate", Literal::Json("{}"));
            });
            e.when(e.is("type", "RollingUpdate"), |e| {
                e.default("rollingUpdate.partition", 0);
                e.when(e.enabled("MaxUnavailableStatefulSet"), |e| {
                    e.default("rollingUpdate.maxUnavailable", 1)
                });
            });
        });
    });
}

fn prepare(e: &Edits<'_>) {
    e.gated("MaxUnavailableStatefulSet", &["spec.updateStrategy.rollingUpdate.maxUnavailable"]);
    workloads::prepare(e);
    e.within("spec", as_controller_would);
}

/// The template is judged as the controller will use it: that names each Pod, and gives it a
/// volume for each claim template, in place of any that has the same name.
fn as_controller_would(e: &Edits<'_>) {
    e.clear("template.spec.{hostname,subdomain}");
    let (templates, claim) =
        (e.handle("volumeClaimTemplates"), e.text("volumeClaimTemplates[].metadata.name"));
    let (volumes, volume) = (e.handle("template.spec.volumes"), e.scope("template.spec.volumes[]"));
    let (name, source) = (volume.text("name"), volume.text("persistentVolumeClaim.claimName"));
    e.when(e.has("volumeClaimTemplates"), |e| {
        e.edit(move |spec| {
            let given = **spec;
            let (mut claimed, mut placed, mut all) =
                (spec.new_set(), spec.new_set(), spec.new_list());
            claimed.extend(given.items(templates).map(|it| it.get(claim)));
            let declared = given.items(volumes).map(|it| (it.get(name), Some(*it.value)));
            for (called, volume) in
                declared.chain(given.items(templates).map(|it| (it.get(claim), None)))
            {
                if !claimed.contains(called) {
                    all.extend(volume);
                } else if DNS_LABEL.admits(called) && placed.insert(called) {
                    let mut made = Draft::of(given.holding(given.cx.reader.empty(name.owner())));
                    made.set_text(name, called);
                    made.set_text(source, called);
                    all.push(*made.value);
                }
            }
            spec.set_list(volumes, all);
        });
    });
}

fn rules(t: &Table<'_>) {
    workloads::metadata(t, LABEL_NAMES);
    t.field("spec").rules(|t| {
        spec(t, was_invalid(t));
        t.fields(FIXED, |f| match t.since(37) {
            true => f.immutable(),
            false => f.immutable().reported_as(Forbidden).reported_at_parent().because(KEEPS_FIXED),
        });
    });
}

/// The old spec breaks these rules, in which case an update may have any Pod spec at all.
fn was_invalid(t: &Table<'_>) -> Cond {
    if t.is_create() {
        return false.into();
    }
    let (rewrite, rows) = (t.rewrite(as_controller_would), t.table(|t| spec(t, false.into())));
    t.test("the old spec is invalid", move |spec| {
        let old = spec.old();
        !old.is_set() || old.would_fail(|old| rows.run(&rewrite.apply(old.against(old.value))))
    })
}

fn spec(t: &Table<'_>, skips_pod_spec: Cond) {
    t.fields(["replicas", "minReadySeconds", "ordinals.start"], |f| f.min(0));
    t.field("podManagementPolicy").one_of(["OrderedReady", "Parallel"]).reported_as(Invalid);
    t.field("updateStrategy").rules(strategy);
    t.field("persistentVolumeClaimRetentionPolicy").rules(|t| {
        t.fields(["whenDeleted", "whenScaled"], |f| f.one_of(["Retain", "Delete"]));
    });
    t.when(t.is_create(), |t| {
        t.field("serviceName").optional().format(DNS_LABEL);
        t.field("volumeClaimTemplates[].spec").rules(claims::claim_spec);
    });
    let (is_usable, tolerates_values) =
        (workloads::strict_selector(t), pod::had_unusable_affinity(t));
    t.when(is_usable, |t| {
        t.field("template").rules(pod::template_metadata);
        t.stop_if(skips_pod_spec);
        t.field("template").rules(|t| pod::template_spec(t, &tolerates_values));
        t.field("volumeClaimTemplates[].metadata.name").required().format(DNS_LABEL);
    });
    workloads::lasting_pods(t);
}

fn strategy(t: &Table<'_>) {
    let may_recreate =
        t.was("type", "Recreate") & t.since(37) | t.enabled("StatefulSetRecreateStrategy");
    t.field("type")
        .one_of(["RollingUpdate", "OnDelete"])
        .unless(t.is("type", "Recreate") & may_recreate)
        .reported_as(Invalid)
        .reported_at_parent()
        .because("must have the type RollingUpdate or OnDelete");
    t.then();
    t.field("rollingUpdate")
        .forbidden()
        .unless(t.is("type", "RollingUpdate"))
        .reported_as(Invalid)
        .then()
        .rules(|t| {
            t.field("partition").min(0);
            t.field("maxUnavailable")
                .pods()
                .at_most_all()
                .holds("must not be 0", rollouts::is_some);
        });
}

fn status(t: &Table<'_>) {
    workloads::status_metadata(t);
    t.field("status").rules(|t| {
        workloads::replica_counts(t, &["currentReplicas", "updatedReplicas"]);
        rollouts::collision_count(t);
    });
}

fn warnings(t: &Table<'_>) {
    workloads::warnings(t);
    t.field("spec.volumeClaimTemplates[].spec").rules(claims::spec_warnings);
}
