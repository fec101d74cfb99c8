//! Random structural schemas, over so few names and values that objects often meet their limits.

use serde_json::{Map, Value, json};

use super::{rules, values};
use crate::Choices;

pub(super) const NAMES: &[&str] = &["a", "b", "c", "x-y", "namespace"];
const BOUNDS: &[f64] = &[0.0, 1.0, 2.0, 3.0, -1.0, 0.5, 2.5, 0.1, 1e6, 3e9, 1e19];
const PATTERNS: &[&str] = &["^a", "b$", "^[a-z]*$", r"\d", "^.{2}$"];
const STRING_FORMATS: &[&str] = &["date", "date-time", "duration", "byte", "ipv4", "unheard-of"];

/// Where a schema stands, which limits what it may hold.
#[derive(Clone, Copy)]
struct Nesting {
    depth: usize,
    /// The schema has few keywords, so that its many CEL rules get to run.
    is_for_rules: bool,
    may_embed: bool,
}

pub(super) fn root(is_for_rules: bool, choices: &mut Choices<'_>) -> Value {
    let place = Nesting { depth: choices.pick(&[1, 2, 2, 3]), is_for_rules, may_embed: true };
    let mut root = json!({ "type": "object", "properties": {} });
    root["properties"]["spec"] =
        if choices.one_in(2) { object(place, choices) } else { node(place, choices) };
    if choices.one_in(3) {
        root["properties"]["status"] =
            node(Nesting { depth: 1, may_embed: false, ..place }, choices);
    }
    if choices.one_in(8) {
        root["properties"]["kind"] = json!({ "type": "string", "maxLength": choices.below(2) });
    }
    if choices.one_in(6) {
        root["required"] = json!([choices.pick(&["spec", "status"])]);
    }
    if is_for_rules {
        rules::add(&mut root["properties"]["spec"], choices);
    }
    if choices.one_in(12) {
        rules::add(&mut root, choices);
    }
    root
}

fn node(place: Nesting, choices: &mut Choices<'_>) -> Value {
    let below = Nesting { depth: place.depth.saturating_sub(1), ..place };
    let mut node = match choices.below(if place.depth == 0 { 7 } else { 14 }) {
        0 | 1 => json!({ "type": "string" }),
        2 | 3 => json!({ "type": "integer" }),
        4 => json!({ "type": "number" }),
        5 => json!({ "type": "boolean" }),
        6 => json!({ "x-kubernetes-int-or-string": true }),
        7 | 8 => object(place, choices),
        9 => json!({ "type": "object", "additionalProperties": node(below, choices) }),
        _ => list(below, choices),
    };
    let formats = match node["type"].as_str() {
        Some("integer") => &["int32", "int64", "date"],
        Some("number") => &["float", "double", "int32"],
        _ => STRING_FORMATS,
    };
    if choices.one_in(4) {
        node["format"] = choices.pick(formats).into();
    }
    if choices.one_in(6) {
        node["nullable"] = true.into();
    }
    if !place.is_for_rules {
        let shape = node.clone();
        constrain(&mut node, &shape, 2, choices);
    }
    if choices.one_in(8) {
        node["default"] = values::fitting(&node, choices);
    }
    if choices.one_in(if place.is_for_rules { 6 } else { 40 }) {
        rules::add(&mut node, choices);
    }
    node
}

fn object(place: Nesting, choices: &mut Choices<'_>) -> Value {
    let below = Nesting { depth: place.depth.saturating_sub(1), ..place };
    let count = 1 + choices.below(if place.is_for_rules { 5 } else { 3 });
    let start = choices.pick(&[0, 0, 0, 2]);
    let property = |name: &&str| match choices.one_in(12) {
        true => ((*name).to_owned(), json!({ "x-kubernetes-preserve-unknown-fields": true })),
        false => ((*name).to_owned(), node(below, choices)),
    };
    let properties: Map<_, _> = NAMES[start..].iter().take(count).map(property).collect();
    let mut object = json!({ "type": "object", "properties": properties });
    match choices.below(20) {
        16 if place.may_embed => object["x-kubernetes-embedded-resource"] = true.into(),
        17 | 18 => object["x-kubernetes-preserve-unknown-fields"] = true.into(),
        19 => object["additionalProperties"] = choices.one_in(2).into(),
        _ => {}
    }
    object
}

