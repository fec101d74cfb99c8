//! PersistentVolumes, and the specs of inline volumes that VolumeAttachments hold.

use super::claims::{CLASS_ANNOTATION, VOLUME_MODES, access_modes, not_negative};
use super::node_selectors::node_selector;
use super::volumes::sources::{self, Sources};
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Draft, Edits, Forbidden, Handle, Node, NotSupported, Required, Table, Text};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("", "PersistentVolume", "persistentvolumes")
        .prepare(prepare)
        .rules(volume)
        .status(|e| e.keep("spec"), |t| t.finalizer_names())
        .warnings(warnings)],
    defaults: &[
        ("core.PersistentVolume", defaults),
        ("core.PersistentVolumeSpec", |e| e.round_up("capacity")),
    ],
};

const MOUNT_OPTIONS_ANNOTATION: &str = "volume.beta.kubernetes.io/mount-options";

/// The sources that take mount options from that annotation.
const MOUNTED_WITH_OPTIONS: &str = "spec.{awsElasticBlockStore,azureDisk,azureFile,cephfs,cinder,\
    gcePersistentDisk,glusterfs,iscsi,nfs,photonPersistentDisk,quobyte,rbd,vsphereVolume}";

/// The beta labels of Nodes, and what each became.
const RENAMED_LABELS: [(&str, &str); 5] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
];

fn defaults(e: &Edits<'_>) {
    e.default("spec.persistentVolumeReclaimPolicy", "Retain");
    e.default("spec.volumeMode", "Filesystem");
    e.default("status.phase", "Pending");
}

fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.gated("VolumeAttributesClass", &["spec.volumeAttributesClassName"]);
}

fn volume(t: &Table<'_>) {
    let name = t.text("metadata.name");
    t.metadata(SUBDOMAIN_NAMES);
    t.forbidden_annotation(
        MOUNT_OPTIONS_ANNOTATION,
        !t.has(MOUNTED_WITH_OPTIONS),
        "is not for this type of volume",
    );
    t.field("spec").rules(|t| {
        storage(t, Some(name));
        capacity(t);
        t.field("persistentVolumeReclaimPolicy").one_of(["Delete", "Recycle", "Retain"]);
        t.field("storageClassName").optional().format(DNS_SUBDOMAIN);
        t.field("volumeMode").one_of(VOLUME_MODES).immutable();
        node_affinity(t);
        attributes_class(t);
        t.when(t.is_update(), fixed_source);
    });
}

/// The `PersistentVolumeSpec` that stands for a volume of a Pod, once that has moved to CSI.
pub(crate) fn inline_spec(t: &Table<'_>) {
    storage(t, None);
    t.fields(["claimRef", "capacity", "nodeAffinity", "storageClassName"], |f| f.forbidden());
    t.field("csi").required();
    t.field("persistentVolumeReclaimPolicy").optional().one_of(["Retain"]).reported_as(Forbidden);
    t.field("volumeMode").one_of(["Filesystem"]).reported_as(Forbidden);
}

/// What the volume stands for, and how that may be used.
fn storage(t: &Table<'_>, name: Option<Handle<Text>>) {
    access_modes(t);
    t.field("persistentVolumeReclaimPolicy")
        .holds("must not be Recycle for the host's root directory", |it| it.bytes() != b"Recycle")
        .when(t.any("hostPath.path", "is the root", |path| is_root(path.text())))
        .reported_as(Forbidden);

    // An inline volume may not have an affinity, so it cannot be local.
    let is_placed = t.has("nodeAffinity") & name.is_some();
    let mut one = Sources::new(t);
    one.of("hostPath").rules(sources::host_path);
    one.of("gcePersistentDisk").rules(sources::gce_disk);
    one.of("awsElasticBlockStore").rules(sources::aws_disk);
    one.of("glusterfs").rules(sources::glusterfs);
    one.of("flocker").rules(sources::flocker);
    one.of("nfs").rules(sources::nfs);
    one.of("rbd").rules(sources::rbd);
    one.of("quobyte").rules(sources::quobyte);
    one.of("cephfs").field("monitors").required();
    one.of("iscsi")
        .with(|row| sources::short_session_name(row, name))
        .reported_at("iscsi.targetPortal")
        .rules(sources::iscsi)
        .field("secretRef.name")
        .required();
    one.of("cinder").rules(sources::cinder);
    one.of("fc").rules(sources::fibre_channel);
    one.tolerated("flexVolume").rules(sources::flex);
    one.of("azureFile").rules(sources::azure_file);
    one.of("vsphereVolume").field("volumePath").required();
    one.of("photonPersistentDisk").field("pdID").required();
    one.of("portworxVolume").field("volumeID").required();
    one.of("azureDisk").rules(sources::azure_disk);
    one.of("scaleIO").rules(sources::scale_io);
    one.of("local")
        .refuse(Required, "must be set for a local volume")
        .unless(is_placed)
        .reported_at("nodeAffinity")
        .field("path")
        .required()
        .format(sources::PATH_WITHOUT_BACKSTEPS);
    one.of("storageos").rules(sources::storageos);
    one.of("csi").rules(csi);
    one.exactly_one();
}

