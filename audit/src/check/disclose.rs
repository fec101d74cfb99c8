//! Decides how much of a violation a report may show. Every violation passes through here.

use dv_compiler::closest;
use dv_engine::{BadValue, Path, PathStep, RuleSource, Violation, ViolationKind};
use serde_json::Value;

use crate::finding::{Breach, Check};

/// The fields by which Kubernetes' own lists tell their items apart.
const KEY_FIELDS: [&str; 10] = [
    "containerPort",
    "devicePath",
    "ip",
    "mountPath",
    "name",
    "port",
    "protocol",
    "topologyKey",
    "type",
    "uid",
];
const NAME_BYTES: usize = 63;

/// Whether text has the form of a name, as opposed to free text.
fn is_name(text: &str) -> bool {
    text.len() <= NAME_BYTES
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_./".contains(&b))
}

/// The part of a value that is shown unasked: the key of a repeated item, or a choice that is
/// within a slip of one that `detail` offers.
fn telling_part(
    value: &str,
    kind: ViolationKind,
    detail: &str,
    rule: &RuleSource,
) -> Option<String> {
    if !matches!(kind, ViolationKind::Duplicate | ViolationKind::NotSupported) {
        return None;
    }
    let told = match (kind, serde_json::from_str(value).ok()?) {
        (ViolationKind::NotSupported, Value::String(choice)) if is_name(&choice) => {
            closest(&choice, detail.split([' ', ',', '"']).filter(|word| !word.is_empty()))?;
            Value::String(choice)
        }
        (ViolationKind::Duplicate, Value::String(key)) if is_name(&key) => Value::String(key),
        (ViolationKind::Duplicate, Value::Object(mut item)) => {
            // For such a list the value holds only the keys.
            let is_keys = rule.text.starts_with("x-kubernetes-list-map-keys");
            item.retain(|field, value| {
                (is_keys || KEY_FIELDS.contains(&&**field))
                    && (value.is_number() || value.as_str().is_some_and(is_name))
            });
            Some(item).filter(|item| !item.is_empty())?.into()
        }
        _ => return None,
    };
    Some(told.to_string())
}

/// How many steps of a path lead to a part of a Secret of which nothing is ever shown: not a value,
/// a key or a length. A value that holds such a part is hidden as well.
fn secret_depth(path: &Path) -> Option<usize> {
    let mut steps = path.steps();
    match (steps.next(), steps.next()) {
        (None, _) | (Some(PathStep::Field("data" | "stringData")), _) => Some(1),
        (Some(PathStep::Field("metadata")), None | Some(PathStep::Field("annotations"))) => Some(2),
        _ => None,
    }
}

pub(super) fn breach(violation: Violation, is_secret: bool, show_values: bool) -> Breach {
    let Violation {
        mut path, kind, value, detail, redacted_detail, origin, lifecycle, rule, ..
    } = violation;
    let (check, depth) = (Check::of(&rule), secret_depth(&path).filter(|_| is_secret));
    let is_hidden = depth.is_some();
    // A key that the server misses is named by the rule, and not by the Secret.
    let is_ours = check == Check::Server && kind == ViolationKind::Required;
    if let Some(depth) = depth.filter(|&depth| !is_ours && path.steps().count() > depth) {
        let mut hidden = Path::default();
        path.steps()
            .take(depth)
            .chain([PathStep::Key("hidden")])
            .for_each(|step| hidden.push(step));
        path = hidden;
    }
    let shows_content = show_values && !is_hidden;
    let value = match value {
        _ if is_hidden || !kind.shows_value() => None,
        BadValue::Plain(text) => Some(text),
        BadValue::Content(text) if shows_content => Some(text),
        BadValue::Content(text) => {
            telling_part(&text, kind, redacted_detail.as_ref().unwrap_or(&detail), &rule)
        }
        BadValue::Omitted => None,
    };
    Breach {
        check,
        field: path.to_string(),
        path,
        kind,
        origin: origin.into_owned(),
        detail: redacted_detail.filter(|_| !shows_content).unwrap_or(detail),
        value,
        lifecycle,
        rule,
        manager: String::new(),
    }
}