fn list(below: Nesting, choices: &mut Choices<'_>) -> Value {
    let list_type = choices.pick(&["atomic", "atomic", "set", "map"]);
    let items = if list_type == "map" { object(below, choices) } else { node(below, choices) };
    let mut list = json!({ "type": "array", "x-kubernetes-list-type": list_type });
    if list_type == "map" {
        // Upstream rounds a float among several keys to six places, and dv does not.
        let count = 1 + choices.below(2);
        let is_scalar = |node: &Value| {
            node["type"]
                .as_str()
                .is_some_and(|ty| !matches!((ty, count), ("object" | "array", _) | ("number", 2)))
        };
        let properties = items["properties"].as_object().into_iter().flatten();
        let keys = properties.filter(|(_, node)| is_scalar(node)).map(|(name, _)| name.clone());
        match keys.take(count).collect::<Vec<_>>() {
            keys if keys.is_empty() => list["x-kubernetes-list-type"] = "atomic".into(),
            keys => list["x-kubernetes-list-map-keys"] = keys.into(),
        }
    }
    if choices.one_in(16) {
        list["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    list["items"] = items;
    list
}

/// Adds to `node` keywords for values of the type of `shape`, with junctors up to `nesting` deep.
fn constrain(node: &mut Value, shape: &Value, nesting: usize, choices: &mut Choices<'_>) {
    for _ in 0..choices.pick(&[0, 1, 1, 2, 3]) {
        let ty = shape["type"].as_str().unwrap_or_else(|| choices.pick(&["integer", "string"]));
        let size = json!(choices.below(4));
        let (keyword, value) = match (ty, choices.below(8)) {
            (_, 0) if nesting > 0 => junctor(shape, nesting - 1, choices),
            (_, 1) if choices.one_in(2) => {
                ("enum", (0..=choices.below(3)).map(|_| values::draw(shape, choices)).collect())
            }
            ("string", 2 | 3) => ("pattern", choices.pick(PATTERNS).into()),
            ("string", _) => (choices.pick(&["minLength", "maxLength"]), size),
            ("integer" | "number", 2) => {
                (choices.pick(&["exclusiveMinimum", "exclusiveMaximum"]), true.into())
            }
            ("integer" | "number", _) => {
                (choices.pick(&["minimum", "maximum", "multipleOf"]), choices.pick(BOUNDS).into())
            }
            ("array", _) => (choices.pick(&["minItems", "maxItems"]), size),
            ("object", 2 | 3) => (choices.pick(&["minProperties", "maxProperties"]), size),
            ("object", _) => ("required", json!([choices.pick(&NAMES[..3])])),
            _ => continue,
        };
        node[keyword] = value;
    }
}

fn junctor(shape: &Value, nesting: usize, choices: &mut Choices<'_>) -> (&'static str, Value) {
    match choices.pick(&["anyOf", "oneOf", "allOf", "not"]) {
        "not" => ("not", alternative(shape, nesting, choices)),
        keyword => (
            keyword,
            (0..=choices.below(3)).map(|_| alternative(shape, nesting, choices)).collect(),
        ),
    }
}

fn alternative(shape: &Value, nesting: usize, choices: &mut Choices<'_>) -> Value {
    let mut node = json!({});
    constrain(&mut node, shape, nesting, choices);
    if shape["x-kubernetes-int-or-string"] == true && choices.one_in(2) {
        node["type"] = choices.pick(&["integer", "string"]).into();
    }
    if choices.one_in(8) {
        node["format"] = choices.pick(STRING_FORMATS).into();
    }
    if shape["items"].is_object() && choices.one_in(2) {
        node["items"] = alternative(&shape["items"], nesting, choices);
    }
    for (name, property) in shape["properties"].as_object().into_iter().flatten() {
        if choices.one_in(2) {
            node["properties"][name] = alternative(property, nesting, choices);
        }
    }
    node
}
