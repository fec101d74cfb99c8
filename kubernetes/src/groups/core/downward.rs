//! The downward API, by which a variable or a file gets one of its Pod's fields or resources.

use crate::common::formats::LABEL_KEY;
use crate::common::lowercase::admits_lowercased;
use crate::language::{Format, Invalid, Node, NotSupported, Table, Value};

const IDENTITY: [&str; 3] = ["metadata.name", "metadata.namespace", "metadata.uid"];
const FOR_FILES: &[&str] = &["metadata.labels", "metadata.annotations"];
const FOR_VARIABLES: &[&str] = &[
    "spec.nodeName",
    "spec.host",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
/// The server knows these, and offers them to neither.
const FOR_NEITHER: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];

const FIELD: Format =
    Format::of_bytes("a field that the downward API has, such as metadata.name", |path| {
        let mut known = [&IDENTITY, FOR_VARIABLES, FOR_FILES, FOR_NEITHER].into_iter().flatten();
        known.any(|it| it.as_bytes() == path) || subscript(&String::from_utf8_lossy(path)).is_some()
    });

const RESOURCE: Format = Format::new(
    "'limits.' or 'requests.', and then cpu, memory, ephemeral-storage or hugepages-SIZE",
    |name| divisors(name).is_some(),
);

/// The key in `metadata.labels['key']`, and whether it is one of a label or of an annotation.
fn subscript(path: &str) -> Option<(&str, bool)> {
    let (map, key) = path.strip_suffix("']")?.split_once("['")?;
    FOR_FILES.contains(&map).then_some((key, map == "metadata.labels"))
}

pub(crate) fn variable_field(t: &Table<'_>) {
    field(t, FOR_VARIABLES);
}

pub(crate) fn file_field(t: &Table<'_>) {
    field(t, FOR_FILES);
}

fn field(t: &Table<'_>, offered: &'static [&'static str]) {
    t.field("fieldPath")
        .required()
        .refuse(Invalid, "must come with the apiVersion v1")
        .unless(t.is("apiVersion", "v1"))
        .then()
        .format(FIELD)
        .then()
        .holds("is not offered here", move |it| {
            it.is_among(&IDENTITY) || it.is_among(offered) || subscript(it.text()).is_some()
        })
        .reported_as(NotSupported)
        .holds("must name a valid key of a label or an annotation", |it| {
            match it.bytes().ends_with(b"]").then(|| subscript(it.text())).flatten() {
                Some((key, true)) => LABEL_KEY.admits(key),
                Some((key, false)) => admits_lowercased(LABEL_KEY, key),
                None => true,
            }
        })
        .reported_at_parent();
}

pub(crate) fn variable_resource(t: &Table<'_>) {
    t.field("resource").required().format(RESOURCE).reported_as(NotSupported);
    divisor(t);
}

pub(crate) fn file_resource(t: &Table<'_>) {
    t.field("containerName").required();
    t.field("resource")
        .only_if(t.has("containerName"))
        .required()
        .format(RESOURCE)
        .reported_as(NotSupported);
    divisor(t);
}

fn divisor(t: &Table<'_>) {
    let resource = t.text("resource");
    t.field("divisor").holds("must be 1, 1m for cpu, or a unit such as 1Mi for bytes", move |it| {
        it.nanos() == 0 || divisors(it.get(resource)).is_none_or(|allowed| is_among(it, allowed))
    });
}

fn divisors(resource: &str) -> Option<&'static [&'static str]> {
    const BYTES: &[&str] =
        &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];
    match resource.strip_prefix("limits.").or(resource.strip_prefix("requests."))? {
        "cpu" => Some(&["1", "1m"]),
        "memory" | "ephemeral-storage" => Some(BYTES),
        other => other.starts_with("hugepages-").then_some(BYTES),
    }
}

/// The server compares the canonical spelling, which is worked out only for an unusual one.
fn is_among(divisor: &Node<'_, '_>, allowed: &[&str]) -> bool {
    let Value::Quantity(text) = *divisor.value else { return true };
    allowed.iter().any(|it| it.as_bytes() == text)
        || allowed.contains(&divisor.cx.reader.view(*divisor.value).to_json().trim_matches('"'))
}
