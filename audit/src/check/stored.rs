//! The rows of a store: opened, selected and handed to the judge.

use dv_engine::{Envelope, Input};

use super::catalog::Target;
use super::object::{Object, Origin};
use super::{Checker, Outcome};
use crate::encryption::Sealed;
use crate::error::Error;
use crate::finding::{Consequence, Flagged, Place, Problem, Subject};
use crate::options::Options;
use crate::snapshot::{Key, Past, Row, Servers};

impl Checker<'_> {
    /// Checks a live row as a create. `past` has the earlier revisions, if the source keeps any.
    pub(crate) fn row(
        &mut self,
        row: &Row<'_>,
        servers: &Servers<'_>,
        past: Option<&Past<'_>>,
    ) -> Result<Option<Box<Flagged>>, Error> {
        let (key, mut outcome) = match self.like_an_earlier_row(row) {
            Some((key, outcome)) => (key, outcome?),
            None => match servers.claim(row) {
                Some(key) if selects_namespace(self.catalog.options, key) => {
                    self.count_encrypted(row);
                    (key, self.revision(row, key, servers, true)?)
                }
                Some(_) => return Ok(self.count(Outcome::Filtered)),
                None => return Ok(self.count(Outcome::Foreign)),
            },
        };
        if let (Outcome::Flagged(flagged), Some(past)) = (&mut outcome, past) {
            for finding in &mut flagged.findings {
                if let Problem::Undecodable(reason) = &mut finding.problem
                    && let Some(revision) = self.last_that_decodes(row, key, servers, past)?
                {
                    *reason += &format!("; revision {revision} is the last that decodes");
                }
            }
        }
        Ok(self.count(outcome))
    }

    /// Judges a row whose type has been met in its folder before. Nearly all rows are such, and
    /// what their servers make of their keys and envelopes need not be found out again.
    #[inline(always)]
    fn like_an_earlier_row<'r>(
        &mut self,
        row: &Row<'r>,
    ) -> Option<(Key<'r>, Result<Outcome, Error>)> {
        let protobuf = Some(row.value).filter(|value| value.starts_with(Envelope::MAGIC))?;
        let Envelope { names, object, offset } = Envelope::parse(protobuf).ok()?;
        let seen = self.targets.find(names)?;
        let key = seen.folder.get()?.as_ref()?.key(row.key)?;
        if !selects_namespace(self.catalog.options, key) {
            return None;
        }
        seen.objects += 1;
        let origin = Origin::Stored { key, revision: row.revision, offset };
        let object = Object { input: Input::Protobuf(object), old: None, origin };
        Some((key, self.judge.judge(&seen.target, &object)))
    }

    fn count_encrypted(&mut self, row: &Row<'_>) {
        if let Some(Sealed { label, .. }) = Sealed::parse(row.value) {
            match self.encrypted.get_mut(label) {
                Some(values) => *values += 1,
                None => _ = self.encrypted.insert(label.to_owned(), 1),
            }
        }
    }

    /// Judges one revision of a key. Only a live one counts among the objects of its kind.
    fn revision(
        &mut self,
        row: &Row<'_>,
        key: Key<'_>,
        servers: &Servers<'_>,
        is_live: bool,
    ) -> Result<Outcome, Error> {
        let opened = match servers.open(row, key, &mut self.plaintext[0]) {
            Ok(opened) => opened,
            Err(_) if !self.catalog.may_select(key) => return Ok(Outcome::Filtered),
            Err(finding) => {
                let kind = self.catalog.kind_under(key).unwrap_or_default().to_owned();
                let subject = Subject { kind, ..stored_subject(key, row.revision, None) };
                let findings = vec![finding];
                return Ok(Outcome::Flagged(Box::new(Flagged { subject, findings })));
            }
        };
        let seen = self.targets.get(self.catalog, &opened.type_meta);
        if !seen.target.is_selected(opened.input) {
            return Ok(Outcome::Filtered);
        }
        seen.objects += u64::from(is_live);
        if row.value.starts_with(Envelope::MAGIC) {
            seen.folder.get_or_init(|| servers.folder(key));
        }
        let origin = Origin::Stored { key, revision: row.revision, offset: opened.offset };
        self.judge.judge(&seen.target, &Object { input: opened.input, old: None, origin })
    }

    /// The newest earlier revision of the row's object that the server could read.
    fn last_that_decodes(
        &mut self,
        row: &Row<'_>,
        key: Key<'_>,
        servers: &Servers<'_>,
        past: &Past<'_>,
    ) -> Result<Option<u64>, Error> {
        for earlier in past.before(row) {
            let decodes = match self.revision(&earlier, key, servers, false)? {
                Outcome::Clean => true,
                Outcome::Flagged(flagged) => flagged.findings.iter().all(|finding| {
                    !matches!(finding.consequence, Consequence::Reads | Consequence::Unknown)
                }),
                _ => false,
            };
            if decodes {
                return Ok(Some(earlier.revision));
            }
        }
        Ok(None)
    }

    /// Checks a row as an update of the one that it replaced.
    pub(crate) fn update(
        &mut self,
        [old, new]: &[Row<'_>; 2],
        servers: &Servers<'_>,
    ) -> Result<Option<Box<Flagged>>, Error> {
        let options = self.catalog.options;
        let is_selected = |&key: &Key<'_>| !key.is_internal() && selects_namespace(options, key);
        let Some(key) = servers.claim(new).filter(is_selected) else { return Ok(None) };
        let [for_new, for_old] = &mut self.plaintext;
        let (before, after) =
            match (servers.open(old, key, for_old), servers.open(new, key, for_new)) {
                (Ok(before), Ok(after)) if before.type_meta == after.type_meta => (before, after),
                _ => {
                    self.history.skipped += u64::from(self.catalog.may_select(key));
                    return Ok(None);
                }
            };
        let target = &self.targets.get(self.catalog, &after.type_meta).target;
        if !target.is_selected(after.input) {
            return Ok(None);
        }
        let origin = Origin::Stored { key, revision: new.revision, offset: after.offset };
        let object = Object { input: after.input, old: Some(before.input), origin };
        let Outcome::Flagged(mut flagged) = self.judge.judge(target, &object)? else {
            self.history.replayed += 1;
            return Ok(None);
        };
        // What is wrong with an old revision by itself no longer matters, so it is only counted.
        let is_complete = flagged.findings.iter().all(|finding| finding.breach().is_some());
        *(if is_complete { &mut self.history.replayed } else { &mut self.history.skipped }) += 1;
        flagged.findings.retain(|finding| finding.breach().is_some());
        Ok(Some(flagged).filter(|flagged| !flagged.findings.is_empty()))
    }
}

