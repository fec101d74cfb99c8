//! Finds out what type an object has, before there is a schema to scan it with.

use std::borrow::Cow;

use super::json::Lexer;
use super::protobuf::{LEN, Wire, plain_entry};
use super::{DecodeError, DecodeErrorKind};
use crate::schema::Dialect;

/// The `apiVersion` and `kind` that an object claims. Either is empty if missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeMeta<'a> {
    /// Such as `apps/v1`.
    pub api_version: Cow<'a, str>,
    /// Such as `Deployment`.
    pub kind: Cow<'a, str>,
}

impl<'a> TypeMeta<'a> {
    /// Reads a JSON object's type, and checks its syntax on the way.
    ///
    /// As in the API server, these two names alone match in any case, and the last one wins.
    pub fn of_json(json: &'a [u8]) -> Result<Self, DecodeError> {
        Self::read_json(json, |_| false)
    }

    /// The type that a JSON object names first. Nothing is known of what follows, which may be
    /// malformed or name another.
    pub fn first_in_json(json: &'a [u8]) -> Option<Self> {
        Self::read_json(json, |it| !it.api_version.is_empty() && !it.kind.is_empty()).ok()
    }

    fn read_json(json: &'a [u8], is_enough: fn(&Self) -> bool) -> Result<Self, DecodeError> {
        let (mut meta, mut lexer) = (Self::default(), Lexer::new(json));
        let mut more = lexer.open(b'{', b'}')?;
        while more {
            let key = lexer.key()?;
            let is = |name: &str| match key.is_plain() {
                true => key.raw().eq_ignore_ascii_case(name.as_bytes()),
                false => key.to_text().to_uppercase().to_lowercase() == name,
            };
            match (is("apiversion"), is("kind"), lexer.peek()?) {
                (true, _, next) if next != b'n' => meta.api_version = lexer.string()?.to_text(),
                (_, true, next) if next != b'n' => meta.kind = lexer.string()?.to_text(),
                _ => drop(lexer.skip(1)?),
            }
            if is_enough(&meta) {
                return Ok(meta);
            }
            more = lexer.more(b'}')?;
        }
        lexer.end().map(|()| meta)
    }
}

/// Kubernetes' protobuf wrapper: `k8s\0`, then a `runtime.Unknown`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Envelope<'a> {
    /// The `apiVersion` and `kind`, which a damaged envelope need not hold as UTF-8.
    pub names: [&'a [u8]; 2],
    /// The object's own protobuf.
    pub object: &'a [u8],
    /// Where that starts in the envelope.
    pub offset: usize,
}

impl<'a> Envelope<'a> {
    /// The bytes that every envelope starts with.
    pub const MAGIC: &'static [u8] = b"k8s\0";

    /// Unwraps a stored value.
    #[inline(always)]
    pub fn parse(stored: &'a [u8]) -> Result<Self, DecodeError> {
        let Some(body @ [_, ..]) = stored.strip_prefix(Self::MAGIC) else {
            return Err(DecodeError::new(DecodeErrorKind::NoEnvelope, 0));
        };
        let [api_version, kind, object] = match Self::as_encoded(Wire(body)) {
            Some(parts) => parts,
            None => Self::in_any_layout(stored, body)?,
        };
        Ok(Self { names: [api_version, kind], object, offset: Wire(object).offset_in(stored) })
    }

    /// The type of the object.
    #[inline]
    pub fn type_meta(&self) -> TypeMeta<'a> {
        let [api_version, kind] = self.names.map(|name| match str::from_utf8(name) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => String::from_utf8_lossy(name),
        });
        TypeMeta { api_version, kind }
    }

    /// The parts of an envelope that is laid out as the API server writes it.
    #[inline(always)]
    fn as_encoded(mut wire: Wire<'a>) -> Option<[&'a [u8]; 3]> {
        let mut field = |tag| (wire.short_varint()? == tag).then(|| wire.bytes().ok())?;
        // A type meta has the same two fields as a map entry.
        let ((api_version, kind), object) = (plain_entry(field(0x0a)?)?, field(0x12)?);
        (wire.0 == [0x1a, 0, 0x22, 0]).then_some([api_version, kind, object])
    }

    #[cold]
    fn in_any_layout(stored: &[u8], body: &'a [u8]) -> Result<[&'a [u8]; 3], DecodeError> {
        let (mut api_version, mut kind, mut object) = (&body[..0], &body[..0], &body[..0]);
        each_string(stored, body, 4, |number, bytes| match number {
            1 => each_string(stored, bytes, 2, |number, bytes| {
                *(if number == 1 { &mut api_version } else { &mut kind }) = bytes;
                Ok(())
            }),
            2 => {
                object = bytes;
                Ok(())
            }
            _ => Ok(()),
        })?;
        Ok([api_version, kind, object])
    }
}

/// Walks a message whose fields 1 to `last` are all length-delimited.
#[inline]
fn each_string<'a>(
    input: &[u8],
    body: &'a [u8],
    last: u32,
    mut visit: impl FnMut(u32, &'a [u8]) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let mut wire = Wire(body);
    while !wire.is_empty() {
        let start = wire;
        let locate = |kind| DecodeError::new(kind, start.offset_in(input));
        let tag = wire.varint().map_err(locate)?;
        match (Wire::field_number(tag, Dialect::Kubernetes).map_err(locate)?, tag as u8 & 7) {
            (number, _) if number > last => {
                wire = wire.skip(tag, Dialect::Kubernetes).map_err(locate)?
            }
            (number, LEN) => visit(number, wire.bytes().map_err(locate)?)?,
            _ => return Err(locate(DecodeErrorKind::WrongWireType)),
        }
    }
    Ok(())
}
