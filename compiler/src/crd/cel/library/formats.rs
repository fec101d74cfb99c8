//! Kubernetes' named formats: `format.dns1123Label().validate(text)`.

use crate::compile::formats::{Flaw, Sink, label_key, label_value, long_name, short_name};
use crate::crd::cel::error::{Evaluated, UNHANDLED};
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::Val::{Format, Str};
use crate::crd::formats::{self, dns1035_label, without_trailing_dash};

/// Upstream charges for a pattern of up to a hundred characters, or a thousand for a URI.
const COST_PER_TRAVERSAL: usize = 25;

type FormatCheck = fn(&[u8], Sink<'_>);

const FORMATS: [(&str, FormatCheck); 13] = [
    ("dns1123Label", short_name),
    ("dns1123Subdomain", long_name),
    ("dns1035Label", dns1035_label),
    ("qualifiedName", label_key),
    ("labelValue", label_value),
    ("dns1123LabelPrefix", |text, sink| short_name(&without_trailing_dash(text), sink)),
    ("dns1123SubdomainPrefix", |text, sink| long_name(&without_trailing_dash(text), sink)),
    ("dns1035LabelPrefix", |text, sink| dns1035_label(&without_trailing_dash(text), sink)),
    ("uri", |text, sink| of_schemas("uri", "invalid URI for request", text, sink)),
    ("uuid", |text, sink| of_schemas("uuid", "does not match the UUID format", text, sink)),
    ("byte", |text, sink| of_schemas("byte", "invalid base64", text, sink)),
    ("date", |text, sink| of_schemas("date", "invalid date", text, sink)),
    ("datetime", |text, sink| of_schemas("datetime", "invalid datetime", text, sink)),
];

overloads! { |run|
    "format.dns1123Label"() => Format("dns1123Label"),
    "format.dns1123Subdomain"() => Format("dns1123Subdomain"),
    "format.dns1035Label"() => Format("dns1035Label"),
    "format.qualifiedName"() => Format("qualifiedName"),
    "format.labelValue"() => Format("labelValue"),
    "format.dns1123LabelPrefix"() => Format("dns1123LabelPrefix"),
    "format.dns1123SubdomainPrefix"() => Format("dns1123SubdomainPrefix"),
    "format.dns1035LabelPrefix"() => Format("dns1035LabelPrefix"),
    "format.uri"() => Format("uri"),
    "format.uuid"() => Format("uuid"),
    "format.byte"() => Format("byte"),
    "format.date"() => Format("date"),
    "format.datetime"() => Format("datetime"),
    "format.named"(Str(name)) => run.optional(named(name).map(|(name, _)| Format(name))),
    ".validate"(Format(name), Str(text)) => validate(run, name, text)?,
}

fn named(name: &str) -> Option<(&'static str, FormatCheck)> {
    FORMATS.into_iter().find(|(known, _)| *known == name)
}

/// What is wrong with `text`, if anything.
fn validate<'a>(run: &Run<'a>, name: &str, text: &str) -> Evaluated<'a> {
    let (_, check) = named(name).ok_or(UNHANDLED)?;
    let factor = if name == "uri" { 12 } else { 1 };
    run.spend(traversal(text.len() + 1) * COST_PER_TRAVERSAL * factor)?;
    let mut details = Vec::new();
    check(text.as_bytes(), &mut |flaw| {
        if let Flaw::Whole(detail) = flaw {
            details.push(run.print(detail));
        }
    });
    Ok(run.optional((!details.is_empty()).then(|| run.strings(details)).transpose()?))
}

/// Checks a format that schemas know too.
fn of_schemas(format: &str, detail: &str, text: &[u8], sink: Sink<'_>) {
    if !formats::find(format).is_some_and(|conforms| conforms(text)) {
        sink(Flaw::Whole(format_args!("{detail}")));
    }
}
