//! The `volumes` of a PodSpec: their defaults, their gated fields and their rules.

mod files;
pub(crate) mod sources;

use self::sources::Sources;
use super::claims;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::kind::Group;
use crate::language::{
    Cond, Draft, Duplicate, Edits, Forbidden, Handle, Literal, Node, Table, Text,
};

pub(crate) const GROUP: Group = Group {
    kinds: &[],
    defaults: &[
        ("core.Volume", default_source),
        ("core.ConfigMapVolumeSource", default_mode),
        ("core.DownwardAPIVolumeSource", default_mode),
        ("core.ProjectedVolumeSource", default_mode),
        ("core.SecretVolumeSource", default_mode),
        ("core.ServiceAccountTokenProjection", |e| e.default("expirationSeconds", 3600)),
    ],
};

/// The usual sources come first, since a search stops at the one that it finds.
const ANY_SOURCE: &str = "{projected,configMap,secret,emptyDir,hostPath,persistentVolumeClaim,\
    downwardAPI,csi,ephemeral,image,nfs,iscsi,fc,flexVolume,awsElasticBlockStore,azureDisk,\
    azureFile,cephfs,cinder,flocker,gcePersistentDisk,gitRepo,glusterfs,photonPersistentDisk,\
    portworxVolume,quobyte,rbd,scaleIO,storageos,vsphereVolume}";

/// The fields that say who owns a projected file.
const OWNERS: [&str; 4] = [
    "volumes[].{secret,configMap,downwardAPI,projected}.defaultUser",
    "volumes[].{secret,configMap,downwardAPI}.items[].user",
    "volumes[].projected.sources[].{secret,configMap,downwardAPI}.items[].user",
    "volumes[].projected.sources[].{serviceAccountToken,clusterTrustBundle,podCertificate}.user",
];

fn default_source(e: &Edits<'_>) {
    e.when(!e.has(ANY_SOURCE), |e| e.set("emptyDir", Literal::Json("{}")));
    e.when(e.enabled("ImageVolume"), |e| {
        e.within("image", |e| super::images::default_pull_policy(e, "reference", "pullPolicy"));
    });
}

fn default_mode(e: &Edits<'_>) {
    e.default("defaultMode", 0o644);
}

/// Drops the gated fields from the volumes of a `PodSpec`. An image volume takes its mounts along.
pub(crate) fn prepare(e: &Edits<'_>) {
    e.gated("ClusterTrustBundleProjection", &["volumes[].projected.sources[].clusterTrustBundle"]);
    e.gated("PodCertificateRequest", &["volumes[].projected.sources[].podCertificate"]);
    e.gated("EmptyDirVolumeMode", &["volumes[].emptyDir.mode"]);

    let gate = Cond::from(e.enabled("AtomicWriteVolumeUserFields"));
    let are_kept = OWNERS.iter().fold(gate, |so_far, path| so_far | e.had(path));
    let are_used = OWNERS.iter().fold(Cond::from(false), |so_far, path| so_far | e.has(path));
    e.when(!are_kept & are_used, |e| {
        e.within("volumes[]", |e| {
            drop_owners(e, &["secret", "configMap", "downwardAPI", "projected"]);
        });
    });

    let images = "volumes[].image";
    e.when(!(e.had(images) | e.enabled("ImageVolume")) & e.has(images), drop_image_volumes);
}

/// Of several sources in one place, only the first loses its owners.
fn drop_owners(e: &Edits<'_>, sources: &[&'static str]) {
    let Some((first, rest)) = sources.split_first() else { return };
    e.within(first, |e| {
        e.drop_unless(false, &["{defaultUser,user}", "items[].user"]);
        e.within("sources[]", |e| drop_owners(e, &files::PROJECTIONS));
    });
    e.when(!e.has(first), |e| drop_owners(e, rest));
}

fn drop_image_volumes(e: &Edits<'_>) {
    let (volumes, name, image) =
        (e.handle("volumes"), e.text("volumes[].name"), e.handle("volumes[].image"));
    let (list, mounts, mounted) = (
        ["containers", "initContainers", "ephemeralContainers"].map(|list| e.handle(list)),
        ["containers[]", "initContainers[]", "ephemeralContainers[]"]
            .map(|item| e.scope(item).handle("volumeMounts")),
        e.text("containers[].volumeMounts[].name"),
    );
    e.edit(move |spec| {
        let (given, mut dropped) = (**spec, spec.new_set());
        dropped.extend(given.items(volumes).filter(|it| it.has(image)).map(|it| it.get(name)));
        spec.cx.may_hide_faults.set(true);
        spec.set_list(
            volumes,
            given.items(volumes).filter(|it| !it.has(image)).map(|it| *it.value),
        );
        for (list, mounts) in list.into_iter().zip(mounts) {
            let containers = given.items(list).map(|container| {
                let kept = container.items(mounts).filter(|it| !dropped.contains(it.get(mounted)));
                let mut edited = Draft::of(container);
                edited.set_list(mounts, kept.map(|mount| *mount.value));
                *edited.value
            });
            spec.set_list(list, containers);
        }
    });
}

