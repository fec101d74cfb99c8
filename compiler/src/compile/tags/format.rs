//! `+k8s:format`: a string must be one of Kubernetes' kinds of name.

use dv_engine::Fault;
use dv_engine::lowering::{Constraint, Flow, require};

use super::values::ValuePrinter;
use super::{Checks, Here, Problem, TagDef, Takes};
use crate::compile::formats::{FORMATS, Flaw, ONE_SLASH_NAME};
use crate::compile::lower::TagCheck;
use crate::pack::resolve::Class;
use crate::pack::syntax::LiteralKind;

pub(super) const FORMAT: TagDef = TagDef {
    name: "format",
    takes: Takes::Literal(LiteralKind::String),
    example: "+k8s:format=k8s-short-name",
    doc: "A string must have the named format. Each way in which it fails is an error of its own.",
    apply: format,
    ..TagDef::BASE
};

/// Every format and what it accepts, as a Markdown table.
pub(super) fn table() -> String {
    let rows = FORMATS.iter().map(|format| format!("\n| `{}` | {} |", format.name, format.doc));
    format!("| Format | Accepts |\n|---|---|{}", rows.collect::<String>())
}

fn format<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    here.require(matches!(here.site.ty.class, Class::String), "a string")?;
    let name = here.tag.value();
    let format = FORMATS.iter().find(|format| format.name == name).ok_or_else(|| {
        Problem::from(format!("unknown format `{name}`"))
            .suggest(name, FORMATS.iter().map(|f| f.name))
    })?;
    let is_stricter = format.name == ONE_SLASH_NAME.name && here.site.ty.pack.is_since("1.38");
    let format = if is_stricter { &ONE_SLASH_NAME } else { format };
    let print = ValuePrinter::of(here.site.ty);
    let check = TagCheck::new(move |_, rule| {
        Some(require(Constraint::text(format.holds), move |cx, at| {
            let text = at.new.as_str().unwrap_or_default();
            (format.check)(text, &mut |flaw| {
                cx.report(rule, at, |reader| {
                    let fault = match flaw {
                        Flaw::Whole(detail) => {
                            Fault::invalid(print.value(reader, at.new), detail.to_string())
                        }
                        flaw => flaw.fault(text),
                    };
                    fault.origin(format!("format={}", format.name))
                });
            });
            Flow::Continue
        }))
    });
    Ok(vec![check.parameterless()])
}
