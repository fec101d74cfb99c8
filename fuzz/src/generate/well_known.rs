//! Protobuf's well-known types, which JSON spells in ways of their own.

/// A value's JSON and the contents of its message. Some are the same value, and some are no value.
pub(super) type Spellings = &'static [(&'static str, &'static [u8])];

const TIMESTAMPS: Spellings = &[
    (r#""1970-01-01T00:00:01Z""#, b"\x08\x01"),
    (r#""1970-01-01T01:00:01.000+01:00""#, b"\x08\x01\x10\x00"),
    (r#""1970-01-01T00:00:01.000000001Z""#, b"\x10\x01\x08\x01"),
    (r#""1970-01-01T00:00:00Z""#, b""),
    (r#""1970-01-01T00:00:01.0000000001Z""#, b"\x08\x01\x18\x01"),
    (r#""1970-01-01T00:00:01,5Z""#, b"\x08\x02"),
    (r#""0000-12-31T23:59:59Z""#, b"\x08\x03"),
    (r#""9999-12-31T23:59:59-01:00""#, b"\x08\x04"),
];
const DURATIONS: Spellings = &[
    (r#""1s""#, b"\x08\x01"),
    (r#""1.000s""#, b"\x08\x01\x10\x00"),
    (r#""0.000000001s""#, b"\x10\x01"),
    (r#""-0s""#, b""),
    (r#""+.0s""#, b""),
    (r#""01s""#, b"\x08\x02"),
    (r#""1.s""#, b"\x08\x01"),
    (r#""315576000001s""#, b"\x08\x03"),
];
const FIELD_MASKS: Spellings = &[
    (r#""aB""#, b"\x0a\x03a_b"),
    (r#""a,b.c""#, b"\x0a\x01a\x0a\x03b.c"),
    (r#"" aB ""#, b"\x0a\x03a_b"),
    (r#""""#, b""),
    (r#"" ""#, b"\x0a\x00"),
    (r#""a_b""#, b"\x0a\x01\xff"),
    (r#""a..1""#, b"\x0a\x01b"),
];
const WRAPPED_INTEGERS: Spellings =
    &[("1", b"\x08\x01"), (r#""1""#, b"\x08\x01"), ("0", b""), ("0e5", b"\x08\x00")];
const STRUCTS: Spellings = &[
    ("{}", b""),
    (r#"{"a":true}"#, b"\x0a\x07\x0a\x01a\x12\x02\x20\x01"),
    (r#"{"a":null}"#, b"\x0a\x07\x0a\x01a\x12\x02\x08\x00"),
    (r#"{"a":""}"#, b"\x0a\x09\x0a\x01a\x12\x04\x20\x01\x1a\x00"),
    (r#"{"a":""}"#, b"\x0a\x07\x0a\x01a\x12\x02\x1a\x00"),
    (r#"{"b":[1,{}],"a":1.0}"#, b"\x0a\x03\x0a\x01a"),
    (r#"{"a":1,"b":[1e0,{}]}"#, b"\x0a\x05\x0a\x01a\x12\x00"),
];

pub(super) fn spellings(name: &str) -> Option<Spellings> {
    Some(match name.strip_prefix("google.protobuf.")? {
        "Timestamp" => TIMESTAMPS,
        "Duration" => DURATIONS,
        "FieldMask" => FIELD_MASKS,
        "Int64Value" => WRAPPED_INTEGERS,
        "Struct" => STRUCTS,
        _ => return None,
    })
}
