//! Turns YAML into the JSON that `sigs.k8s.io/yaml` would give the API server.
//!
//! Every key and item is written on the line that it had, so a position in the JSON is a line of
//! the file. No error quotes the input, which may be a Secret.

use std::collections::BTreeMap;
use std::ops::Range;

use ahash::{AHashMap, AHashSet};
use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError};
use serde_json::value::RawValue;

use super::scalar;
use crate::finding::Finding;
use crate::limits;

/// Up to this many keys are searched for repeats pair by pair.
const FEW_KEYS: usize = 16;

/// A converted document.
pub(super) struct Json {
    /// The line that it starts on.
    pub(super) line: usize,
    pub(super) bytes: Vec<u8>,
    /// It is a sequence, or has a key `items`.
    pub(super) may_be_list: bool,
}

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

fn convert_all(yaml: &[u8], mut emit: impl FnMut(Json)) -> Result<(), YamlError> {
    let text = str::from_utf8(yaml).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &yaml[..error.valid_up_to()]).count();
        invalid(line, "the text is not UTF-8, or UTF-16 with a byte order mark")
    })?;
    let mut options = Options::default();
    // Our own limit, which can name itself, comes first.
    options.flow_nesting_limit = limits::YAML_DEPTH + 1;
    options.block_nesting_limit = limits::YAML_DEPTH + 1;
    let mut writer = Writer::new(yaml.len());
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
                let Writer { json, first_line, may_be_list, .. } = std::mem::take(&mut writer);
                if json != b"null" {
                    emit(Json { line: first_line, bytes: json, may_be_list });
                }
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

