//! The rules about how a value may change. None of them exists on create.
//!
//! They compare less than one might think: ratcheting has already shown that the value changed.

use std::sync::Arc;

use dv_engine::lowering::{At, Cx, Flow, Identity, Index, RuleId, Segment, step};
use dv_engine::{BadValue, Fault, Lifecycle, RuleSource, Value, ViolationKind};

use super::presence::is_set;
use super::{Checks, Here, Problem, Scope, TagDef, Takes};
use crate::compile::lower::{Part, Reporting, Semantics, TagCheck};
use crate::pack::resolve::{Class, Ty};
use crate::pack::syntax::LiteralKind;

pub(super) const IMMUTABLE: TagDef = TagDef {
    name: "immutable",
    scopes: Scope::NOT_KEYS,
    example: "+k8s:immutable",
    doc: "An update may not change the value, nor set or clear it. It also fails where there is no old \
          value to pair with, such as inside a new item. If it fails, no other rule of the value runs.",
    apply: |_| {
        let check = TagCheck::new(|lowering, rule| {
            let fault =
                || Fault::invalid(BadValue::null(), "field is immutable").origin("immutable");
            lowering.is_update().then(|| step(move |cx, at| cx.report(rule, at, |_| fault())))
        });
        Ok(vec![check.gate().parameterless()])
    },
    ..TagDef::BASE
};

pub(super) const MONOTONIC: TagDef = TagDef {
    name: "monotonic",
    stability: Lifecycle::Alpha,
    scopes: &[Scope::Field, Scope::Type],
    example: "+k8s:monotonic",
    doc: "An update may not decrease an integer.",
    apply: monotonic,
    ..TagDef::BASE
};

pub(super) const UPDATE: TagDef = TagDef {
    name: "update",
    scopes: &[Scope::Field, Scope::ListValue, Scope::MapValue],
    takes: Takes::Literal(LiteralKind::String),
    example: "+k8s:update=NoModify",
    doc: "Forbids one kind of change; repeat it to combine them. `NoSet`: unset to set. `NoUnset`: set to \
          unset. `NoModify`: one value to another, for anything but a list or map. `NoAddItem` and \
          `NoRemoveItem`: for maps, and for set-like and map-like lists. If it fails, no other rule of \
          the value runs.",
    apply: update,
    ..TagDef::BASE
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Set,
    Unset,
    Modify,
    AddItem,
    RemoveItem,
}

/// In the order in which they are checked.
const CONSTRAINTS: [(&str, Change); 5] = [
    ("NoSet", Change::Set),
    ("NoUnset", Change::Unset),
    ("NoModify", Change::Modify),
    ("NoAddItem", Change::AddItem),
    ("NoRemoveItem", Change::RemoveItem),
];

fn monotonic<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    here.require(matches!(here.site.ty.class, Class::Int(_)), "an integer")?;
    let check = TagCheck::new(|lowering, rule| {
        lowering.is_update().then(|| {
            step(move |cx, at| match (at.new.as_int(), at.old.as_int()) {
                (Some(new), Some(old)) if new < old => cx.report(rule, at, |_| {
                    let detail = format!("may not be decreased from {old}");
                    Fault::invalid(BadValue::number(new), detail).origin("monotonic")
                }),
                _ => Flow::Continue,
            })
        })
    });
    Ok(vec![check.parameterless()])
}

