//! Writes a value as JSON, varying what does not change its meaning.

use std::io::Write;

use base64::Engine;
use dv_compiler::ir::Kind;

use super::Value;
use super::shapes::Field;
use crate::Choices;

const UNKNOWN_MEMBERS: &[&str] =
    &[r#""unknown":[{"a":null},-1.5e3,"\u00e9"]"#, r#""Spec ":{}"#, r#""":0"#];

pub(super) fn encode(value: &Value<'_>, kind: Option<&Kind>, choices: &mut Choices<'_>) -> Vec<u8> {
    let mut writer = Writer { out: Vec::with_capacity(256), choices };
    writer.value(value);
    if let Some(Kind { api_version, kind, .. }) = kind {
        writer.out.pop();
        let mut members = format!(r#""kind":"{kind}","apiVersion":"{api_version}""#);
        let is_alone = writer.out.trim_ascii_end() == b"{";
        let at = if writer.choices.one_in(3) { writer.out.len() } else { 1 };
        if !is_alone {
            members.insert(if at == 1 { members.len() } else { 0 }, ',');
        }
        writer.out.splice(at..at, members.bytes());
        writer.out.push(b'}');
    }
    writer.out
}

struct Writer<'c, 'b> {
    out: Vec<u8>,
    choices: &'c mut Choices<'b>,
}

impl Writer<'_, '_> {
    fn print(&mut self, text: impl std::fmt::Display) {
        write!(self.out, "{text}").expect("a vector takes any bytes");
    }

    /// Begins a member or an element.
    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
        if self.choices.one_in(16) {
            self.out.extend(b" \t\r\n");
        }
    }

    fn value(&mut self, value: &Value<'_>) {
        match value {
            Value::Null => self.print("null"),
            Value::Bool(flag) => self.print(flag),
            Value::Integer(number, _) => self.print(number),
            Value::Float(number, _) => self.print(number),
            Value::Text(text) => self.text(text),
            Value::Bytes(bytes) => {
                self.text(base64::prelude::BASE64_STANDARD.encode(bytes).as_bytes())
            }
            Value::Spelled(json, _) => self.out.extend(json),
            Value::List(items) => {
                self.out.push(b'[');
                for item in items {
                    self.separate();
                    self.value(item);
                }
                self.out.push(b']');
            }
            Value::Map(entries) => {
                self.out.push(b'{');
                for (key, item) in entries {
                    self.separate();
                    self.value(key);
                    self.out.push(b':');
                    self.value(item);
                }
                self.out.push(b'}');
            }
            Value::Struct(members) => self.object(members),
        }
    }

    fn object(&mut self, members: &[(&Field, Value<'_>)]) {
        self.out.push(b'{');
        self.members(members);
        let is_strict = members.iter().all(|(field, _)| field.proto_alias.is_some());
        if !is_strict && self.choices.one_in(12) {
            self.separate();
            self.out.extend(self.choices.pick(UNKNOWN_MEMBERS).bytes());
        }
        self.out.push(b'}');
    }

    fn members(&mut self, members: &[(&Field, Value<'_>)]) {
        for (field, value) in members {
            match value {
                _ if field.proto_alias.is_some() => self.proto_member(field, value),
                Value::Struct(inner) if field.json.is_empty() => self.members(inner),
                _ if field.json.is_empty() => {}
                // An object that is given twice is merged.
                Value::Struct(inner) if self.choices.one_in(8) => {
                    let halves = inner.split_at(self.choices.below(inner.len() + 1));
                    for half in [halves.0, halves.1] {
                        self.key(&field.json);
                        self.object(half);
                    }
                }
                _ => {
                    // Names are case-sensitive, so this is one more unknown member.
                    if self.choices.one_in(24) && field.json.to_uppercase() != field.json {
                        self.key(&field.json.to_uppercase());
                        self.value(value);
                    }
                    self.key(&field.json);
                    self.value(value);
                }
            }
        }
    }

    /// Proto JSON refuses unknown and repeated members, but has two names for each and quotes numbers.
    fn proto_member(&mut self, field: &Field, value: &Value<'_>) {
        let name = field.proto_alias.as_ref().filter(|_| self.choices.one_in(2));
        self.key(name.unwrap_or(&field.json));
        match value {
            Value::Integer(number, _) if self.choices.one_in(4) => {
                self.print(format_args!("\"{number}\""))
            }
            _ => self.value(value),
        }
    }

    fn key(&mut self, name: &str) {
        self.separate();
        self.text(name.as_bytes());
        self.out.push(b':');
    }

    fn text(&mut self, text: &[u8]) {
        let escapes_all = text.len() < 40 && self.choices.one_in(12);
        self.out.push(b'"');
        for chunk in text.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    _ if escapes_all || character < ' ' => {
                        for unit in character.encode_utf16(&mut [0; 2]) {
                            self.print(format_args!("\\u{unit:04x}"));
                        }
                    }
                    '"' | '\\' => self.out.extend([b'\\', character as u8]),
                    _ => self.out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                }
            }
            self.out.extend(chunk.invalid());
        }
        self.out.push(b'"');
    }
}
