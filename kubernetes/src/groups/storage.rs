//! `storage.k8s.io`: the classes of volumes, and what CSI drivers say of themselves and their work.

use super::core::claims::{ACCESS_MODES, VOLUME_MODES};
use super::core::persistent_volumes::inline_spec;
use super::core::volumes::sources::{csi_driver_name, not_empty};
use crate::common::formats::{DNS_SUBDOMAIN, LABEL_KEY};
use crate::common::labels::{self, Matcher};
use crate::common::lowercase::admits_lowercased;
use crate::common::meta::{CONDITION_REASON, SUBDOMAIN_NAMES};
use crate::kind::{Group, Kind};
use crate::language::{
    Duplicate, Edits, Forbidden, Format, Invalid, Literal, Required, Table, TooLong,
};

const NAME: &str = "storage.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide(NAME, "StorageClass", "storageclasses")
            .rules(storage_class)
            .warnings(class_warnings),
        Kind::cluster_wide(NAME, "VolumeAttributesClass", "volumeattributesclasses")
            .rules(attributes_class)
            .former_versions(&["v1alpha1", "v1beta1"]),
        Kind::cluster_wide(NAME, "VolumeAttachment", "volumeattachments")
            .prepare(|e| e.keep("status"))
            .rules(attachment)
            .status(prepare_attachment_status, attachment),
        Kind::cluster_wide(NAME, "CSIDriver", "csidrivers").prepare(prepare_driver).rules(driver),
        Kind::cluster_wide(NAME, "CSINode", "csinodes")
            .prepare(prepare_node)
            .rules(node)
            .status(prepare_node_status, node_status)
            .status_since(37),
        Kind::namespaced(NAME, "CSIStorageCapacity", "csistoragecapacities")
            .rules(capacity)
            .warnings(capacity_warnings)
            .former_versions(&["v1alpha1", "v1beta1"]),
    ],
    defaults: &[
        ("storage.StorageClass", class_defaults),
        ("storage.CSIDriverSpec", driver_defaults),
    ],
};

const PROVISIONER: Format = Format::new(LABEL_KEY.noun, |name| admits_lowercased(LABEL_KEY, name));

fn class_defaults(e: &Edits<'_>) {
    e.default("reclaimPolicy", "Delete");
    e.default("volumeBindingMode", "Immediate");
}

fn storage_class(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("provisioner").required().unless(t.since(38)).format(PROVISIONER);
    t.field("reclaimPolicy").one_of(["Delete", "Retain"]).unless(t.is("reclaimPolicy", ""));
    t.field("volumeBindingMode").one_of(["Immediate", "WaitForFirstConsumer"]);
    // From 1.38 on, only tags say these things.
    t.when(!t.since(38), fixed_class);
    parameters(t);
    t.field("allowedTopologies[].matchLabelExpressions[]").rules(|t| {
        t.field("key").format(LABEL_KEY).unique();
        t.field("values").required().each().unique();
    });
    distinct_topologies(t);
}

fn fixed_class(t: &Table<'_>) {
    let refusal = if t.since(36) { Invalid } else { Forbidden };
    t.field("volumeBindingMode").immutable();
    t.fields(["provisioner", "reclaimPolicy"], |f| f.immutable().reported_as(refusal));
    t.field("parameters")
        .with(|f| if t.since(36) { f.immutable() } else { f.strictly_immutable() });
}

fn parameters(t: &Table<'_>) {
    t.field("parameters")
        .count(0, 512)
        .reported_as(TooLong)
        .then()
        .within_256_kib()
        .keys()
        .holds("must not have an empty key", |key| key.is_set());
}

/// Terms are compared as maps from keys to sets of values.
fn distinct_topologies(t: &Table<'_>) {
    let term = t.scope("allowedTopologies[]");
    let (expressions, expression) =
        (term.handle("matchLabelExpressions"), term.scope("matchLabelExpressions[]"));
    let (key, values) = (expression.bytes("key"), expression.handle("values"));
    t.field("allowedTopologies").optional().rule(
        "no term is empty, or repeats another",
        move |terms| {
            let mut seen = terms.new_set();
            for term in terms.each() {
                let (mut keys, mut pairs) = (term.new_set(), term.new_list());
                for last in term.items(expressions).rev().filter(|it| keys.insert(it.get(key))) {
                    let values = last.items(values).map(|value| Some(value.bytes()));
                    pairs.extend(values.chain([None]).map(|value| (last.get(key), value)));
                }
                pairs.sort_unstable();
                pairs.dedup();
                if pairs.is_empty() || !seen.insert(pairs.into_bump_slice()) {
                    term.at(expressions)
                        .report(Duplicate, "must not be empty, nor repeat an earlier term");
                }
            }
        },
    );
}

