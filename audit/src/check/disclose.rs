//! Decides how much of a violation a report may show. Every violation passes through here.

use dv_engine::{BadValue, Violation};

use crate::finding::{Breach, Check};

/// The parts of a Secret of which nothing is ever shown: not a value, a key or a length.
const SECRET_FIELDS: [&str; 3] = ["data", "stringData", "metadata.annotations"];
/// The paths whose values hold those parts.
const AROUND_SECRET_FIELDS: [&str; 3] = ["", "<nil>", "metadata"];

pub(super) fn breach(violation: Violation, is_secret: bool, show_values: bool) -> Breach {
    let Violation {
        mut field, kind, value, detail, redacted_detail, origin, lifecycle, rule, ..
    } = violation;
    let secret_field = SECRET_FIELDS.into_iter().find(|name| is_secret && field.starts_with(name));
    let is_hidden = secret_field.is_some() || is_secret && AROUND_SECRET_FIELDS.contains(&&*field);
    if let Some(name) = secret_field.filter(|&name| name != field) {
        field = format!("{name}[hidden]");
    }
    let shows_content = show_values && !is_hidden;
    let value = match value {
        _ if is_hidden || !kind.shows_value() => None,
        BadValue::Plain(text) => Some(text),
        BadValue::Content(text) => shows_content.then_some(text),
        BadValue::Omitted => None,
    };
    Breach {
        check: Check::ALL
            .into_iter()
            .find(|check| check.name() == rule.check)
            .unwrap_or(Check::Tag),
        field,
        kind,
        origin: origin.into_owned(),
        detail: redacted_detail.filter(|_| !shows_content).unwrap_or(detail),
        value,
        lifecycle,
        rule,
        manager: String::new(),
    }
}
