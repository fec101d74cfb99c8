//! One object from a file, ready for the engine, and the way back from a field to its line.

use std::sync::Arc;

use dv_engine::{DecodeError, Input, PathStep};

use super::header::value_at;
use crate::finding::{Finding, Place};
use crate::identity::Identity;
use crate::json_path::JsonLevels;

const VARIABLE: &str = "${";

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
    pub(crate) fault: Option<Box<Finding>>,
    /// It came from a Velero archive, so a restore will send it, not kubectl.
    pub(crate) is_from_backup: bool,
    /// It lies in a repository, where a tool may fill in `${NAME}` before it is sent.
    pub(super) may_hold_variables: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Json,
    Protobuf,
}

impl Document {
    pub(super) fn new(source: &Arc<str>, line: usize, encoding: Encoding, bytes: Vec<u8>) -> Self {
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
            may_hold_variables: false,
        }
    }

    pub(super) fn faulty(source: &Arc<str>, fault: Finding) -> Self {
        Self { fault: Some(fault.into()), ..Self::new(source, 0, Encoding::Json, Vec::new()) }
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
        let value = value_at::<String>(&self.bytes, Some(offset.min(self.bytes.len())));
        match self.may_hold_variables && value.is_some_and(|text| text.contains(VARIABLE)) {
            true => awaiting_substitution(),
            false => Finding::of_decode_error(error, reason),
        }
        .at_line(self.line_at(offset))
    }

    /// Gives each finding the line of its field, or of the nearest parent that is there. One
    /// about a value that awaits substitution becomes "unchecked".
    pub(crate) fn locate(&self, findings: &mut [Finding]) {
        if self.encoding == Encoding::Protobuf {
            return;
        }
        let text = String::from_utf8_lossy(&self.bytes);
        let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let mut levels = JsonLevels::default();
        let awaits_name = self.may_hold_variables
            && self.kind == "Namespace"
            && Identity::of(self.input()).name == "_";
        for finding in findings.iter_mut().filter(|finding| finding.line.is_none()) {
            let mut node = &*text;
            let field = finding.breach().map_or("", |breach| &breach.field);
            for step in finding.breach().into_iter().flat_map(|breach| breach.path.steps()) {
                let child = match step {
                    PathStep::Index(index) => levels.item(node, index),
                    PathStep::Key(key) => levels.child(node, key),
                    PathStep::Field(name) => {
                        levels.child(node, name).or_else(|| levels.child(node, &lower_camel(name)))
                    }
                };
                match child {
                    Some(child) => node = child,
                    None => break,
                }
            }
            // A fault in a label is reported for the whole map.
            let is_labels =
                ["labels", "Labels", "selector", "Selector"].iter().any(|it| field.ends_with(it));
            if self.may_hold_variables
                && (is_labels || node.starts_with('"'))
                && node.contains(VARIABLE)
            {
                *finding = awaiting_substitution();
            } else if awaits_name && matches!(field, "metadata.name" | "metadata.labels") {
                let reason = "it is named `_`, for a kustomization's `namespace` to replace";
                *finding = Finding::unchecked(reason, Some("pipe in the build"));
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

/// What stands in for a fault in a value that is not yet the one that will be sent.
fn awaiting_substitution() -> Finding {
    let reason = "a value holds `${...}`, for Flux or envsubst to fill in";
    Finding::unchecked(reason, Some("pipe in the result"))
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
