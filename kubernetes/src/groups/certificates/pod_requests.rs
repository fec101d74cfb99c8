//! PodCertificateRequests.
//!
//! The server also compares `notBefore` with its clock, which dv cannot know.

use super::der::Der;
use super::extensions::{DNS_NAME, MAIL_ADDRESS};
use super::keys::{Key, KeyType};
use super::pem::blocks;
use super::report_signature;
use super::x509::{Certificate, Request};
use crate::common::formats::{DNS_SUBDOMAIN, PREFIXED_LABEL_KEY, is_made_of};
use crate::common::lowercase::admits_lowercased;
use crate::common::meta::{SUBDOMAIN_NAMES, condition};
use crate::common::signers::{is_kubernetes_signer, signer_name};
use crate::language::{Bytes, Edits, Handle, Integer, Invalid, Node, Table, Time, Value};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MAX_KEY_BYTES: usize = 10 << 10;

const OUTCOMES: [&str; 3] = ["Issued", "Denied", "Failed"];
const KEY_TYPES: &str = "must have an Ed25519, P-256, P-384, P-521, RSA 3072 or RSA 4096 key";

pub(super) fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.when(e.since(38), |e| e.generation(false.into()));
}

pub(super) fn request(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec").immutable().only_if(t.is_create()).rules(spec);
}

fn spec(t: &Table<'_>) {
    let is_built_in = t.any("signerName", "is built in", |it| is_kubernetes_signer(it.text()));
    t.field("signerName").with(signer_name);
    t.field("unverifiedUserAnnotations")
        .within_256_kib()
        .keys()
        .required()
        .holds("must have keys with a domain, such as 'example.com/app'", |key| {
            admits_lowercased(PREFIXED_LABEL_KEY, key.text())
        });
    t.fields(["podName", "serviceAccountName", "nodeName"], |f| f.format(DNS_SUBDOMAIN));
    t.fields(["podUID", "serviceAccountUID", "nodeUID"], |f| {
        f.required().reported_as(Invalid).max_bytes(128)
    });
    t.field("maxExpirationSeconds")
        .required()
        .range(HOUR, 91 * DAY)
        .then()
        .max(DAY)
        .when(is_built_in);
    t.stop_if(!t.has("maxExpirationSeconds"));

    let has_stub = t.has("stubPKCS10Request") & !t.has("{pkixPublicKey,proofOfPossession}");
    let has_proof =
        t.has("pkixPublicKey") & t.has("proofOfPossession") & !t.has("stubPKCS10Request");
    t.here()
        .refuse(Invalid, "must have stubPKCS10Request, or else pkixPublicKey and proofOfPossession")
        .unless(&has_stub | &has_proof | !t.since(36));
    // A server has verified a stored request, which cannot have changed since.
    t.stop_if(t.is_restore());
    t.when(has_stub, stub_request);
    t.when(has_proof | !t.since(36), proven_key);
}

fn is_strong(key: &Key<'_>) -> bool {
    match key.type_ {
        KeyType::Rsa(bits) => matches!(bits.next_multiple_of(8), 3072 | 4096),
        other => matches!(other, KeyType::Ed25519 | KeyType::Ecdsa(256..)),
    }
}

fn stub_request(t: &Table<'_>) {
    let takes_ml_dsa = t.since(38);
    let words = "the request has a strong key, and is signed with it";
    t.field("stubPKCS10Request").max_bytes(MAX_KEY_BYTES).then().rule(words, move |field| {
        match Request::parse(field.bytes(), field.arena()) {
            None => field.invalid("must be a PKCS #10 request in DER"),
            Some(it) if is_strong(&it.key) || takes_ml_dsa && it.key.type_ == KeyType::MlDsa => {
                report_signature(field, it.signature());
            }
            Some(_) => field.invalid(KEY_TYPES),
        }
    });
}

fn proven_key(t: &Table<'_>) {
    let [key, proof, pod] = ["pkixPublicKey", "proofOfPossession", "podUID"].map(|it| t.bytes(it));
    t.field("pkixPublicKey").max_bytes(MAX_KEY_BYTES);
    t.then();
    t.field("proofOfPossession").max_bytes(MAX_KEY_BYTES);
    t.then();
    t.rule("the key is strong, and has signed the Pod's UID", move |spec| {
        match Key::parse(spec.get(key)).filter(is_strong) {
            None => spec.at(key).invalid(KEY_TYPES),
            Some(key) => {
                let signature = key.verify_possession(spec.get(pod), spec.get(proof));
                report_signature(&spec.at(proof), signature);
            }
        }
    });
}

pub(super) fn status(t: &Table<'_>) {
    t.finalizer_names();
    t.stop_if(!t.clean("metadata.{finalizers,uid,creationTimestamp}"));
    t.stop_if(!t.clean("metadata.generation") & t.since(37));
    t.stop_if(!t.clean("metadata.{deletionTimestamp,deletionGracePeriodSeconds}"));
    t.stop_at_faulty_metadata();
    t.field("status").rules(conditions);
    t.stop_if(!t.clean("status"));

    let (type_, state) = (t.text("status.conditions[].type"), t.text("status.conditions[].status"));
    let was_answered = t.any_old("status.conditions[]", "is an outcome", move |it| {
        OUTCOMES.contains(&it.get(type_)) && it.get(state) == "True"
    });
    let is_frozen = was_answered | !t.has("status.conditions");
    let is_issued = t.is("status.conditions[].type", "Issued");
    t.field("status")
        .only_if(&is_frozen)
        .immutable()
        .because("can change only once, to Issued, Denied or Failed");
    t.stop_if(is_frozen);
    t.field("status")
        .refuse(Invalid, "must have only conditions when it is Denied or Failed")
        .when(!&is_issued & t.has("status.{certificateChain,notBefore,beginRefreshAt,notAfter}"));
    t.stop_if(!is_issued);
    t.field("status.certificateChain").max_bytes(100 << 10);
    t.stop_if(!t.clean("status"));
    let issue = Issue::new(t);
    t.rule("the certificate fits the request and the times", move |it| _ = issue.check(it));
}

