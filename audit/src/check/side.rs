//! One kind under one server: puts an object to whatever judges it, and words the answers.

use std::collections::BTreeSet;
use std::sync::Arc;

use bumpalo::Bump;
use dv_compiler::Families;
use dv_engine::{Input, Program, Validated};
use dv_kubernetes::{
    CustomKind, Endpoint, Judgement, Objection, Refusal, Request, Route, Server, Submission,
    TaggedType, Unreadable, VersionWarning,
};

use super::catalog::{Catalog, Target};
use super::crds::Definitions;
use super::disclose;
use super::object::{Object, Origin};
use crate::error::Error;
use crate::finding::{Check, Finding};
use crate::limits;
use crate::options::Options;

pub(super) struct Side {
    pub(super) route: Route,
    pub(super) crds: Definitions,
    /// The release, if the rules are those of one.
    pub(super) release: Option<String>,
    /// A built-in kind's whole verdict, if that is asked for.
    endpoint: Option<Arc<Endpoint>>,
    /// The kind's Go or proto type, which its tags judge where there is no endpoint.
    tagged: Option<TaggedType>,
    is_built_in: bool,
    version_warning: Option<VersionWarning>,
}

/// The findings under one server, and the object if it could be decoded.
#[derive(Default)]
pub(super) struct Assessment<'a> {
    pub(super) findings: Vec<Finding>,
    pub(super) object: Option<Validated<'a>>,
}

/// An assessment under way.
struct Assessor<'c, 'a> {
    options: &'c Options,
    target: &'c Target,
    origin: Origin<'c>,
    submission: Submission<'a>,
    so_far: Assessment<'a>,
}

impl Side {
    pub(super) fn new(
        catalog: &Catalog<'_>,
        server: &Server,
        api_version: &str,
        name: &str,
        is_earlier: bool,
    ) -> Self {
        let (options, rules) = (catalog.options, server.rules());
        let (route, type_name) = match api_version {
            "" => (Route::Served, Some(name)),
            _ => (
                server.route(api_version, name),
                rules.kind(api_version, name).map(|kind| &*kind.ty),
            ),
        };
        let families = Families {
            tags: options.runs(Check::Tag),
            metadata: options.runs(Check::Metadata),
            list_keys: options.runs(Check::ListKey),
        };
        let wants_endpoint = options.runs(Check::Server) || options.runs(Check::Deprecation);
        Self {
            route,
            crds: catalog.crds.of_kind(options, server, api_version, name, is_earlier),
            release: rules.heading().release.clone(),
            endpoint: server.endpoint(api_version, name).filter(|_| wants_endpoint).cloned(),
            tagged: type_name
                .and_then(|name| server.tagged_type(name, families, &catalog.subresource)),
            is_built_in: !api_version.is_empty()
                && type_name.is_some_and(|name| name.starts_with("k8s.io/")),
            version_warning: server.version_warning(api_version, name),
        }
    }

    #[inline]
    pub(super) fn assess<'a>(
        &'a self,
        catalog: &Catalog<'_>,
        target: &Target,
        object: &Object<'a>,
        arena: &'a Bump,
    ) -> Result<Assessment<'a>, Error> {
        let (options, (submission, is_routed)) =
            (catalog.options, object.submission(&catalog.subresource));
        let mut assessor = Assessor {
            options,
            target,
            origin: object.origin,
            submission,
            so_far: Assessment::default(),
        };
        if self.route != Route::Served && submission.request != Request::Replay {
            assessor.object_to(self.route.objection(&target.api_version, object.key().is_some()));
        }
        // The server's own bookkeeping is only ever decoded.
        let is_internal = object.key().is_some_and(|key| key.is_internal());
        if let Some(endpoint) = self.endpoint.as_ref().filter(|_| is_routed && !is_internal) {
            assessor.take(endpoint.judge(arena, submission), |_| true)?;
            if let (Some(warning), Some(decoded)) = (&self.version_warning, assessor.so_far.object)
            {
                assessor.object_to(warning.about(submission.request, decoded));
            }
            return Ok(assessor.so_far);
        }
        let wants_crd = !matches!(object.input, Input::Protobuf(_))
            && (self.tagged.is_none() || options.runs(Check::Crd));
        let custom = self.crds.of(object.key()).filter(|_| wants_crd);
        if let Some(custom) = custom {
            assessor.put_to_crd(custom, arena, is_routed, self.tagged.is_some())?;
        }
        match &self.tagged {
            Some(tagged) => assessor.take(tagged.judge(arena, submission), |_| !is_internal)?,
            None if custom.is_none() && assessor.so_far.findings.is_empty() => {
                assessor.so_far.findings.push(self.no_rules(target, object.input));
            }
            None => {}
        }
        if self.tagged.is_some() && custom.is_none() && !is_internal && options.runs(Check::Server)
        {
            assessor.so_far.findings.extend(self.beyond_tags(catalog, target, object, is_routed));
        }
        Ok(assessor.so_far)
    }

    /// Whether its type can decode `input`.
    pub(super) fn decodes(&self, arena: &Bump, input: Input<'_>) -> bool {
        let program = self.tagged.as_ref().and_then(|tagged| tagged.program(true).ok());
        program.is_some_and(|program| program.reader(arena).scan(program.root(), input).is_ok())
    }

    /// How many rules can fail an object of this kind.
    pub(super) fn rule_count(&self) -> usize {
        let whole = self.endpoint.iter().flat_map(|endpoint| endpoint.programs().take(1));
        let tagged = self.tagged.iter().flat_map(|tagged| tagged.programs().take(1));
        let rules = whole.chain(tagged).chain(self.crds.programs()).flat_map(Program::rules);
        let is_own = |check| [Check::Tag.name(), Check::Crd.name()].contains(&check);
        let sources =
            rules.filter(|rule| !rule.silent && is_own(rule.source.check)).map(|rule| &rule.source);
        sources.collect::<BTreeSet<_>>().len()
            + self.endpoint.as_ref().map_or(0, |it| it.rule_count())
    }

    fn no_rules(&self, target: &Target, input: Input<'_>) -> Finding {
        let version = &target.api_version;
        match (&self.route, input) {
            (Route::Custom, Input::Protobuf(_)) => Finding::unchecked(
                format!("no rules define this kind in {version}"),
                Some("pass its Go types as --rules"),
            ),
            (Route::Custom, _) => Finding::unchecked(
                format!("a custom resource of {version} with no CRD"),
                Some("pass --crds"),
            ),
            _ => Finding::unchecked(format!("this release has no such kind in {version}"), None),
        }
    }

    /// What the server would check that the type's tags do not stand for.
    fn beyond_tags(
        &self,
        catalog: &Catalog<'_>,
        target: &Target,
        object: &Object<'_>,
        is_routed: bool,
    ) -> Option<Finding> {
        let Target { api_version, kind, .. } = target;
        if self.is_built_in {
            let is_refused =
                object.key().is_none() && self.route != Route::Served || self.route == Route::Gone;
            let place = if is_routed { api_version } else { &catalog.subresource };
            let remedy = matches!(self.route, Route::Removed(_))
                .then_some("rewrite it in the version that is served");
            return (!is_refused).then(|| {
                Finding::unchecked(
                    format!("dv lacks the server's rules for {kind} in {place}"),
                    remedy,
                )
            });
        }
        let needs_crd = catalog.is_custom(api_version, kind) && !self.tagged.as_ref()?.has_tags();
        let reason = || {
            format!(
                "a custom resource of {api_version} with no CRD, whose Go types have no validation tags"
            )
        };
        needs_crd.then(|| Finding::unchecked(reason(), Some("pass --crds")))
    }
}

