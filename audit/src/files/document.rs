//! One object from a file, ready for the engine, and the way back from a field to its line.

use std::sync::Arc;

use dv_engine::{DecodeError, DecodeErrorKind, Envelope, Input, TypeMeta};

use super::split::{Part, Syntax};
use super::{json, yaml};
use crate::finding::{Finding, Place};
use crate::identity::{GARBLED_TYPE, is_garbled};
use crate::outline::{self, Outline};

/// An object from a file.
pub(crate) struct Document {
    pub(crate) source: Arc<str>,
    /// Its place among the objects of its source.
    pub(crate) index: usize,
    /// The line that it starts on, or 0 if it is not text.
    line: usize,
    /// Empty if it does not say.
    pub(crate) api_version: String,
    /// Empty unless it names both.
    pub(crate) kind: String,
    pub(crate) encoding: Encoding,
    pub(crate) bytes: Vec<u8>,
    /// Why it cannot be handed to the engine.
    pub(crate) fault: Option<Finding>,
    /// It came from a Velero archive, so a restore will send it, not kubectl.
    #[allow(dead_code)]
    pub(crate) is_from_backup: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Json,
    Protobuf,
}

impl Document {
    fn new(source: &Arc<str>, line: usize, encoding: Encoding, bytes: Vec<u8>) -> Self {
        let (api_version, kind) = Default::default();
        Self {
            source: source.clone(),
            index: 0,
            line,
            api_version,
            kind,
            encoding,
            bytes,
            fault: None,
            is_from_backup: false,
        }
    }

    fn faulty(source: &Arc<str>, fault: Finding) -> Self {
        Self { fault: Some(fault), ..Self::new(source, 0, Encoding::Json, Vec::new()) }
    }

    pub(crate) fn place(&self) -> Place {
        Place::Document { source: self.source.clone(), index: self.index }
    }

    pub(crate) fn input(&self) -> Input<'_> {
        match self.encoding {
            Encoding::Json => Input::Json(&self.bytes),
            Encoding::Protobuf => Input::Protobuf(&self.bytes),
        }
    }

    /// Words a decode error for a file. An offset would mislead: YAML has become JSON by now.
    pub(crate) fn explain(&self, error: &DecodeError) -> Finding {
        let reason = match (self.encoding, error.field()) {
            (Encoding::Protobuf, _) => error.to_string(),
            _ if error.is_in_old_object() => error.to_string(),
            (Encoding::Json, "") => error.kind().to_string(),
            (Encoding::Json, field) => format!("{field}: {}", error.kind()),
        };
        let offset = if error.is_in_old_object() { 0 } else { error.offset() };
        Finding::of_decode_error(error, reason).at_line(self.line_at(offset))
    }

    /// Gives each finding the line of its field, or of the nearest parent that is there.
    pub(crate) fn locate(&self, findings: &mut [Finding]) {
        if self.encoding == Encoding::Protobuf {
            return;
        }
        let text = String::from_utf8_lossy(&self.bytes);
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let mut outline = Outline::default();
        for finding in findings.iter_mut().filter(|finding| finding.line.is_none()) {
            let mut node = &*text;
            for step in outline::steps(finding.breach().map_or("", |breach| &breach.field)) {
                let child = outline.child(node, step);
                match child.or_else(|| outline.child(node, &lower_camel(step))) {
                    Some(child) => node = child,
                    None => break,
                }
            }
            let offset = node.as_ptr().addr() - text.as_ptr().addr();
            finding.line = Some(self.line + breaks.partition_point(|&at| at < offset));
        }
    }

    fn line_at(&self, offset: usize) -> Option<usize> {
        let before = &self.bytes[..offset.min(self.bytes.len())];
        (self.line > 0).then(|| self.line + memchr::memchr_iter(b'\n', before).count())
    }
}

/// Proto JSON's other spelling of a field.
fn lower_camel(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}

