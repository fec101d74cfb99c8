//! Turns the tags of each type into checks, in upstream's order, and finds what is wrong with them.
//!
//! Nothing here depends on the operation or the options: lowering decides those.

mod check;
mod here;
mod shape_check;
mod site;
mod ty;

use std::cell::RefCell;

use ahash::{AHashMap, AHashSet};

pub(crate) use check::{Check, Part, Role, Via, cohorts};
pub(crate) use here::Here;
pub(crate) use shape_check::oversized;
pub(crate) use site::{Layer, Line, Placement, Site, Use};
pub(crate) use ty::{Class, Member, Named, Route, Ty};

use crate::ir::{Pack, Position};
use crate::tags::{self, Problem, Semantics};
use crate::{Diagnostic, Severity};

/// The rules that a value gets from its type, or from the types of its keys or elements.
#[derive(Clone)]
pub(crate) struct Descent<'p> {
    pub(crate) via: Via,
    pub(crate) into: Named<'p>,
    /// How the items of a list pair with old ones.
    pub(crate) semantics: Semantics<'p>,
}

/// What runs on one value: its checks, then its descents.
#[derive(Default)]
pub(crate) struct ValueRules<'p> {
    pub(crate) checks: Vec<Check<'p>>,
    pub(crate) descents: Vec<Descent<'p>>,
}

impl ValueRules<'_> {
    fn is_opaque(&self, via: Via) -> bool {
        self.checks.iter().any(|check| check.role == Role::Opaque(via))
    }

    fn has_checks(&self) -> bool {
        self.checks.iter().any(|check| !matches!(check.role, Role::Opaque(_)))
    }
}

/// What runs on a value of a named type: its own rules, then those of each field.
#[derive(Default)]
pub(crate) struct TypeRules<'p> {
    pub(crate) own: ValueRules<'p>,
    pub(crate) fields: Vec<(Member<'p>, ValueRules<'p>)>,
    /// The functions that its `customValidation` tags call for.
    pub(crate) customs: Vec<String>,
}

impl<'p> TypeRules<'p> {
    fn values(&self) -> impl Iterator<Item = &ValueRules<'p>> {
        [&self.own].into_iter().chain(self.fields.iter().map(|(_, rules)| rules))
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut ValueRules<'p>> {
        [&mut self.own].into_iter().chain(self.fields.iter_mut().map(|(_, rules)| rules))
    }
}

/// One family of rules over some types. Types and fields that lead to no rule are left out.
pub(crate) struct Analysis<'p> {
    pub(crate) types: AHashMap<&'p str, TypeRules<'p>>,
}

