//! The extensions of certificates and requests (RFC 5280, section 4.2).
//!
//! The server refuses a certificate if an extension that it knows is malformed, even one that it
//! has no use for. It passes over all others.

use bumpalo::Bump;
use dv_compiler::crd::syntax::Url;

use super::der::{Der, INTEGER, OCTET_STRING, OID, SEQUENCE, explicit, implicit};
use crate::common::addresses::parse_ip;
use crate::language::Set;

// The sorts of `GeneralName`.
pub(super) const MAIL_ADDRESS: u8 = implicit(1);
pub(super) const DNS_NAME: u8 = implicit(2);
const URI: u8 = implicit(6);
const IP_ADDRESS: u8 = implicit(7);

const SUBJECT_KEY_ID: &[u8] = b"\x55\x1d\x0e";
const KEY_USAGE: &[u8] = b"\x55\x1d\x0f";
const ALTERNATIVE_NAMES: &[u8] = b"\x55\x1d\x11";
const BASIC_CONSTRAINTS: &[u8] = b"\x55\x1d\x13";
const NAME_CONSTRAINTS: &[u8] = b"\x55\x1d\x1e";
const REVOCATION_LISTS: &[u8] = b"\x55\x1d\x1f";
const POLICIES: &[u8] = b"\x55\x1d\x20";
const POLICY_MAPPINGS: &[u8] = b"\x55\x1d\x21";
const AUTHORITY_KEY_ID: &[u8] = b"\x55\x1d\x23";
const POLICY_CONSTRAINTS: &[u8] = b"\x55\x1d\x24";
const EXTENDED_KEY_USAGE: &[u8] = b"\x55\x1d\x25";
const INHIBIT_ANY_POLICY: &[u8] = b"\x55\x1d\x36";
const AUTHORITY_ACCESS: &[u8] = b"\x2b\x06\x01\x05\x05\x07\x01\x01";

/// What the extensions of one certificate or request have said so far.
pub(super) struct Extensions<'d> {
    pub(super) is_authority: bool,
    /// The subject's other names, which are well formed.
    pub(super) names: Der<'d>,
    seen: Set<'d, &'d [u8]>,
    arena: &'d Bump,
}

impl<'d> Extensions<'d> {
    pub(super) fn new(arena: &'d Bump) -> Self {
        Self { is_authority: false, names: Der::default(), seen: Set::new(arena, 0), arena }
    }

    /// Takes in a certificate's list.
    pub(super) fn add_granted(&mut self, list: Der<'d>) -> Option<()> {
        self.add(list, |_| true)
    }

    /// Takes in one of a request's lists, where only the names are looked into.
    pub(super) fn add_requested(&mut self, list: Der<'d>) -> Option<()> {
        self.add(list, |id| id == ALTERNATIVE_NAMES)
    }

    fn add(&mut self, list: Der<'d>, is_read: fn(&[u8]) -> bool) -> Option<()> {
        list.each_sequence(|mut it| {
            let (id, is_critical, value) = (it.oid()?, it.flag()?, it.read(OCTET_STRING)?);
            self.seen.insert(id).then_some(())?;
            if is_read(id) { self.read(id, is_critical, value) } else { Some(()) }
        })
    }

    fn read(&mut self, id: &[u8], is_critical: bool, mut value: Der<'d>) -> Option<()> {
        let fields = { value }.read(SEQUENCE);
        match id {
            SUBJECT_KEY_ID | AUTHORITY_KEY_ID | AUTHORITY_ACCESS if is_critical => None,
            SUBJECT_KEY_ID => value.read(OCTET_STRING).map(drop),
            AUTHORITY_KEY_ID => fields?.optional(implicit(0)).map(drop),
            AUTHORITY_ACCESS => {
                fields?.each_sequence(|mut it| it.oid().and_then(|_| it.optional(URI)))
            }
            KEY_USAGE => value.bits().map(drop),
            EXTENDED_KEY_USAGE => fields?.each(Der::oid),
            ALTERNATIVE_NAMES => {
                self.names = fields?;
                self.names.each(|names| names.any().filter(|&(sort, name)| is_name(sort, name.0)))
            }
            BASIC_CONSTRAINTS => {
                let mut fields = fields?;
                self.is_authority = fields.flag()?;
                (!fields.starts_with(INTEGER) || fields.int64(INTEGER)? >= 0).then_some(())
            }
            NAME_CONSTRAINTS => name_constraints(value.only(SEQUENCE)?),
            REVOCATION_LISTS => fields?.each_sequence(distribution_point),
            POLICIES => {
                let mut seen = Set::new(self.arena, 0);
                fields?.each_sequence(|mut it| it.long_oid().filter(|&id| seen.insert(id)))
            }
            POLICY_MAPPINGS => {
                fields?.each_sequence(|mut it| it.read(OID).and_then(|_| it.read(OID)))
            }
            POLICY_CONSTRAINTS => {
                let mut fields = fields?;
                let is_sound = |tag| !fields.starts_with(tag) || fields.int64(tag).is_some();
                [implicit(0), implicit(1)].into_iter().all(is_sound).then_some(())
            }
            INHIBIT_ANY_POLICY => value.int64(INTEGER).map(drop),
            _ => Some(()),
        }
    }
}

fn is_name(sort: u8, name: &[u8]) -> bool {
    match sort {
        MAIL_ADDRESS | DNS_NAME => name.is_ascii(),
        URI => {
            let url = str::from_utf8(name).ok().filter(|it| it.is_ascii()).and_then(Url::parse);
            url.is_some_and(|url| is_domain(url.host))
        }
        IP_ADDRESS => matches!(name.len(), 4 | 16),
        _ => true,
    }
}

/// Whether a name is empty, or is printable labels with dots between them.
fn is_domain(name: &[u8]) -> bool {
    let is_label = |label: &[u8]| !label.is_empty() && label.iter().all(u8::is_ascii_graphic);
    name.is_empty() || name.split(|&byte| byte == b'.').all(is_label)
}

fn distribution_point(mut point: Der<'_>) -> Option<()> {
    let Some(mut name) = point.optional(explicit(0))? else { return Some(()) };
    let mut names = name.read(explicit(0))?;
    while names.optional(URI)?.is_some() {}
    Some(())
}

fn name_constraints(mut fields: Der<'_>) -> Option<()> {
    let lists = [fields.optional(explicit(0))?, fields.optional(explicit(1))?]
        .map(Option::unwrap_or_default);
    (fields.is_empty() && !lists.iter().all(|list| list.is_empty())).then_some(())?;
    let subtree =
        |mut it: Der<'_>| it.any().filter(|&(sort, base)| is_constraint(sort, base.0)).map(drop);
    lists.into_iter().try_for_each(|list| list.each_sequence(subtree))
}

fn is_constraint(sort: u8, base: &[u8]) -> bool {
    let is_suffix = base != b"." && is_domain(base.strip_prefix(b".").unwrap_or(base));
    match sort {
        MAIL_ADDRESS if let Some(at) = base.iter().rposition(|&byte| byte == b'@') => {
            at > 0 && base.is_ascii() && is_domain(&base[at + 1..])
        }
        MAIL_ADDRESS | DNS_NAME => is_suffix,
        URI => is_suffix && parse_ip(base).is_none(),
        IP_ADDRESS => {
            let mask = &base[base.len() / 2..];
            let bits = mask.iter().flat_map(|byte| (0..8).rev().map(move |at| byte >> at & 1));
            matches!(base.len(), 8 | 32) && bits.skip_while(|&bit| bit == 1).all(|bit| bit == 0)
        }
        _ => true,
    }
}
