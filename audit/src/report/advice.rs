//! The step that ends each cause, with a command for its first object where there is one.

use std::borrow::Cow;

use dv_compiler::{Rules, builtin, printable};
use dv_engine::PathStep;
use dv_kubernetes::group_of;
use serde::Serialize;

use super::topic::{ALARM, HELM_RELEASE};
use crate::causes::{Cause, Example};
use crate::finding::{Breach, Check, Consequence, Place, Problem, Subject};
use crate::summary::Summary;

/// No name or key that a server would take is longer.
const WORD_BYTES: usize = 1024;

/// The kinds whose informers a default API server waits for: in `/readyz`'s `informer-sync`, or
/// for CRDs and APIServices in a post-start hook. Those that only an optional admission plugin
/// watches are left out.
const WATCHED: [&str; 23] = [
    "APIService",
    "CustomResourceDefinition",
    "EndpointSlice",
    "FlowSchema",
    "IPAddress",
    "IngressClass",
    "LimitRange",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "Pod",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "ResourceQuota",
    "RuntimeClass",
    "Secret",
    "Service",
    "ServiceAccount",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// The same, for a server with `--authorization-mode=Node,RBAC`.
const WATCHED_BY_AUTHORIZERS: [&str; 7] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "PersistentVolume",
    "ResourceSlice",
    "Role",
    "RoleBinding",
    "VolumeAttachment",
];

/// Those that are watched behind a gate, and the first release that has it on.
const WATCHED_SINCE: [(&str, &str); 4] = [
    ("DeviceClass", "1.36"),
    ("MutatingAdmissionPolicy", "1.36"),
    ("MutatingAdmissionPolicyBinding", "1.36"),
    ("ResourceClaim", "1.36"),
];
const WATCHED_BY_AUTHORIZERS_SINCE: (&str, &str) = ("PodCertificateRequest", "1.37");

/// What to do next.
#[derive(Serialize)]
pub(super) struct Step {
    pub(super) words: Cow<'static, str>,
    /// For a POSIX shell.
    pub(super) command: Option<String>,
}

fn step(words: impl Into<Cow<'static, str>>, command: Option<String>) -> Step {
    Step { words: words.into(), command }
}

/// Fills each `{}` with a quoted word. There is no command if a word could be taken for a flag,
/// or cannot be shown as it is.
fn command(template: &str, words: &[&str]) -> Option<String> {
    let mut parts = template.split("{}");
    let mut line = parts.next()?.to_owned();
    for (word, part) in words.iter().zip(parts) {
        let is_plain = !word.starts_with('-') && printable(word) == *word;
        if !is_plain || !(1..=WORD_BYTES).contains(&word.len()) {
            return None;
        }
        line.extend([&shlex::try_quote(word).ok()?, part]);
    }
    Some(line)
}

/// What else an unreadable object does to its server.
pub(super) fn outage(cause: &Cause, summary: &Summary) -> Option<&'static str> {
    let subject = &cause.examples.first()?.subject;
    let group = group_of(&subject.api_version);
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    let is_stored = summary.snapshot.is_some() && summary.cluster.is_none();
    let has_begun = |&(kind, since): &(&str, &str)| {
        kind == subject.kind && summary.kubernetes.as_deref() >= Some(since)
    };
    if cause.id.consequence != Consequence::Reads || !is_stored || !is_built_in {
        None
    } else if WATCHED.contains(&&*subject.kind) || WATCHED_SINCE.iter().any(has_begun) {
        Some("The API server watches this kind, so once restarted it does not become ready")
    } else {
        let is_watched = WATCHED_BY_AUTHORIZERS.contains(&&*subject.kind)
            || has_begun(&WATCHED_BY_AUTHORIZERS_SINCE);
        is_watched.then_some(
            "The Node and RBAC authorizers watch this kind, so a restarted server that uses them does not become ready",
        )
    }
}