fn class_warnings(t: &Table<'_>) {
    t.field("allowedTopologies[].matchLabelExpressions[].key").current_node_label();
}

fn attributes_class(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("driverName").required().format(PROVISIONER);
    t.field("driverName").immutable().reported_as(Forbidden);
    t.field("parameters").required();
    t.field("parameters").strictly_immutable();
    parameters(t);
}

fn prepare_attachment_status(e: &Edits<'_>) {
    e.status_only();
    e.gated("MutableCSINodeAllocatableCount", &["status.attachError.errorCode"]);
    e.gated("MutableCSINodeAllocatableCount", &["status.detachError.errorCode"]);
}

fn attachment(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").immutable().rules(|t| {
        t.field("attacher")
            .with(|f| if checks_names(t) { csi_driver_name(f) } else { f.required() });
        t.field("nodeName").format(DNS_SUBDOMAIN);
        t.field("source").rules(attached_volume);
    });
    t.field("status.attachmentMetadata").within_256_kib();
    t.fields(["status.attachError", "status.detachError"], |f| {
        f.rules(|t| {
            t.field("message").max_bytes(1024);
            t.field("errorCode").min(0);
        })
    });
}

/// Until 1.36, only a create had its driver's and its volume's names checked.
fn checks_names(t: &Table<'_>) -> bool {
    t.is_create() || t.since(36)
}

fn attached_volume(t: &Table<'_>) {
    let both = "{persistentVolumeName,inlineVolumeSpec}";
    let words = "must have either persistentVolumeName or inlineVolumeSpec";
    t.field("persistentVolumeName").format(DNS_SUBDOMAIN).when(checks_names(t));
    t.here().only_if(!t.has(both)).refuse(Required, words);
    t.here().only_if(t.several(both)).refuse(Forbidden, words);
    t.stop_if(t.several(both));
    t.field("persistentVolumeName").with(not_empty);
    t.field("inlineVolumeSpec").rules(inline_spec);
}

