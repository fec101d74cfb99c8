//! Runs every selected check on an object whose type is known, and keeps what is new since the baseline.

use dv_engine::{Input, Scratch, Validated, View};

use super::catalog::{Catalog, Target};
use super::document::file_subject;
use super::object::{Object, Origin};
use super::side::Assessment;
use super::skew::Sightings;
use super::stored::stored_subject;
use super::{Outcome, baseline, crds, helm, manager};
use crate::error::Error;
use crate::finding::{Breach, Check, Consequence, Finding, Flagged, Subject};
use crate::snapshot::Key;

pub(super) struct Judge<'a> {
    catalog: &'a Catalog<'a>,
    scratch: Scratch,
    earlier_scratch: Scratch,
    pub(super) sightings: Sightings,
}

impl<'a> Judge<'a> {
    pub(super) fn new(catalog: &'a Catalog<'a>) -> Self {
        let (scratch, earlier_scratch, sightings) = Default::default();
        Self { catalog, scratch, earlier_scratch, sightings }
    }

    pub(super) fn judge(&mut self, target: &Target, object: &Object<'_>) -> Result<Outcome, Error> {
        let catalog = self.catalog;
        let Assessment { mut findings, object: decoded } =
            target.current.assess(catalog, target, object, self.scratch.reset())?;
        // Most objects have no violation, and so the baseline costs next to nothing.
        if catalog.servers.baseline.is_some() && findings.iter().any(|it| it.breach().is_some()) {
            keep_new(&mut findings, catalog, target, object, &mut self.earlier_scratch)?;
        }
        if let Some(decoded) = decoded {
            findings.extend(own_findings(catalog, target, object, decoded));
            self.sightings.observe(target, object, decoded);
        }
        if findings.is_empty() {
            return Ok(Outcome::Clean);
        }
        let mut subject = match object.origin {
            Origin::Stored { key, revision, .. } => stored_subject(key, revision, Some(target)),
            Origin::File(document) => file_subject(document, Some(target)),
        };
        subject.is_update = object.old.is_some();
        if let Some(view) = decoded.map(Validated::view) {
            describe(view, &mut subject);
            manager::attribute(view, &mut findings);
        }
        Ok(Outcome::Flagged(Box::new(Flagged { subject, findings })))
    }

    /// Whether the target's rules can decode `input`.
    pub(super) fn decodes(&mut self, target: &Target, input: Input<'_>) -> bool {
        target.current.decodes(self.scratch.reset(), input)
    }
}

/// Drops the violations that the baseline has too, and gives the others the first release that has them.
fn keep_new(
    findings: &mut Vec<Finding>,
    catalog: &Catalog<'_>,
    target: &Target,
    object: &Object<'_>,
    scratch: &mut Scratch,
) -> Result<(), Error> {
    let [baseline, between @ ..] = catalog.earlier(target) else { return Ok(()) };
    let before = baseline.assess(catalog, target, object, scratch.reset())?.findings;
    let mut is_known = baseline::known(findings, &before).into_iter();
    // An object that cannot be read blocks, however long that has been so.
    findings.retain(|it| is_known.next() != Some(true) || it.consequence == Consequence::Reads);
    if baseline.release == target.current.release || findings.is_empty() {
        return Ok(());
    }
    for side in between {
        let is_known = baseline::known(
            findings,
            &side.assess(catalog, target, object, scratch.reset())?.findings,
        );
        for (finding, _) in findings
            .iter_mut()
            .zip(is_known)
            .filter(|(it, is_known)| *is_known && it.since.is_none())
        {
            finding.since.clone_from(&side.release);
        }
    }
    let rest = findings.iter_mut().filter(|it| it.since.is_none() && it.breach().is_some());
    rest.for_each(|finding| finding.since.clone_from(&target.current.release));
    Ok(())
}

/// What the audit knows of an object that no server is asked about.
#[inline]
fn own_findings(
    catalog: &Catalog<'_>,
    target: &Target,
    object: &Object<'_>,
    decoded: Validated<'_>,
) -> Vec<Finding> {
    let (options, key, mut findings) = (catalog.options, object.key(), Vec::new());
    if key.is_some_and(|key| key.is_internal() || object.old.is_some()) {
        return findings;
    }
    if let Some(key) =
        key.filter(|_| options.runs(Check::Metadata) && catalog.servers.baseline.is_none())
    {
        findings.extend(misfiled(key, target, decoded.get("metadata")));
    }
    if crds::is_crd(&target.api_version, &target.kind) && options.runs(Check::StoredVersion) {
        findings.extend(catalog.crds.dropped_versions(decoded));
    }
    if helm::is_deployed_release(target, decoded) && options.runs(Check::StoredVersion) {
        findings.extend(helm::findings(catalog, decoded));
    }
    findings
}

/// The server lists an object whatever its key, but looks for it by name to update or delete it.
fn misfiled(key: Key<'_>, target: &Target, metadata: View<'_>) -> Option<Finding> {
    let namespace = metadata.get("namespace").as_bytes().unwrap_or_default();
    let name = metadata.get("name").as_bytes().unwrap_or_default();
    if key.agrees_with(&target.kind, namespace, name) {
        return None;
    }
    let field = if key.parts().name == name { "metadata.namespace" } else { "metadata.name" };
    let rule = "a key that agrees with the name".to_owned();
    let breach = Breach::of_audit(Check::Metadata, "key", rule, field);
    let detail = "does not agree with the etcd key".to_owned();
    Some(Finding::violation(Breach { detail, ..breach }, Consequence::Updates))
}

/// Takes the names from the decoded object, and its controller.
fn describe(object: View<'_>, subject: &mut Subject) {
    let text = |view: View<'_>, field| view.get(field).as_str().unwrap_or_default().into_owned();
    let metadata = object.get("metadata");
    if !metadata.is_nil() {
        (subject.namespace, subject.name) = (text(metadata, "namespace"), text(metadata, "name"));
    }
    let is_controller = |owner: &View<'_>| owner.get("controller").as_bool() == Some(true);
    if let Some(owner) = metadata.get("ownerReferences").items().find(is_controller) {
        subject.owner = [text(owner, "kind"), text(owner, "name")].join("/");
    }
}