impl<'p> Analysis<'p> {
    /// One layer of the `+k8s:` rules of `types`, which must include every type that they name.
    pub(crate) fn of_tags(
        pack: &'p Pack,
        types: &[Named<'p>],
        layer: Layer,
        found: &mut Vec<Diagnostic>,
    ) -> Self {
        let diagnostics = RefCell::new(Vec::new());
        let analyser = Analyser { pack, layer, diagnostics: &diagnostics };
        let inputs = types.iter().filter(|named| !named.def.foreign || layer == Layer::Overlay);
        let analysis =
            Self::pruned(inputs.map(|&named| (named.name, analyser.rules(named))).collect());
        found.append(&mut diagnostics.borrow_mut());
        if layer == Layer::Overlay { analysis.guarded(pack) } else { analysis }
    }

    /// Makes every pointer optional, for rules that go where upstream's would panic on nil.
    pub(crate) fn guarded(mut self, pack: &'p Pack) -> Self {
        for (member, rules) in self.types.values_mut().flat_map(|rules| &mut rules.fields) {
            rules.checks.extend(
                Some(Ty::of(pack, &member.def.ty)).filter(|ty| ty.pointer).map(tags::optional),
            );
        }
        self
    }

    /// Keeps the types from which a check can be reached: a fixed point, since types recurse.
    pub(crate) fn pruned(mut types: AHashMap<&'p str, TypeRules<'p>>) -> Self {
        let mut users = AHashMap::<&str, Vec<&str>>::new();
        let mut pending = Vec::new();
        for (&name, rules) in &types {
            for descent in rules.values().flat_map(|value| &value.descents) {
                users.entry(descent.into.name).or_default().push(name);
            }
            pending.extend(rules.values().any(ValueRules::has_checks).then_some(name));
        }
        let mut live = AHashSet::new();
        while let Some(name) = pending.pop() {
            if live.insert(name) {
                pending.extend(users.remove(name).unwrap_or_default());
            }
        }
        types.retain(|name, _| live.contains(name));
        for rules in types.values_mut() {
            rules
                .values_mut()
                .for_each(|value| value.descents.retain(|d| live.contains(d.into.name)));
            rules.fields.retain(|(_, value)| value.has_checks() || !value.descents.is_empty());
        }
        Self { types }
    }
}

struct Analyser<'d, 'p> {
    pack: &'p Pack,
    layer: Layer,
    diagnostics: &'d RefCell<Vec<Diagnostic>>,
}

impl<'p> Analyser<'_, 'p> {
    fn rules(&self, named: Named<'p>) -> TypeRules<'p> {
        let site = Site::of_type(Ty::named(self.pack, named), named.split().1);
        let mut placement = Placement::new(self.layer);
        let mut placed = Vec::new();
        for member in named.members() {
            if member.def.oneof.is_empty() {
                let (site, ty) = (&site, Ty::of(self.pack, &member.def.ty));
                let site = (!member.def.tags.is_empty()).then(|| site.field(member.into()));
                let chains =
                    site.iter().flat_map(|site| placement.comment(named, &member.def.tags, site));
                placed.push((member, ty, chains.collect::<Vec<_>>(), site));
            } else {
                self.diagnostics.borrow_mut().extend(tags::ignored_in_oneof(member));
            }
        }
        let mut rules = TypeRules::default();
        for (member, ty, chains, site) in placed {
            let (on_parent, checks) =
                self.checks(&placement, &chains).partition::<Vec<_>, _>(|c| c.on_parent);
            rules.own.checks.extend(on_parent);
            let mut value = ValueRules { checks, descents: Vec::new() };
            if ty.is_list() && ty.element().is_some_and(|item| item.pointer) {
                tags::forbid_nil_items(&mut value, ty);
            }
            let semantics =
                Semantics::at(&placement.uses, site.as_ref().map_or("", |site| &site.path), ty);
            let vias: &[_] =
                if ty.named.is_some() { &[Via::Itself] } else { &[Via::Keys, Via::Values] };
            self.descend(&mut value, ty, vias, &semantics, named, member.def.at);
            rules.fields.push((member, value));
        }
        let own_placement = placement.for_own_tags();
        self.finish(placement, &mut rules);

        let mut placement = own_placement;
        let chains = placement.comment(named, &named.def.tags, &site);
        rules.own.checks.extend(self.checks(&placement, &chains));
        let semantics = Semantics::at(&placement.uses, &site.path, site.ty);
        let underlying = Ty { named: None, ..site.ty };
        self.descend(
            &mut rules.own,
            underlying,
            &[Via::Keys, Via::Values],
            &semantics,
            named,
            named.def.at,
        );
        if rules.own.is_opaque(Via::Itself) {
            rules.fields.clear();
            // Upstream generates nothing for such a type unless it has a rule of its own.
            if !rules.own.has_checks() {
                rules.own.descents.clear();
            }
        }
        self.finish(placement, &mut rules);
        self.diagnostics.borrow_mut().extend(tags::check_constants(site.ty, named));
        rules
    }

    fn finish(&self, placement: Placement<'p>, rules: &mut TypeRules<'p>) {
        rules.customs.extend(placement.uses.iter().filter_map(tags::custom_name));
        self.diagnostics.borrow_mut().extend(placement.diagnostics);
    }

    fn checks(
        &self,
        placement: &Placement<'p>,
        chains: &[usize],
    ) -> impl Iterator<Item = Check<'p>> + use<'p> {
        let here = |&index| Here { uses: &placement.uses, index, diagnostics: self.diagnostics };
        let (context, own) =
            chains.iter().map(here).partition::<Vec<_>, _>(|here| here.site.passive);
        let mut checks: Vec<_> = own.into_iter().flat_map(Here::checks).collect();
        // An overlay's rules, like the source's, do not run on a field that is unset.
        let guards = context.into_iter().filter(|_| !checks.is_empty()).flat_map(Here::checks);
        let guards = guards.filter(Check::is_presence_gate);
        let guards: Vec<_> =
            guards.map(|check| Check { silent: true, parts: Vec::new(), ..check }).collect();
        checks.extend(guards);
        checks.sort_by_key(|check| check.lateness);
        checks.into_iter()
    }

    /// Adds the descents from a value of type `ty`, which is declared in `owner` at `at`.
    fn descend(
        &self,
        value: &mut ValueRules<'p>,
        ty: Ty<'p>,
        vias: &[Via],
        semantics: &Semantics<'p>,
        owner: Named<'p>,
        at: Position,
    ) {
        let report = |severity, problem: Problem| {
            let error = Diagnostic::error(&owner.def.file, at, problem.message);
            self.diagnostics.borrow_mut().push(Diagnostic {
                severity,
                help: problem.help,
                ..error
            });
        };
        let is_foreign = |named: Named<'_>| named.def.foreign && self.layer == Layer::Source;
        let is_judged = self.layer == Layer::Source && !ty.named.is_some_and(is_foreign);
        if let Some(problem) = shape_check::refusal(ty).filter(|_| is_judged) {
            return report(Severity::Error, problem);
        }
        if let Some(problem) =
            shape_check::unvisited_items(ty).filter(|_| is_judged && ty.named.is_none())
        {
            report(Severity::Warning, problem);
        }
        for &via in vias {
            let (target, tag) = match via {
                Via::Itself => (Some(ty), "+k8s:opaqueType"),
                Via::Keys => (ty.key(), "+k8s:eachKey=+k8s:opaqueType"),
                Via::Values => (ty.element(), "+k8s:eachVal=+k8s:opaqueType"),
            };
            match target.and_then(|target| target.named).filter(|_| !value.is_opaque(via)) {
                Some(into) if is_foreign(into) => report(
                    Severity::Error,
                    Problem::from(format!("{} is outside the packages being validated", into.name))
                        .help(format!("add `{tag}`, or include its package")),
                ),
                Some(into) => {
                    value.descents.push(Descent { via, into, semantics: semantics.clone() })
                }
                None => {}
            }
        }
    }
}
