//! CustomResourceDefinitions.
//!
//! Requests come in `v1`, but the store holds `v1beta1`. That layout keeps at the top of the spec
//! what all versions share, and the tables here cover both.

mod conversion;
mod schema;
#[cfg(test)]
mod tests;
mod versions;

use dv_compiler::crd::syntax::Url;

use crate::common::api_names::KIND;
use crate::common::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::common::webhooks::default_port;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Format, Invalid, Literal, Node, Table, Value};

const NAME: &str = "apiextensions.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide(NAME, "CustomResourceDefinition", "customresourcedefinitions")
        .prepare(prepare)
        .rules(definition)
        .status(|e| e.keep("spec"), status)
        .former_versions(&["v1beta1"])],
    defaults: &[
        ("apiextensions.CustomResourceDefinition", defaults),
        ("apiextensions.CustomResourceConversion", conversion::defaults),
        ("apiextensions.ServiceReference", default_port),
    ],
};

const GROUP_NAME: Format = Format::new("a DNS name with at least one dot", |group| {
    DNS_SUBDOMAIN.admits(group) && group.contains('.')
});

const APPROVAL_ANNOTATION: &str = "api-approved.kubernetes.io";

fn defaults(e: &Edits<'_>) {
    e.within("spec", |e| {
        e.default("conversion", Literal::Json(r#"{"strategy": "None"}"#));
        e.within("names", default_names);
        if e.version() == "v1beta1" {
            e.default("scope", "Namespaced");
            e.default("preserveUnknownFields", true);
            versions::list_sole_version(e);
        }
    });
    e.when(!e.has("status.storedVersions"), record_storage_version);
}

fn default_names(e: &Edits<'_>) {
    let (kind, singular, list_kind) = (e.text("kind"), e.text("singular"), e.text("listKind"));
    e.edit(move |names| {
        let (arena, Some(kind)) = (names.arena(), names.opt(kind)) else { return };
        if !names.has(singular) {
            let letters = kind.chars().filter_map(|c| c.to_lowercase().next());
            let lower = bumpalo::collections::String::from_iter_in(letters, arena);
            names.set_text(singular, lower.into_bump_str());
        }
        if !names.has(list_kind) {
            names.set_text(list_kind, bumpalo::format!(in arena, "{}List", kind).into_bump_str());
        }
    });
}

fn prepare(e: &Edits<'_>) {
    e.spec_and_status();
    record_storage_version(e);
}

fn record_storage_version(e: &Edits<'_>) {
    let (versions, stored) = (e.handle("spec.versions"), e.handle("status.storedVersions"));
    let (name, is_storage) = (e.bytes("spec.versions[].name"), e.flag("spec.versions[].storage"));
    e.edit(move |crd| {
        let storage = crd.items(versions).find(|it| it.get(is_storage)).map(|it| it.get(name));
        let known = crd.get(stored).items();
        if let Some(name) = storage.filter(|name| known.iter().all(|it| it.as_str() != Some(name)))
        {
            crd.set_list(stored, known.iter().copied().chain([Value::Str(name)]));
        }
    });
}

fn definition(t: &Table<'_>) {
    let (type_, status) =
        (t.text("status.conditions[].type"), t.text("status.conditions[].status"));
    let was_established = t.any_old("status.conditions", "say Established", move |conditions| {
        let found = conditions.each().find(|it| it.get(type_) == "Established");
        found.is_some_and(|it| it.get(status) == "True")
    });
    if t.is_create() {
        t.generic_metadata(SUBDOMAIN_NAMES);
        t.named_after(
            "spec.names.plural",
            "spec.group",
            "must be spec.names.plural, '.' and spec.group",
        );
    }
    approval(t);
    t.field("spec").rules(|t| {
        t.field("group").immutable().required().format(GROUP_NAME);
        t.field("scope").required().one_of(["Cluster", "Namespaced"]);
        t.field("names.plural").immutable();
        t.fields(["scope", "names.kind"], |f| {
            f.immutable().when(&was_established).because("must not change once it is established")
        });
        t.field("names").rules(|t| {
            t.fields(["plural", "singular", "kind", "listKind"], |f| f.required());
            names(t);
        });
        t.field("preserveUnknownFields")
            .only_if(t.is("preserveUnknownFields", true))
            .refuse(
                Invalid,
                "must be false; use x-kubernetes-preserve-unknown-fields in the schema",
            )
            .unless(t.was("preserveUnknownFields", true));
        versions::rules(t);
        conversion::rules(t, &was_established);
    });
    t.field("status.acceptedNames").rules(names);
    stored_versions(t);
}

fn status(t: &Table<'_>) {
    t.field("status.acceptedNames").rules(names);
    // A write to the status may list any version, but no other update gets past a wrong one.
    t.when(t.is_stored(), stored_versions);
}

fn names(t: &Table<'_>) {
    let kind = t.bytes("kind");
    t.fields(["plural", "singular"], |f| f.optional().format(DNS_1035_LABEL));
    t.fields(["shortNames[]", "categories[]"], |f| f.format(DNS_1035_LABEL));
    t.fields(["kind", "listKind"], |f| f.optional().format(KIND));
    t.field("listKind")
        .optional()
        .holds("must differ from kind", move |it| it.bytes() != it.get(kind));
}

fn stored_versions(t: &Table<'_>) {
    let versions = t.handle("spec.versions");
    let (name, is_storage) = (t.bytes("spec.versions[].name"), t.flag("spec.versions[].storage"));
    t.field("status.storedVersions").required().reported_as(Invalid).rule(
        "must have the storage version, and only versions of the spec",
        move |stored| {
            let mut unlisted = stored.new_map();
            unlisted.extend(stored.each().map(|it| (it.bytes(), Some(it.index()))));
            for version in stored.items(versions) {
                if unlisted.insert(version.get(name), None).flatten().is_none() && version.get(is_storage) {
                    stored.invalid("must have the storage version");
                }
            }
            for version in stored.each().filter(|it| unlisted.get(it.bytes()) == Some(&Some(it.index()))) {
                version.invalid("must stay in spec.versions until its objects are migrated and it is removed here");
            }
        },
    );
}

/// What the annotation of a definition in one of the project's own groups says.
#[derive(PartialEq)]
enum Approval {
    Missing,
    Malformed,
    Waived,
    Linked,
}

impl Approval {
    fn of(annotation: &Node<'_, '_>) -> Self {
        match annotation.text() {
            "" => Self::Missing,
            text if text.starts_with("unapproved") => Self::Waived,
            text if Url::parse_request(text).is_some_and(|it| !it.host.is_empty()) => Self::Linked,
            _ => Self::Malformed,
        }
    }
}

fn approval(t: &Table<'_>) {
    let is_protected = t.any("spec.group", "is under k8s.io or kubernetes.io", |group| {
        ["k8s.io", "kubernetes.io"].iter().any(|domain| {
            group.text().strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'))
        })
    });
    let is_update = t.is_update();
    t.field("metadata.annotations").only_if(is_protected).rule(
        "must link to the approval of the API, or say that it is unapproved",
        move |annotations| {
            let annotation = annotations.entry(APPROVAL_ANNOTATION);
            match Approval::of(&annotation) {
                same if is_update && same == Approval::of(&annotation.old()) => {}
                Approval::Missing => annotation.required("must be set for a group of Kubernetes"),
                Approval::Malformed => {
                    annotation.invalid("must be a URL, or start with 'unapproved'")
                }
                Approval::Waived | Approval::Linked => {}
            }
        },
    );
}
