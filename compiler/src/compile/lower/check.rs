//! A check: one rule, not yet a closure, with what decides its place in the running order.

use std::rc::Rc;
use std::sync::Arc;

use dv_engine::lowering::{BlockId, RuleId, Step};
use dv_engine::{Lifecycle, RuleSource};

use super::{Lowering, Reporting};

/// Builds a check's closure for one operation and set of options, if it has anything to do there.
pub(crate) type Build<'p> = Rc<dyn Fn(&mut Lowering<'p>, &Reporting) -> Option<Step> + 'p>;

/// What a check is for. Lowering treats presence gates apart, since a walk tests presence itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It examines a value.
    Rule,
    /// It stops its field whenever that is unset, and reports nothing.
    Optional,
    /// It stops its field whenever that is unset, and reports it.
    Required,
    /// It does nothing, but upstream still generates a function for its field.
    Note,
    /// It turns off the rules of a type.
    Opaque(Via),
}

/// A way from a value to the values that are validated by their own type's rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// The value has a named type of its own.
    Itself,
    /// The keys of a map have one.
    Keys,
    /// The items of a list, or the values of a map, have one.
    Values,
}

/// A tag that a check enforces, for `rules explain`.
#[derive(Clone)]
pub(crate) struct Part {
    /// The path from the checked value to where the tag applies, such as `[*].name`.
    pub(crate) below: String,
    pub(crate) source: Arc<RuleSource>,
    pub(crate) mark: Option<Lifecycle>,
}

/// One rule on one value, as a tag asks for it. It becomes a closure once the operation and the
/// options are known.
#[derive(Clone)]
pub(crate) struct TagCheck<'p> {
    pub(crate) role: Role,
    /// A failure stops what comes after it in its cohort.
    pub(crate) gate: bool,
    /// A failure is not reported.
    pub(crate) silent: bool,
    /// The group of checks that its gates can stop, such as those of one `subfield`. It is empty for
    /// the default cohort, whose gates stop every other.
    pub(crate) cohort: String,
    /// The `alpha` or `beta` that its violations carry.
    pub(crate) mark: Option<Lifecycle>,
    /// It marks its errors itself, so a prefix directly around it changes nothing.
    pub(crate) marks_itself: bool,
    /// Upstream passes it to a wrapper by name rather than in a closure, which loses its mark.
    pub(crate) parameterless: bool,
    /// It can make upstream panic, so it must run even where it could report nothing.
    pub(crate) fragile: bool,
    /// How many rounds upstream defers it. Checks run in order of lateness.
    pub(crate) lateness: u8,
    /// It examines the struct or list that holds the tagged value.
    pub(crate) on_parent: bool,
    /// The tag line that it reports. Filled in by the analysis.
    pub(crate) source: Option<Arc<RuleSource>>,
    /// The tags that it enforces. A merged rule, such as a union, has several.
    pub(crate) parts: Vec<Part>,
    pub(crate) build: Build<'p>,
}

impl<'p> TagCheck<'p> {
    /// A check whose closure reports under one rule.
    pub(crate) fn new(build: impl Fn(&mut Lowering<'p>, RuleId) -> Option<Step> + 'p) -> Self {
        Self::composite(move |lowering, reporting| {
            let rule = lowering.rule(reporting);
            build(lowering, rule)
        })
    }

    /// A check that lowers other checks.
    pub(crate) fn composite(
        build: impl Fn(&mut Lowering<'p>, &Reporting) -> Option<Step> + 'p,
    ) -> Self {
        Self {
            role: Role::Rule,
            gate: false,
            silent: false,
            cohort: String::new(),
            mark: None,
            marks_itself: false,
            parameterless: false,
            fragile: false,
            lateness: 0,
            on_parent: false,
            source: None,
            parts: Vec::new(),
            build: Rc::new(build),
        }
    }

    /// A check with no closure.
    pub(crate) fn inert(role: Role) -> Self {
        Self { role, ..Self::composite(|_, _| None) }
    }

    /// Makes its failure stop the rest of its cohort.
    pub(crate) fn gate(self) -> Self {
        Self { gate: true, ..self }
    }

    pub(crate) fn parameterless(self) -> Self {
        Self { parameterless: true, ..self }
    }

    /// Defers it by one round, so that it runs after the plain checks of its value.
    pub(crate) fn late(self) -> Self {
        Self { lateness: self.lateness.max(1), ..self }
    }

    /// Moves it to the struct or list that holds the tagged value, where it runs late.
    pub(crate) fn on_parent(self) -> Self {
        Self { on_parent: true, ..self.late() }
    }

    /// Whether it has a closure, for some operation.
    pub(crate) fn is_rule(&self) -> bool {
        !matches!(self.role, Role::Note | Role::Opaque(_))
    }

    /// Whether it stops its field exactly when that is unset.
    pub(crate) fn is_presence_gate(&self) -> bool {
        matches!(self.role, Role::Optional | Role::Required)
    }

    /// Puts it inside another check, which decides whether and where it runs.
    pub(crate) fn inside(
        self,
        build: impl Fn(&mut Lowering<'p>, &Reporting, &TagCheck<'p>) -> Option<Step> + 'p,
    ) -> Self {
        if !self.is_rule() {
            return self;
        }
        let mut inner = self;
        let mut parts = std::mem::take(&mut inner.parts);
        if inner.parameterless {
            inner.mark = None;
            parts.iter_mut().for_each(|part| part.mark = None);
        }
        let Self { gate, silent, fragile, lateness, on_parent, .. } = inner;
        let source = inner.source.clone();
        let outer = Self::composite(move |lowering, reporting| build(lowering, reporting, &inner));
        Self { gate, silent, fragile, lateness, on_parent, source, parts, ..outer }
    }

    /// Runs it, as a block of its own, on values found at the path `below`.
    pub(crate) fn beneath(
        mut self,
        below: &str,
        build: impl Fn(&mut Lowering<'p>, BlockId) -> Step + 'p,
    ) -> Self {
        self.parts.iter_mut().for_each(|part| part.below.insert_str(0, below));
        self.inside(move |lowering, reporting, inner| {
            let block = lowering.block_of(inner, reporting)?;
            Some(build(lowering, block))
        })
    }
}

/// Splits checks into cohorts in running order: the default one, which may be empty, then the named
/// ones as they first appear, each with its gates in front.
pub(crate) fn cohorts<'c, 'p>(
    checks: impl IntoIterator<Item = &'c TagCheck<'p>>,
) -> Vec<Vec<&'c TagCheck<'p>>> {
    let mut names = vec![""];
    let mut cohorts = vec![Vec::new()];
    for check in checks.into_iter().filter(|check| check.is_rule()) {
        let index = names.iter().position(|name| *name == check.cohort).unwrap_or_else(|| {
            names.push(&check.cohort);
            cohorts.push(Vec::new());
            cohorts.len() - 1
        });
        cohorts[index].push(check);
    }
    cohorts.iter_mut().for_each(|cohort| cohort.sort_by_key(|check| !check.gate));
    cohorts
}
