//! Decides how much of a violation a report may show. Every violation passes through here.

use dv_engine::{BadValue, Path, PathStep, Violation, ViolationKind};

use crate::finding::{Breach, Check};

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
        BadValue::Content(text) => shows_content.then_some(text),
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
