//! Lowers checks to the engine's flat graph, for one operation and one set of options.
//!
//! Whatever cannot fail under those is left out: on create there are no update rules, and a branch
//! of `ifEnabled` that is off does not exist. Only fields that a closure reads are recorded.

mod check;
mod custom;
mod getter;
mod pairing;
mod shapes;
mod type_rules;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dv_engine::lowering::{BlockId, GraphBuilder, Rule, RuleId, Step, call};
use dv_engine::schema::Shape;
use dv_engine::{Lifecycle, Operation, Program, RuleSource};

pub(crate) use check::{Part, Role, TagCheck, Via, cohorts};
pub(crate) use getter::Getter;
pub(crate) use pairing::Semantics;
use shapes::Shapes;
pub(crate) use type_rules::{Analysis, Descent, TypeRules, ValueRules};

use crate::pack::ir::Language;
use crate::pack::resolve::{Member, Route, Ty};
use crate::{Compiled, Config};

/// What Go says when generated code follows a nil pointer.
pub(crate) const NIL_DEREFERENCE: &str =
    "runtime error: invalid memory address or nil pointer dereference";

/// How the failures of the check being lowered are reported. Outer checks decide for inner ones.
#[derive(Clone, Default)]
pub(crate) struct Reporting {
    pub(crate) source: Arc<RuleSource>,
    pub(crate) mark: Option<Lifecycle>,
    pub(crate) gate: bool,
    pub(crate) silent: bool,
    pub(crate) flagged: bool,
}

/// A program under construction.
pub(crate) struct Lowering<'p> {
    pub(crate) config: &'p Config,
    pub(crate) graph: GraphBuilder,
    pub(crate) missing_customs: BTreeSet<String>,
    /// The pack's own values for the options.
    defaults: &'p BTreeMap<String, bool>,
    root: Ty<'p>,
    root_shape: Shape,
    shapes: Shapes<'p>,
    undefined_options: BTreeSet<String>,
    requested: Vec<custom::Requested<'p>>,
}

/// The steps of a list of checks: the default cohort's gates, and what they guard.
struct Steps {
    gates: Vec<Step>,
    rest: Vec<Step>,
}

impl<'p> Lowering<'p> {
    pub(crate) fn new(
        root: Ty<'p>,
        config: &'p Config,
        defaults: &'p BTreeMap<String, bool>,
    ) -> Self {
        let mut shapes = Shapes::new(root.pack, config.defaults);
        let root_shape = shapes.describe(root);
        let (graph, missing_customs, undefined_options, requested) = Default::default();
        Self {
            config,
            graph,
            missing_customs,
            defaults,
            root,
            root_shape,
            shapes,
            undefined_options,
            requested,
        }
    }

    pub(crate) fn finish(mut self, passes: Vec<BlockId>) -> Compiled {
        self.define_requested();
        let language = self.root.named.map_or(Language::Go, |named| named.def.language);
        let (schema, graph) = (self.shapes.finish(language), self.graph.finish());
        let program = Program::new(schema, self.root_shape, graph, passes, self.config.operation);
        Compiled {
            program: program.with_limit(self.config.max_violations),
            undefined_options: self.undefined_options.into_iter().collect(),
            missing_customs: self.missing_customs.into_iter().collect(),
        }
    }

    pub(crate) fn is_update(&self) -> bool {
        self.config.operation == Operation::Update
    }

    /// Whether no rule is to report on this field, because requests have no say in it.
    pub(crate) fn skips(&self, member: Member<'_>) -> bool {
        self.config.skip_output_only && member.def.output_only
    }

    pub(crate) fn presence_of(&self, member: Member<'p>) -> Option<dv_engine::lowering::Presence> {
        self.shapes.presence_of(member)
    }

    /// The value of an option: the caller's, or else the pack's default.
    pub(crate) fn option(&mut self, name: &str) -> Option<bool> {
        let value = self.config.options.get(name).or(self.defaults.get(name)).copied();
        if value.is_none() {
            self.undefined_options.insert(name.to_owned());
        }
        value
    }

    pub(crate) fn rule(&mut self, reporting: &Reporting) -> RuleId {
        let Reporting { source, mark, gate, silent, flagged } = reporting.clone();
        self.graph.rule(Rule { source, lifecycle: mark.unwrap_or_default(), gate, silent, flagged })
    }

    /// Has a field recorded, and returns what reads it.
    pub(crate) fn getter(&mut self, route: &Route<'p>) -> Getter {
        let members = route.through.iter().chain([&route.member]);
        let slots = members.map(|&member| self.shapes.record(member)).collect::<Option<_>>();
        Getter { slots: slots.unwrap_or_default() }
    }

    /// The closure of a check that stands within another.
    pub(crate) fn step_of(&mut self, check: &TagCheck<'p>, outer: &Reporting) -> Option<Step> {
        let source = check.source.clone().unwrap_or_else(|| outer.source.clone());
        (check.build)(self, &Reporting { source, mark: outer.mark.or(check.mark), ..*outer })
    }

    /// The same as a block, which stops if the check is a gate and fires.
    pub(crate) fn block_of(&mut self, check: &TagCheck<'p>, outer: &Reporting) -> Option<BlockId> {
        let step = self.step_of(check, outer)?;
        self.graph.block(vec![step], Vec::new())
    }

    /// Lowers the checks of one value, followed by `after`.
    fn steps<'c>(
        &mut self,
        checks: impl IntoIterator<Item = &'c TagCheck<'p>>,
        after: Vec<Step>,
    ) -> Steps
    where
        'p: 'c,
    {
        let cohorts = cohorts(checks);
        let mut named = Vec::new();
        for cohort in &cohorts[1..] {
            let Steps { gates, rest } = self.cohort(cohort, Vec::new());
            named.extend(self.graph.block(gates, rest).map(call));
        }
        named.extend(after);
        self.cohort(&cohorts[0], named)
    }

    fn cohort(&mut self, cohort: &[&TagCheck<'p>], after: Vec<Step>) -> Steps {
        let mut lower = |check: &TagCheck<'p>| {
            let TagCheck { gate, silent, .. } = *check;
            self.step_of(check, &Reporting { gate, silent, flagged: gate, ..Reporting::default() })
        };
        let (gates, others) = cohort.split_at(cohort.partition_point(|check| check.gate));
        let rest: Vec<_> = others.iter().filter_map(|check| lower(check)).chain(after).collect();
        // A silent gate matters only for what it guards.
        let needed =
            gates.iter().filter(|check| !check.silent || check.fragile || !rest.is_empty());
        Steps { gates: needed.filter_map(|check| lower(check)).collect(), rest }
    }
}
