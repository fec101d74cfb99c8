//! Values for a schema: mostly of its types, sometimes null, unknown or of another type.

use serde_json::{Map, Value, json};

use super::schemas::NAMES;
use crate::Choices;

const INTEGERS: &[i64] = &[0, 1, 2, 3, 1, 2, -1, 4, 97, 1 << 31, i64::MAX, i64::MIN];
const FLOATS: &[f64] = &[
    0.5,
    1.0,
    2.5,
    0.3,
    2.0,
    -0.0,
    1e6,
    1.000_000_000_1,
    0.999_999_999_9,
    -1.000_000_000_1,
    0.7,
    1e-7,
    1e19,
    1e39,
];
const TIMES: &[&str] = &[
    "2021-01-01T00:00:00Z",
    "2021-01-01T01:00:00.5+01:00",
    "2021-01-01T0:00:00Z",
    "0001-01-01T00:00:00Z",
];
pub(super) const TEXTS: &[&str] = &[
    "a",
    "b",
    "",
    "ab",
    "a1",
    "A b",
    "é",
    "a,b",
    " a ",
    "1",
    "1.5",
    "10.0.0.1",
    "10.0.0.0/8",
    "::1",
    "1Ki",
    "1000m",
    "1.2.3",
    "v1.02",
    "1.0.0-rc.1",
    "https://u@h.io:80/a b?k=v&k=w#f",
    "/p",
    "1h",
    "true",
];

fn formatted(format: &str) -> &'static [&'static str] {
    match format {
        "date" => &["2020-02-29", "2021-01-01", "2021-02-29"],
        "date-time" => {
            &["2020-02-29T10:00:00Z", "2021-01-01T00:30:00.5+01:00", "2021-01-01t00:00:00z"]
        }
        "duration" => &["1h", "90m", "3 days", "-1.5s", "soon"],
        "byte" => &["YQ==", "YWI=", "+/+/", "a"],
        _ => TEXTS,
    }
}

/// Any value, and usually one of the schema's type.
pub(super) fn draw(schema: &Value, choices: &mut Choices<'_>) -> Value {
    match choices.below(32) {
        30 => Value::Null,
        31 => stray(choices),
        _ => typed(schema, draw, choices),
    }
}

/// A value with no nulls and no members that pruning would drop, as a default must be.
pub(super) fn fitting(schema: &Value, choices: &mut Choices<'_>) -> Value {
    let mut value = typed(schema, fitting, choices);
    if let (Some(members), Some(known)) = (value.as_object_mut(), schema["properties"].as_object())
    {
        members.retain(|name, _| known.contains_key(name));
    }
    value
}

fn stray(choices: &mut Choices<'_>) -> Value {
    let all = [
        json!(1),
        json!(1.5),
        json!("a"),
        json!(true),
        json!([]),
        json!([{ "z": 1 }]),
        json!({ "z": null }),
    ];
    all[choices.below(all.len())].clone()
}

type Draw = fn(&Value, &mut Choices<'_>) -> Value;

fn typed(schema: &Value, inner: Draw, choices: &mut Choices<'_>) -> Value {
    let either = |choices: &mut Choices<'_>| choices.pick(&["integer", "string"]);
    match schema["type"].as_str().unwrap_or_else(|| either(choices)) {
        _ if schema["type"].is_null() && schema["x-kubernetes-int-or-string"].is_null() => {
            stray(choices)
        }
        "boolean" => choices.one_in(2).into(),
        "integer" if !choices.one_in(24) => choices.pick(INTEGERS).into(),
        "number" if choices.one_in(2) => choices.pick(INTEGERS).into(),
        "integer" | "number" => choices.pick(FLOATS).into(),
        "string" => {
            let texts = formatted(schema["format"].as_str().unwrap_or_default());
            let few = choices.one_in(2);
            choices.pick(if few { &texts[..2] } else { texts }).into()
        }
        "array" => {
            let len = choices.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 3, 2, 14]);
            (0..len).map(|_| inner(&schema["items"], choices)).collect()
        }
        _ => object(schema, inner, choices).into(),
    }
}

