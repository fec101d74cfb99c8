//! Pods, and the templates that Pods are made from.
//!
//! Many rules for a container depend on its Pod, or on what the old Pod had. Their tables take
//! `spec`, the scope of the `PodSpec`, to make such conditions from.

mod annotations;
mod containers;
mod defaults;
mod environment;
mod gates;
mod label_keys;
mod mounts;
mod network;
mod placement;
mod probes;
mod prospects;
mod resources;
mod restarts;
mod security;
mod spec;
mod status;
mod status_resources;
mod totals;
mod update;
mod warnings;
mod windows;

pub(crate) use self::gates::prepare_template;
pub(crate) use self::placement::had_unusable_affinity;
pub(crate) use self::prospects::refusals_of_pods;
pub(crate) use self::resources::{has_company, in_whole_pages};
pub(crate) use self::update::keep_node_affinity;
pub(crate) use self::warnings::deprecations;
use super::{replication, volumes, workloads};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Cond, Edits, Forbidden, Row, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced("", "Pod", "pods")
            .prepare(prepare_pod)
            .rules(pod)
            .status(status::prepare, status::rules)
            .warnings(deprecations),
        Kind::namespaced("", "PodTemplate", "podtemplates")
            .prepare(prepare_pod_template)
            .rules(pod_template)
            .warnings(|t| _ = t.field("template").rules(deprecations)),
        replication::KIND,
    ],
    defaults: &[
        ("core.Pod", defaults::pod),
        ("core.PodSpec", defaults::spec),
        ("core.PodStatus", defaults::status),
        ("core.PodTemplateSpec", defaults::template),
        ("core.Container", defaults::container),
        ("core.EphemeralContainer", defaults::container),
        ("core.ContainerStatus", |e| e.round_up("allocatedResources")),
        ("core.HTTPGetAction", defaults::http_get),
        ("core.ObjectFieldSelector", |e| e.default("apiVersion", "v1")),
        ("core.Probe", defaults::probe),
        ("core.ResourceRequirements", |e| e.round_up("{limits,requests}")),
        ("core.ReplicationController", replication::defaults),
    ],
};

/// A path that leads through each container of a `PodSpec`, of whatever sort.
macro_rules! in_containers {
    ($($path:literal),+) => {
        concat!("{initContainers,containers,ephemeralContainers}[].", $($path),+)
    };
}
use in_containers;

/// States the same rules for each container of a `PodSpec`, of whatever sort.
#[track_caller]
fn each_container<'b>(t: &Table<'b>, rules: impl Fn(&Table<'b>)) {
    t.fields(["initContainers[]", "containers[]", "ephemeralContainers[]"], |f| f.rules(&rules));
}

impl Row<'_, '_> {
    /// The list is not there at all, where the server tells that from an empty one.
    fn absent(self) -> Self {
        self.holds("must not be set", |list| list.value.is_nil()).reported_as(Forbidden)
    }
}

fn prepare_pod(e: &Edits<'_>) {
    e.keep("status");
    let completes_resources = e.enabled("PodLevelResourcesFixDefaulting");
    e.when(!e.has("spec.resources") & (completes_resources && e.is_update()), |e| {
        e.keep("spec.resources");
    });
    prepare_template(e);
    e.when(e.is_create(), |e| {
        // A stored Pod has had its labels merged into its selectors.
        e.when(!e.is_restore(), label_keys::merge);
        annotations::adopt_app_armor_profiles(e);
        e.when(completes_resources, |e| e.within("spec", totals::complete));
    });
    e.generation(e.changed("spec"));
}

fn pod(t: &Table<'_>) {
    let (name, tolerates_values) = (t.text("metadata.name"), placement::pod_had_unusable(t));
    t.metadata(SUBDOMAIN_NAMES);
    annotations::well_formed(t);
    t.field("spec").rules(|t| spec::rules(t, Some(name), &tolerates_values));
    spec::resource_claims(t, annotations::is_mirror(t));
    t.field("spec").rules(|t| {
        volumes::claim_references(t, name);
        t.field("volumes[].projected.sources[].serviceAccountToken")
            .forbidden()
            .unless(t.has("serviceAccountName"));
        t.fields(["containers[].image", "initContainers[].image"], containers::unpadded);
    });
    if t.is_create() {
        annotations::agree_with_fields(t);
        // A stored Pod got these through a subresource.
        t.field("spec.ephemeralContainers").forbidden().unless(t.is_restore());
        t.field("spec").rules(placement::unbound_while_gated);
    } else {
        annotations::frozen(t);
        t.field("spec").rules(update::rules);
    }
}

fn prepare_pod_template(e: &Edits<'_>) {
    e.within("template", prepare_template);
    e.generation(e.changed("template"));
}

fn pod_template(t: &Table<'_>) {
    workloads::metadata(t, SUBDOMAIN_NAMES);
    t.field("template").rules(|inner| template(inner, &had_unusable_affinity(t)));
}

/// A `PodTemplateSpec`. See [`had_unusable_affinity`] for `tolerates_values`.
pub(crate) fn template(t: &Table<'_>, tolerates_values: &Cond) {
    template_metadata(t);
    template_spec(t, tolerates_values);
}

pub(crate) fn template_metadata(t: &Table<'_>) {
    t.field("metadata").rules(|t| {
        t.labels("labels");
        t.annotations("annotations");
    });
    annotations::well_formed(t);
}

pub(crate) fn template_spec(t: &Table<'_>, tolerates_values: &Cond) {
    t.field("spec").rules(|t| {
        spec::rules(t, None, tolerates_values);
        t.field("ephemeralContainers").forbidden();
    });
    spec::resource_claims(t, false.into());
    annotations::agree_with_fields(t);
}
