//! Why an object could not be decoded.
//!
//! An error holds none of the object's values. The name of an unknown field is the only text that
//! it takes from the input.

use std::fmt;

use crate::quote;

/// What was wrong with the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// They end in the middle of a value.
    Truncated,
    /// A varint is longer than ten bytes.
    VarintOverflow,
    /// A protobuf tag has no valid field number or wire type.
    IllegalTag,
    /// A known field has another wire type than its own.
    WrongWireType,
    /// They are not JSON, or not CBOR.
    Syntax,
    /// A value is not of its field's type.
    WrongType,
    /// A number does not fit its field.
    BadNumber,
    /// A string is not UTF-8, where it has to be.
    InvalidUtf8,
    /// Bytes are not base64.
    BadBase64,
    /// A quantity is malformed.
    BadQuantity,
    /// A time is not RFC 3339.
    BadTime,
    /// A duration is malformed.
    BadDuration,
    /// Proto JSON names an enum value that does not exist.
    UnknownEnumName,
    /// Proto JSON names a field that does not exist.
    UnknownField,
    /// Proto JSON or CBOR gives a field twice, or the former two members of one `oneof`.
    RepeatedField,
    /// They do not start with `k8s\0`, or nothing follows it.
    NoEnvelope,
    /// The type has no protobuf field numbers.
    NoProtobufForm,
    /// They nest deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).
    TooDeep,
    /// They repeat or overlap themselves so much that decoding would not take linear time.
    TooTangled,
}

impl DecodeErrorKind {
    /// Whether dv gave up, rather than found damage. The object is then unchecked, not undecodable.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::TooDeep | Self::TooTangled | Self::NoProtobufForm)
    }
}

impl fmt::Display for DecodeErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Truncated => "unexpected end of data",
            Self::VarintOverflow => "varint longer than ten bytes",
            Self::IllegalTag => "illegal protobuf tag",
            Self::WrongWireType => "wrong wire type",
            Self::Syntax => "syntax error",
            Self::WrongType => "value of the wrong type",
            Self::BadNumber => "number that does not fit the field",
            Self::InvalidUtf8 => "string that is not UTF-8",
            Self::BadBase64 => "malformed base64",
            Self::BadQuantity => "malformed quantity",
            Self::BadTime => "malformed RFC 3339 time",
            Self::BadDuration => "malformed duration",
            Self::UnknownEnumName => "unknown enum name",
            Self::UnknownField => "unknown field",
            Self::RepeatedField => "field given twice",
            Self::NoEnvelope => "missing Kubernetes protobuf envelope",
            Self::NoProtobufForm => "protobuf for a type without field numbers",
            Self::TooDeep => return write!(f, "nesting past the limit of {}", super::MAX_DEPTH),
            Self::TooTangled => "repeated or overlapping fields past the limit",
        })
    }
}

/// An object that cannot be decoded, and where the trouble is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DecodeError(Box<Details>);

// Boxed, so that the scanners' results fit in a register.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: DecodeErrorKind,
    offset: usize,
    field: String,
    unknown_name: Option<String>,
    in_old_object: bool,
}

impl DecodeError {
    /// Deeper paths keep their innermost steps, so that building them is not quadratic.
    const MAX_FIELD_LEN: usize = 1024;

    #[cold]
    pub(crate) fn new(kind: DecodeErrorKind, offset: usize) -> Self {
        let (field, unknown_name) = Default::default();
        Self(Box::new(Details { kind, offset, field, unknown_name, in_old_object: false }))
    }

    /// Records the name of the field that the type does not have.
    #[cold]
    pub(crate) fn with_unknown_name(mut self, name: &[u8]) -> Self {
        let name = &name[..name.len().min(Self::MAX_FIELD_LEN)];
        self.0.unknown_name = Some(String::from_utf8_lossy(name).into_owned());
        self
    }

    /// What was wrong.
    pub fn kind(&self) -> DecodeErrorKind {
        self.0.kind
    }

    /// Where, in bytes from the start of the input.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The path to the field, with map keys left out. Empty for the root.
    pub fn field(&self) -> &str {
        &self.0.field
    }

    /// The name that the input gives to an [unknown field](DecodeErrorKind::UnknownField), cut off
    /// after 1,024 bytes. [`field`](Self::field) is then the path to the object that holds it.
    pub fn unknown_name(&self) -> Option<&str> {
        self.0.unknown_name.as_deref()
    }

    /// Whether it was the old object of an update.
    pub fn is_in_old_object(&self) -> bool {
        self.0.in_old_object
    }

    /// The same error, for input that starts `start` bytes into something larger.
    pub fn shifted(mut self, start: usize) -> Self {
        self.0.offset += start;
        self
    }

    /// Says that the error is in the old object of an update.
    pub fn in_old_object(mut self) -> Self {
        self.0.in_old_object = true;
        self
    }

    /// Puts a field name, or a whole path, in front of the path.
    #[cold]
    pub fn within(mut self, name: &str) -> Self {
        let field = &mut self.0.field;
        if !name.is_empty() && field.len() < Self::MAX_FIELD_LEN {
            let dot = if field.is_empty() || field.starts_with('[') { "" } else { "." };
            *field = format!("{name}{dot}{field}");
        }
        self
    }

    /// Puts a list index in front of the path.
    #[cold]
    pub(crate) fn within_item(self, index: usize) -> Self {
        self.within(&format!("[{index}]"))
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, offset, field, unknown_name, in_old_object } = &*self.0;
        if *in_old_object {
            f.write_str("old object: ")?;
        }
        if !field.is_empty() {
            write!(f, "{field}: ")?;
        }
        write!(f, "{kind}")?;
        if let Some(name) = unknown_name {
            write!(f, " {}", quote(name.as_bytes()))?;
        }
        write!(f, " at byte {offset}")
    }
}

impl std::error::Error for DecodeError {}
