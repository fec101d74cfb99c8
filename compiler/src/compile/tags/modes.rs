//! Modes: a field's rules depend on the value of a sibling, the discriminator.

use std::collections::BTreeMap;

use dv_engine::lowering::walk::ratchet;
use dv_engine::lowering::{BlockId, Flow, Segment, step};

use super::presence::forbidden;
use super::values::Constant;
use super::{Args, Checks, Here, Problem, Scope, Site, TagDef, Takes};
use crate::compile::lower::{Lowering, NIL_DEREFERENCE, Part, Reporting, TagCheck};
use crate::pack::resolve::Class;

pub(super) const MODE_DISCRIMINATOR: TagDef = TagDef {
    name: "modeDiscriminator",
    scopes: &[Scope::Field],
    args: Args::Optional(&["modality"]),
    example: "+k8s:modeDiscriminator",
    doc: "This string or boolean holds the mode that the `ifMode` tags of its siblings test.",
    apply: discriminator,
    ..TagDef::BASE
};

pub(super) const IF_MODE: TagDef = TagDef {
    name: "ifMode",
    args: Args::Optional(&["", "mode", "modality"]),
    takes: Takes::Tag,
    example: "+k8s:ifMode(\"Limited\")=+k8s:required",
    doc: "Applies a tag while the discriminator holds this mode. In any mode that none of the field's \
          `ifMode` tags names, the field is forbidden.",
    descend: Some(|site, _| Ok(Site { passive: true, ..site.clone() })),
    apply: if_mode,
    ..MODE_DISCRIMINATOR
};

fn group(here: Here<'_, '_>) -> String {
    here.tag.arg("modality").filter(|name| !name.is_empty()).unwrap_or("default").to_owned()
}

fn discriminator<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let ty = here.site.ty;
    let fits = matches!(ty.class, Class::String | Class::Bool) && !ty.pointer;
    here.require(fits, &format!("a string or boolean {}", ty.never_absent()))?;
    let name = here.tag.arg("modality").unwrap_or_default();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    if !name.is_empty() && (!is_name || name == "default") {
        return Err(Problem::from(format!("`{name}` cannot name a modality"))
            .help("use letters, digits and `_`, starting with a letter; `default` is reserved"));
    }
    let mut earlier =
        here.siblings(&[&MODE_DISCRIMINATOR]).take_while(|other| other.index != here.index);
    if earlier.any(|other| group(other) == group(here) && other.site.path != here.site.path) {
        return Err(Problem::from("this modality already has a discriminator")
            .help("name another with `modality:`"));
    }
    Ok(Vec::new())
}

/// An `ifMode` tag's discriminator, and the value that it waits for.
fn condition<'h, 'p>(here: Here<'h, 'p>) -> Result<(Here<'h, 'p>, Constant), Problem> {
    here.require(!here.site.ty.is_bare_struct(), "a value that can be unset")?;
    let mode = here.tag.arg("mode").or(here.tag.arg("")).ok_or_else(|| {
        Problem::from("`+k8s:ifMode` needs a mode")
            .help(format!("write it like `{}`", IF_MODE.example))
    })?;
    let mut discriminators = here.siblings(&[&MODE_DISCRIMINATOR]);
    let discriminator =
        discriminators.find(|other| group(*other) == group(here)).ok_or_else(|| {
            Problem::from("no sibling is this modality's discriminator")
                .help("tag one with `+k8s:modeDiscriminator`")
        })?;
    let mode = match (discriminator.site.ty.class, mode.parse()) {
        (Class::Bool, Ok(mode)) => Constant::Bool(mode),
        (Class::Bool, Err(_)) => {
            return Err(
                Problem::from("the discriminator is a boolean").help("use \"true\" or \"false\"")
            );
        }
        _ => Constant::Str(mode.into()),
    };
    Ok((discriminator, mode))
}

fn if_mode<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    condition(here)?;
    if !here.leads(here.siblings(&[&IF_MODE])) {
        return Ok(Vec::new());
    }
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for tag in here.siblings(&[&IF_MODE]) {
        fields
            .entry((group(tag), tag.site.member().map(|member| &member.def.name)))
            .or_default()
            .push(tag);
    }
    Ok(fields.into_values().filter_map(|tags| modal_field(&tags)).collect())
}

