//! CertificateSigningRequests.

use super::keys::{KeyType, Signature};
use super::pem::blocks;
use super::report_signature;
use super::x509::{Certificate, Request};
use crate::common::meta::ANY_NAMES;
use crate::common::signers::signer_name;
use crate::language::{Cond, Edits, Forbidden, Handle, Invalid, Node, Scope, Table, Text};

const SIGNING: [&str; 4] = ["digital signature", "content commitment", "cert sign", "crl sign"];

const ENCRYPTING: [&str; 5] =
    ["key encipherment", "key agreement", "data encipherment", "encipher only", "decipher only"];

const OTHER_USAGES: [&str; 14] = [
    "signing",
    "any",
    "server auth",
    "client auth",
    "code signing",
    "email protection",
    "s/mime",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "timestamping",
    "ocsp signing",
    "microsoft sgc",
    "netscape sgc",
];

/// The conditions that only `/approval` writes.
const DECISIONS: [&str; 2] = ["Approved", "Denied"];

fn usages() -> impl Iterator<Item = &'static str> {
    SIGNING.into_iter().chain(ENCRYPTING).chain(OTHER_USAGES)
}

pub(super) fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.when(e.is_update(), |e| e.keep("spec"));
}

#[derive(Clone, Copy)]
struct Conditions {
    list: Handle,
    type_: Handle<Text>,
}

impl Conditions {
    fn new(status: &Scope<'_>) -> Self {
        Self { list: status.handle("conditions"), type_: status.text("conditions[].type") }
    }

    fn of_type<'p, 'a>(
        self,
        status: &'p Node<'_, 'a>,
        type_: &'static str,
    ) -> impl Iterator<Item = Node<'p, 'a>> {
        status.at(self.list).each().filter(move |it| it.get(self.type_) == type_)
    }

    /// How the number of conditions of a type compares with the old one.
    fn growth(self, status: &Node<'_, '_>, type_: &'static str) -> std::cmp::Ordering {
        self.of_type(status, type_).count().cmp(&self.of_type(&status.old(), type_).count())
    }
}

pub(super) fn prepare_status(e: &Edits<'_>) {
    e.keep("spec");
    e.within("status", |e| {
        let conditions = Conditions::new(e);
        // A decision that is neither added nor removed stays as it was.
        e.edit(move |draft| {
            let (status, old) = (**draft, draft.old());
            let kept = DECISIONS.into_iter().filter(|it| conditions.growth(&status, it).is_eq());
            let mut items = status.new_list();
            items.extend_from_slice(status.get(conditions.list).items());
            for type_ in kept {
                let pairs = conditions.of_type(&status, type_).zip(conditions.of_type(&old, type_));
                pairs.for_each(|(new, old)| items[new.index()] = *old.value);
            }
            draft.set_list(conditions.list, items);
        });
    });
}

pub(super) fn request(t: &Table<'_>) {
    t.metadata(ANY_NAMES);
    t.when(t.is_create() || !t.since(38), whole);
}

fn whole(t: &Table<'_>) {
    t.field("spec").rules(spec);
    t.field("status").only_if(t.is_update()).rules(conditions);
}

/// The old list had two items with the same text.
fn had_repeats(t: &Table<'_>, path: &'static str, text: Option<Handle<Text>>) -> Cond {
    t.any_old(path, "has repeats", move |list| {
        let mut seen = list.new_set();
        !list.each().all(|it| seen.insert(text.map_or(it.text(), |text| it.get(text))))
    })
}

fn spec(t: &Table<'_>) {
    const LEGACY_SIGNER: &str = "kubernetes.io/legacy-unknown";
    let had_unknown =
        t.any_old("usages[]", "is unknown", |it| usages().all(|known| known != it.text()));
    // A server has verified a stored request, which cannot have changed since.
    t.when(!t.is_restore(), signed_request);
    t.field("usages")
        .required()
        .each()
        .one_of(usages())
        .unless(had_unknown)
        .unique()
        .unless(had_repeats(t, "usages", None));
    t.field("signerName")
        .with(signer_name)
        .holds("must not be the legacy signer", |it| it.text() != LEGACY_SIGNER)
        .unless(t.is_update());
    t.field("expirationSeconds").min(600);
}