/// The `volumes` of a `PodSpec`. A Pod gives the handle of its name, and a template has none.
///
/// A volume with a fault here counts as undefined, for a mount and for a later one of its name.
pub(crate) fn volumes(t: &Table<'_>, pod_name: Option<Handle<Text>>) {
    let (leniencies, name) = (Leniencies::new(t, pod_name.is_some()), t.bytes("volumes[].name"));
    t.field("volumes[]").rules(|t| volume(t, pod_name, &leniencies));

    t.field("volumes").optional().rule("no two volumes have the same name", move |volumes| {
        if volumes.count() == 1 {
            return;
        }
        let (mut defined, has_faults) = (volumes.new_set(), volumes.is_faulty());
        for (at, volume) in volumes.value.items().iter().enumerate() {
            let own = name.scanned(volume).as_str().unwrap_or_default();
            let is_undefined = has_faults && volumes.item(at).is_faulty();
            let repeats = if is_undefined { defined.contains(own) } else { !defined.insert(own) };
            if repeats {
                volumes.item(at).at(name).report(Duplicate, "must not repeat an earlier one");
            }
        }
    });
}

/// What the old volumes excuse in the new ones.
struct Leniencies {
    token_paths: Cond,
    blank_images: Cond,
    post_quantum_keys: Cond,
}

impl Leniencies {
    fn new(spec: &Table<'_>, is_pod: bool) -> Self {
        let (tokens, images) =
            ("volumes[].projected.sources[].serviceAccountToken", "volumes[].image");
        let (path, reference) =
            (spec.scope(tokens).text("path"), spec.scope(images).text("reference"));
        let is_stray = move |token: &Node<'_, '_>| !files::FILE_PATH.admits(token.get(path));
        let key_types = "volumes[].projected.sources[].podCertificate.keyType";
        let is_post_quantum = |it: &Node<'_, '_>| it.is_among(&files::POST_QUANTUM_KEYS);
        Self {
            token_paths: spec.any_old(tokens, "has a stray path", is_stray),
            blank_images: match spec.since(37) {
                true => spec.any_old(images, "has no reference", move |it| !it.has(reference)),
                false => (!is_pod).into(),
            },
            post_quantum_keys: match spec.since(38) {
                true => {
                    spec.any_old(key_types, "is ML-DSA", is_post_quantum)
                        | spec.enabled("PodCertificateMLDSA")
                }
                false => false.into(),
            },
        }
    }
}

fn volume(t: &Table<'_>, pod_name: Option<Handle<Text>>, tolerates: &Leniencies) {
    let name = t.text("name");
    t.field("name").required().format(DNS_LABEL);
    t.field("iscsi").with(|row| sources::short_session_name(row, Some(name))).reported_at("name");

    let mut one = Sources::new(t);
    one.of("emptyDir").rules(empty_dir);
    one.of("hostPath").rules(sources::host_path);
    one.of("gitRepo").rules(git_repo);
    one.of("gcePersistentDisk").rules(sources::gce_disk);
    one.of("awsElasticBlockStore").rules(sources::aws_disk);
    one.of("secret").rules(files::secret);
    one.of("nfs").rules(sources::nfs);
    one.of("iscsi").rules(sources::iscsi);
    one.of("glusterfs").rules(sources::glusterfs);
    one.of("flocker").rules(sources::flocker);
    one.of("persistentVolumeClaim").field("claimName").required();
    one.of("rbd").rules(sources::rbd);
    one.of("cinder").rules(sources::cinder);
    one.of("cephfs").field("monitors").required();
    one.of("quobyte").rules(sources::quobyte);
    one.of("downwardAPI").rules(files::downward_api);
    one.of("fc").rules(sources::fibre_channel);
    one.of("flexVolume").rules(sources::flex);
    one.of("configMap").rules(files::config_map);
    one.of("azureFile").rules(sources::azure_file);
    one.of("vsphereVolume").field("volumePath").required();
    one.of("photonPersistentDisk").field("pdID").required();
    one.of("portworxVolume").field("volumeID").required();
    one.of("azureDisk").rules(sources::azure_disk);
    one.of("storageos").rules(sources::storageos);
    one.of("projected").rules(|t| files::projected(t, tolerates));
    one.of("scaleIO").rules(sources::scale_io);
    one.of("csi").rules(csi);
    one.of("ephemeral")
        .rules(ephemeral)
        .only_if(pod_name.is_some())
        .holds("must make a DNS name for the claim, after the Pod's name and '-'", move |it| {
            let claim = pod_name.and_then(|pod| claim_name(it, pod, name));
            !it.has(name) || claim.is_none_or(|claim| DNS_SUBDOMAIN.admits(claim))
        })
        .reported_at("name");
    one.of("image").rules(|t| {
        t.field("reference").required().unless(&tolerates.blank_images);
        t.field("pullPolicy").required().one_of(["Always", "IfNotPresent", "Never"]);
    });
    one.at_most_one();
}