/// The checks that an `ifMode` tag applies in its mode.
fn payload<'p>(here: Here<'_, 'p>) -> Vec<TagCheck<'p>> {
    let mut checks = here.payload_checks();
    let mut inner = std::iter::successors(here.payload, |&index| here.uses[index].payload);
    let is_merged = |index: usize| super::is_merged(here.uses[index].def);
    if checks.iter().any(|check| check.lateness > 0) || (checks.is_empty() && inner.any(is_merged))
    {
        here.warn(
            Problem::from("upstream drops this payload of `+k8s:ifMode`, so it never runs")
                .help("move the rule to the field, or to its type"),
        );
    }
    checks.retain(|check| check.lateness == 0 && check.is_rule());
    checks.iter_mut().for_each(|check| check.mark = here.site.level.or(check.mark));
    checks
}

/// The check for one field, from its `ifMode` tags of one modality.
fn modal_field<'p>(tags: &[Here<'_, 'p>]) -> Option<TagCheck<'p>> {
    let first = tags[0];
    let (field, discriminator) =
        (first.site.route.clone()?, condition(first).ok()?.0.site.route.clone()?);
    let (mut modes, mut parts) = (Vec::<(Constant, Vec<TagCheck<'p>>)>::new(), Vec::new());
    for &tag in tags {
        let (mode, checks) = (condition(tag).ok()?.1, payload(tag));
        parts.push(Part { mark: tag.site.level, ..tag.sibling_part() });
        match modes.iter_mut().find(|(known, _)| *known == mode) {
            Some((_, known)) => known.extend(checks),
            None => modes.push((mode, checks)),
        }
    }
    let mark =
        first.site.level.filter(|&level| tags.iter().all(|tag| tag.site.level == Some(level)));
    let otherwise = [TagCheck { mark, ..forbidden(first.site.ty) }];
    let check = TagCheck::composite(move |lowering, reporting| {
        if lowering.skips(field.member) || lowering.skips(discriminator.member) {
            return None;
        }
        let mut lower = |checks: &[TagCheck<'p>]| in_tag_order(lowering, checks, reporting);
        let blocks: Box<[_]> =
            modes.iter().map(|(mode, checks)| (mode.clone(), lower(checks))).collect();
        let (otherwise, name) = (lower(&otherwise), field.member.json().to_owned());
        let (field, discriminator) = (lowering.getter(&field), lowering.getter(&discriminator));
        let rule = lowering.rule(reporting);
        Some(step(move |cx, at| {
            if at.new.is_nil() {
                return cx.panic(rule, NIL_DEREFERENCE);
            }
            let (reader, mode) = (cx.reader, discriminator.get(cx.reader, at.new));
            let named = blocks.iter().find(|(wanted, _)| wanted.equals(mode));
            if let Some(block) = named.map_or(otherwise, |(_, block)| *block) {
                let same_mode =
                    !at.old.is_nil() && reader.equal(mode, discriminator.get(reader, at.old));
                let (new, old) = (field.get(reader, at.new), field.get(reader, at.old));
                ratchet(cx, block, same_mode, &at.child(Segment::Field(&name), new, old));
            }
            Flow::Continue
        }))
    });
    let source = Some(first.line.source("tag"));
    Some(TagCheck { marks_itself: true, parts, source, ..check.on_parent() })
}

/// Within a mode, gates are not moved to the front: the stop comes after the last of them, and
/// their errors are not flagged.
fn in_tag_order<'p>(
    lowering: &mut Lowering<'p>,
    checks: &[TagCheck<'p>],
    outer: &Reporting,
) -> Option<BlockId> {
    let mut lower = |checks: &[TagCheck<'p>]| -> Vec<_> {
        let step = |check: &TagCheck<'p>| {
            let reporting = Reporting {
                gate: check.gate,
                silent: outer.silent || check.silent,
                ..outer.clone()
            };
            lowering.step_of(check, &reporting)
        };
        checks.iter().filter_map(step).collect()
    };
    let (head, tail) =
        checks.split_at(checks.iter().rposition(|check| check.gate).map_or(0, |last| last + 1));
    let (head, tail) = (lower(head), lower(tail));
    lowering.graph.block(head, tail)
}