fn signed_request(t: &Table<'_>) {
    let (request, usages, is_create) = (t.bytes("request"), t.handle("usages"), t.is_create());
    let takes_ml_dsa =
        t.since(38) && (t.is_update() || t.enabled("CertificateSigningRequestMLDSA"));
    t.rule("the request is well formed, and signed with its key", move |spec| {
        let field = spec.at(request);
        let Some(request) = Request::from_pem(field.bytes(), field.arena()) else {
            return field.invalid("must be a PKCS #10 request in PEM");
        };
        if request.key.type_ == KeyType::MlDsa {
            if !takes_ml_dsa {
                return field.invalid("must not have an ML-DSA key");
            }
            for usage in spec.items(usages).filter(|it| it.is_among(&ENCRYPTING)) {
                usage.invalid("must not ask to encrypt with an ML-DSA key");
            }
            if !spec.items(usages).any(|it| it.is_among(&SIGNING)) {
                spec.at(usages).invalid("must ask to sign with an ML-DSA key");
            }
        }
        match request.signature() {
            Signature::Unknown if !is_create => {}
            signature => report_signature(&field, signature),
        }
    });
}

fn conditions(t: &Table<'_>) {
    let type_ = t.text("conditions[].type");
    let had_untyped = t.any_old("conditions[]", "has no type", move |it| !it.has(type_));
    let had_repeats = had_repeats(t, "conditions", Some(type_));
    let [is_approved, is_denied] = DECISIONS.map(|it| t.is("conditions[].type", it));
    let [was_approved, was_denied] = DECISIONS.map(|it| t.was("conditions[].type", it));
    t.field("conditions[]").rules(|t| {
        let is_outcome = t.is_one_of("type", ["Approved", "Denied", "Failed"]);
        t.field("type").unique().unless(&had_repeats).required().unless(&had_untyped);
        t.field("status")
            .required()
            .one_of(["True", "False", "Unknown"])
            .then()
            .one_of(["True"])
            .when(is_outcome);
    });
    t.field("conditions")
        .refuse(Invalid, "must not have both Approved and Denied")
        .when(is_approved & is_denied & !(was_approved & was_denied) & !t.since(38));
}

pub(super) fn status(t: &Table<'_>) {
    // A stored request's spec has been judged already.
    if t.build.is_stored {
        t.field("status").rules(conditions);
        return;
    }
    t.finalizer_names();
    whole(t);
    t.field("status").rules(status_change);
}

fn status_change(t: &Table<'_>) {
    let conditions = Conditions::new(t);
    let times =
        ["lastUpdateTime", "lastTransitionTime"].map(|it| t.scope("conditions[]").handle(it));
    let was_malformed = t.any_old("certificate", "is malformed", |it| !is_chain(it));
    t.here()
        .holds("must keep Failed, and leave Approved and Denied to /approval", move |status| {
            // The server fills in a missing time, and then takes that for a change.
            let is_dated = |it: Node<'_, '_>| times.iter().all(|&time| it.has(time));
            let is_kept = |type_| {
                conditions.growth(status, type_).is_eq()
                    && conditions.of_type(status, type_).all(is_dated)
            };
            conditions.growth(status, "Failed").is_ge() && DECISIONS.into_iter().all(is_kept)
        })
        .reported_as(Forbidden)
        .reported_at("conditions");
    t.field("certificate").only_if(t.had("certificate")).immutable().reported_as(Forbidden);
    t.field("certificate")
        .optional()
        .only_if(t.changed("certificate"))
        .holds("must be one or more certificates in PEM", is_chain)
        .unless(was_malformed);
}

fn is_chain(text: &Node<'_, '_>) -> bool {
    let mut blocks = blocks(text.bytes(), text.arena()).peekable();
    blocks.peek().is_some()
        && blocks.all(|it| {
            it.is_plain_certificate() && Certificate::is_series(it.contents, text.arena())
        })
}
