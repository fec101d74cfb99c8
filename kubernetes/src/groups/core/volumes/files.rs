//! The volumes whose files the kubelet writes: from Secrets, ConfigMaps, the Pod, and projections.

use super::Leniencies;
use super::sources::{DESCENDING_PATH, not_empty};
use crate::common::formats::{DNS_SUBDOMAIN, PREFIXED_LABEL_KEY};
use crate::common::labels;
use crate::common::lowercase::admits_lowercased;
use crate::common::signers::{is_kubernetes_signer, signer_name};
use crate::groups::core::downward;
use crate::language::{Cond, Forbidden, Format, Invalid, Required, Row, Table};

const HOUR: i64 = 60 * 60;

pub(super) const POST_QUANTUM_KEYS: [&str; 3] = ["MLDSA44", "MLDSA65", "MLDSA87"];

pub(super) const PROJECTIONS: [&str; 6] = [
    "secret",
    "downwardAPI",
    "configMap",
    "serviceAccountToken",
    "clusterTrustBundle",
    "podCertificate",
];

/// The kubelet keeps its own files under names that start with two dots.
pub(super) const FILE_PATH: Format =
    Format::of_bytes("a relative path without '..', and not starting with '..'", |path| {
        DESCENDING_PATH.admits_bytes(path) && !path.starts_with(b"..")
    });

const BUNDLE_NAME: Format =
    Format::new("a DNS name, after the signer's name with ':' for '/' if it has one", |name| {
        match name.rsplit_once(':') {
            Some((signer, rest)) => {
                !signer.is_empty() && !signer.contains('/') && DNS_SUBDOMAIN.admits(rest)
            }
            None => DNS_SUBDOMAIN.admits(name),
        }
    });

const USER_ANNOTATION_KEY: Format =
    Format::new(PREFIXED_LABEL_KEY.noun, |key| admits_lowercased(PREFIXED_LABEL_KEY, key));

fn mode<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.range(0, 0o777).because("must be from 0 to 0777 in octal, which is 511")
}

fn user<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.range(0, i32::MAX.into())
}

fn file_defaults(t: &Table<'_>) {
    t.field("defaultMode").with(mode);
    t.field("defaultUser").with(user);
}

fn file(t: &Table<'_>) {
    t.field("path").required().format(FILE_PATH);
    t.field("mode").with(mode);
    t.field("user").with(user);
}

pub(super) fn secret(t: &Table<'_>) {
    t.field("secretName").required();
    t.field("items[]").rules(key_to_path);
    file_defaults(t);
}

pub(super) fn config_map(t: &Table<'_>) {
    named_keys(t);
    file_defaults(t);
}

fn named_keys(t: &Table<'_>) {
    t.field("name").required();
    t.field("items[]").rules(key_to_path);
}

fn key_to_path(t: &Table<'_>) {
    t.field("key").required();
    file(t);
}

pub(super) fn downward_api(t: &Table<'_>) {
    t.field("items[]").rules(downward_file);
    file_defaults(t);
}

fn downward_file(t: &Table<'_>) {
    let both = "{fieldRef,resourceFieldRef}";
    file(t);
    t.field("fieldRef").rules(downward::file_field);
    t.field("resourceFieldRef").only_if(!t.has("fieldRef")).rules(downward::file_resource);
    t.here()
        .only_if(!t.has(both))
        .refuse(Required, "must have fieldRef or resourceFieldRef in each item")
        .reported_at_parent();
    t.here()
        .only_if(t.has("resourceFieldRef") & t.has("fieldRef"))
        .refuse(Invalid, "must not have fieldRef and resourceFieldRef in one item")
        .reported_at_parent();
}

pub(super) fn projected(t: &Table<'_>, tolerates: &Leniencies) {
    file_defaults(t);
    t.field("sources[]").rules(|t| {
        let all =
            "{secret,configMap,downwardAPI,serviceAccountToken,clusterTrustBundle,podCertificate}";
        t.here().only_if(t.several(all)).refuse(Forbidden, "must have only one type of source");
        t.fields(["secret", "configMap"], |f| f.rules(named_keys));
        t.field("downwardAPI.items[]").rules(downward_file);
        t.field("serviceAccountToken").rules(|t| token(t, &tolerates.token_paths));
        t.field("clusterTrustBundle").rules(trust_bundle);
        t.field("podCertificate").rules(|t| pod_certificate(t, &tolerates.post_quantum_keys));
    });

    // A token's path is not compared, and a bundle's is even if it is empty.
    let files = [
        t.select("sources[].{secret,configMap,downwardAPI}.items[].path"),
        t.select("sources[].podCertificate.{credentialBundlePath,keyPath,certificateChainPath}"),
    ];
    let (bundles, path) = ("sources[].clusterTrustBundle", "sources[].clusterTrustBundle.path");
    let (bundles, path) = (t.select(bundles), t.bytes(path));
    t.here().holds("must not have two files with the same path", move |volume| {
        let mut seen = volume.new_set();
        !files.iter().any(|paths| paths.any(volume, |path| !seen.insert(path.bytes())))
            && !bundles.any(volume, |bundle| !seen.insert(bundle.get(path)))
    });
}

fn token(t: &Table<'_>, tolerates_path: &Cond) {
    t.field("path").required().format(FILE_PATH).unless(tolerates_path);
    t.field("expirationSeconds").range(600, 1 << 32);
    t.field("user").with(user);
}

fn trust_bundle(t: &Table<'_>) {
    let both = "{name,signerName}";
    t.field("path").required().format(FILE_PATH);
    t.field("user").with(user);
    t.here().only_if(!t.has(both)).refuse(Required, "must have name or signerName");
    t.here().only_if(t.several(both)).refuse(Invalid, "must not have name and signerName");
    t.stop_if(t.several(both));
    t.field("name").with(not_empty).format(BUNDLE_NAME);
    t.field("labelSelector").forbidden().when(t.has("name")).reported_as(Invalid);
    t.field("signerName").optional().with(signer_name);
    t.field("labelSelector").only_if(t.has("signerName")).rules(labels::selector);
}

fn pod_certificate(t: &Table<'_>, has_post_quantum_keys: &Cond) {
    let is_built_in =
        t.any("signerName", "is in kubernetes.io", |it| is_kubernetes_signer(it.text()));
    let key_types = ["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];
    t.field("signerName").with(signer_name);
    t.field("keyType")
        .one_of(key_types)
        .unless(has_post_quantum_keys & t.is_one_of("keyType", POST_QUANTUM_KEYS));
    t.field("maxExpirationSeconds")
        .range(HOUR, 91 * 24 * HOUR)
        .then()
        .max(24 * HOUR)
        .when(is_built_in);
    t.field("user").with(user);
    t.field("userAnnotations").keys().required().format(USER_ANNOTATION_KEY);
    t.field("userAnnotations").within_256_kib();
    t.fields(["credentialBundlePath", "keyPath", "certificateChainPath"], |f| {
        f.optional().format(FILE_PATH)
    });
    t.here()
        .only_if(!t.has("{credentialBundlePath,keyPath,certificateChainPath}"))
        .refuse(Required, "must have credentialBundlePath, keyPath or certificateChainPath");
}
