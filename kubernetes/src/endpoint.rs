//! One built-in kind in one version, as a server handles it.

use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use dv_compiler::{Rules, ir};
use dv_engine::{Input, Program};

use crate::judgement::{Judgement, UNKNOWN_FIELD};
use crate::kind::Kind;
use crate::language::Statement;
use crate::plan::{Plan, Subject};
use crate::refusal::Refusal;
use crate::replay;
use crate::request::{Request, Submission};
use crate::settings::{Settings, SetupError};

/// A built-in kind in one version. Each of its plans is compiled when it is first needed.
pub struct Endpoint {
    rules: Rules,
    settings: Arc<Settings>,
    registration: ir::Kind,
    kind: &'static Kind,
    /// By request.
    plans: [OnceLock<Result<Box<Plan>, SetupError>>; Request::ALL.len()],
}

impl Endpoint {
    pub(crate) fn new(
        rules: &Rules,
        settings: &Arc<Settings>,
        registration: &ir::Kind,
    ) -> Option<Self> {
        let (rules, settings, kind) =
            (rules.clone(), settings.clone(), crate::groups::kind(registration)?);
        Some(Self {
            rules,
            settings,
            registration: registration.clone(),
            kind,
            plans: Default::default(),
        })
    }

    /// The name of its resource, such as `deployments`.
    pub fn plural(&self) -> &'static str {
        self.kind.plural
    }

    /// Whether its objects are in namespaces.
    pub fn is_namespaced(&self) -> bool {
        self.kind.is_namespaced
    }

    /// Whether it has the subresource `/status`.
    pub fn has_status(&self) -> bool {
        self.kind.status.is_some() && self.settings.minor >= self.kind.status_since
    }

    /// The hand-written rules that a request meets, in the order in which they run.
    pub fn explain(&self, request: Request) -> Vec<Statement> {
        let mut statements = Vec::new();
        if request != Request::Status || self.has_status() {
            _ = Plan::new(self.subject(), request, &|_, _, _| {}, |t| statements = t.explain());
        }
        statements
    }

    /// How many hand-written rules a plan that has been compiled so far has.
    pub fn rule_count(&self) -> usize {
        self.plans
            .iter()
            .find_map(|plan| plan.get()?.as_ref().ok())
            .map_or(0, |plan| plan.rule_count())
    }

    /// The programs of its tags that have been compiled so far.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.plans.iter().filter_map(|plan| Some(&plan.get()?.as_ref().ok()?.program))
    }

    /// Judges an object. If a new or stored one has a fault, it also asks whether the server would
    /// give that object a new label, which decides between the consequences `updates` and `edits`.
    #[inline]
    pub fn judge<'a>(
        &'a self,
        arena: &'a Bump,
        submission: Submission<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let Submission { request, new, old } = submission;
        if let (Request::Replay, Some(old)) = (request, old) {
            return self.replay(arena, new, old);
        }
        let outcome = self.plan(request)?.judge(arena, new, old)?;
        // An update keeps, and so validates, what a create drops or fills in.
        let is_suspect = request == Request::Stored && outcome.may_hide_faults;
        let mut judgement = outcome.judgement();
        if old.is_none() && (is_suspect || judgement.is_refused()) {
            let relabel = self.plan(Request::Update)?.judge_unchanged(arena, new)?;
            judgement.learn_from_relabel(relabel, request == Request::Stored);
        }
        Ok(judgement)
    }

    fn replay<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Input<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let plan = self.plan(Request::Replay)?;
        let outcome = plan.judge(arena, new, Some(old))?;
        let (stored, mut judgement) = (*outcome.old, outcome.judgement());
        match replay::request(
            self.kind.name,
            self.has_status(),
            judgement.object.view(),
            plan.program.reader(arena).view(stored),
        ) {
            Some(Request::Status) => {
                judgement = self.plan(Request::Status)?.judge(arena, new, Some(old))?.judgement()
            }
            Some(_) => {}
            None => judgement.objections.retain(|it| {
                it.violation.rule.check == "tag"
                    && !replay::is_unvalidated(&it.violation, self.kind.name)
            }),
        }
        judgement.objections.retain(|it| it.violation.origin != UNKNOWN_FIELD);
        Ok(judgement)
    }

    #[inline(always)]
    pub(crate) fn plan(&self, request: Request) -> Result<&Plan, Refusal> {
        match self.plans[request as usize].get() {
            Some(Ok(plan)) => Ok(plan),
            _ => self.compile(request),
        }
    }

    #[cold]
    fn compile(&self, request: Request) -> Result<&Plan, Refusal> {
        if request == Request::Status && !self.has_status() {
            return Err(Refusal::NotServed(format!("{} has no /status", self.kind.name)));
        }
        let compile = || Plan::new(self.subject(), request, &|_, _, _| {}, |_| {}).map(Box::new);
        Ok(self.plans[request as usize].get_or_init(compile).as_deref().map_err(Clone::clone)?)
    }

    fn subject(&self) -> Subject<'_> {
        let Self { rules, settings, registration, kind, .. } = self;
        let version = registration.api_version.rsplit('/').next().unwrap_or_default();
        Subject { rules, settings, kind, version, type_name: &registration.ty }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::{BTreeMap, BTreeSet};

    use dv_compiler::builtin;

    use super::*;

    /// A function that takes its caller's position has none of its own once it is passed as a value.
    #[test]
    fn every_rule_cites_a_file_of_this_crate() {
        let rules = builtin::rules(builtin::NEWEST).unwrap();
        let settings = Arc::new(Settings::of(&rules));
        let endpoints = rules.kinds().iter().filter_map(|it| Endpoint::new(&rules, &settings, it));
        let requests = [Request::Create, Request::Update, Request::Status];
        let statements = endpoints.flat_map(|it| requests.map(|request| it.explain(request)));
        let is_astray = |statement: &Statement| {
            let (file, _) = statement.position.split_once(':').unwrap();
            !std::path::Path::new(file.trim_start_matches("dv-kubernetes/")).is_file()
        };
        let astray: BTreeSet<_> =
            statements.flatten().filter(is_astray).map(|it| it.text).collect();
        assert_eq!(astray, BTreeSet::new());
    }

    /// A row whose field is unknown is left out, which must never happen because of a slip.
    #[test]
    fn every_name_in_a_rule_is_known_to_some_release() {
        let names = RefCell::new(BTreeMap::new());
        let watcher = |location, name, is_known| {
            *names.borrow_mut().entry((location, name)).or_insert(false) |= is_known
        };
        for (release, all_gates) in builtin::releases().flat_map(|it| [(it, false), (it, true)]) {
            let rules = builtin::rules(release).unwrap();
            let mut settings = Settings::of(&rules);
            let gates = rules.heading().options.keys().map(|gate| (gate.clone(), all_gates));
            (settings.gives_advice, settings.given_gates) = (true, gates.collect());
            let settings = Arc::new(settings);
            for endpoint in
                rules.kinds().iter().filter_map(|it| Endpoint::new(&rules, &settings, it))
            {
                for request in [Request::Create, Request::Update, Request::Status, Request::Stored]
                {
                    Plan::new(endpoint.subject(), request, &watcher, |_| {}).unwrap();
                }
            }
        }
        let names = names.take();
        let unknown = names.iter().filter(|(_, is_known)| !**is_known);
        let unknown: Vec<_> =
            unknown.map(|((location, name), _)| format!("{location}: {name}")).collect();
        assert!(!names.is_empty() && unknown.is_empty(), "unknown names:\n{}", unknown.join("\n"));
    }
}