fn conditions(t: &Table<'_>) {
    let (list, type_) = (t.handle("conditions"), t.text("conditions[].type"));
    t.field("conditions[]").rules(|t| {
        condition(t);
        t.field("type").one_of(OUTCOMES);
        t.field("status").one_of(["True"]).when(t.is_one_of("type", OUTCOMES));
    });
    t.rule("a request has only one outcome", move |status| {
        for later in status.items(list).filter(|it| OUTCOMES.contains(&it.get(type_))).skip(1) {
            later.at(type_).invalid("must not follow another of Issued, Denied and Failed");
        }
    });
}

/// The fields of a request that is being issued.
struct Issue {
    chain: Handle<Bytes>,
    stub: Handle<Bytes>,
    key: Handle<Bytes>,
    max_lifetime: Handle<Integer>,
    /// `notBefore`, `beginRefreshAt` and `notAfter`.
    times: [Handle<Time>; 3],
    checks_names: bool,
}

/// Reports a field unless it is fine. The server stops at the first such fault.
fn demand(is_fine: bool, field: Node<'_, '_>, detail: &'static str) -> Option<()> {
    is_fine.then_some(()).or_else(|| refuse(field, detail))
}

fn refuse<T>(field: Node<'_, '_>, detail: &'static str) -> Option<T> {
    field.holding(Value::Nil).invalid(detail);
    None
}

impl Issue {
    fn new(t: &Table<'_>) -> Self {
        Self {
            chain: t.bytes("status.certificateChain"),
            stub: t.bytes("spec.stubPKCS10Request"),
            key: t.bytes("spec.pkixPublicKey"),
            max_lifetime: t.int("spec.maxExpirationSeconds"),
            times: ["status.notBefore", "status.beginRefreshAt", "status.notAfter"]
                .map(|it| t.time(it)),
            checks_names: t.since(35),
        }
    }

    fn check(&self, request: &Node<'_, '_>) -> Option<()> {
        const PEM: &str = "must be one or more certificates in PEM";
        let chain = request.at(self.chain);
        let mut certificates = blocks(chain.bytes(), chain.arena()).map(|it| {
            Certificate::parse(it.contents, chain.arena()).filter(|_| it.label == b"CERTIFICATE")
        });
        let leaf = certificates.next().flatten().or_else(|| refuse(chain, PEM))?;
        let read = |names: &mut Der<'_>| {
            names.any().filter(|&name| is_well_formed(name, request)).map(drop)
        };
        if self.checks_names && leaf.names.each(read).is_none() {
            refuse::<()>(chain, "must have a leaf with well-formed DNS names and addresses");
        }
        let key = self.requested_key(request)?;
        let is_its_key = key == leaf.key || key.type_ == KeyType::Other;
        demand(is_its_key, chain, "must have a leaf for the requested key")?;
        for time in self.times.into_iter().filter(|&it| !request.has(it)) {
            request.at(time).required("must be set once the request is Issued");
        }
        (!chain.is_faulty() && self.times.iter().all(|&it| request.has(it))).then_some(())?;
        self.check_times(request, &leaf)?;
        demand(certificates.all(|it| it.is_some()), chain, PEM)
    }

    fn requested_key<'a>(&self, request: &Node<'_, 'a>) -> Option<Key<'a>> {
        let (key, field) = match request.opt(self.stub) {
            Some(stub) => (Request::parse(stub, request.arena()).map(|it| it.key), self.stub),
            None => (Key::parse(request.get(self.key)), self.key),
        };
        key.or_else(|| refuse(request.at(field), "must hold a key"))
    }

    fn check_times(&self, request: &Node<'_, '_>, leaf: &Certificate<'_>) -> Option<()> {
        let [start, refresh, end] = self.times.map(|it| request.at(it));
        let Certificate { not_before, not_after, .. } = *leaf;
        demand(start.time() == not_before, start, "must be the leaf certificate's")?;
        demand(end.time() == not_after, end, "must be the leaf certificate's")?;
        let (first, last) = (not_before.seconds, not_after.seconds);
        demand(
            (HOUR..=request.get(self.max_lifetime)).contains(&(last - first)),
            request.at(self.chain),
            "must have a leaf that lasts from an hour to maxExpirationSeconds",
        )?;
        demand(
            (first + 10 * MINUTE..=last - 10 * MINUTE).contains(&refresh.time().seconds),
            refresh,
            "must be at least 10 minutes from both notBefore and notAfter",
        )
    }
}

fn is_well_formed((sort, Der(name)): (u8, Der<'_>), request: &Node<'_, '_>) -> bool {
    let name = str::from_utf8(name).unwrap_or_default();
    match sort {
        DNS_NAME => name.split('.').all(|label| !label.is_empty()),
        MAIL_ADDRESS => name.split_once('@').is_some_and(|(user, host)| {
            if !user.split('.').chain(host.split('.')).all(|it| is_made_of(it, b"+-_")) {
                request.unchecked("dv cannot parse an unusual mail address in a certificate");
            }
            true
        }),
        _ => true,
    }
}
