//! `+k8s:enum` and `+k8s:enumExclude`: a string type's values are its constants.

use dv_engine::lowering::{Constraint, require};
use dv_engine::{Fault, Lifecycle, ViolationKind, quote};

use super::prefixes::{IF_DISABLED, IF_ENABLED, undefined_option};
use super::{Checks, Here, Placement, Scope, Site, TagDef};
use crate::Diagnostic;
use crate::compile::lower::TagCheck;
use crate::pack::ir::Constant;
use crate::pack::resolve::{Class, Named, Ty};
use crate::pack::syntax;

pub(super) const ENUM: TagDef = TagDef {
    name: "enum",
    scopes: &[Scope::Type],
    example: "+k8s:enum",
    doc: "A value of this string type must be one of the type's constants.",
    apply: enumeration,
    ..TagDef::BASE
};

pub(super) const ENUM_EXCLUDE: TagDef = TagDef {
    name: "enumExclude",
    stability: Lifecycle::Alpha,
    scopes: &[Scope::Constant],
    example: "+k8s:ifDisabled(Gate)=+k8s:enumExclude",
    doc: "Leaves a constant out of its enum: always, or directly under `ifEnabled` or `ifDisabled` \
          when any such condition holds.",
    ..TagDef::BASE
};

/// What is wrong with the tags on a type's constants.
pub(crate) fn check_constants<'p>(ty: Ty<'p>, named: Named<'p>) -> Vec<Diagnostic> {
    let mut placement = Placement::default();
    for constant in named.def.constants.iter().filter(|constant| !constant.tags.is_empty()) {
        let site = Site { scope: Scope::Constant, ..Site::of_type(ty, &constant.name) };
        placement.comment(named, &constant.tags, &site);
    }
    placement.diagnostics
}

/// The options that exclude a constant, each with the value that does; `None` if it always is.
fn exclusions(constant: &Constant) -> Option<Vec<(bool, String)>> {
    let mut exclusions = Vec::new();
    for chain in constant.tags.iter().filter_map(|line| syntax::parse(&line.text).ok()) {
        let names: Vec<_> =
            chain.iter().map(|tag| super::find(&tag.name).map_or("", |def| def.name)).collect();
        match names[..] {
            [name] if name == ENUM_EXCLUDE.name => return None,
            [option, name]
                if name == ENUM_EXCLUDE.name
                    && [IF_ENABLED.name, IF_DISABLED.name].contains(&option) =>
            {
                exclusions.push((option == IF_ENABLED.name, chain[0].arg("")?.to_owned()));
            }
            _ => {}
        }
    }
    exclusions.sort();
    Some(exclusions)
}

fn enumeration<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    here.require(matches!(here.site.ty.class, Class::String), "a string type")?;
    let constants = here.site.ty.named.into_iter().flat_map(|named| &named.def.constants);
    let mut members: Vec<_> = constants.filter_map(|c| Some((c, exclusions(c)?))).collect();
    // Of two constants with one value, upstream keeps the one with the longer comment.
    members.sort_by_key(|(constant, _)| (&constant.value, std::cmp::Reverse(constant.tags.len())));
    members.dedup_by_key(|(constant, _)| &constant.value);
    members.sort_by_key(|(constant, _)| &constant.name);
    Ok(vec![TagCheck::new(move |lowering, rule| {
        let (mut values, mut undefined) = (Vec::<Box<[u8]>>::new(), None);
        for (constant, exclusions) in &members {
            let mut excluded = false;
            for (when, option) in exclusions {
                match lowering.option(option) {
                    Some(value) => excluded |= value == *when,
                    None => drop(undefined.get_or_insert_with(|| option.clone())),
                }
            }
            values.extend((!excluded).then(|| constant.value.as_bytes().into()));
        }
        values.sort();
        let allowed = match undefined {
            Some(_) => Constraint::text(|_| false),
            None => Constraint::one_of(values.iter().collect()),
        };
        Some(require(allowed, move |cx, at| match &undefined {
            Some(option) => cx.report(rule, at, |_| undefined_option(option)),
            None => cx.report(rule, at, |reader| {
                let quoted: Vec<_> = values.iter().map(|value| quote(value)).collect();
                let intro = if quoted.is_empty() { "" } else { "supported values: " };
                let detail = format!("{intro}{}", quoted.join(", "));
                Fault::new(ViolationKind::NotSupported, detail).value(reader.bad_value(at.new))
            }),
        }))
    })])
}