fn driver_defaults(e: &Edits<'_>) {
    e.default("attachRequired", true);
    e.default("{podInfoOnMount,storageCapacity,requiresRepublish}", false);
    e.default("fsGroupPolicy", "ReadWriteOnceWithFSType");
    e.default("volumeLifecycleModes", Literal::Json(r#"["Persistent"]"#));
    e.when(e.enabled("SELinuxMountReadWriteOncePod"), |e| e.default("seLinuxMount", false));
    e.when(e.enabled("VolumeLimitScaling"), |e| e.default("preventPodSchedulingIfMissing", false));
}

fn prepare_driver(e: &Edits<'_>) {
    e.gated("SELinuxMountReadWriteOncePod", &["spec.seLinuxMount"]);
    e.gated("MutableCSINodeAllocatableCount", &["spec.nodeAllocatableUpdatePeriodSeconds"]);
    e.gated("CSIServiceAccountTokenSecrets", &["spec.serviceAccountTokenInSecrets"]);
    e.gated("VolumeLimitScaling", &["spec.preventPodSchedulingIfMissing"]);
    e.when(e.is_update(), |e| e.generation(e.changed("spec")));
}

fn driver(t: &Table<'_>) {
    if t.is_create() {
        t.metadata(SUBDOMAIN_NAMES)
    } else {
        t.finalizer_names()
    }
    t.field("spec").rules(|t| {
        t.fields(["attachRequired", "volumeLifecycleModes"], |f| f.immutable());
        t.field("volumeLifecycleModes[]").one_of(["Persistent", "Ephemeral"]).reported_at_list();
        t.field("fsGroupPolicy").one_of(["ReadWriteOnceWithFSType", "File", "None"]);
        t.field("nodeAllocatableUpdatePeriodSeconds").min(10);
        t.field("serviceAccountTokenInSecrets")
            .forbidden()
            .unless(t.has("tokenRequests"))
            .reported_as(Invalid);
        t.field("tokenRequests[]").rules(|t| {
            t.field("audience").unique();
            t.then();
            t.field("expirationSeconds").range(600, 1 << 32);
        });
    });
}

fn prepare_node(e: &Edits<'_>) {
    e.keep("status");
    if e.since(38) {
        e.gated("CSIControllerGetNodeInfo", &["spec.driverRegistrations"]);
    }
}

fn node(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec.drivers[]").rules(node_driver);
    t.when(t.is_update(), fixed_drivers);
    t.field("spec").only_if(t.since(38)).rules(registrations);
}

fn registrations(t: &Table<'_>) {
    let [drivers, registrations] = ["drivers", "driverRegistrations"].map(|list| t.handle(list));
    let [driver, registration] = ["drivers[]", "driverRegistrations[]"]
        .map(|item| (t.scope(item).bytes("name"), t.scope(item).bytes("nodeID")));
    t.rule("a registration has the nodeID of its driver", move |spec| {
        let mut ids = spec.new_map();
        ids.extend(spec.items(drivers).map(|it| (it.get(driver.0), it.get(driver.1))));
        for item in spec.items(registrations) {
            let (name, id) = (item.get(registration.0), item.at(registration.1));
            if id.is_set() && ids.get(name).is_some_and(|&known| known != id.bytes()) {
                id.invalid("must be the nodeID of the driver with this name");
            }
        }
    });
}

fn node_driver(t: &Table<'_>) {
    let keys = t.handle("topologyKeys");
    t.field("name").with(csi_driver_name);
    t.field("name").unique();
    t.field("nodeID").required().max_bytes(256).reported_as(Invalid);
    t.field("allocatable.count").min(0);
    t.rule("its topologyKeys are distinct label keys", move |driver| {
        let mut seen = driver.new_set();
        for key in driver.items(keys).map(|key| key.text()) {
            if key.is_empty() {
                driver.required("must not have an empty item in topologyKeys");
            }
            if !LABEL_KEY.admits(key) {
                driver.invalid("must have only label keys in topologyKeys");
            }
            if !seen.insert(key) {
                driver.report(Duplicate, "must not repeat an item of topologyKeys");
            }
        }
    });
}

/// Drivers may come and go, but one that stays does not change.
fn fixed_drivers(t: &Table<'_>) {
    let driver = t.scope("spec.drivers[]");
    let mut fixed = vec![driver.handle("nodeID"), driver.handle("topologyKeys")];
    fixed.extend(
        (!t.enabled("MutableCSINodeAllocatableCount")).then(|| driver.handle("allocatable")),
    );
    let name = driver.bytes("name");
    t.field("spec.drivers").holds(
        "must not change a driver that is listed already",
        move |drivers| {
            // A name may be repeated on either side, and every pair of namesakes must agree.
            [(*drivers, drivers.old()), (drivers.old(), *drivers)].into_iter().all(
                |(these, those)| {
                    let mut namesakes = drivers.new_map();
                    namesakes.extend(those.each().map(|it| (it.get(name), it.value)));
                    these.each().all(|driver| {
                        let is_same =
                            |other| fixed.iter().all(|&it| !driver.against(other).changed(it));
                        namesakes.get(driver.get(name)).copied().is_none_or(is_same)
                    })
                },
            )
        },
    );
}

fn prepare_node_status(e: &Edits<'_>) {
    e.status_only();
    e.gated("CSIVolumeHealth", &["status.storageHealth"]);
}

fn node_status(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status.storageHealth[]").unique_by(["name"]).rules(|t| {
        t.field("name").with(csi_driver_name);
        t.field("healthConditions").max_items(16).then().each().rules(|t| {
            let states =
                ["StorageUnreachable", "StorageDegraded", "StorageHealthy", "StorageHealthUnknown"];
            match t.since(38) {
                true => t.field("status").required().one_of(states),
                false => t.field("status").one_of(states.into_iter().take(2)),
            };
            t.field("reason").required().format(CONDITION_REASON).max_bytes(256);
            t.field("message").max_bytes(1024);
            t.field("accessMode").one_of(ACCESS_MODES);
            t.field("volumeMode").one_of(VOLUME_MODES);
        });
    });
}

fn capacity(t: &Table<'_>) {
    let matcher = Matcher::new(t.scope("nodeTopology"));
    let was_malformed = t.any_old("nodeTopology", "is malformed", move |it| !matcher.is_usable(it));
    t.metadata(SUBDOMAIN_NAMES);
    t.field("nodeTopology").immutable().rules(|t| labels::lenient_selector(t, &was_malformed));
    t.field("storageClassName").immutable();
    t.field("storageClassName")
        .with(|f| if t.since(38) { f.required() } else { f })
        .format(DNS_SUBDOMAIN);
    t.field("capacity").min(0);
}

fn capacity_warnings(t: &Table<'_>) {
    t.field("nodeTopology.matchLabels").keys().current_node_label();
    t.field("nodeTopology.matchExpressions[].key").current_node_label();
}
