//! Check `list-key`: repeated keys under a plain `+listType=map` or `set` marker.
//!
//! The API server stores such lists, but server-side apply cannot merge them.

use crate::compile::lower::{Analysis, Descent, Semantics, TagCheck, TypeRules, ValueRules, Via};
use crate::compile::tags::Line;
use crate::pack::ir::{Pack, TagLine};
use crate::pack::resolve::{Named, Ty};

/// The uniqueness checks that the markers of `types` call for.
pub(crate) fn analyse<'p>(pack: &'p Pack, types: &[Named<'p>]) -> Analysis<'p> {
    let rules = |&named: &Named<'p>| {
        let own = value(named, &named.def.tags, Ty { named: None, ..Ty::named(pack, named) });
        let members = named.members().filter(|member| member.may_lead_to_rules());
        let fields = members.map(|m| (m, value(named, &m.def.tags, Ty::of(pack, &m.def.ty))));
        (named.name, TypeRules { own, fields: fields.collect(), customs: Vec::new() })
    };
    Analysis::pruned(types.iter().map(rules).collect()).guarded(pack)
}

fn value<'p>(owner: Named<'p>, lines: &'p [TagLine], ty: Ty<'p>) -> ValueRules<'p> {
    let descent = |via, target: Option<Ty<'p>>| {
        Some(Descent { via, into: target?.named?, semantics: Semantics::Atomic })
    };
    let descent = descent(Via::Itself, Some(ty)).or_else(|| descent(Via::Values, ty.element()));
    ValueRules {
        checks: uniqueness(owner, lines, ty).into_iter().collect(),
        descents: descent.into_iter().collect(),
    }
}

fn uniqueness<'p>(owner: Named<'p>, lines: &'p [TagLine], ty: Ty<'p>) -> Option<TagCheck<'p>> {
    let values =
        |marker| lines.iter().filter_map(move |line| Some((line, line.text.strip_prefix(marker)?)));
    let (line, kind) = values("+listType=").next().filter(|_| ty.is_list())?;
    // A tag that checks the same thing reports it already.
    let twin = format!("+k8s:listType={kind}");
    if lines.iter().any(|line| line.text.contains(&twin)) {
        return None;
    }
    let check = Semantics::new(Some(kind), values("+listMapKey=").map(|(_, key)| key), ty)
        .uniqueness(ty)?;
    let source = Line::new(owner, line).source("list-key");
    Some(TagCheck { source: Some(source), ..check })
}