fn empty_dir(t: &Table<'_>) {
    t.field("sizeLimit").min(0).reported_as(Forbidden);
    t.field("mode").range(0, 0o1777).because("must be from 0 to 01777 in octal");
}

fn git_repo(t: &Table<'_>) {
    t.field("repository").required();
    t.field("directory").format(sources::DESCENDING_PATH);
}

fn csi(t: &Table<'_>) {
    t.field("driver").with(sources::csi_driver_name);
    t.field("nodePublishSecretRef.name").required().format(DNS_SUBDOMAIN);
}

fn ephemeral(t: &Table<'_>) {
    t.field("volumeClaimTemplate").required().rules(|t| {
        t.field("metadata").rules(template_metadata);
        t.field("spec").rules(claims::claim_spec);
    });
}

pub(crate) fn template_metadata(t: &Table<'_>) {
    t.labels("labels");
    t.annotations("annotations");
    t.fields(["name", "generateName", "namespace", "selfLink", "uid"], |f| f.forbidden());
    t.fields(["resourceVersion", "generation"], |f| f.forbidden());
    // Protobuf cannot tell the year 1 from no time, but JSON can.
    t.field("creationTimestamp")
        .holds("must not be set", |it| !it.is_set() && (it.value.is_nil() || !it.cx.is_json))
        .reported_as(Forbidden);
    t.fields(["deletionTimestamp", "deletionGracePeriodSeconds"], |f| f.forbidden());
    t.fields(["ownerReferences", "finalizers", "managedFields"], |f| {
        f.holds("must not be set, even to an empty list", |list| list.value.is_nil())
            .reported_as(Forbidden)
    });
}

/// The name of the claim that is made for an ephemeral volume, if the Pod has a name.
fn claim_name<'a>(volume: &Node<'_, 'a>, pod: Handle<Text>, name: Handle<Text>) -> Option<&'a str> {
    let (pod, name) = (volume.opt(pod)?, volume.get(name));
    Some(bumpalo::format!(in volume.arena(), "{}-{}", pod, name).into_bump_str())
}

/// What the `PodSpec` of a Pod meets as well. A fault here leaves the volume defined, so this
/// comes after the rules for mounts.
pub(crate) fn claim_references(t: &Table<'_>, pod_name: Handle<Text>) {
    let (name, ephemeral) = (t.text("volumes[].name"), t.handle("volumes[].ephemeral"));
    let claim = t.text("volumes[].persistentVolumeClaim.claimName");
    let words = "no volume names the claim of an ephemeral one";
    t.field("volumes").only_if(t.has("volumes[].ephemeral")).rule(words, move |volumes| {
        let mut made = volumes.new_set();
        let ephemeral = volumes.each().filter(|volume| volume.has(ephemeral));
        made.extend(ephemeral.filter_map(|volume| claim_name(&volume, pod_name, name)));
        for volume in volumes.each().filter(|volume| made.contains(volume.get(claim))) {
            volume.at(claim).invalid("must not name the claim of an ephemeral volume");
        }
    });
}

/// What the server warns of in the volumes of a `PodSpec`.
pub(crate) fn warnings(t: &Table<'_>) {
    t.field("volumes[]").rules(|t| {
        sources::retired(t);
        t.fields(["flocker", "quobyte"], |f| {
            f.forbidden().because("is deprecated, and has not worked since 1.25")
        });
        t.field("gitRepo").forbidden().because("is deprecated; clone in an init container");
        t.field("ephemeral.volumeClaimTemplate.spec").rules(claims::spec_warnings);
    });
}
