//! Runs every selected check on an object whose type is known, and keeps what is new since the baseline.

use ahash::AHashMap;
use dv_compiler::crd::{Arrival, PRUNED};
use dv_engine::{
    DecodeError, Input, Lifecycle, Operation, Scratch, Validated, Verdict, View, Violation,
};

use super::catalog::{Catalog, Side, Target};
use super::document::file_subject;
use super::standing::Standing;
use super::stored::stored_subject;
use super::{Outcome, crds, disclose, manager, server_owned};
use crate::audit::Options;
use crate::error::Error;
use crate::files::Document;
use crate::finding::{Breach, Check, Consequence, Finding, Flagged, Problem, Subject};
use crate::limits;
use crate::snapshot::Key;

pub(super) struct Object<'a> {
    pub(super) input: Input<'a>,
    pub(super) old: Option<Input<'a>>,
    pub(super) origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// `offset` is where the object starts in the stored value.
    Stored {
        key: Key<'a>,
        revision: u64,
        offset: usize,
    },
    File(&'a Document),
}

pub(super) struct Judge<'a> {
    catalog: &'a Catalog<'a>,
    scratch: Scratch,
    baseline_scratch: Scratch,
}

/// The findings under one set of rules, and the object if they could decode it.
type Assessment<'a> = (Vec<Finding>, Option<Validated<'a>>);

impl<'a> Judge<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>) -> Self {
        Self { catalog, scratch: Scratch::default(), baseline_scratch: Scratch::default() }
    }

    pub(super) fn judge(
        &mut self,
        target: &Target<'_>,
        object: &Object<'_>,
    ) -> Result<Outcome, Error> {
        let catalog = self.catalog;
        let (mut findings, view) =
            assess(catalog, target, &target.current, object, &mut self.scratch)?;
        // Most objects have no violation, and so the baseline costs next to nothing.
        if let Some(baseline) = &target.baseline
            && findings.iter().any(|finding| finding.breach().is_some())
        {
            let (before, _) =
                assess(catalog, target, baseline, object, &mut self.baseline_scratch)?;
            keep_new(&mut findings, &before);
        }
        if findings.is_empty() {
            return Ok(Outcome::Clean);
        }
        let mut subject = match object.origin {
            Origin::Stored { key, revision, .. } => stored_subject(key, revision, Some(target)),
            Origin::File(document) => file_subject(document, Some(target)),
        };
        subject.is_update = object.old.is_some();
        if let Some(view) = view.map(Validated::view) {
            describe(view, &mut subject);
            manager::attribute(view, &mut findings);
        }
        Ok(Outcome::Flagged(Box::new(Flagged { subject, findings })))
    }

    /// Whether the target's rules can decode `input`.
    pub(super) fn decodes(&mut self, target: &Target<'_>, input: Input<'_>) -> bool {
        let program = self.catalog.program(&target.current, Operation::Update);
        let scratch = &mut self.scratch;
        matches!(program, Ok(Some(program)) if program.validate(scratch, input, Some(input)).is_ok())
    }
}

fn assess<'a>(
    catalog: &Catalog<'_>,
    target: &'a Target<'_>,
    side: &'a Side<'_>,
    object: &Object<'a>,
    scratch: &'a mut Scratch,
) -> Result<Assessment<'a>, Error> {
    let options = catalog.options;
    let key = match object.origin {
        Origin::Stored { key, .. } => Some(key),
        Origin::File(_) => None,
    };
    let is_replay = key.is_some() && object.old.is_some();
    let mut findings = Vec::new();
    if side.standing != Standing::Served && options.runs(Check::StoredVersion) && !is_replay {
        findings.extend(side.standing.finding(&target.api_version, key.is_some()));
    }
    let operation = if object.old.is_some() { Operation::Update } else { Operation::Create };
    let typed = catalog.program(side, operation)?;
    let is_custom = !matches!(object.input, Input::Protobuf(_))
        && (typed.is_none() || options.runs(Check::Crd));
    let custom = side.crds.of(key).filter(|_| is_custom).and_then(|definition| {
        let arrival = if key.is_some() { Ok(Arrival::Storage) } else { catalog.arrival() };
        definition.program(options, (arrival, operation), &mut findings)
    });
    let Some(program) = typed.or(custom) else {
        if findings.is_empty() {
            findings.push(no_rules(target, side, object.input));
        }
        return Ok((findings, None));
    };
    let weigh = |violation| weigh(violation, options, target, side, is_replay);
    // A kind whose Go types are among the rules has both programs. The second checks the metadata.
    if let (Some(_), Some(custom)) = (typed, custom)
        && let Ok(verdict) = custom.validate(scratch, object.input, object.old)
    {
        findings.extend(gaps(&verdict));
        let own = verdict.violations.into_iter().filter(|it| it.rule.check == Check::Crd.name());
        findings.extend(own.filter_map(weigh));
    }
    let mut verdict = match program.validate(scratch, object.input, object.old) {
        Ok(verdict) => verdict,
        Err(error) => {
            findings.push(explain(error, object.origin));
            return Ok((findings, None));
        }
    };
    if key.is_some_and(Key::is_internal) {
        return Ok((Vec::new(), None));
    }
    if is_replay {
        verdict.violations.retain(|it| !server_owned::is_unvalidated_write(it, &target.kind));
    } else if object.old.is_some() && !target.api_version.is_empty() {
        verdict.violations.retain(|it| !server_owned::is_carried_over(it, verdict.object.view()));
    }
    findings.extend(std::mem::take(&mut verdict.violations).into_iter().filter_map(weigh));
    if let Some(key) = key.filter(|_| options.runs(Check::Metadata) && !is_replay) {
        findings.extend(misfiled(key, target, verdict.object.get("metadata")));
    }
    if crds::is_crd(&target.api_version, &target.kind)
        && options.runs(Check::StoredVersion)
        && !(is_replay || side.is_baseline)
    {
        findings.extend(catalog.crds.dropped_versions(verdict.object.view()));
    }
    if typed.is_none() && !options.runs(Check::Crd) {
        verdict.unchecked.clear();
    }
    findings.extend(gaps(&verdict));
    Ok((findings, Some(verdict.object)))
}