fn object(schema: &Value, inner: Draw, choices: &mut Choices<'_>) -> Map<String, Value> {
    let mut members = Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if !choices.one_in(6) {
            members.insert(name.clone(), inner(property, choices));
        }
    }
    if schema["additionalProperties"].is_object() {
        for _ in 0..choices.below(4) {
            members.insert(
                choices.pick(NAMES).into(),
                inner(&schema["additionalProperties"], choices),
            );
        }
    } else if choices.one_in(5) {
        members.insert("z".into(), stray(choices));
    }
    if schema["x-kubernetes-embedded-resource"] == true {
        embed(&mut members, choices);
    }
    members
}

fn embed(members: &mut Map<String, Value>, choices: &mut Choices<'_>) {
    let metadata = [
        json!({ "name": "n" }),
        json!({ "name": "a/b", "namespace": "A", "unknown": 1 }),
        json!({ "generateName": "..", "labels": { "a b": "c" }, "uid": "" }),
        json!({ "labels": { "a": 1 }, "creationTimestamp": null }),
        json!({ "finalizers": ["-"], "ownerReferences": [{ "kind": "K" }] }),
        json!({ "generation": -1 }),
        // Go writes each of these otherwise than it reads them.
        json!({ "labels": { "a": null }, "generation": 2.0, "deletionGracePeriodSeconds": 0.0 }),
        json!({ "creationTimestamp": choices.pick(TIMES), "deletionTimestamp": choices.pick(TIMES) }),
        json!({ "finalizers": [null], "ownerReferences": [null] }),
        json!({ "ownerReferences": [{
            "apiVersion": "v1", "kind": "K", "name": "n", "uid": "u", "controller": null, "z": 1,
        }] }),
        json!({ "managedFields": [{
            "manager": "", "operation": "Apply", "time": choices.pick(TIMES), "fieldsV1": {},
        }] }),
        Value::Null,
    ];
    let parts = [
        ("apiVersion", json!(choices.pick(&["v1", "v1", "a/v1", "", "a/b/c"]))),
        ("kind", json!(choices.pick(&["Pod", "Pod", "Pod", "", "9 x"]))),
        ("metadata", metadata[choices.below(metadata.len())].clone()),
    ];
    for (name, value) in parts {
        match choices.below(16) {
            14 => {}
            15 => _ = members.insert(name.into(), stray(choices)),
            _ => _ = members.insert(name.into(), value),
        }
    }
}

/// `value` with a part or two drawn anew, dropped or reordered, to be its old self.
pub(super) fn edited(value: &Value, schema: &Value, choices: &mut Choices<'_>) -> Value {
    let mut value = value.clone();
    for _ in 0..choices.below(3) {
        edit(&mut value, schema, choices);
    }
    value
}

fn edit(value: &mut Value, schema: &Value, choices: &mut Choices<'_>) {
    match (value, choices.below(8)) {
        (Value::Array(items), 0 | 1) => items.reverse(),
        (Value::Array(items), 2) => _ = items.pop(),
        (Value::Array(items), 3..7) if !items.is_empty() => {
            let at = choices.below(items.len());
            edit(&mut items[at], &schema["items"], choices);
        }
        (Value::Object(members), action @ 0..7) if !members.is_empty() => {
            let name =
                members.keys().nth(choices.below(members.len())).cloned().unwrap_or_default();
            let inner = schema["properties"].get(&name).unwrap_or(&schema["additionalProperties"]);
            match action {
                0 => _ = members.remove(&name),
                _ => edit(&mut members[&name], inner, choices),
            }
        }
        (value, _) => *value = draw(schema, choices),
    }
}

/// The JSON of `value`, in which some members first come with another value.
pub(super) fn spelled_with_repeats(
    value: &Value,
    schema: &Value,
    choices: &mut Choices<'_>,
) -> String {
    let mut parts = Vec::new();
    match value {
        Value::Array(items) => {
            parts.extend(
                items.iter().map(|item| spelled_with_repeats(item, &schema["items"], choices)),
            );
            format!("[{}]", parts.join(","))
        }
        Value::Object(members) => {
            for (name, member) in members {
                let inner =
                    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                let is_meta = ["apiVersion", "kind", "metadata"].contains(&&**name);
                if !is_meta && choices.one_in(3) {
                    parts.push(format!("{}:{}", json!(name), draw(inner, choices)));
                }
                parts.push(format!(
                    "{}:{}",
                    json!(name),
                    spelled_with_repeats(member, inner, choices)
                ));
            }
            format!("{{{}}}", parts.join(","))
        }
        scalar => scalar.to_string(),
    }
}