pub(super) fn next_step(cause: &Cause, summary: &Summary) -> Option<Step> {
    let example @ Example { subject, finding, .. } = cause.examples.first()?;
    Some(match (&finding.problem, &subject.place) {
        (Problem::Unchecked { remedy, .. }, _) => match remedy {
            Some(remedy) => step(*remedy, None),
            None => step("check it against a real server, or waive it", None),
        },
        (Problem::Undecodable(_), Place::Document { .. }) => step("correct the text there", None),
        (Problem::Undecodable(reason), Place::Key { key, .. }) => undecodable(reason, key, summary),
        (Problem::Violation(breach), Place::Document { .. }) => in_file(subject, breach),
        (Problem::Violation(breach), Place::Key { key, .. }) => {
            of_store(cause, subject, breach, key, summary).unwrap_or_else(|| edit(example, breach))
        }
    })
}

fn undecodable(reason: &str, key: &str, summary: &Summary) -> Step {
    let Some(snapshot) = summary.snapshot.as_deref().filter(|_| summary.cluster.is_none()) else {
        return step("audit it with --kubernetes set to the cluster's own release", None);
    };
    // Such a value may be whole, so nobody is told to delete it.
    if reason.contains("encryption configuration") || reason.contains("does not decrypt") {
        return step(
            "give the server's encryption configuration the provider and key that wrote it",
            None,
        );
    }
    step(
        "put back a revision that decodes, from this snapshot or an older one, or delete the key",
        command("dv-audit get {} --snapshot {} --revisions", &[key, snapshot]),
    )
}

fn in_file(subject: &Subject, breach: &Breach) -> Step {
    let mut names = vec![subject.kind.to_lowercase()];
    names.extend(breach.path.steps().filter_map(|step| match step {
        PathStep::Field(name) => Some(name.to_owned()),
        _ => None,
    }));
    let explain = |names: &[String]| {
        command("kubectl explain {} --api-version {}", &[&names.join("."), &subject.api_version])
    };
    match &*breach.origin {
        "disabled-version" => {
            step("use a version that is served, or pass the server's own --runtime-config", None)
        }
        "unserved-version" => step("rewrite the manifest for a version that is served", None),
        "unserved-kind" => step("correct the kind, or remove the manifest", None),
        "dropped-version" => step("keep the version until no object is stored in it", None),
        "unknown-field" | "pruned" => {
            let holder = &names[..(names.len() - 1).max(1)];
            step("rename, move or remove the field; to list those that exist", explain(holder))
        }
        _ if breach.check == Check::ListKey => step("remove the repeated items", None),
        _ if breach.origin == "immutable" => {
            step("keep the old value, or delete the object and create it anew", None)
        }
        _ => step("correct the manifest; to read about the field", explain(&names)),
    }
    .or_without_lead_in()
}

impl Step {
    /// Drops the last clause, which leads to the command, if there is none.
    fn or_without_lead_in(self) -> Self {
        match self.words.rsplit_once("; to ").filter(|_| self.command.is_none()) {
            Some((words, _)) => step(words.to_owned(), None),
            None => self,
        }
    }
}

/// The step for a fault that no edit of a field would end.
fn of_store(
    cause: &Cause,
    subject: &Subject,
    breach: &Breach,
    key: &str,
    summary: &Summary,
) -> Option<Step> {
    Some(match &*cause.id.rule_id {
        ALARM if cause.id.consequence == Consequence::Reads => step(
            "replace the corrupt member with a new one, and then clear the alarm",
            Some("etcdctl alarm disarm".into()),
        ),
        ALARM => step(
            "free space, and then clear the alarm",
            command(
                "etcdctl compact {}; etcdctl defrag --cluster && etcdctl alarm disarm",
                &[&summary.revision?.to_string()],
            ),
        ),
        HELM_RELEASE => {
            let revision = subject.name.strip_prefix("sh.helm.release.v1.");
            let release = revision.and_then(|it| it.rsplit_once(".v")).map(|(name, _)| name);
            step(
                "upgrade the release to served versions before the cluster, or mend its record with the mapkubeapis plugin (a newly removed version may need --mapfile)",
                command(
                    "helm mapkubeapis {} --namespace {}",
                    &[release.unwrap_or(&subject.name), &subject.namespace],
                ),
            )
        }
        "stored-version/undecodable-version" => migrate(subject, summary),
        "stored-version/dropped-version" => step(
            "rewrite its objects, and then take the version out of status.storedVersions",
            command(
                "kubectl get {} -A -o json | kubectl replace -f - && kubectl edit crd {} --subresource status",
                &[&subject.name, &subject.name],
            ),
        ),
        "stored-version/leftover" => step(
            "export it on a release that has the kind if you still need it, and then free its key",
            command("etcdctl del {}", &[key]),
        ),
        "metadata/key" => step(
            "export it with dv-audit get, delete its key and create it again",
            command("etcdctl del {}", &[key]),
        ),
        _ if cause.id.update => step("correct the client that made the update", None),
        _ if breach.check == Check::ListKey => {
            step("remove the repeated items from the manifest or chart that is applied", None)
        }
        _ => return None,
    })
}