/// The finding for a violation, unless its check is not selected.
fn weigh(
    violation: Violation,
    options: &Options,
    target: &Target<'_>,
    side: &Side<'_>,
    is_replay: bool,
) -> Option<Finding> {
    let is_enforced = violation.is_enforced(side.enforce);
    let mut breach = disclose::breach(violation, target.kind == "Secret", options.show_values);
    let consequence = match breach.check {
        Check::ListKey => Consequence::Apply,
        // The server accepts such an object, whatever it enforces.
        Check::Crd if breach.origin == PRUNED => {
            breach.lifecycle = Lifecycle::Stable;
            Consequence::None
        }
        _ if !is_enforced => Consequence::None,
        Check::Metadata => Consequence::Updates,
        _ => Consequence::Edits,
    };
    // The checks that do not ratchet have had their say on the live object.
    (options.runs(breach.check) && (!is_replay || matches!(breach.check, Check::Tag | Check::Crd)))
        .then(|| Finding::violation(breach, consequence))
}

/// What a verdict leaves open.
fn gaps(verdict: &Verdict<'_>) -> impl Iterator<Item = Finding> {
    let limit = limits::VIOLATIONS_PER_OBJECT;
    let cut =
        verdict.truncated.then(|| format!("violations past the limit of {limit} are not listed"));
    verdict.unchecked.iter().cloned().chain(cut).map(|reason| Finding::unchecked(reason, None))
}

fn no_rules(target: &Target<'_>, side: &Side<'_>, input: Input<'_>) -> Finding {
    let version = &target.api_version;
    match (&side.standing, input) {
        (Standing::Custom, Input::Protobuf(_)) => Finding::unchecked(
            format!("no rules define this kind in {version}"),
            Some("pass its Go types as --rules"),
        ),
        (Standing::Custom, _) => Finding::unchecked(
            format!("a custom resource of {version} with no CRD"),
            Some("pass --crds"),
        ),
        _ => Finding::unchecked(format!("this release has no such kind in {version}"), None),
    }
}

fn explain(error: DecodeError, origin: Origin<'_>) -> Finding {
    match origin {
        Origin::File(document) => document.explain(&error),
        Origin::Stored { offset, .. } => {
            let error = error.shifted(offset);
            Finding::of_decode_error(&error, error.to_string())
        }
    }
}

/// The server lists an object whatever its key, but looks for it by name to update or delete it.
fn misfiled(key: Key<'_>, target: &Target<'_>, metadata: View<'_>) -> Option<Finding> {
    let [namespace, name] =
        ["namespace", "name"].map(|field| metadata.get(field).as_bytes().unwrap_or_default());
    if key.agrees_with(&target.kind, namespace, name) {
        return None;
    }
    let field = if key.parts().name == name { "metadata.namespace" } else { "metadata.name" };
    let rule = "a key that agrees with the name".to_owned();
    let breach = Breach::of_audit(Check::Metadata, "key", rule, field);
    let detail = "does not agree with the etcd key".to_owned();
    Some(Finding::violation(Breach { detail, ..breach }, Consequence::Updates))
}

/// Drops the violations that the baseline has too, unless it only had them in shadow.
fn keep_new(findings: &mut Vec<Finding>, before: &[Finding]) {
    let id =
        |breach: &Breach| (breach.check, breach.kind, breach.field.clone(), breach.origin.clone());
    // How many of each there were: in shadow, and enforced.
    let mut known: AHashMap<_, [usize; 2]> = AHashMap::new();
    for finding in before {
        if let Problem::Violation(breach) = &finding.problem {
            known.entry(id(breach)).or_default()[usize::from(finding.consequence.blocks())] += 1;
        }
    }
    findings.retain(|finding| {
        let breach = finding.breach().filter(|_| finding.consequence != Consequence::Reads);
        let Some(counts) = breach.and_then(|breach| known.get_mut(&id(breach))) else {
            return true;
        };
        let as_strict = &mut counts[usize::from(finding.consequence.blocks())..];
        as_strict.iter_mut().find(|count| **count > 0).map(|count| *count -= 1).is_none()
    });
}

/// Takes the names from the decoded object, and a Pod's controller.
fn describe(object: View<'_>, subject: &mut Subject) {
    let text = |view: View<'_>, field| view.get(field).as_str().unwrap_or_default().into_owned();
    let metadata = object.get("metadata");
    if !metadata.is_nil() {
        (subject.namespace, subject.name) = (text(metadata, "namespace"), text(metadata, "name"));
    }
    let is_controller = |owner: &View<'_>| owner.get("controller").as_bool() == Some(true);
    if subject.kind == "Pod"
        && let Some(owner) = metadata.get("ownerReferences").items().find(is_controller)
    {
        subject.owner = [text(owner, "kind"), text(owner, "name")].join("/");
    }
}