impl<'a> Assessor<'_, 'a> {
    fn put_to_crd(
        &mut self,
        custom: &'a CustomKind,
        arena: &'a Bump,
        is_routed: bool,
        has_type: bool,
    ) -> Result<(), Error> {
        let request = self.submission.request;
        let objection =
            custom.version_objection(matches!(request, Request::Stored | Request::Replay));
        if objection.is_some()
            && self.options.runs(Check::StoredVersion)
            && request != Request::Replay
        {
            self.object_to(objection);
        } else if !is_routed {
            self.so_far
                .findings
                .push(Finding::unchecked("its CRD has no schema for this subresource", None));
        } else {
            let mut answer = custom.judge(arena, self.submission);
            match &mut answer {
                // The kind's own type reports these.
                Err(Refusal::Unreadable(_)) if has_type => return Ok(()),
                Ok(judgement) if !self.options.runs(Check::Crd) => judgement.unchecked.clear(),
                _ => {}
            }
            self.take(answer, |it| !has_type || it.violation.rule.check == Check::Crd.name())?;
        }
        Ok(())
    }

    /// Adds what a judge has said, of whose objections only those that `counts` are of interest.
    #[inline]
    fn take(
        &mut self,
        answer: Result<Judgement<'a>, Refusal>,
        counts: impl Fn(&Objection) -> bool,
    ) -> Result<(), Error> {
        match answer {
            Ok(mut judgement) => {
                self.so_far.object = Some(judgement.object);
                if !(judgement.objections.is_empty() && judgement.unchecked.is_empty()) {
                    judgement.objections.retain(|it| counts(it) && self.is_asked(it));
                    self.word(judgement);
                }
            }
            Err(Refusal::Setup(error)) => return Err(Error::Usage(error.to_string())),
            Err(Refusal::Unreadable(Unreadable::Undecodable(error))) => {
                self.so_far.findings.push(self.origin.explain(error))
            }
            Err(Refusal::Unreadable(why)) => {
                self.so_far.findings.push(Finding::undecodable(why.to_string()))
            }
            Err(other) => self.so_far.findings.push(Finding::unchecked(other.to_string(), None)),
        }
        Ok(())
    }

    #[cold]
    fn word(&mut self, mut judgement: Judgement<'_>) {
        judgement.merge_twins();
        self.object_to(judgement.objections);
        let (limit, mib) = (limits::VIOLATIONS_PER_OBJECT, limits::VIOLATION_TEXT_BYTES >> 20);
        let cut = judgement.truncated.then(|| {
            format!("violations past the limit of {limit}, or of {mib} MiB of text, are not listed")
        });
        let reasons = judgement.unchecked.into_iter().chain(cut);
        self.so_far.findings.extend(reasons.map(|reason| Finding::unchecked(reason, None)));
    }

    fn object_to(&mut self, objections: impl IntoIterator<Item = Objection>) {
        for objection in objections {
            if self.is_asked(&objection) {
                let breach = disclose::breach(
                    objection.violation,
                    self.target.kind == "Secret",
                    self.options.show_values,
                );
                self.so_far.findings.push(Finding::violation(breach, objection.consequence));
            }
        }
    }

    fn is_asked(&self, objection: &Objection) -> bool {
        let check = Check::of(&objection.violation.rule);
        // The other checks never look at the old object, and have had their say on the live one.
        let is_replayed = matches!(check, Check::Tag | Check::Server | Check::Crd);
        self.options.runs(check) && (is_replayed || self.submission.request != Request::Replay)
    }
}
