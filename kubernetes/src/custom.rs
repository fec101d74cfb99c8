//! The resources of one CRD in one version, as a server handles them.

use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use dv_compiler::crd::{Arrival, Crd, CrdConfig, CrdError, CrdVersion, PRUNED};
use dv_engine::{Input, Lifecycle, Operation, PathStep, Program, Verdict, Violation};

use crate::common::lifecycle::generated_name;
use crate::common::schema_releases::{FIRST_TO_NAME_SHORTFALLS, naming_shortfalls};
use crate::judgement::{Consequence, Judgement, Objection, Unreadable};
use crate::refusal::Refusal;
use crate::request::{Request, Submission};
use crate::route::unserved;

/// A kind that a CRD defines. Each of its programs is compiled when it is first needed, so a CRD
/// that cannot be compiled costs only its own resources their check.
pub struct CustomKind {
    crd: Arc<Crd>,
    /// The version that the objects are written in.
    version: String,
    options: CustomOptions,
    /// By request.
    programs: [OnceLock<Result<Program, CrdError>>; Request::ALL.len()],
    /// For the request that only adds a label.
    relabel: OnceLock<Result<Program, CrdError>>,
    /// For a stored object in the version that it will be stored in next.
    as_storage_version: OnceLock<Result<Program, CrdError>>,
}

/// What is asked of a [`CustomKind`].
#[derive(Clone, Copy, Debug)]
pub struct CustomOptions {
    /// The server's [`minor`](crate::Server::minor) version.
    pub minor: u32,
    /// Metadata is checked too. As in the server, some faults there keep CEL rules from running.
    pub checks_metadata: bool,
    /// A request with a field that the schema does not list is refused.
    pub is_strict: bool,
    /// The CRD is not the one that the stored objects were written under.
    pub is_incoming: bool,
}

impl CustomKind {
    /// The resources of `crd` that are written in `version`, such as `v1`.
    pub fn new(crd: Arc<Crd>, version: &str, options: CustomOptions) -> Self {
        let (programs, relabel, as_storage_version) = Default::default();
        Self { crd, version: version.to_owned(), options, programs, relabel, as_storage_version }
    }

