//! Turns the tags of each type into checks, in upstream's order, and finds what is wrong with them.
//!
//! Nothing here depends on the operation or the options: lowering decides those.
//!
//! The modules form layers, each using only those before it: `resolve`, `lower`, `tags`, and this one.

mod shape_check;
mod tagged;

use std::cell::RefCell;

use ahash::AHashMap;

use self::shape_check::Contents;
pub(crate) use self::shape_check::oversized;
use self::tagged::TaggedTypes;
pub(crate) use self::tagged::{near_tags, with_holders};
use crate::compile::lower::{Analysis, Descent, Semantics, TagCheck, TypeRules, ValueRules, Via};
use crate::compile::tags::{self, Here, Layer, Placement, Problem, Site};
use crate::pack::ir::{Pack, Position, Type};
use crate::pack::resolve::{Member, Named, Ty};
use crate::{Diagnostic, Severity};

impl<'p> Analysis<'p> {
    /// One layer of the `+k8s:` rules of `types`, which must include every type that they name.
    pub(crate) fn of_tags(
        pack: &'p Pack,
        types: &[Named<'p>],
        layer: Layer,
        found: &mut Vec<Diagnostic>,
    ) -> Self {
        let diagnostics = RefCell::new(Vec::new());
        let tagged = TaggedTypes::new(types);
        let analyser = Analyser { pack, layer, tagged, diagnostics: &diagnostics };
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
        let mut edges = Vec::new();
        let mut checked = Vec::new();
        for (&name, rules) in &types {
            let descents = rules.values().flat_map(|value| &value.descents);
            edges.extend(descents.map(|descent| (name, descent.into.name)));
            checked.extend(rules.values().any(ValueRules::has_checks).then_some(name));
        }
        let live = with_holders(checked, edges);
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
    tagged: TaggedTypes<'d, 'p>,
    diagnostics: &'d RefCell<Vec<Diagnostic>>,
}

impl<'p> Analyser<'_, 'p> {
    fn rules(&self, named: Named<'p>) -> TypeRules<'p> {
        let site = Site::of_type(Ty::named(self.pack, named), named.split().1);
        let mut placement = Placement::new(self.layer);
        let mut placed = Vec::new();
        for member in named.members().filter(|member| member.may_lead_to_rules()) {
            if member.def.oneof.is_empty() {
                let (site, ty) = (&site, site.ty.resolve(&member.def.ty));
                let site = (!member.def.tags.is_empty()).then(|| site.field(member.into()));
                let chains =
                    site.iter().flat_map(|site| placement.comment(named, &member.def.tags, site));
                placed.push((member, ty, chains.collect::<Vec<_>>(), site));
            } else {
                self.warn_about_oneof(member);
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
            let declared = Declaration { owner: named, at: member.def.at, ty: &member.def.ty };
            self.descend(&mut value, ty, vias, &semantics, declared);
            if value.checks.is_empty() && self.is_optional_by_default(named, ty) {
                value.checks.push(tags::optional(ty));
            }
            rules.fields.push((member, value));
        }
        let own_placement = placement.for_own_tags();
        self.finish(placement, &mut rules);

        let mut placement = own_placement;
        let chains = placement.comment(named, &named.def.tags, &site);
        rules.own.checks.extend(self.checks(&placement, &chains));
        let semantics = Semantics::at(&placement.uses, &site.path, site.ty);
        if let Some(underlying) = &named.def.underlying {
            let declared = Declaration { owner: named, at: named.def.at, ty: underlying };
            let (ty, vias) = (Ty { named: None, ..site.ty }, [Via::Keys, Via::Values]);
            self.descend(&mut rules.own, ty, &vias, &semantics, declared);
        }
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
    ) -> impl Iterator<Item = TagCheck<'p>> + use<'p> {
        let here = |&index| Here { uses: &placement.uses, index, diagnostics: self.diagnostics };
        let (context, own) =
            chains.iter().map(here).partition::<Vec<_>, _>(|here| here.site.passive);
        let mut checks: Vec<_> = own.into_iter().flat_map(Here::checks).collect();
        // An overlay's rules, like the source's, do not run on a field that is unset.
        let guards = context.into_iter().filter(|_| !checks.is_empty()).flat_map(Here::checks);
        let guards = guards.filter(TagCheck::is_presence_gate);
        let guards: Vec<_> =
            guards.map(|check| TagCheck { silent: true, parts: Vec::new(), ..check }).collect();
        checks.extend(guards);
        checks.sort_by_key(|check| check.lateness);
        checks.into_iter()
    }

    /// Whether an untagged field of type `ty` in `owner` may be nil although its type has rules.
    ///
    /// Upstream's code would panic there, so its linter refuses the package unless told not to. An
    /// author who merely uses a type such as `metav1.Condition` has not asked for that.
    fn is_optional_by_default(&self, owner: Named<'p>, ty: Ty<'p>) -> bool {
        self.layer == Layer::Source
            && ty.pointer
            && !owner.is_kubernetes()
            && !owner.def.nolint
            && ty.named.is_some_and(|held| self.tagged.only_inherits(held.name))
    }

    /// Warns about the rules on and behind a member of a `oneof`, which validation never enters.
    fn warn_about_oneof(&self, member: Member<'p>) {
        self.diagnostics.borrow_mut().extend(tags::ignored_in_oneof(member));
        let Member { owner, def, .. } = member;
        if !tagged::is_opaque(&def.tags)
            && let Some(held) = self.tagged.rules_within(&def.ty)
        {
            let problem = Problem::from(format!(
                "the rules of {held} do not run on `{}`, which is a member of a oneof",
                def.json
            ));
            let help = "use `optional` fields tagged `+k8s:unionMember`, which are the same on the \
                        wire, or tag this one `+k8s:opaqueType` to leave it unchecked";
            let declared = Declaration { owner, at: def.at, ty: &def.ty };
            self.report(declared, Severity::Warning, problem.help(help));
        }
    }

    fn report(&self, declared: Declaration<'p>, severity: Severity, problem: Problem) {
        let error = Diagnostic::error(&declared.owner.def.file, declared.at, problem.message);
        self.diagnostics.borrow_mut().push(Diagnostic { severity, help: problem.help, ..error });
    }

    /// Whether validation can go into a value of type `ty`. If it cannot, that is an error only
    /// where a rule would be lost.
    fn can_enter(&self, value: &ValueRules<'p>, ty: Ty<'p>, declared: Declaration<'p>) -> bool {
        let Some(refusal) = shape_check::refusal(ty) else {
            if let Some(problem) = shape_check::unvisited_items(ty, &self.tagged) {
                self.report(declared, Severity::Warning, problem);
            }
            return true;
        };
        let is_opaque = value.is_opaque(Via::Itself) || value.is_opaque(Via::Values);
        let hides_rules = !is_opaque && self.tagged.rules_within(declared.ty).is_some();
        match refusal.contents {
            Contents::Undefined => self.report(declared, Severity::Error, refusal.problem),
            _ if value.has_checks() || hides_rules => {
                self.report(declared, Severity::Error, refusal.problem);
            }
            Contents::Unknown if !is_opaque => {
                let help = "the tags of the types within it, if they have any, do not run";
                self.report(declared, Severity::Note, refusal.problem.help(help));
            }
            _ => {}
        }
        false
    }

    /// Adds the descents from a value of type `ty`.
    fn descend(
        &self,
        value: &mut ValueRules<'p>,
        ty: Ty<'p>,
        vias: &[Via],
        semantics: &Semantics<'p>,
        declared: Declaration<'p>,
    ) {
        let is_foreign = |named: Named<'_>| named.def.foreign && self.layer == Layer::Source;
        let is_judged = self.layer == Layer::Source && !ty.named.is_some_and(is_foreign);
        if is_judged && !self.can_enter(value, ty, declared) {
            return;
        }
        for &via in vias {
            let (target, tag) = match via {
                Via::Itself => (Some(ty), "+k8s:opaqueType"),
                Via::Keys => (ty.key(), "+k8s:eachKey=+k8s:opaqueType"),
                Via::Values => (ty.element(), "+k8s:eachVal=+k8s:opaqueType"),
            };
            match target.and_then(|target| target.named).filter(|_| !value.is_opaque(via)) {
                Some(into) if !is_foreign(into) => {
                    value.descents.push(Descent { via, into, semantics: semantics.clone() })
                }
                Some(into) if self.tagged.has_rules(into.name) => {
                    let message = format!("{} is outside the packages being validated", into.name);
                    let help = format!("add `{tag}`, or include its package");
                    self.report(declared, Severity::Error, Problem::from(message).help(help));
                }
                _ => {}
            }
        }
    }
}

/// A field or a typedef: where it is written, and the type that it spells.
#[derive(Clone, Copy)]
struct Declaration<'p> {
    owner: Named<'p>,
    at: Position,
    ty: &'p Type,
}