/// Adds the objects in `part` to `documents`.
pub(super) fn parse(part: Part, untyped: bool, documents: &mut Vec<Document>) {
    let Part { source, line, syntax, bytes } = part;
    match syntax {
        Syntax::Yaml => yaml::convert(&bytes, line, |converted| match converted {
            Ok(json) => parse_converted(&source, json, untyped, documents),
            Err(error) => documents.push(Document::faulty(&source, error.into())),
        }),
        Syntax::Json => documents.extend(parse_json(&source, line, bytes, None, untyped)),
        Syntax::JsonItem(of) => {
            documents.extend(parse_json(&source, line, bytes, Some(&of), untyped))
        }
        Syntax::BrokenList => {
            let fault =
                Finding::undecodable("a list that is cut short, or holds other than objects");
            documents.push(Document::faulty(&source, fault.at_line(Some(line))));
        }
        Syntax::Protobuf => documents.push(parse_protobuf(&source, bytes)),
    }
}

fn parse_converted(
    source: &Arc<str>,
    json: yaml::Json,
    untyped: bool,
    documents: &mut Vec<Document>,
) {
    let yaml::Json { line, bytes, may_be_list } = json;
    let fault = |fault: Finding| Document::faulty(source, fault.at_line(Some(line)));
    if !matches!(bytes.first(), Some(b'{' | b'[')) {
        documents.push(fault(Finding::undecodable("a scalar where an object should be")));
    } else if !may_be_list {
        documents.extend(parse_json(source, line, bytes, None, untyped));
    } else if let Err(past_limit) =
        json::split(source, &mut &bytes[..], line, untyped, &mut |part| {
            parse(part, untyped, documents);
            Ok(())
        })
    {
        documents.push(fault(Finding::unchecked(past_limit.to_string(), None)));
    }
}

/// `None` for a list with no items.
fn parse_json(
    source: &Arc<str>,
    line: usize,
    bytes: Vec<u8>,
    inherited: Option<&(String, String)>,
    untyped: bool,
) -> Option<Document> {
    let mut document = Document::new(source, line, Encoding::Json, bytes);
    let type_of = |json: &[u8]| {
        TypeMeta::of_json(json).map(|meta| (meta.api_version.into_owned(), meta.kind.into_owned()))
    };
    let mut named = type_of(&document.bytes);
    // kubectl too reads what only looks like JSON as YAML's flow style.
    if named.as_ref().is_err_and(|error| error.kind() == DecodeErrorKind::Syntax) {
        match yaml::convert_one(&document.bytes) {
            Ok(json) => (named, document.bytes) = (type_of(&json), json),
            Err(error) if error.is_limit => {
                return Some(Document::faulty(source, Finding::from(error).at_line(Some(line))));
            }
            Err(_) => {}
        }
    }
    match (named, inherited) {
        (Ok((_, kind)), Some(inherited)) if kind.is_empty() => {
            (document.api_version, document.kind) = inherited.clone();
        }
        (Ok(named), _) => (document.api_version, document.kind) = named,
        // The given type may have a `kind` field of its own.
        (Err(error), _) if untyped && error.kind() == DecodeErrorKind::WrongType => {}
        (Err(error), _) => document.fault = Some(document.explain(&error)),
    }
    let is_empty_list = document.kind.ends_with("List") && has_no_items(&document);
    if document.api_version.is_empty() {
        document.kind.clear();
    }
    (!is_empty_list).then_some(document)
}

fn has_no_items(document: &Document) -> bool {
    match serde_json::from_slice::<serde_json::Value>(&document.bytes)
        .map(|mut list| list.get_mut("items").map(serde_json::Value::take))
    {
        Ok(Some(items)) => items.is_null() || items.as_array().is_some_and(Vec::is_empty),
        Ok(None) => document.kind == "List",
        Err(_) => false,
    }
}

fn parse_protobuf(source: &Arc<str>, bytes: Vec<u8>) -> Document {
    if !bytes.starts_with(Envelope::MAGIC) {
        return Document::new(source, 0, Encoding::Protobuf, bytes);
    }
    match Envelope::parse(&bytes) {
        Ok(Envelope { type_meta, .. }) if is_garbled(&type_meta) => {
            Document::faulty(source, Finding::undecodable(GARBLED_TYPE))
        }
        Ok(Envelope { type_meta, object, .. }) if type_meta.api_version.is_empty() => {
            Document::new(source, 0, Encoding::Protobuf, object.to_vec())
        }
        Ok(Envelope { type_meta, object, .. }) => Document {
            api_version: type_meta.api_version.into_owned(),
            kind: type_meta.kind.into_owned(),
            ..Document::new(source, 0, Encoding::Protobuf, object.to_vec())
        },
        Err(error) => Document::faulty(source, Finding::undecodable(error.to_string())),
    }
}
