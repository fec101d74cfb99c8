//! Turns YAML into the JSON that `sigs.k8s.io/yaml` would give the API server.
//!
//! Every key and item is written on the line that it had, so a position in the JSON is a line of
//! the file. No error quotes the input, which may be a Secret.

mod dialect;
mod scalar;
mod simple;
#[cfg(test)]
mod tests;
mod writer;

use std::borrow::Cow;
use std::io::{BufRead, BufReader};

use ahash::AHashMap;
use libyaml_safer::{EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

pub(super) use self::scalar::write_float;
pub(super) use self::writer::Json;
use self::writer::{Refusal, Writer};
use crate::finding::Finding;
use crate::limits;

/// The parser keeps four bytes for each one that it is shown at once.
const PARSER_BUFFER_BYTES: usize = 4 << 10;

/// Why a document cannot be converted.
#[derive(Debug)]
pub(crate) struct YamlError {
    pub(crate) line: usize,
    pub(crate) reason: String,
    pub(super) is_limit: bool,
}

impl From<YamlError> for Finding {
    fn from(YamlError { line, reason, is_limit }: YamlError) -> Self {
        if is_limit { Self::unchecked(reason, None) } else { Self::undecodable(reason) }
            .at_line(Some(line))
    }
}

/// What kubectl makes of the text between two separators.
#[derive(Default)]
pub(super) struct Converted {
    /// `None` if it is empty.
    pub(super) document: Option<Json>,
    /// kubectl takes one document and does not look at what follows, from this line on.
    pub(super) ignored_from: Option<usize>,
}

/// Converts the first document of `yaml`, which starts on `first_line`.
pub(super) fn convert(yaml: &[u8], first_line: usize) -> Result<Converted, YamlError> {
    // kubectl too replaces what is not UTF-8, and ends the last line.
    let mut text = str::from_utf8(yaml).map_or_else(|_| String::from_utf8_lossy(yaml), Cow::from);
    if !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let mut writer = Writer::new(text.len());
    match simple::parse(text, first_line, &mut writer) {
        Some(()) => Ok(Converted { document: writer.finish(), ignored_from: None }),
        None => parse(text, first_line),
    }
}

/// Converts text that holds exactly one document.
pub(crate) fn convert_one(yaml: &[u8]) -> Result<Vec<u8>, YamlError> {
    match convert(yaml, 1)? {
        Converted { document: Some(json), ignored_from: None } => Ok(json.bytes),
        other => Err(invalid(other.ignored_from.unwrap_or(1), "expected exactly one document")),
    }
}

fn parse(text: &str, first_line: usize) -> Result<Converted, YamlError> {
    let (mut writer, mut anchors) = (Writer::new(text.len()), Anchors::default());
    let text = dialect::disguise(text);
    let mut parser = Parser::new();
    parser.set_input(BufReader::with_capacity(PARSER_BUFFER_BYTES, text.as_bytes()));
    let mut flow_depth = 0_usize;
    loop {
        let event = parser.parse().map_err(|error| syntax_error(&error, &text, first_line))?;
        let line = first_line + event.start_mark.line as usize;
        match event.data {
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let tag =
                    tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or(""));
                dialect::reveal(&value, style, flow_depth > 0).map_err(Refusal::Invalid).and_then(
                    |value| {
                        writer.scalar(
                            line,
                            anchors.define(anchor),
                            &value,
                            style == ScalarStyle::Plain,
                            tag,
                        )
                    },
                )
            }
            EventData::Alias { anchor } => match anchors.by_name.get(&anchor) {
                Some(&anchor) => writer.alias(line, anchor),
                None => Err(Refusal::Invalid("an alias names no anchor")),
            },
            EventData::MappingStart { anchor, style, .. } => {
                flow_depth += usize::from(style == MappingStyle::Flow);
                writer.open(line, anchors.define(anchor), b'{')
            }
            EventData::SequenceStart { anchor, style, .. } => {
                flow_depth += usize::from(style == SequenceStyle::Flow);
                writer.open(line, anchors.define(anchor), b'[')
            }
            EventData::MappingEnd | EventData::SequenceEnd => {
                flow_depth = flow_depth.saturating_sub(1);
                writer.close()
            }
            EventData::DocumentEnd { .. } => {
                let ignored_from = has_content(&mut parser).then_some(line);
                return Ok(Converted { document: writer.finish(), ignored_from });
            }
            EventData::StreamEnd => return Ok(Converted::default()),
            EventData::StreamStart { .. } | EventData::DocumentStart { .. } => Ok(()),
        }
        .map_err(|refusal| refusal.at(line))?;
    }
}

/// Whether anything but empty documents is left.
fn has_content(parser: &mut Parser<impl BufRead>) -> bool {
    loop {
        match parser.parse().map(|event| event.data) {
            Ok(EventData::StreamEnd) => return false,
            Ok(EventData::DocumentStart { .. } | EventData::DocumentEnd { .. }) => {}
            Ok(EventData::Scalar { value, .. }) if value.is_empty() => {}
            _ => return true,
        }
    }
}

/// Numbers the anchors from 1. A name that comes again gets a new number.
#[derive(Default)]
struct Anchors {
    by_name: AHashMap<String, usize>,
    count: usize,
}

impl Anchors {
    /// The number of a node's anchor, or 0 if it has none.
    fn define(&mut self, name: Option<String>) -> usize {
        let Some(name) = name else { return 0 };
        self.count += 1;
        self.by_name.insert(name, self.count);
        self.count
    }
}

fn invalid(line: usize, reason: &str) -> YamlError {
    YamlError { line, reason: format!("invalid YAML: {reason}"), is_limit: false }
}

/// The parser's messages are constants, so none quotes the input.
fn syntax_error(error: &libyaml_safer::Error, text: &str, first_line: usize) -> YamlError {
    let line = match error.problem_mark() {
        // The parser notices a missing colon only on a later line.
        Some(_) if error.problem().ends_with("expected ':'") => {
            error.context_mark().map(|at| at.line as usize)
        }
        Some(mark) => Some(mark.line as usize),
        None => text.lines().position(|line| line.contains(|c: char| c.is_control() && c != '\t')),
    };
    let last = text.lines().count().saturating_sub(1);
    invalid(first_line + line.unwrap_or(0).min(last), error.problem())
}

impl Refusal {
    fn at(self, line: usize) -> YamlError {
        let reason = match self {
            Self::Invalid(reason) => return invalid(line, reason),
            Self::TooDeep => format!("nesting past the limit of {}", limits::YAML_DEPTH),
            Self::TooManyAliases => format!(
                "YAML aliases expand past the limit of {} times the document's size, or {} MiB",
                limits::YAML_ALIAS_FACTOR,
                limits::YAML_ALIAS_BYTES >> 20
            ),
        };
        YamlError { line, reason, is_limit: true }
    }
}
