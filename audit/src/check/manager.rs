//! Finds who wrote a field, from the object's `managedFields`.
//!
//! Each manager's set is a JSON tree: `f:NAME` for a field or map key, `k:{KEYS}` for the item of a
//! keyed list, `v:VALUE` for that of a set, and `{}` where the manager owns all that lies below.

use std::borrow::Cow;

use dv_engine::{Path, PathStep, View};
use serde_json::Value;

use crate::finding::{Finding, Problem};
use crate::json_path::JsonLevels;

/// Finding a keyed item takes a search of the list, so only an object's first findings get one.
const FINDINGS_ATTRIBUTED: usize = 32;

/// Names, in each violation, the managers that own its field.
pub(super) fn attribute(object: View<'_>, findings: &mut [Finding]) {
    let entries = object.get("metadata").get("managedFields").items();
    let sets: Vec<_> = entries
        .filter_map(|entry| {
            Some((entry.get("manager").as_str()?, json_text(entry.get("fieldsV1"))))
        })
        .collect();
    let mut levels = JsonLevels::default();
    for finding in findings.iter_mut().take(FINDINGS_ATTRIBUTED) {
        let Problem::Violation(breach) = &mut finding.problem else { continue };
        let owners = sets.iter().filter(|(_, set)| owns(&mut levels, set, object, &breach.path));
        let mut managers: Vec<_> = owners.map(|(manager, _)| &**manager).collect();
        managers.sort_unstable();
        managers.dedup();
        breach.manager = managers.join(", ");
    }
}

/// A built-in kind holds the text as it is, which is far cheaper than writing it out.
fn json_text(fields: View<'_>) -> Cow<'_, str> {
    fields.as_raw_json().unwrap_or_else(|| fields.to_json().into())
}

fn owns<'a>(
    levels: &mut JsonLevels<'a>,
    mut set: &'a str,
    mut value: View<'_>,
    path: &Path,
) -> bool {
    let mut depth = 0;
    for step in path.steps() {
        if set == "{}" {
            break;
        }
        let child = match step {
            PathStep::Index(index) => value
                .items()
                .nth(index)
                .and_then(|item| Some((find_item(levels, set, item)?, item))),
            PathStep::Field(name) | PathStep::Key(name) => {
                levels.child(set, &format!("f:{name}")).map(|child| (child, value.get(name)))
            }
        };
        let Some(child) = child else { return false };
        (set, value) = child;
        depth += 1;
    }
    depth > 0
}

fn find_item<'a>(levels: &mut JsonLevels<'a>, set: &'a str, item: View<'_>) -> Option<&'a str> {
    let equals = |view: View<'_>, value: &Value| {
        serde_json::from_str::<Value>(&view.to_json()).is_ok_and(|its| its == *value)
    };
    let selects = |name: &str| match name.split_at_checked(2) {
        Some(("v:", json)) => serde_json::from_str(json).is_ok_and(|value| equals(item, &value)),
        Some(("k:", json)) => serde_json::from_str::<serde_json::Map<_, _>>(json)
            .is_ok_and(|keys| keys.iter().all(|(key, value)| equals(item.get(key), value))),
        _ => false,
    };
    // The least name, so that the answer does not depend on the order of a hash map.
    levels.members(set).filter(|(name, _)| selects(name)).min().map(|(_, child)| child)
}
