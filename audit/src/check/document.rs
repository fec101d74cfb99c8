//! The documents of files: typed, paired with their old selves and handed to the judge.

use ahash::AHashMap;
use dv_engine::{Input, TypeMeta};
use dv_kubernetes::group_of;

use super::catalog::Target;
use super::object::{Object, Origin};
use super::{Checker, Outcome};
use crate::error::Error;
use crate::files::Document;
use crate::finding::{Finding, Flagged, Subject};
use crate::identity::Identity;

/// The objects that the documents replace.
#[derive(Default)]
pub(crate) struct Old {
    by_name: AHashMap<Name, Document>,
    /// Those that name no kind.
    by_position: Vec<Document>,
}

/// Group, kind, namespace and name.
type Name = (String, String, Identity);

fn name_of(document: &Document) -> Name {
    let group = group_of(&document.api_version).to_owned();
    (group, document.kind.clone(), Identity::of(document.input()))
}

impl Old {
    pub(crate) fn add(&mut self, mut document: Document) -> Result<(), Error> {
        let refusal = |why: &dyn std::fmt::Display| {
            Error::Usage(format!(
                "--old: document {} of {}: {why}",
                document.index, document.source
            ))
        };
        if let Some(fault) = &document.fault {
            return Err(refusal(&fault.problem));
        }
        let name = (!document.kind.is_empty()).then(|| name_of(&document));
        if name.as_ref().is_some_and(|name| self.by_name.contains_key(name)) {
            return Err(refusal(&"an earlier one has the same kind, namespace and name"));
        }
        if let Some(json) = as_sent(&document) {
            document.bytes = json;
        }
        match name {
            Some(name) => _ = self.by_name.insert(name, document),
            None => self.by_position.push(document),
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_name.is_empty() && self.by_position.is_empty()
    }

    /// The old object of `document`. `position` counts the documents that name no kind.
    pub(crate) fn partner(&self, document: &Document, position: &mut usize) -> Option<&Document> {
        if document.kind.is_empty() {
            *position += 1;
            self.by_position.get(*position - 1)
        } else {
            self.by_name.get(&name_of(document))
        }
    }
}

/// JSON as kubectl sends it, compact and sorted. Embedded raw JSON is compared byte for byte, so
/// without this a change of layout would count as a change of value.
fn as_sent(document: &Document) -> Option<Vec<u8>> {
    let Input::Json(json) = document.input() else { return None };
    serde_json::to_vec(&serde_json::from_slice::<serde_json::Value>(json).ok()?).ok()
}

impl Checker<'_> {
    /// Checks a document as a create, or as an update of `old`.
    pub(crate) fn document(
        &mut self,
        document: &Document,
        old: Option<&Document>,
    ) -> Result<Option<Box<Flagged>>, Error> {
        let mut outcome = self.outcome(document, old)?;
        if let Outcome::Flagged(flagged) = &mut outcome {
            document.locate(&mut flagged.findings);
        }
        Ok(self.count(outcome))
    }

    fn outcome(&mut self, document: &Document, old: Option<&Document>) -> Result<Outcome, Error> {
        let refused = |finding, target| {
            let subject = file_subject(document, target);
            Ok(Outcome::Flagged(Box::new(Flagged { subject, findings: vec![finding] })))
        };
        if let Some(fault) = &document.fault {
            return refused(Finding::clone(fault), None);
        }
        let (api_version, kind) = ((&*document.api_version).into(), (&*document.kind).into());
        let Some(type_meta) = self.catalog.type_of(TypeMeta { api_version, kind }) else {
            let remedy = Some("pass --type if it is an object");
            return refused(Finding::unchecked("it names no apiVersion and kind", remedy), None);
        };
        let (options, input) = (self.catalog.options, document.input());
        let seen = self.targets.get(self.catalog, &type_meta);
        let in_namespace = options.namespaces.is_empty()
            || options.selects_namespace(Identity::of(input).namespace.as_bytes());
        if !seen.target.is_selected(input) || !in_namespace {
            return Ok(Outcome::Filtered);
        }
        seen.objects += 1;
        let origin = Origin::File(document);
        let Some(old) = old else {
            return self.judge.judge(&seen.target, &Object { input, old: None, origin });
        };
        if old.api_version != document.api_version {
            let reason = format!("its old object is written as {}", old.api_version);
            let remedy = Some("convert one of the two");
            return refused(Finding::unchecked(reason, remedy), Some(&seen.target));
        }
        // A decode error must point into the text as it was written.
        let sent = as_sent(document).filter(|_| self.judge.decodes(&seen.target, input));
        let input = sent.as_deref().map_or(input, Input::Json);
        self.judge.judge(&seen.target, &Object { input, old: Some(old.input()), origin })
    }
}

/// What the text and the type say about an object.
pub(super) fn file_subject(document: &Document, target: Option<&Target>) -> Subject {
    let Identity { namespace, name } = Identity::of(document.input());
    Subject {
        place: document.place(),
        namespace,
        name,
        ..target.map(Target::subject).unwrap_or_default()
    }
}