fn is_root(path: &str) -> bool {
    let depth = path.split('/').fold(0_usize, |depth, step| match step {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    });
    path.starts_with('/') && depth == 0
}

fn csi(t: &Table<'_>) {
    let secrets = [
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ];
    t.field("driver").with(sources::csi_driver_name);
    t.field("volumeHandle").required();
    t.fields(secrets, |f| {
        f.rules(|t| {
            t.field("name").required().format(DNS_SUBDOMAIN);
            t.field("namespace").required().format(DNS_LABEL);
        })
    });
}

fn capacity(t: &Table<'_>) {
    t.field("capacity").required().each().positive().then().with(not_negative);
    t.field("capacity")
        .holds("must have storage, and nothing else", |it| {
            it.count() == 1 && it.item(0).key() == "storage"
        })
        .reported_as(NotSupported);
}

fn node_affinity(t: &Table<'_>) {
    let values = "nodeAffinity.required.nodeSelectorTerms[].matchExpressions[].values[]";
    let had_bad_value = t.any_old(values, "is malformed", |it| !LABEL_VALUE.fits(it));
    t.field("nodeAffinity.required").required().rules(|t| node_selector(t, &had_bad_value));

    let is_fixed = t.had("nodeAffinity") & !t.enabled("MutablePVNodeAffinity");
    let terms = t.scope("nodeAffinity").handle("required.nodeSelectorTerms");
    let term = t.scope("nodeAffinity.required.nodeSelectorTerms[]");
    let lists = [term.handle("matchExpressions"), term.handle("matchFields")];
    let (key, others) = (
        term.text("matchExpressions[].key"),
        [term.handle("matchExpressions[].operator"), term.handle("matchExpressions[].values")],
    );
    let is_kept = move |requirement: Node<'_, '_>| {
        let (old, new) = (requirement.old().get(key), requirement.get(key));
        let successor = RENAMED_LABELS.iter().find(|it| it.0 == old).map_or("", |it| it.1);
        [old, successor].contains(&new) && others.iter().all(|&field| !requirement.changed(field))
    };
    let required = t.scope("nodeAffinity").handle("required");
    t.field("nodeAffinity").only_if(is_fixed & t.changed("nodeAffinity")).rule(
        "changes only from beta labels to their successors",
        move |affinity| {
            let is_as_long = |list: Node<'_, '_>| list.count() == list.old().count();
            let is_renamed = affinity.has(required)
                && affinity.old().has(required)
                && is_as_long(affinity.at(terms))
                && affinity.items(terms).all(|term| {
                    lists
                        .iter()
                        .all(|&list| is_as_long(term.at(list)) && term.items(list).all(is_kept))
                });
            if !is_renamed {
                affinity.invalid("must not change, but from a beta label to its successor");
            }
        },
    );
}

fn attributes_class(t: &Table<'_>) {
    let class = "volumeAttributesClassName";
    t.field(class).with(sources::not_empty).then().format(DNS_SUBDOMAIN);
    t.field("csi").required().when(t.has(class));
    t.field(class).required().when(t.had(class)).reported_as(Forbidden);
    t.field(class).immutable().reported_as(Forbidden).unless(t.enabled("VolumeAttributesClass"));
}

/// The source stays as it is, though a CSI volume may gain a Secret for expanding it.
fn fixed_source(t: &Table<'_>) {
    let others = [
        "capacity",
        "accessModes",
        "claimRef",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
        "mountOptions",
        "volumeMode",
        "nodeAffinity",
        "volumeAttributesClassName",
    ]
    .map(|name| t.handle(name));
    let secret = t.handle("csi.controllerExpandSecretRef");
    t.here()
        .holds("must not change its type of volume, nor that type's fields", move |spec| {
            let (old, mut masked) = (spec.old(), Draft::of(*spec));
            let free = others.into_iter().chain((!old.has(secret)).then_some(secret));
            free.for_each(|field| masked.set(field, old.get(field)));
            !masked.is_changed()
        })
        .reported_as(Forbidden);
}

fn warnings(t: &Table<'_>) {
    t.deprecated_annotation(CLASS_ANNOTATION, "is deprecated; use spec.storageClassName");
    t.deprecated_annotation(MOUNT_OPTIONS_ANNOTATION, "is deprecated; use spec.mountOptions");
    t.field("spec").rules(|t| {
        sources::retired(t);
        t.field("persistentVolumeReclaimPolicy")
            .holds("is deprecated; use dynamic provisioning", |it| it.bytes() != b"Recycle");
        t.field("nodeAffinity.required.nodeSelectorTerms[].matchExpressions[].key")
            .current_node_label();
    });
}