    /// The programs that have been compiled so far.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().filter_map(|program| program.get()?.as_ref().ok())
    }

    /// What is wrong with the version itself, for an object in a store or for one that is sent.
    pub fn version_objection(&self, is_stored: bool) -> Option<Objection> {
        let (name, version) = (&self.crd.name, &self.version);
        if self.crd.version(version).is_some_and(|own| own.served || is_stored) {
            return None;
        }
        let (origin, consequence, rule) = match is_stored {
            true => (
                "undecodable-version",
                Consequence::Reads,
                format!("stored as {version}, which its CRD no longer has"),
            ),
            false => (
                "unserved-version",
                Consequence::Updates,
                format!("its CRD does not serve {version}"),
            ),
        };
        let served: Vec<_> =
            self.crd.versions.iter().filter(|it| it.served).map(|it| &*it.name).collect();
        let detail = format!("{name} serves [{}], not {version}", served.join(", "));
        Some(unserved(["stored-version", origin, "apiVersion"], rule, detail, consequence))
    }

    /// Judges an object, and asks what else the server would refuse if it has a fault.
    #[inline]
    pub fn judge<'a>(
        &'a self,
        arena: &'a Bump,
        submission: Submission<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let mut judgement = self.judge_request(arena, submission)?;
        let Submission { request, new, .. } = submission;
        if request == Request::Stored {
            self.check_conversion(arena, new, &mut judgement)?;
        }
        // A rule that compares with the old object may fail although nothing has changed.
        let is_suspect = || {
            request == Request::Stored
                && self.readable().is_ok_and(CrdVersion::may_refuse_no_change)
        };
        if !request.is_update() && (judgement.is_refused() || is_suspect()) {
            let program =
                self.program(&self.relabel, self.readable()?, Request::Update, Arrival::Storage)?;
            if let Ok(verdict) = program.validate_in(arena, new, Some(new)) {
                judgement.learn_from_relabel(
                    self.weigh(verdict, Request::Stored),
                    request == Request::Stored,
                );
            }
        }
        Ok(judgement)
    }

    /// Judges only what is asked.
    #[inline]
    pub(crate) fn judge_request<'a>(
        &'a self,
        arena: &'a Bump,
        submission: Submission<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let Submission { request, new, old } = submission;
        let arrival = match request {
            Request::Stored | Request::Replay => Arrival::Storage,
            Request::Status => Arrival::StatusRequest,
            Request::Create | Request::Update | Request::Backup => Arrival::Request,
        };
        let program =
            self.program(&self.programs[request as usize], self.readable()?, request, arrival)?;
        let mut verdict = program.validate_in(arena, new, old).map_err(Unreadable::from)?;
        if request == Request::Create
            && let Some(named) = with_generated_name(arena, new, &verdict)
        {
            verdict.violations =
                program.validate_in(arena, named, None).map_err(Unreadable::from)?.violations;
        }
        if request == Request::Backup {
            verdict
                .violations
                .retain(|it| it.path.steps().nth(1) != Some(PathStep::Field("ownerReferences")));
        }
        Ok(self.weigh(verdict, request))
    }

    /// The version whose schema judges the objects. Without a webhook, an object reads the same in
    /// every version, so one that is no longer served is judged as it is served.
    fn readable(&self) -> Result<&CrdVersion, Refusal> {
        let own = self.crd.version(&self.version);
        match own.ok_or_else(|| self.unchecked(format_args!("does not serve {}", self.version)))? {
            own if own.served => Ok(own),
            own if self.crd.has_conversion_webhook && !own.storage => Err(self.needs_webhook()),
            own => Ok(self.storage().unwrap_or(own)),
        }
    }

    fn storage(&self) -> Option<&CrdVersion> {
        self.crd.versions.iter().find(|version| version.storage)
    }

    /// A stored object is written back in the storage version, which may not be its own.
    fn check_conversion<'a>(
        &'a self,
        arena: &'a Bump,
        object: Input<'a>,
        judgement: &mut Judgement<'a>,
    ) -> Result<(), Refusal> {
        let own = self.readable()?;
        let Some(storage) = self.storage().filter(|storage| storage.name != own.name) else {
            return Ok(());
        };
        if self.crd.has_conversion_webhook {
            judgement.unchecked.push(self.needs_webhook().to_string());
            return Ok(());
        }
        let program =
            self.program(&self.as_storage_version, storage, Request::Stored, Arrival::Storage)?;
        let converted = program.validate_in(arena, object, None).map_err(Unreadable::from)?;
        judgement.add_new(self.weigh(converted, Request::Stored));
        Ok(())
    }

    fn program<'s>(
        &'s self,
        cell: &'s OnceLock<Result<Program, CrdError>>,
        version: &CrdVersion,
        request: Request,
        arrival: Arrival,
    ) -> Result<&'s Program, Refusal> {
        let compile = || {
            let config = CrdConfig {
                operation: if request.is_update() { Operation::Update } else { Operation::Create },
                arrival,
                metadata: self.options.checks_metadata && request != Request::Replay,
                report_pruned: arrival != Arrival::Storage
                    || self.options.is_incoming && request == Request::Stored,
                minor: self.options.minor,
                max_violations: crate::MAX_VIOLATIONS,
            };
            self.crd.compile(&version.name, &config)
        };
        cell.get_or_init(compile)
            .as_ref()
            .map_err(|error| self.unchecked(format_args!("cannot be used: {error}")))
    }

    #[inline]
    fn weigh<'a>(&self, mut verdict: Verdict<'a>, request: Request) -> Judgement<'a> {
        if self.options.minor >= FIRST_TO_NAME_SHORTFALLS {
            verdict.violations.iter_mut().for_each(|it| it.kind = naming_shortfalls(it));
        }
        let is_pruned = |violation: &Violation| violation.origin == PRUNED;
        let is_lenient = !(self.options.is_strict && request.is_from_a_client());
        let weigh = |it: &Violation| {
            if is_lenient && is_pruned(it) { Consequence::None } else { Consequence::Edits }
        };
        let mut judgement = Judgement::of(verdict, weigh);
        // The compiler marks these as alpha only to say that they may be no reason to refuse.
        let pruned = judgement.objections.iter_mut().filter(|it| is_pruned(&it.violation));
        pruned.for_each(|it| it.violation.lifecycle = Lifecycle::Stable);
        judgement
    }

    fn needs_webhook(&self) -> Refusal {
        self.unchecked(format_args!("needs a conversion webhook to read {}", self.version))
    }

    fn unchecked(&self, why: std::fmt::Arguments<'_>) -> Refusal {
        Refusal::Unchecked(format!("its CRD {} {why}", self.crd.name))
    }
}

/// The object with the name that the server would generate, if it asks for one. Rules can read it.
fn with_generated_name<'a>(
    arena: &'a Bump,
    object: Input<'a>,
    verdict: &Verdict<'a>,
) -> Option<Input<'a>> {
    let metadata = verdict.object.get("metadata");
    let part = |name| metadata.get(name).as_bytes().filter(|text| !text.is_empty());
    let (None, Some(prefix), Input::Json(json)) = (part("name"), part("generateName"), object)
    else {
        return None;
    };
    let mut object: serde_json::Value = serde_json::from_slice(json).ok()?;
    let name = String::from_utf8_lossy(generated_name(arena, prefix));
    object.get_mut("metadata")?.as_object_mut()?.insert("name".into(), name.into());
    Some(Input::Json(arena.alloc_slice_copy(&serde_json::to_vec(&object).ok()?)))
}
