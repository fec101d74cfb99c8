//! What a rule's id stands for, as code scanners show it beside each alert.

use dv_engine::ViolationKind;
use serde_json::{Value, json};

use crate::finding::{Check, Finding, Problem};

/// A SARIF `reportingDescriptor`. It holds nothing of the object, since many findings share it.
pub(super) fn descriptor(finding: &Finding) -> Value {
    let (title, source, remedy) = match &finding.problem {
        Problem::Undecodable(_) => (
            "The object cannot be decoded".to_owned(),
            "Its text or bytes are not an object of its kind.",
            "Correct the place that the message names.",
        ),
        Problem::Unchecked { .. } => (
            "The object was not fully checked".to_owned(),
            "It is not known to be valid.",
            "Supply what the message says is missing, such as a CRD with --crds.",
        ),
        Problem::Violation(breach) => (
            title(breach.check, &breach.origin, breach.kind),
            source(breach.check),
            "Correct the field that the message names; `dv-audit rules explain KIND` lists a kind's rules.",
        ),
    };
    let id = finding.rule_id();
    let help = format!("{remedy} To accept it, name the rule {id} in the file of --waivers.");
    json!({
        "id": id,
        "shortDescription": { "text": title },
        "fullDescription": { "text": format!("{title}. {source}") },
        "help": { "text": help },
        "properties": { "tags": ["kubernetes"] },
    })
}

fn title(check: Check, origin: &str, kind: ViolationKind) -> String {
    let title = match (origin, kind) {
        ("unknown-field" | "pruned", _) => "The kind has no such field",
        ("lost-field", _) => "The release drops a stored field",
        ("undecodable-version", _) => "The stored version cannot be decoded",
        ("unserved-version" | "disabled-version", _) => "The API version is not served",
        ("unserved-kind" | "leftover", _) => "The kind is not served",
        ("dropped-version", _) => "A CRD drops a version that is still stored",
        ("helm-release", _) => "A Helm release holds a version that is not served",
        ("deprecated-version", _) => "The API version is deprecated",
        ("alarm", _) => "An etcd alarm is raised",
        ("key", _) => "The name disagrees with the etcd key",
        ("immutable", _) => "An immutable field is changed",
        _ if check == Check::Deprecation => "The server warns of a field or value",
        ("", ViolationKind::Required) => "A required field is missing",
        ("", ViolationKind::Forbidden) => "A field is not allowed here",
        ("", ViolationKind::Invalid) => "A value is invalid",
        ("", ViolationKind::TypeInvalid) => "A value has the wrong type",
        ("", ViolationKind::NotSupported) => "A value is none of the choices",
        ("", ViolationKind::NotFound) => "A value refers to nothing",
        ("", ViolationKind::Duplicate) => "A list repeats an item",
        ("", ViolationKind::TooLong) => "A value is too long",
        ("", ViolationKind::TooShort) => "A value is too short",
        ("", ViolationKind::TooMany) => "There are too many items",
        ("", ViolationKind::TooFew) => "There are too few items",
        ("", ViolationKind::Internal) => "Validation fails on a value",
        (origin, _) => return format!("A value breaks its {origin} rule"),
    };
    title.to_owned()
}

fn source(check: Check) -> &'static str {
    match check {
        Check::Tag => "The rule is a +k8s: validation tag on the object's type.",
        Check::Server => "The rule is one that the Kubernetes API server applies to this kind.",
        Check::Crd => "The rule is in the schema of the object's CustomResourceDefinition.",
        Check::Metadata => "The rule holds for the metadata of every object.",
        Check::ListKey => "A server-side apply that sends the repeated items fails.",
        Check::StoredVersion => "This concerns what the target release can read and serve.",
        Check::Deprecation => "It is deprecated, has no effect, or will become invalid.",
    }
}
