//! Requests for certificates, and bundles of trusted ones.

pub(super) mod ca_bundles;
mod curves;
mod der;
mod extensions;
mod keys;
mod numbers;
mod pem;
mod pod_requests;
mod pss;
mod signing_requests;
mod x509;

use self::keys::Signature;
use self::x509::Certificate;
use crate::common::meta::{ANY_NAMES, SUBDOMAIN_NAMES};
use crate::common::signers::signer_name;
use crate::kind::{Group, Kind};
use crate::language::{Node, Table};

const CERTIFICATES: &str = "certificates.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide(CERTIFICATES, "CertificateSigningRequest", "certificatesigningrequests")
            .prepare(signing_requests::prepare)
            .rules(signing_requests::request)
            .status(signing_requests::prepare_status, signing_requests::status),
        Kind::cluster_wide(CERTIFICATES, "ClusterTrustBundle", "clustertrustbundles")
            .prepare(|e| e.when(e.since(38), |e| e.generation(e.changed("spec"))))
            .rules(trust_bundle)
            .former_versions(&["v1alpha1"]),
        Kind::namespaced(CERTIFICATES, "PodCertificateRequest", "podcertificaterequests")
            .prepare(pod_requests::prepare)
            .rules(pod_requests::request)
            .status(|e| e.status_only(), pod_requests::status)
            .former_versions(&["v1alpha1"]),
    ],
    defaults: &[],
};

/// Reports a signature that is wrong, or that dv cannot verify.
fn report_signature(field: &Node<'_, '_>, signature: Signature) {
    match signature {
        Signature::Good => {}
        Signature::Bad => field.invalid("must be signed with the key that it is for"),
        Signature::Unknown => field.unchecked("dv cannot verify a signature of this algorithm"),
    }
}

fn trust_bundle(t: &Table<'_>) {
    let signer = t.text("spec.signerName");
    t.metadata(ANY_NAMES);
    let names = [
        ("metadata.name", SUBDOMAIN_NAMES.name),
        ("metadata.generateName", SUBDOMAIN_NAMES.prefix),
    ];
    for (path, format) in names {
        let detail = "must be a DNS name, after any signer's name with ':' for '/' and another ':'";
        t.field(path).optional().holds(detail, move |it| {
            without_signer(it.text(), it.get(signer)).is_some_and(|rest| format.admits(rest))
        });
    }
    t.field("spec").rules(|t| {
        t.field("signerName").immutable();
        t.field("signerName").optional().with(signer_name);
        t.field("trustBundle")
            .only_if(!t.unchanged("trustBundle"))
            .max_bytes(1 << 20)
            .then()
            .holds("must be one or more distinct CA certificates in PEM", are_anchors);
    });
}

/// What follows `example.com:signer:` in the name of a bundle of `example.com/signer`.
fn without_signer<'n>(name: &'n str, signer: &str) -> Option<&'n str> {
    let mut parts = signer.split('/').filter(|_| !signer.is_empty());
    parts.try_fold(name, |rest, part| rest.strip_prefix(part)?.strip_prefix(':'))
}

fn are_anchors(bundle: &Node<'_, '_>) -> bool {
    let mut seen = bundle.new_set();
    pem::blocks(bundle.bytes(), bundle.arena()).all(|block| {
        block.is_plain_certificate()
            && Certificate::parse(block.contents, bundle.arena()).is_some_and(|it| it.is_authority)
            && seen.insert(block.contents)
    }) && seen.len() > 0
}