/// The step for an object that is stored in a version that the target cannot decode.
fn migrate(subject: &Subject, summary: &Summary) -> Step {
    let Subject { api_version, kind, .. } = subject;
    let serves =
        |rules: &Rules, version: &str| rules.kind(version, kind).is_some_and(|it| !it.removed);
    let namesakes = |rules: &Rules| -> Vec<String> {
        let kinds = rules.kinds().iter().filter(|it| it.kind == *kind);
        let kinds = kinds.filter(|it| group_of(&it.api_version) == group_of(api_version));
        kinds.map(|it| it.api_version.clone()).collect()
    };
    let resource = resource(subject);
    let rewrite = command("kubectl get {} -A -o json | kubectl replace -f -", &[&resource]);
    let readable = summary.kubernetes.as_deref().and_then(builtin::rules).map(|it| namesakes(&it));
    let readable = readable.unwrap_or_default();
    if readable.is_empty() && group_of(api_version).contains('.') {
        return step(
            "while its CRD still has this version, rewrite the objects in the new one",
            rewrite,
        );
    }
    let old = summary.baseline.as_deref().and_then(builtin::rules).or_else(|| {
        builtin::releases().filter_map(builtin::rules).filter(|it| serves(it, api_version)).last()
    });
    match old.map(|old| readable.iter().any(|version| serves(&old, version))) {
        Some(true) => {
            step("on the old release, rewrite the objects, and then audit again", rewrite)
        }
        Some(false) => step(
            "the old release has no newer version, so export and delete the objects there, and create them anew after the upgrade",
            command(
                "kubectl get {} -A -o yaml > {} && kubectl delete -f {}",
                &[&resource, &format!("{resource}.yaml"), &format!("{resource}.yaml")],
            ),
        ),
        None => step(
            "on the old release, rewrite the objects if it has a newer version, or else export and delete them",
            rewrite,
        ),
    }
}

/// The step for a field that is wrong in a stored object.
fn edit(Example { subject, finding, .. }: &Example, breach: &Breach) -> Step {
    let is_status = breach.path.steps().next() == Some(PathStep::Field("status"));
    let words = match &*breach.field {
        _ if finding.consequence == Consequence::Data => {
            "before the upgrade, replace the field with ones that remain, or delete the object"
        }
        _ if is_status => "correct the controller that writes this status, or the status itself",
        "metadata.name" | "metadata.namespace" => {
            return step("create it anew under a valid name, and delete this one", None);
        }
        field if field.starts_with("spec") && matches!(&*subject.kind, "Pod" | "Job") => {
            let source = if subject.owner.is_empty() { "its manifest" } else { &subject.owner };
            let words =
                format!("little of its spec can change, so correct {source} and replace it");
            return step(words, None);
        }
        _ if finding.consequence == Consequence::Pods => "correct the template",
        _ => "correct it at its source or in place (an immutable field needs a new object)",
    };
    let namespace = if subject.namespace.is_empty() { "" } else { " -n {}" };
    let subresource = if is_status { " --subresource status" } else { "" };
    let template = format!("kubectl edit {{}} {{}}{namespace}{subresource}");
    step(words, command(&template, &[&resource(subject), &subject.name, &subject.namespace]))
}

/// `cronjob.batch`, as kubectl takes it.
fn resource(subject: &Subject) -> String {
    let name = [&subject.kind.to_lowercase(), group_of(&subject.api_version)].join(".");
    name.trim_end_matches('.').to_owned()
}