enum Refusal {
    Invalid(&'static str),
    TooDeep,
    TooManyAliases,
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

#[derive(Default)]
struct Writer {
    json: Vec<u8>,
    first_line: usize,
    /// The line that `json` has reached.
    line: usize,
    open: Vec<Collection>,
    /// The keys of every open mapping, outermost first.
    keys: Vec<Range<usize>>,
    anchors: AHashMap<usize, Vec<u8>>,
    copied: usize,
    may_be_list: bool,
}

struct Collection {
    start: usize,
    anchor: usize,
    first_key: usize,
    next: Next,
}

#[derive(Clone, Copy, PartialEq)]
enum Next {
    Item,
    Key,
    Value,
    /// The value of `<<`.
    Merge,
}

impl Writer {
    fn new(capacity: usize) -> Self {
        Self { json: Vec::with_capacity(capacity + capacity / 8), ..Self::default() }
    }

    fn scalar(
        &mut self,
        line: usize,
        anchor: usize,
        text: &str,
        is_plain: bool,
        tag: Option<&str>,
    ) -> Result<(), Refusal> {
        let start = self.begin(line);
        if let Some(parent @ Collection { next: Next::Key, .. }) = self.open.last_mut()
            && text == "<<"
            && tag.map_or(is_plain, |tag| tag == "merge")
        {
            parent.next = Next::Merge;
            return Ok(());
        }
        scalar::write(&mut self.json, text, is_plain, tag).map_err(Refusal::Invalid)?;
        self.end(start, anchor)
    }

    fn alias(&mut self, line: usize, anchor: usize) -> Result<(), Refusal> {
        let start = self.begin(line);
        let value =
            self.anchors.get(&anchor).ok_or(Refusal::Invalid("an anchor contains itself"))?;
        self.json.extend_from_slice(value);
        self.count_copy(start)?;
        self.end(start, 0)
    }

    fn open(&mut self, line: usize, anchor: usize, bracket: u8) -> Result<(), Refusal> {
        if self.open.len() >= limits::YAML_DEPTH {
            return Err(Refusal::TooDeep);
        }
        let start = self.begin(line);
        self.json.push(bracket);
        let next = if bracket == b'{' { Next::Key } else { Next::Item };
        self.may_be_list |= self.open.is_empty() && next == Next::Item;
        self.open.push(Collection { start, anchor, first_key: self.keys.len(), next });
        Ok(())
    }

    fn close(&mut self) -> Result<(), Refusal> {
        let Some(Collection { start, anchor, first_key, next }) = self.open.pop() else {
            return Ok(());
        };
        self.drop_repeated_keys(first_key);
        if self.open.is_empty() {
            self.may_be_list |=
                self.keys.iter().any(|key| self.json[key.clone()] == *br#""items""#);
        }
        self.keys.truncate(first_key);
        // Line breaks can follow the last comma, if an empty mapping was merged.
        let end = self.json.trim_ascii_end().len() - 1;
        if self.json[end] == b',' {
            self.json.remove(end);
        }
        self.json.push(if next == Next::Item { b']' } else { b'}' });
        self.end(start, anchor)
    }

    /// Moves to a node's line and returns where its JSON starts. A value stays on its key's line.
    fn begin(&mut self, line: usize) -> usize {
        match self.open.last().map(|parent| parent.next) {
            None => (self.first_line, self.line) = (line, line),
            Some(Next::Key | Next::Item) if line > self.line => {
                self.json.resize(self.json.len() + line - self.line, b'\n');
                self.line = line;
            }
            _ => {}
        }
        self.json.len()
    }

    /// Fits the node that was written from `start` on into its parent.
    fn end(&mut self, start: usize, anchor: usize) -> Result<(), Refusal> {
        if anchor != 0 {
            self.count_copy(start)?;
            self.anchors.insert(anchor, on_one_line(&self.json[start..]).collect());
        }
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        let role = parent.next;
        parent.next = match role {
            Next::Item => Next::Item,
            Next::Key => Next::Value,
            Next::Value | Next::Merge => Next::Key,
        };
        match role {
            Next::Item | Next::Value => self.json.push(b','),
            Next::Key => self.end_key(start)?,
            Next::Merge => self.merge(start)?,
        }
        Ok(())
    }

    fn end_key(&mut self, start: usize) -> Result<(), Refusal> {
        match self.json[start] {
            b'"' => {}
            b'{' | b'[' => {
                return Err(Refusal::Invalid(
                    "a key is a collection, or a template left unrendered",
                ));
            }
            b'n' => return Err(Refusal::Invalid("a key is null")),
            _ => {
                self.json.insert(start, b'"');
                self.json.push(b'"');
            }
        }
        self.keys.push(start..self.json.len());
        self.json.push(b':');
        Ok(())
    }

    /// Replaces a mapping, or a sequence of them, with its members. As in go-yaml, they override
    /// the keys before them, and an earlier mapping of a sequence overrides a later one.
    fn merge(&mut self, start: usize) -> Result<(), Refusal> {
        type Members<'a> = BTreeMap<String, &'a RawValue>;
        self.count_copy(start)?;
        let merged = self.json.split_off(start);
        self.line -= memchr::memchr_iter(b'\n', &merged).count();
        let mappings = serde_json::from_slice::<Members<'_>>(&merged).map(|one| vec![one]);
        let mappings = mappings.or_else(|_| serde_json::from_slice(&merged));
        let mappings = mappings.map_err(|_| Refusal::Invalid("only mappings can be merged"))?;
        for (key, value) in mappings.into_iter().rev().flatten() {
            let start = self.json.len();
            scalar::write_string(&mut self.json, &key);
            self.end_key(start)?;
            self.json.extend(on_one_line(value.get().as_bytes()));
            self.json.push(b',');
        }
        Ok(())
    }

    /// Blanks each member whose key comes again. Left in, JSON would merge the two, not replace.
    fn drop_repeated_keys(&mut self, first_key: usize) {
        let keys = &self.keys[first_key..];
        let text = |index: usize| &self.json[keys[index].clone()];
        let repeated: Vec<usize> = if keys.len() <= FEW_KEYS {
            (0..keys.len()).filter(|&i| (i + 1..keys.len()).any(|j| text(i) == text(j))).collect()
        } else {
            let mut later = AHashSet::with_capacity(keys.len());
            (0..keys.len()).rev().filter(|&i| !later.insert(text(i))).collect()
        };
        for index in repeated {
            let member = &mut self.json[keys[index].start..keys[index + 1].start];
            member.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }

    fn count_copy(&mut self, start: usize) -> Result<(), Refusal> {
        self.copied += self.json.len() - start;
        if self.copied > limits::YAML_ALIAS_BYTES { Err(Refusal::TooManyAliases) } else { Ok(()) }
    }
}

fn on_one_line(json: &[u8]) -> impl Iterator<Item = u8> {
    json.iter().copied().filter(|&byte| byte != b'\n')
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    /// Numbers keep their text apart: `1` fits an integer field and `1.0` does not.
    #[test]
    fn converts_as_kubernetes_does() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/yaml/cases.jsonl");
        let mut differences = Vec::new();
        for case in std::fs::read_to_string(path).unwrap().lines() {
            let case: Value = serde_json::from_str(case).unwrap();
            let json = super::convert_one(case["yaml"].as_str().unwrap().as_bytes()).ok();
            let ours = json.map(|json| serde_json::from_slice::<Value>(&json).unwrap());
            if ours.as_ref() != case.get("json") {
                differences.push(format!("{case}: {ours:?}"));
            }
        }
        assert!(differences.is_empty(), "{differences:#?}");
    }
}
