//! Writes a value as protobuf, varying what does not change its meaning.

use dv_compiler::ir::Kind;

use super::Value;
use super::shapes::{Field, Wire};
use crate::Choices;

const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED32: u64 = 5;

/// Field 1000 in each wire type, a group last.
const UNKNOWN_FIELDS: &[&[u8]] = &[
    b"\xc0\x3e\x81\x01",
    b"\xc1\x3e12345678",
    b"\xc2\x3e\x02\xff\xff",
    b"\xc5\x3e1234",
    b"\xc3\x3e\x08\x01\xc4\x3e",
];

pub(super) fn encode(value: &Value<'_>, kind: Option<&Kind>, choices: &mut Choices<'_>) -> Vec<u8> {
    let object = match value {
        Value::Struct(members) => message(members, choices),
        _ => Vec::new(),
    };
    let (mut type_meta, mut stored) = (Vec::new(), b"k8s\0".to_vec());
    if let Some(kind) = kind {
        delimited(&mut type_meta, 1, kind.api_version.as_bytes());
        delimited(&mut type_meta, 2, kind.kind.as_bytes());
    }
    for (number, contents) in (1..).zip([&type_meta[..], &object, b"", b""]) {
        delimited(&mut stored, number, contents);
    }
    stored
}

fn varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn tag(out: &mut Vec<u8>, number: u32, wire_type: u64) {
    varint(out, u64::from(number) << 3 | wire_type);
}

pub(super) fn integer(out: &mut Vec<u8>, number: u32, value: i64) {
    tag(out, number, VARINT);
    varint(out, value as u64);
}

pub(super) fn delimited(out: &mut Vec<u8>, number: u32, contents: &[u8]) {
    tag(out, number, DELIMITED);
    varint(out, contents.len() as u64);
    out.extend(contents);
}

fn message(members: &[(&Field, Value<'_>)], choices: &mut Choices<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    for (member, value) in members.iter().filter(|(member, _)| member.number != 0) {
        match value {
            // A message that is given twice is merged.
            Value::Struct(inner) if choices.one_in(8) => {
                let (first, second) = inner.split_at(choices.below(inner.len() + 1));
                delimited(&mut out, member.number, &message(first, choices));
                delimited(&mut out, member.number, &message(second, choices));
            }
            _ => field(&mut out, member.number, value, choices),
        }
        if choices.one_in(24) {
            out.extend(choices.pick(UNKNOWN_FIELDS));
        }
    }
    out
}

fn field(out: &mut Vec<u8>, number: u32, value: &Value<'_>, choices: &mut Choices<'_>) {
    match value {
        Value::Null => {}
        Value::Text(contents) | Value::Bytes(contents) | Value::Spelled(_, contents) => {
            delimited(out, number, contents)
        }
        Value::Struct(members) => delimited(out, number, &message(members, choices)),
        Value::List(items)
            if items.iter().all(|item| scalar(item).is_some())
                && !items.is_empty()
                && choices.one_in(2) =>
        {
            let mut packed = Vec::new();
            items.iter().filter_map(scalar).for_each(|scalar| write_scalar(&mut packed, scalar));
            delimited(out, number, &packed);
        }
        Value::List(items) => items.iter().for_each(|item| field(out, number, item, choices)),
        Value::Map(entries) => {
            for (key, item) in entries {
                delimited(out, number, &entry(key, item, choices));
            }
        }
        Value::Bool(_) | Value::Integer(..) | Value::Float(..) => {
            let Some((wire_type, bits)) = scalar(value) else { return };
            tag(out, number, wire_type);
            write_scalar(out, (wire_type, bits));
            if wire_type == VARINT && bits < 0x80 && choices.one_in(12) {
                out.pop();
                out.extend([bits as u8 | 0x80, 0x80, 0]);
            }
        }
    }
}

fn entry(key: &Value<'_>, item: &Value<'_>, choices: &mut Choices<'_>) -> Vec<u8> {
    let mut parts = [Vec::new(), Vec::new()];
    if !matches!(key, Value::Text(text) if text.is_empty() && choices.one_in(2)) {
        field(&mut parts[0], 1, key, choices);
    }
    if let Value::List(_) = item {
        // Protobuf has no map of lists, so Kubernetes wraps each in a message.
        let mut wrapper = Vec::new();
        field(&mut wrapper, 1, item, choices);
        delimited(&mut parts[1], 2, &wrapper);
    } else {
        field(&mut parts[1], 2, item, choices);
    }
    parts.rotate_left(usize::from(choices.one_in(8)));
    parts.concat()
}

/// A number's wire type and bits.
fn scalar(value: &Value<'_>) -> Option<(u64, u64)> {
    Some(match *value {
        Value::Bool(flag) => (VARINT, flag.into()),
        Value::Integer(number, Wire::Varint) => (VARINT, number as u64),
        Value::Integer(number, Wire::Zigzag) => (VARINT, (number << 1 ^ number >> 127) as u64),
        Value::Integer(number, Wire::Fixed32) => (FIXED32, number as u64),
        Value::Integer(number, Wire::Fixed64) => (FIXED64, number as u64),
        Value::Float(number, Wire::Fixed32) => (FIXED32, (number as f32).to_bits().into()),
        Value::Float(number, _) => (FIXED64, number.to_bits()),
        _ => return None,
    })
}

fn write_scalar(out: &mut Vec<u8>, (wire_type, bits): (u64, u64)) {
    match wire_type {
        VARINT => varint(out, bits),
        FIXED32 => out.extend((bits as u32).to_le_bytes()),
        _ => out.extend(bits.to_le_bytes()),
    }
}
