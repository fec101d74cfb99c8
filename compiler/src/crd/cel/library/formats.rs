//! Kubernetes' named formats: `format.dns1123Label().validate(text)`.

use cel::common::types::{CelOptional, Kind, STRING_TYPE, Type};
use cel::common::value::CowVal;

use super::{CONSISTENT, Class, Library, Opaque, boxed, meter, opaque, strings, text};
use crate::crd::formats::{self, dns1035_label, without_trailing_dash};
use crate::formats::{Flaw, Sink, label_key, label_value, long_name, short_name};

/// Upstream charges for a pattern of up to a hundred characters, or a thousand for a URI.
const COST_PER_TRAVERSAL: usize = 25;

type Check = fn(&[u8], Sink<'_>);

const FORMATS: [(&str, Check); 13] = [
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

/// An index into [`FORMATS`].
#[derive(Clone, Debug, PartialEq)]
struct Format(usize);

impl Class for Format {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.NamedFormat");
}

pub(super) fn add(library: &mut Library) {
    for (index, (name, _)) in FORMATS.iter().enumerate() {
        let name = format!("format.{name}");
        let added = library.0.add_overload_with(&name, &name, Vec::new(), move |_| {
            Ok(CowVal::owned(Opaque(Format(index))))
        });
        added.expect(CONSISTENT);
    }
    library.function(
        "format.named",
        [STRING_TYPE],
        overload!(|args| {
            let index = FORMATS.iter().position(|(name, _)| *name == text(&args[0]));
            boxed(CelOptional::from(index.map(|index| boxed(Opaque(Format(index)))).transpose()?))
        }),
    );
    library.method(
        "validate",
        [Format::TYPE, STRING_TYPE],
        overload!(|args| {
            let ((name, check), text) = (FORMATS[opaque::<Format>(&args[0])?.0], text(&args[1]));
            let factor = if name == "uri" { 12 } else { 1 };
            meter::spend(meter::traversal(text.len() + 1) * COST_PER_TRAVERSAL * factor)?;
            let mut details = Vec::new();
            check(text.as_bytes(), &mut |flaw| {
                if let Flaw::Whole(detail) = flaw {
                    details.push(detail.to_string());
                }
            });
            boxed(CelOptional::from((!details.is_empty()).then(|| strings(details)).transpose()?))
        }),
    );
}

/// Checks a format that schemas know too.
fn of_schemas(format: &str, detail: &str, text: &[u8], sink: Sink<'_>) {
    if !formats::find(format).is_some_and(|conforms| conforms(text)) {
        sink(Flaw::Whole(format_args!("{detail}")));
    }
}
