//! The rows of a snapshot: decrypted, unwrapped and handed to the judge.

use dv_engine::{DecodeError, Envelope, Input, TypeMeta};

use super::catalog::Target;
use super::judge::{Object, Origin};
use super::{Checker, Outcome, group_of};
use crate::audit::Options;
use crate::encryption::{self, Keyring, Sealed};
use crate::error::Error;
use crate::finding::{Finding, Flagged, Place, Subject};
use crate::identity::{GARBLED_TYPE, is_garbled};
use crate::snapshot::{Key, Prefixes, Row};

pub(crate) const CBOR_MAGIC: &[u8] = b"\xd9\xd9\xf7";

/// A stored value, down to the object itself.
pub(super) struct Opened<'a> {
    type_meta: TypeMeta<'a>,
    pub(super) input: Input<'a>,
    /// Where the object starts in the value.
    offset: usize,
    sealed: Option<Sealed<'a>>,
}

impl Checker<'_> {
    /// Checks a live row as a create.
    pub(crate) fn row(
        &mut self,
        row: &Row<'_>,
        prefixes: &Prefixes,
    ) -> Result<Option<Box<Flagged>>, Error> {
        let outcome = match prefixes.claim(row) {
            None => Outcome::Foreign,
            Some(key) if !selects_namespace(self.catalog.options, key) => Outcome::Filtered,
            Some(key) => self.live(row, key)?,
        };
        Ok(self.count(outcome))
    }

    fn live(&mut self, row: &Row<'_>, key: Key<'_>) -> Result<Outcome, Error> {
        let catalog = self.catalog;
        let refused = |finding, target| {
            let mut subject = stored_subject(key, row.revision, target);
            if target.is_none() {
                subject.kind = catalog.kind_under(key).unwrap_or_default().to_owned();
            }
            Ok(Outcome::Flagged(Box::new(Flagged { subject, findings: vec![finding] })))
        };
        if let Some(Sealed { label, .. }) = Sealed::parse(row.value) {
            match self.encrypted.get_mut(label) {
                Some(values) => *values += 1,
                None => _ = self.encrypted.insert(label.to_owned(), 1),
            }
        }
        let opened = match open(row, self.keyring, &mut self.plaintext[0]) {
            Ok(opened) => opened,
            Err(_) if !may_select_kind(self.catalog.options, key) => return Ok(Outcome::Filtered),
            Err(finding) => return refused(finding, None),
        };
        let seen = self.targets.get(self.catalog, &opened.type_meta);
        if !seen.target.is_selected(opened.input) {
            return Ok(Outcome::Filtered);
        }
        seen.objects += 1;
        let misplaced = self.keyring.and_then(|keyring| misplaced(keyring, key, &opened));
        if let Some(finding) = misplaced {
            return refused(finding, Some(&seen.target));
        }
        let origin = Origin::Stored { key, revision: row.revision, offset: opened.offset };
        self.judge.judge(&seen.target, &Object { input: opened.input, old: None, origin })
    }

    /// Checks a row as an update of the one that it replaced.
    pub(crate) fn update(
        &mut self,
        [old, new]: &[Row<'_>; 2],
        prefixes: &Prefixes,
    ) -> Result<Option<Box<Flagged>>, Error> {
        let options = self.catalog.options;
        let is_selected = |&key: &Key<'_>| !key.is_internal() && selects_namespace(options, key);
        let Some(key) = prefixes.claim(new).filter(is_selected) else { return Ok(None) };
        let [for_new, for_old] = &mut self.plaintext;
        let (before, after) =
            match (open(old, self.keyring, for_old), open(new, self.keyring, for_new)) {
                (Ok(before), Ok(after)) if before.type_meta == after.type_meta => (before, after),
                _ => {
                    self.history.skipped += u64::from(may_select_kind(options, key));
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

/// What the key and the type say about an object.
pub(super) fn stored_subject(key: Key<'_>, revision: u64, target: Option<&Target<'_>>) -> Subject {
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

/// For a value that does not tell its kind.
fn may_select_kind(options: &Options, key: Key<'_>) -> bool {
    options.kinds.is_empty() || options.kinds.iter().any(|kind| key.parts().may_hold(kind))
}

pub(super) fn open<'a>(
    row: &Row<'a>,
    keyring: Option<&Keyring>,
    plaintext: &'a mut Vec<u8>,
) -> Result<Opened<'a>, Finding> {
    if !row.value.starts_with(encryption::MAGIC) {
        return unwrap(row.value);
    }
    let sealed = Sealed::parse(row.value);
    let sealed = sealed.ok_or_else(|| Finding::undecodable("a malformed encryption prefix"))?;
    let Sealed { provider, key_name, .. } = sealed;
    let unchecked = |remedy| {
        Finding::unchecked(format!("encrypted with {provider} key {key_name}"), Some(remedy))
    };
    match keyring {
        _ if provider == "kms" => Err(unchecked("only the KMS can decrypt it")),
        None => Err(unchecked("pass --encryption-config")),
        Some(keyring) => {
            keyring.open(sealed, row.key, plaintext).map_err(Finding::undecodable)?;
            Ok(Opened { sealed: Some(sealed), ..unwrap(plaintext)? })
        }
    }
}

fn unwrap(value: &[u8]) -> Result<Opened<'_>, Finding> {
    let refused = |error: DecodeError| Finding::of_decode_error(&error, error.to_string());
    let (type_meta, input, offset) = if value.starts_with(Envelope::MAGIC) {
        let Envelope { type_meta, object, offset } = Envelope::parse(value).map_err(refused)?;
        if is_garbled(&type_meta) {
            return Err(Finding::undecodable(GARBLED_TYPE));
        }
        (type_meta, Input::Protobuf(object), offset)
    } else if value.trim_ascii_start().starts_with(b"{") {
        (TypeMeta::of_json(value).map_err(refused)?, Input::Json(value), 0)
    } else if value.starts_with(CBOR_MAGIC) {
        (TypeMeta::of_cbor(value).map_err(refused)?, Input::Cbor(value), 0)
    } else {
        return Err(Finding::undecodable("neither Kubernetes protobuf, JSON nor CBOR"));
    };
    if type_meta.kind.is_empty() || type_meta.api_version.is_empty() {
        return Err(Finding::undecodable("it names no apiVersion and kind"));
    }
    Ok(Opened { type_meta, input, offset, sealed: None })
}

/// A server tries only the providers that its configuration lists for the value's resource.
fn misplaced(keyring: &Keyring, key: Key<'_>, opened: &Opened<'_>) -> Option<Finding> {
    let (parts, group) = (key.parts(), group_of(&opened.type_meta.api_version));
    // In these cases the key and the type do not tell which resource the server means.
    let is_unclear =
        key.is_internal() || group == "extensions" || !parts.may_hold(&opened.type_meta.kind);
    if is_unclear || keyring.serves(group, parts.resource, opened.sealed) {
        return None;
    }
    let provider = opened.sealed.map_or("identity".to_owned(), |sealed| {
        format!("{} key {}", sealed.provider, sealed.key_name)
    });
    let resource = String::from_utf8_lossy(parts.resource);
    Some(Finding::undecodable(format!(
        "the encryption configuration does not list {provider} for {resource}"
    )))
}
