//! Writes a parser's nodes as JSON, resolving anchors, merge keys and repeated keys on the way.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

use super::scalar;
use crate::files::header::Header;
use crate::files::request::repeated_members;
use crate::limits;

/// A converted document.
pub(in crate::files) struct Json {
    /// The line that it starts on.
    pub(in crate::files) line: usize,
    pub(in crate::files) bytes: Vec<u8>,
    pub(in crate::files) header: Header,
}

pub(super) enum Refusal {
    Invalid(&'static str),
    TooDeep,
    TooManyAliases,
}

#[derive(Default)]
pub(super) struct Writer {
    json: Vec<u8>,
    first_line: usize,
    /// The line that `json` has reached.
    line: usize,
    open: Vec<Collection>,
    /// The keys of every open mapping, outermost first.
    keys: Vec<Range<usize>>,
    anchors: BTreeMap<usize, Vec<u8>>,
    /// How many more bytes anchors, aliases and merge keys may copy.
    allowance: usize,
    header: Header,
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
    /// A writer for a document of `len` bytes.
    pub(super) fn new(len: usize) -> Self {
        let allowance = limits::YAML_ALIAS_BYTES.min(len.saturating_mul(limits::YAML_ALIAS_FACTOR));
        let (open, keys) = (Vec::with_capacity(16), Vec::with_capacity(32));
        Self { json: Vec::with_capacity(len + len / 8), open, keys, allowance, ..Self::default() }
    }

    /// The document, unless it is empty.
    pub(super) fn finish(self) -> Option<Json> {
        let Self { json, first_line, header, .. } = self;
        (json != b"null").then_some(Json { line: first_line, bytes: json, header })
    }

    pub(super) fn scalar(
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

    /// Writes a string that has no anchor and needs no escapes.
    #[inline(always)]
    pub(super) fn word(&mut self, line: usize, word: &str) -> Result<(), Refusal> {
        let start = self.begin(line);
        self.json.push(b'"');
        self.json.extend_from_slice(word.as_bytes());
        self.json.push(b'"');
        self.end(start, 0)
    }

    pub(super) fn alias(&mut self, line: usize, anchor: usize) -> Result<(), Refusal> {
        let start = self.begin(line);
        let value =
            self.anchors.get(&anchor).ok_or(Refusal::Invalid("an anchor contains itself"))?;
        if self.open.last().is_some_and(|parent| parent.next == Next::Merge) && value[0] != b'{' {
            return Err(Refusal::Invalid("only mappings can be merged"));
        }
        self.json.extend_from_slice(value);
        self.count_copy(start)?;
        self.end(start, 0)
    }

    pub(super) fn open(&mut self, line: usize, anchor: usize, bracket: u8) -> Result<(), Refusal> {
        if self.open.len() >= limits::YAML_DEPTH {
            return Err(Refusal::TooDeep);
        }
        let start = self.begin(line);
        self.json.push(bracket);
        let next = if bracket == b'{' { Next::Key } else { Next::Item };
        self.open.push(Collection { start, anchor, first_key: self.keys.len(), next });
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<(), Refusal> {
        let Some(Collection { start, anchor, first_key, next }) = self.open.pop() else {
            return Ok(());
        };
        self.drop_repeated_keys(first_key);
        if self.open.is_empty() {
            self.header = Header::of(&self.json, &self.keys);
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
    #[inline(always)]
    fn begin(&mut self, line: usize) -> usize {
        match self.open.last().map(|parent| parent.next) {
            None => (self.first_line, self.line) = (line, line),
            Some(Next::Key | Next::Item) if line > self.line => {
                (self.line..line).for_each(|_| self.json.push(b'\n'));
                self.line = line;
            }
            _ => {}
        }
        self.json.len()
    }

    /// Fits the node that was written from `start` on into its parent.
    #[inline(always)]
    fn end(&mut self, start: usize, anchor: usize) -> Result<(), Refusal> {
        if anchor != 0 {
            self.keep(start, anchor)?;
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

    #[cold]
    fn keep(&mut self, start: usize, anchor: usize) -> Result<(), Refusal> {
        self.count_copy(start)?;
        self.anchors.insert(anchor, on_one_line(&self.json[start..]).collect());
        Ok(())
    }

    #[inline(always)]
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
    #[cold]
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
        for member in repeated_members(&self.json, &self.keys[first_key..]) {
            let member = &mut self.json[member];
            member.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }

    fn count_copy(&mut self, start: usize) -> Result<(), Refusal> {
        let left = self.allowance.checked_sub(self.json.len() - start);
        left.map(|left| self.allowance = left).ok_or(Refusal::TooManyAliases)
    }
}

fn on_one_line(json: &[u8]) -> impl Iterator<Item = u8> {
    json.iter().copied().filter(|&byte| byte != b'\n')
}
