//! The protobuf scanner.
//!
//! Most of an object carries no rule, so most time goes to `skip`, which passes over fields that
//! are plainly well formed; `diagnose` judges the rest. `decode` keeps the fields that rules read. It expects what
//! encoders write: each list in one run, each message once. For anything else, `normalize` first
//! rewrites the object into that form, which keeps merging out of the hot loops.

pub(crate) mod decode;
pub(crate) mod diagnose;
mod normalize;
mod scalars;
pub(crate) mod skip;
pub(crate) mod table;
pub(crate) mod wire;

use bumpalo::collections::Vec as BumpVec;

pub(crate) use skip::plain_entry;
pub(crate) use table::Tables;
pub(crate) use wire::{LEN, Wire};

use super::{DecodeError, DecodeErrorKind};
use crate::schema::{Dialect, MessageId};
use crate::{Marks, Reader, Record, Value};
use decode::{Extent, Halt};
use table::{Code, Table};

/// The state of one pass over one input.
pub(crate) struct Scanner<'a> {
    reader: Reader<'a>,
    tables: &'a Tables,
    dialect: Dialect,
    input: &'a [u8],
    /// How many map entries have reached past their own end.
    pub(crate) overruns: u32,
    /// Those of the structs that have been recorded so far within the current one.
    marks: Marks,
    /// Nil values, which are handed out as slots.
    spare: &'a mut [Value<'a>],
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub(crate) fn new(reader: Reader<'a>, input: &'a [u8]) -> Self {
        let (tables, dialect) = (reader.schema.protobuf(), reader.schema.dialect);
        Self { reader, tables, dialect, input, overruns: 0, marks: Marks::NONE, spare: &mut [] }
    }

    #[cold]
    fn error(&self, kind: DecodeErrorKind, at: Wire<'_>) -> DecodeError {
        DecodeError::new(kind, at.offset_in(self.input))
    }

    #[inline(always)]
    fn root(mut self, id: MessageId, extent: Extent) -> Result<&'a Record<'a>, DecodeError> {
        let table = self.tables.message(id);
        match self.decode(table, self.input, extent, 0) {
            Ok(record) => Ok(record),
            Err(Halt) => self.root_again(table, extent),
        }
    }

    /// Finds out why recording halted: damage, which `diagnose` locates, or an irregular layout.
    #[cold]
    fn root_again(
        &mut self,
        table: &'a Table,
        extent: Extent,
    ) -> Result<&'a Record<'a>, DecodeError> {
        // A list that was given up may have filled some of the spare slots.
        (self.overruns, self.spare) = (0, &mut []);
        self.diagnose(table, self.input, 0)?;
        self.overruns = 0;
        let regular = self.normalize(table, self.input);
        let record = regular.and_then(|body| self.decode(table, body, extent, 0));
        record.map_err(|Halt| DecodeError::new(DecodeErrorKind::TooTangled, 0))
    }
}

/// Checks a whole message and keeps its recorded fields.
#[inline(always)]
pub(crate) fn scan<'a>(
    reader: Reader<'a>,
    id: MessageId,
    input: &'a [u8],
) -> Result<&'a Record<'a>, DecodeError> {
    let scanner = Scanner::new(reader, input);
    if scanner.tables.message(id).unnumbered {
        return Err(DecodeError::new(DecodeErrorKind::NoProtobufForm, 0));
    }
    scanner.root(id, Extent::Recorded)
}

/// Decodes every field of a struct that has been checked, leaving the structs among them unopened.
pub(crate) fn open<'a>(reader: Reader<'a>, record: &Record<'a>) -> &'a Record<'a> {
    let opened = Scanner::new(reader, record.raw).root(record.message, Extent::OneLevel);
    opened.expect("the scan that made this record checked its bytes")
}

/// The encoded fields of a struct that its schema does not know, in order of field number.
pub(crate) fn unknown_fields<'a>(reader: Reader<'a>, record: &Record<'a>) -> &'a [&'a [u8]] {
    if !record.is_protobuf() {
        return &[];
    }
    let scanner = Scanner::new(reader, record.raw);
    let mut unknown = BumpVec::new_in(reader.arena);
    let fields = scanner.split(scanner.tables.message(record.message), record.raw);
    unknown
        .extend(fields.filter(|field| field.op.code == Code::Unknown).map(|field| field.whole.0));
    unknown.sort_unstable_by_key(|field| {
        (Wire(field).varint().map(|tag| tag >> 3).ok(), field.as_ptr())
    });
    unknown.into_bump_slice()
}