#[cfg(feature = "cluster")]
impl Checker<'_> {
    /// Counts a list that a live cluster did not give as one unchecked object.
    pub(crate) fn unlisted(&mut self, flagged: Flagged) -> Option<Box<Flagged>> {
        self.count(Outcome::Flagged(Box::new(flagged)))
    }
}

#[cfg(feature = "cluster")]
impl super::Catalog<'_> {
    /// Whether the filters select objects of this type, so that it is worth listing them.
    pub(crate) fn selects_type(&self, api_version: &str, kind: &str, is_protobuf: bool) -> bool {
        let type_meta = dv_engine::TypeMeta { api_version: api_version.into(), kind: kind.into() };
        let input = if is_protobuf { Input::Protobuf(b"") } else { Input::Json(b"") };
        super::Targets::default().get(self, &type_meta).target.is_selected(input)
    }
}

/// What the key and the type say about an object.
pub(super) fn stored_subject(key: Key<'_>, revision: u64, target: Option<&Target>) -> Subject {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let parts = key.parts();
    Subject {
        place: Place::Key { key: text(key.whole), revision },
        namespace: text(parts.namespace),
        name: text(parts.name),
        ..target.map(Target::subject).unwrap_or_default()
    }
}

fn selects_namespace(options: &Options, key: Key<'_>) -> bool {
    options.namespaces.is_empty() || options.selects_namespace(key.parts().namespace)
}
