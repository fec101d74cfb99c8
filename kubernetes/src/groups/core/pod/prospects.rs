//! What the server takes in a template, but refuses in the Pods that are made from it.
//!
//! Admission gives such a Pod a service account, and its controller gives it a name, so the rules
//! on those are not here.

use super::placement::{self, PREFERRED, REQUIRED};
use super::{annotations, containers, defaults, label_keys, resources, totals};
use crate::common::formats::LABEL_KEY;
use crate::language::{Cond, Edits, Table};

impl Table<'_> {
    /// States rules whose faults mean that a workload can make no new Pods.
    pub(crate) fn for_new_pods(&self, rules: impl FnOnce(&Table<'_>)) {
        let earlier = self.build.check.replace("pods");
        self.group(rules);
        self.build.check.set(earlier);
    }

    /// States rules for the struct as it is after some edits, where a condition holds.
    #[track_caller]
    fn as_in_pod(
        &self,
        condition: Cond,
        words: &'static str,
        edits: fn(&Edits<'_>),
        rules: fn(&Table<'_>),
    ) {
        let (rewrite, rows) = (self.rewrite(edits), self.table(rules));
        self.here().only_if(condition).rule(words, move |it| rows.run(&rewrite.apply(*it)));
    }
}

/// `t` is of a `PodTemplateSpec`. Where the template's own rules found a fault, that is enough.
pub(crate) fn refusals_of_pods(t: &Table<'_>) {
    t.for_new_pods(|t| {
        t.field("metadata.finalizers[]").format(LABEL_KEY);
        t.finalizer_names();
        let deletes_both_ways = t.is("metadata.finalizers[]", "orphan")
            & t.is("metadata.finalizers[]", "foregroundDeletion");
        t.field("metadata.finalizers")
            .forbidden()
            .when(deletes_both_ways)
            .because("must not have both orphan and foregroundDeletion");
        t.field("spec.resourceClaims").forbidden().when(annotations::is_mirror(t));
        t.field("spec").rules(spec);
        let is_sound = t.clean("spec.{affinity,topologySpreadConstraints}");
        let is_used = t.has("spec.affinity.{podAffinity,podAntiAffinity}")
            | t.has("spec.topologySpreadConstraints[].matchLabelKeys");
        let words = "a label that joins a selector is not there already";
        t.as_in_pod(is_used & is_sound, words, label_keys::merge, merged_selectors);
    });
}

fn spec(t: &Table<'_>) {
    t.fields(["containers[].image", "initContainers[].image"], containers::unpadded);
    placement::unbound_while_gated(t);
    t.when(!t.since(37), |t| _ = t.field("volumes[].image.reference").required());

    let on_host = t.has("hostNetwork") & t.clean("{containers,initContainers}[].ports");
    let words = "the ports of a Pod on its Node's network do not collide";
    t.as_in_pod(on_host, words, defaults::host_ports, containers::distinct_host_ports);

    let is_sound = t.clean("resources") & t.clean("{containers,initContainers}[].resources");
    let is_bounded = t.has("resources") & t.enabled("PodLevelResources") & is_sound;
    let complete = |e: &Edits<'_>| {
        defaults::requests_from_limits(e);
        totals::complete(e);
    };
    let words = "the Pod's resources hold once requests are taken from limits";
    t.as_in_pod(is_bounded, words, complete, resources::pod_level);
}

fn merged_selectors(t: &Table<'_>) {
    t.fields(["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"], |f| {
        f.rules(|t| {
            t.field(REQUIRED).each().rules(label_keys::not_repeated);
            t.field(PREFERRED).each().field("podAffinityTerm").rules(label_keys::not_repeated);
        })
    });
    t.field("spec.topologySpreadConstraints[]").rules(label_keys::not_repeated);
}
