//! Turns YAML into the JSON that `sigs.k8s.io/yaml` would give the API server.
//!
//! Every key and item is written on the line that it had, so a position in the JSON is a line of
//! the file. No error quotes the input, which may be a Secret.

mod scalar;
mod simple;
#[cfg(test)]
mod tests;
mod writer;

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError};

pub(super) use self::writer::Json;
use self::writer::{Refusal, Writer};
use crate::finding::Finding;
use crate::limits;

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

/// Converts each document that is not empty, up to the first error. `yaml` starts on `first_line`.
pub(super) fn convert(
    yaml: &[u8],
    first_line: usize,
    mut emit: impl FnMut(Result<Json, YamlError>),
) {
    if let Err(mut error) =
        convert_all(yaml, |json| emit(Ok(Json { line: json.line + first_line - 1, ..json })))
    {
        error.line += first_line - 1;
        emit(Err(error));
    }
}

/// Converts text that holds exactly one document.
pub(crate) fn convert_one(yaml: &[u8]) -> Result<Vec<u8>, YamlError> {
    let mut documents = Vec::new();
    convert_all(yaml, |json| documents.push(json))?;
    match <[Json; 1]>::try_from(documents) {
        Ok([json]) => Ok(json.bytes),
        Err(_) => Err(invalid(1, "expected exactly one document")),
    }
}

fn convert_all(yaml: &[u8], emit: impl FnMut(Json)) -> Result<(), YamlError> {
    let text = str::from_utf8(yaml).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &yaml[..error.valid_up_to()]).count();
        invalid(line, "the text is not UTF-8, or UTF-16 with a byte order mark")
    })?;
    let mut writer = Writer::new(text.len());
    if simple::parse(text, &mut writer).is_none() {
        return parse(text, emit);
    }
    writer.finish().into_iter().for_each(emit);
    Ok(())
}

fn parse(text: &str, mut emit: impl FnMut(Json)) -> Result<(), YamlError> {
    let mut options = Options::default();
    // Our own limit, which can name itself, comes first.
    options.flow_nesting_limit = limits::YAML_DEPTH + 1;
    options.block_nesting_limit = limits::YAML_DEPTH + 1;
    let mut writer = Writer::new(text.len());
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(syntax_error)?;
        let line = span.start.line();
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let tag = tag.as_ref().map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
                let tag = tag.as_ref().map(|name| name.as_deref().unwrap_or_default());
                writer.scalar(
                    line,
                    anchor_id,
                    &value,
                    matches!(style, ScalarStyle::Plain { .. }),
                    tag,
                )
            }
            Event::Alias { anchor_id, .. } => writer.alias(line, anchor_id),
            Event::MappingStart { anchor_id, .. } => writer.open(line, anchor_id, b'{'),
            Event::SequenceStart { anchor_id, .. } => writer.open(line, anchor_id, b'['),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => writer.close(),
            Event::DocumentEnd { .. } => {
                std::mem::take(&mut writer).finish().into_iter().for_each(&mut emit);
                Ok(())
            }
            _ => Ok(()),
        }
        .map_err(|refusal| refusal.at(line))?;
    }
    Ok(())
}

fn invalid(line: usize, reason: &str) -> YamlError {
    YamlError { line, reason: format!("invalid YAML: {reason}"), is_limit: false }
}

fn syntax_error(error: ScanError) -> YamlError {
    let line = error.marker().line();
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => Refusal::TooDeep.at(line),
        // The only message of the parser's that quotes the input.
        ErrorKind::UnexpectedCharacter { .. } => invalid(line, "unexpected character"),
        other => invalid(line, &other.to_string()),
    }
}

impl Refusal {
    fn at(self, line: usize) -> YamlError {
        let reason = match self {
            Self::Invalid(reason) => return invalid(line, reason),
            Self::TooDeep => format!("nesting past the limit of {}", limits::YAML_DEPTH),
            Self::TooManyAliases => {
                format!(
                    "YAML aliases expand past the limit of {} MiB",
                    limits::YAML_ALIAS_BYTES >> 20
                )
            }
        };
        YamlError { line, reason, is_limit: true }
    }
}
