//! Certificates and certificate requests, as far as the server looks into them.

use bumpalo::Bump;
use dv_engine::Instant;

use super::der::{Der, INTEGER, SEQUENCE, SET, explicit, implicit};
use super::extensions::Extensions;
use super::keys::{Algorithm, Key, Signature};
use super::pem::blocks;

const EXTENSION_REQUEST: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x0e";

/// A PKCS #10 request (RFC 2986).
pub(super) struct Request<'d> {
    pub(super) key: Key<'d>,
    signed: &'d [u8],
    algorithm: Algorithm<'d>,
    signature: (&'d [u8], u8),
}

impl<'d> Request<'d> {
    pub(super) fn parse(der: &'d [u8], arena: &'d Bump) -> Option<Self> {
        let mut request @ Der(whole) = Der(der).only(SEQUENCE)?;
        let mut body = request.read(SEQUENCE)?;
        let signed = &whole[..whole.len() - request.0.len()];
        body.int64(INTEGER)?;
        // Here an attribute of a name need not be a string.
        distinguished_name(body.read(SEQUENCE)?, true)?;
        let (key, mut extensions) = (Key::of(body.read(SEQUENCE)?)?, Extensions::new(arena));
        body.read(explicit(0))?.each(|attributes| {
            match requested_extensions(attributes.any()?) {
                Some(mut values) => extensions.add_requested(values.read(SEQUENCE)?),
                None => Some(()),
            }
        })?;
        let algorithm = Algorithm::parse(request.read(SEQUENCE)?)?;
        Some(Self { key, signed, algorithm, signature: request.bits()? })
    }

    /// The first block of a text, if that is a request.
    pub(super) fn from_pem(text: &'d [u8], arena: &'d Bump) -> Option<Self> {
        let block = blocks(text, arena).next().filter(|it| it.label == b"CERTIFICATE REQUEST")?;
        Self::parse(block.contents, arena)
    }

    pub(super) fn signature(&self) -> Signature {
        match self.signature {
            (bytes, 0) => self.key.verify(self.algorithm, self.signed, bytes),
            _ => Signature::Bad,
        }
    }
}

/// The values of an attribute that asks for extensions. A malformed attribute is passed over.
fn requested_extensions((tag, mut attribute): (u8, Der<'_>)) -> Option<Der<'_>> {
    (tag == SEQUENCE && attribute.oid()? == EXTENSION_REQUEST).then_some(())?;
    attribute.read(SET).filter(|values| !values.is_empty() && values.each(Der::any).is_some())
}

/// A certificate (RFC 5280). Its signature is not verified.
pub(super) struct Certificate<'d> {
    pub(super) key: Key<'d>,
    pub(super) is_authority: bool,
    pub(super) not_before: Instant,
    pub(super) not_after: Instant,
    /// The subject's other names.
    pub(super) names: Der<'d>,
}

impl<'d> Certificate<'d> {
    pub(super) fn parse(der: &'d [u8], arena: &'d Bump) -> Option<Self> {
        Self::of(Der(der).only(SEQUENCE)?, arena)
    }

    /// Whether the bytes are one or more certificates.
    pub(super) fn is_series(der: &'d [u8], arena: &'d Bump) -> bool {
        !der.is_empty() && Der(der).each_sequence(|it| Self::of(it, arena)).is_some()
    }

    fn of(mut certificate: Der<'d>, arena: &'d Bump) -> Option<Self> {
        let (mut body, algorithm) = (certificate.read(SEQUENCE)?, certificate.read(SEQUENCE)?);
        Algorithm::parse(algorithm).and(certificate.bits())?;
        let version = 1 + body
            .optional(explicit(0))?
            .map_or(Some(0), |mut it| it.int64(INTEGER).filter(|n| (0..3).contains(n)))?;
        let is_negative = body.integer(INTEGER)?[0] >= 0x80;
        (!is_negative && body.read(SEQUENCE)? == algorithm).then_some(())?;
        let [issuer, validity, subject, key] = std::array::from_fn(|_| body.read(SEQUENCE));
        distinguished_name(issuer?, false).and(distinguished_name(subject?, false))?;
        let (mut validity, key, mut extensions) =
            (validity?, Key::of(key?)?, Extensions::new(arena));
        if version >= 2 {
            body.optional(implicit(1)).and_then(|_| body.optional(implicit(2)))?;
        }
        if version == 3
            && let Some(mut wrapped) = body.optional(explicit(3))?
        {
            extensions.add_granted(wrapped.read(SEQUENCE)?)?;
        }
        let Extensions { is_authority, names, .. } = extensions;
        Some(Self {
            key,
            is_authority,
            not_before: validity.time()?,
            not_after: validity.time()?,
            names,
        })
    }
}

fn distinguished_name(parts: Der<'_>, takes_any_value: bool) -> Option<()> {
    parts.each(|parts| {
        parts.read(SET)?.each_sequence(|mut attribute| {
            let (_, (tag, Der(value))) = (attribute.oid()?, attribute.any()?);
            is_string(tag, value).unwrap_or(takes_any_value).then_some(())
        })
    })
}

/// Whether a string has only characters of its type, if the tag is that of a string.
fn is_string(tag: u8, text: &[u8]) -> Option<bool> {
    const UTF8: u8 = 0x0c;
    const NUMERIC: u8 = 0x12;
    const PRINTABLE: u8 = 0x13;
    const TELETEX: u8 = 0x14;
    const ASCII: u8 = 0x16;
    const BASIC_PLANE: u8 = 0x1e;
    Some(match tag {
        UTF8 => str::from_utf8(text).is_ok(),
        NUMERIC => text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b' ')),
        // The last two are not in the standard, but are in use.
        PRINTABLE => {
            text.iter().all(|it| it.is_ascii_alphanumeric() || b" '()+,-./:=?*&".contains(it))
        }
        TELETEX => true,
        ASCII => text.is_ascii(),
        BASIC_PLANE => {
            let (units, rest) = text.as_chunks();
            let is_no_character = |unit| matches!(unit, 0xd800..0xe000 | 0xfdd0..0xfdf0 | 0xfffe..);
            rest.is_empty() && !units.iter().copied().map(u16::from_be_bytes).any(is_no_character)
        }
        _ => return None,
    })
}
