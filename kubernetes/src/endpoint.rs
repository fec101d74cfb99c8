//! One built-in kind in one version, as a server handles it.

use std::sync::OnceLock;

use bumpalo::Bump;
use dv_compiler::ir;
use dv_engine::Input;

use crate::judgement::{Judgement, Unreadable};
use crate::kind::Kind;
use crate::language::Statement;
use crate::plan::{Plan, Request, Subject};
use crate::server::Server;

/// The plans of one kind and version. Each is compiled when it is first needed.
#[derive(Default)]
pub(crate) struct Plans {
    pub(crate) kind: OnceLock<Option<&'static Kind>>,
    by_request: [OnceLock<Result<Box<Plan>, String>>; Request::ALL.len()],
}

/// A built-in kind in one version, whose rules dv has.
#[derive(Clone, Copy)]
pub struct Endpoint<'s> {
    pub(crate) server: &'s Server,
    pub(crate) registration: &'s ir::Kind,
    pub(crate) kind: &'static Kind,
    pub(crate) plans: &'s Plans,
}

impl<'s> Endpoint<'s> {
    /// The name of its resource, such as `deployments`.
    pub fn plural(self) -> &'static str {
        self.kind.plural
    }

    /// Whether its objects are in namespaces.
    pub fn is_namespaced(self) -> bool {
        self.kind.is_namespaced
    }

    /// Whether the server takes requests in this version.
    pub fn is_served(self) -> bool {
        let ir::Kind { api_version, removed, .. } = self.registration;
        !removed && self.server.settings.is_switched_on(api_version, self.plural())
    }

    /// The hand-written rules that a request meets, in the order in which they run.
    pub fn explain(self, request: Request) -> Vec<Statement> {
        self.plan(request).map(Plan::explain).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn plan(self, request: Request) -> Result<&'s Plan, &'s str> {
        let compile = || Plan::new(self.subject(), request, false).map(Box::new);
        self.plans.by_request[request as usize]
            .get_or_init(compile)
            .as_deref()
            .map_err(|why| &**why)
    }

    pub(crate) fn subject(self) -> Subject<'s> {
        let Server { rules, settings, .. } = self.server;
        let version = self.registration.api_version.rsplit('/').next().unwrap_or_default();
        Subject { rules, settings, kind: self.kind, version, type_name: &self.registration.ty }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// A row whose field is unknown is left out, which must never happen because of a slip.
    #[test]
    fn every_name_in_a_rule_is_known_to_some_release() {
        let mut names = BTreeMap::new();
        for (release, all_gates) in
            dv_compiler::builtin::releases().flat_map(|it| [(it, false), (it, true)])
        {
            let mut server = Server::release(release).unwrap();
            server.settings.gives_advice = true;
            server.settings.gates.values_mut().for_each(|is_on| *is_on = all_gates);
            let kinds = server.rules.pack().kinds.iter();
            for endpoint in kinds.filter_map(|kind| server.endpoint(&kind.api_version, &kind.kind))
            {
                let plans =
                    Request::ALL.map(|request| Plan::new(endpoint.subject(), request, true));
                for binding in plans.into_iter().flatten().flat_map(|plan| plan.steps.bindings) {
                    *names.entry((binding.location, binding.name)).or_insert(false) |=
                        binding.is_known;
                }
            }
        }
        let unknown = names.iter().filter(|(_, is_known)| !**is_known);
        let unknown: Vec<_> =
            unknown.map(|((location, name), _)| format!("{location}: {name}")).collect();
        assert!(!names.is_empty() && unknown.is_empty(), "unknown names:\n{}", unknown.join("\n"));
    }
}