fn update<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let (name, ty) = (here.tag.value(), here.site.ty);
    let Some(&(_, change)) = CONSTRAINTS.iter().find(|(known, _)| *known == name) else {
        let problem = Problem::from(format!("unknown constraint `{name}`"));
        return Err(problem.suggest(name, CONSTRAINTS.iter().map(|(known, _)| *known)));
    };
    let semantics = Semantics::of(here);
    let refuse =
        |message: &str, help: &str| Err(Problem::from(format!("`{name}` {message}")).help(help));
    match change {
        Change::Modify if ty.is_collection() => {
            return refuse(
                "does not apply to a list or map",
                "write `+k8s:eachVal=+k8s:update=NoModify`",
            );
        }
        Change::Modify => {}
        _ if here.site.scope != Scope::Field => {
            return refuse("does not apply to an element", "put it on the field");
        }
        Change::AddItem | Change::RemoveItem if !ty.is_collection() => {
            return refuse("applies only to a list or map", "use `NoSet`, `NoUnset` or `NoModify`");
        }
        Change::AddItem | Change::RemoveItem
            if ty.is_list() && matches!(semantics, Semantics::Atomic) =>
        {
            return refuse(
                "needs a way to tell items apart",
                "add `+k8s:listType=set` or `+k8s:listType=map`",
            );
        }
        _ => {}
    }
    if here.site.scope != Scope::Field {
        let list = here.site.parent.as_ref().filter(|parent| parent.ty.is_list());
        if list.is_some_and(|list| {
            !matches!(Semantics::at(here.uses, &list.path, list.ty), Semantics::Map(_))
        }) {
            let problem =
                Problem::from("`NoModify` never fires on the items of a list without keys");
            here.warn(problem.help("add `+k8s:listType=map` and `+k8s:listMapKey=NAME`"));
        }
        let check = forbid(vec![(change, here.line.source("tag"))], ty, semantics);
        return Ok(vec![TagCheck { mark: here.site.level, ..check }]);
    }
    let peers = here.peers(&[&UPDATE]);
    if !here.leads(peers.clone()) {
        return Ok(Vec::new());
    }
    let given = CONSTRAINTS.iter().filter_map(|&(name, change)| {
        let tag = peers.clone().find(|peer| peer.tag.value() == name)?;
        Some((change, tag.line.source("tag")))
    });
    let check = forbid(given.collect(), ty, semantics);
    let mark = here.site.level.or(peers.clone().last().and_then(|last| last.site.level));
    Ok(vec![TagCheck {
        mark,
        parts: peers.map(|peer| Part { mark, ..peer.part() }).collect(),
        ..check.late()
    }])
}

/// One check for all `changes`. The violations of each cite the tag that forbids it.
fn forbid<'p>(
    changes: Vec<(Change, Arc<RuleSource>)>,
    ty: Ty<'p>,
    semantics: Semantics<'p>,
) -> TagCheck<'p> {
    let is_set = is_set(ty);
    // With no old parent, pointers, lists and maps count as having been unset. Other values pass.
    let needs_old = !ty.is_set_by_presence() && !ty.is_collection();
    TagCheck::composite(move |lowering, reporting| {
        lowering.is_update().then(|| {
            let identity = semantics.identity(lowering);
            let rules = changes.iter().map(|(change, source)| {
                (*change, lowering.rule(&Reporting { source: source.clone(), ..*reporting }))
            });
            let rules: Vec<_> = rules.collect();
            step(move |cx, at| {
                let mut flow = Flow::Continue;
                for &(change, rule) in rules.iter().filter(|_| !(needs_old && at.old.is_nil())) {
                    let detail = match (change, is_set(at.old), is_set(at.new)) {
                        (Change::Set, false, true) => "field cannot be set once created",
                        (Change::Unset, true, false) => "field cannot be cleared once set",
                        (Change::Modify, true, true) => "field cannot be modified once set",
                        (Change::AddItem | Change::RemoveItem, ..) => {
                            flow |= forbid_items(cx, at, rule, change, identity.as_ref());
                            continue;
                        }
                        _ => continue,
                    };
                    flow |= cx.report(rule, at, |_| {
                        Fault::invalid(BadValue::null(), detail).origin("update")
                    });
                }
                flow
            })
        })
    })
    .gate()
}

/// Reports each added or removed item of a list with an `identity`, or else of a map.
fn forbid_items<'a>(
    cx: &mut Cx<'a>,
    at: &At<'_, 'a>,
    rule: RuleId,
    change: Change,
    identity: Option<&Identity>,
) -> Flow {
    let added = change == Change::AddItem;
    let (these, others) = if added { (at.new, at.old) } else { (at.old, at.new) };
    let (reader, mut flow) = (cx.reader, Flow::Continue);
    let mut report = |segment: Segment<'_>| {
        let detail = if added { "item may not be added" } else { "item may not be removed" };
        let fault = |_| Fault::new(ViolationKind::Forbidden, detail).origin("update");
        flow |= cx.report(rule, &at.below(segment), fault);
    };
    if let Some(identity) = identity {
        let others = Index::new(reader, identity, reader.items(others));
        let is_unmatched = |item: Value<'a>| !item.is_nil() && others.find(item).is_none();
        for (index, _) in
            reader.items(these).iter().enumerate().filter(|(_, item)| is_unmatched(**item))
        {
            report(if added { Segment::Index(index) } else { Segment::Same });
        }
    }
    for entry in these.entries().iter().filter(|entry| others.get(entry.key).is_none()) {
        report(Segment::Key(&entry.key));
    }
    flow
}
