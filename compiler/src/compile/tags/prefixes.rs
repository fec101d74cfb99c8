//! The tags that qualify another on the same value: its maturity, and the options it depends on.

use dv_engine::lowering::step;
use dv_engine::{Fault, Lifecycle, ViolationKind, quote};

use super::{Args, Checks, Here, Problem, Scope, Site, TagDef, Takes};
use crate::compile::lower::{Role, TagCheck};
use crate::pack::syntax::Tag;

pub(super) const ALPHA: TagDef = TagDef {
    name: "alpha",
    stability: Lifecycle::Beta,
    args: Args::Optional(&["since"]),
    takes: Takes::Tag,
    example: "+k8s:alpha(since: \"1.37\")=+k8s:required",
    doc: "Marks a rule's errors as alpha. The API server runs such a rule in shadow: it still stops \
          other rules, but rejects nothing.",
    descend: Some(|site, tag| leveled(site, tag, Lifecycle::Alpha)),
    apply: |here| marked(here, Lifecycle::Alpha),
    ..TagDef::BASE
};

pub(super) const BETA: TagDef = TagDef {
    name: "beta",
    example: "+k8s:beta(since: \"1.37\")=+k8s:required",
    doc: "Marks a rule's errors as beta. They are enforced unless `DeclarativeValidationBeta` is off.",
    descend: Some(|site, tag| leveled(site, tag, Lifecycle::Beta)),
    apply: |here| marked(here, Lifecycle::Beta),
    ..ALPHA
};

pub(super) const IF_ENABLED: TagDef = TagDef {
    name: "ifEnabled",
    scopes: &[
        Scope::Field,
        Scope::Type,
        Scope::ListValue,
        Scope::MapKey,
        Scope::MapValue,
        Scope::Constant,
    ],
    args: Args::Positional,
    takes: Takes::Tag,
    example: "+k8s:ifEnabled(Gate)=+k8s:required",
    doc: "Applies a rule only while the option is on. An option that is not given is an Internal error.",
    descend: Some(|site, _| Ok(site.clone())),
    apply: |here| conditional(here, true),
    ..TagDef::BASE
};

pub(super) const IF_DISABLED: TagDef = TagDef {
    name: "ifDisabled",
    example: "+k8s:ifDisabled(Gate)=+k8s:forbidden",
    doc: "Applies a rule only while the option is off. An option that is not given is an Internal error.",
    apply: |here| conditional(here, false),
    ..IF_ENABLED
};

fn leveled<'p>(site: &Site<'p>, tag: &Tag, level: Lifecycle) -> Result<Site<'p>, Problem> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let is_release =
        |text: &str| text.split_once('.').is_some_and(|(a, b)| is_number(a) && is_number(b));
    if tag.args.len() > 1 || !tag.arg("since").is_none_or(is_release) {
        return Err(
            Problem::from("`since` must be one release").help("write it like `since: \"1.37\"`")
        );
    }
    Ok(Site { level: Some(level), ..site.clone() })
}

fn marked<'p>(here: Here<'_, 'p>, level: Lifecycle) -> Checks<'p> {
    let mut checks = here.payload_checks();
    for check in checks.iter_mut().filter(|check| !check.marks_itself) {
        check.mark = Some(level);
        check.parts.iter_mut().for_each(|part| part.mark = Some(level));
    }
    Ok(checks)
}

fn conditional<'p>(here: Here<'_, 'p>, wanted: bool) -> Checks<'p> {
    let wrap = |check: TagCheck<'p>| {
        if matches!(check.role, Role::Opaque(_)) {
            here.warn(
                Problem::from("`+k8s:opaqueType` applies whatever the option")
                    .help("remove the condition"),
            );
        }
        let option = here.tag.arg("").unwrap_or_default().to_owned();
        check.inside(move |lowering, reporting, inner| match lowering.option(&option) {
            Some(value) if value == wanted => lowering.step_of(inner, reporting),
            Some(_) => None,
            None => {
                let (rule, option) = (lowering.rule(reporting), option.clone());
                Some(step(move |cx, at| cx.report(rule, at, |_| undefined_option(&option))))
            }
        })
    };
    Ok(here.payload_checks().into_iter().map(wrap).collect())
}

pub(super) fn undefined_option(name: &str) -> Fault {
    Fault::new(
        ViolationKind::Internal,
        format!("undefined validation option {}", quote(name.as_bytes())),
    )
}
