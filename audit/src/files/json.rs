//! Cuts a stream of JSON into values, and a long list into its items, by counting brackets.
//!
//! A long list is never held in memory, so kubectl output may have any size.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use dv_engine::TypeMeta;
use serde::de::IgnoredAny;

use super::list::{BROKEN_LIST, ItemType};
use super::split::{Source, Syntax, check_size};
use super::{Emit, yaml};
use crate::limits;

/// A value of up to this size goes to a worker whole. No API server takes a larger object.
const WHOLE_BYTES: usize = 4 << 20;
/// Once it has read this many values, kubectl no longer falls back on YAML.
const VALUES_THAT_SETTLE_JSON: usize = 2;

/// Where the JSON ends and something else, which can only be YAML, begins.
pub(super) struct Rest {
    pub(super) line: usize,
    /// What has already been read of it.
    pub(super) taken: Vec<u8>,
}

/// Emits values for as long as `text` is JSON.
pub(super) fn split(
    source: &Source,
    text: &mut dyn BufRead,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<Option<Rest>> {
    let mut splitter = Splitter { source, text, untyped, line: 1, gap: Vec::new(), emit };
    for values in 0.. {
        let may_be_yaml = values < VALUES_THAT_SETTLE_JSON;
        match splitter.peek()? {
            None => break,
            Some(b'{' | b'[') => {}
            Some(_) if values == 0 => return Ok(Some(Rest { line: 1, taken: splitter.gap })),
            Some(_) if may_be_yaml => {
                return Ok(Some(Rest::after(&splitter.gap, splitter.line, &[])));
            }
            Some(_) => {
                splitter.give_up("kubectl takes only JSON after two JSON objects")?;
                break;
            }
        }
        let (gap, line, mut scan) =
            (std::mem::take(&mut splitter.gap), splitter.line, Scan::default());
        if !splitter.copy_whole(&mut scan, WHOLE_BYTES)? {
            splitter.long_value(&scan.bytes, line)?;
            continue;
        }
        if may_be_yaml && serde_json::from_slice::<IgnoredAny>(&scan.bytes).is_err() {
            // One broken line of JSON Lines must not hide the others.
            let next = splitter.peek()?;
            scan.bytes.append(&mut splitter.gap);
            let has_next_line = next == Some(b'{') && scan.is_next_line(&[]);
            // What follows a YAML comment could be taken for a next line.
            let has_comment = scan.bytes.contains(&b'#');
            if !has_next_line || has_comment || yaml::convert(&scan.bytes, line).is_ok() {
                return Ok(Some(Rest::after(&gap, line, &scan.bytes)));
            }
        }
        splitter.emit(line, Syntax::Json, scan.bytes)?;
    }
    Ok(None)
}

impl Rest {
    /// `text` is on `line`. Of the white space before it, kubectl drops all up to the first line break.
    fn after(gap: &[u8], line: usize, text: &[u8]) -> Self {
        let gap = memchr::memchr(b'\n', gap).map_or(&[][..], |at| &gap[at + 1..]);
        Self { line: line - memchr::memchr_iter(b'\n', gap).count(), taken: [gap, text].concat() }
    }
}

struct Splitter<'a, 'e> {
    source: &'a Source,
    text: &'a mut dyn BufRead,
    untyped: bool,
    line: usize,
    /// The white space that [`Self::peek`] has passed since the last value.
    gap: Vec<u8>,
    emit: &'a mut Emit<'e>,
}

/// How far the copying of one value has come.
#[derive(Default)]
struct Scan {
    bytes: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

#[derive(PartialEq)]
enum Stop {
    End,
    /// Just inside an array that is a member of the object itself.
    Array,
}

/// An item of a list and its line.
type Item = (usize, Vec<u8>);

impl Splitter<'_, '_> {
    /// Reads the value that begins with `start` once more from its beginning, as a stream.
    fn long_value(&mut self, start: &[u8], line: usize) -> io::Result<()> {
        let text = &mut start.chain(&mut *self.text);
        let (source, untyped) = (self.source, self.untyped);
        let mut again =
            Splitter { source, text, untyped, line, gap: Vec::new(), emit: &mut *self.emit };
        if again.take(b'[')? {
            again.items(Some(Arc::default()))?;
        } else {
            again.long_object()?;
        }
        self.line = again.line;
        Ok(())
    }

    /// Emits the items, and then what is left: the list with none, which may still be at fault.
    fn long_object(&mut self) -> io::Result<()> {
        let (line, mut scan, mut held, mut seen_items) =
            (self.line, Scan::default(), Vec::new(), false);
        let type_of = |json: &[u8]| ItemType::of_list(&TypeMeta::of_json(json).unwrap_or_default());
        loop {
            match self.copy(&mut scan, line)? {
                Some(Stop::End) => break,
                Some(Stop::Array) if !seen_items && opens_items(&scan.bytes) => seen_items = true,
                _ => continue,
            }
            let head = [&scan.bytes[..], b"]}"].concat();
            let Ok(TypeMeta { api_version, kind }) = TypeMeta::of_json(&head) else { continue };
            // kubectl writes `kind` after `items`.
            if kind.ends_with("List")
                || kind.is_empty() && !(self.untyped && api_version.is_empty())
            {
                let is_known = !kind.is_empty() && !api_version.is_empty();
                let Some(items) = self.items(is_known.then(|| type_of(&head)))? else {
                    return Ok(());
                };
                held = items;
                scan.bytes.push(b']');
                scan.depth -= 1;
            }
        }
        let item_type = type_of(&scan.bytes);
        for (line, item) in held {
            self.emit(line, Syntax::JsonItem(item_type.clone()), item)?;
        }
        self.emit(line, Syntax::Json, scan.bytes)
    }

    /// Emits the objects of an array that has been opened, and closes it. If they need a type that
    /// the list has yet to give, they are returned instead. `None` if the array is malformed.
    fn items(&mut self, mut item_type: Option<Arc<ItemType>>) -> io::Result<Option<Vec<Item>>> {
        let (first_line, mut held, mut held_bytes) = (self.line, Vec::new(), 0);
        while self.peek()? == Some(b'{') {
            let (line, mut scan) = (self.line, Scan::default());
            self.copy_whole(&mut scan, usize::MAX)?;
            let names_kind =
                || TypeMeta::of_json(&scan.bytes).is_ok_and(|its| !its.kind.is_empty());
            if item_type.is_none() && held.is_empty() && names_kind() {
                item_type = Some(Arc::default());
            }
            if let Some(item_type) = &item_type {
                self.emit(line, Syntax::JsonItem(item_type.clone()), scan.bytes)?;
            } else {
                held_bytes += scan.bytes.capacity() + size_of::<Item>();
                let what = "list that names its kind after its items";
                check_size(held_bytes, limits::YAML_DOCUMENT_BYTES, what, first_line)?;
                held.push((line, scan.bytes));
            }
            if !self.take(b',')? {
                break;
            }
        }
        if self.take(b']')? { Ok(Some(held)) } else { self.give_up(BROKEN_LIST).map(|()| None) }
    }

    /// Reports a fault and drops what follows, in which no object can be told from another.
    fn give_up(&mut self, why: &'static str) -> io::Result<()> {
        self.emit(self.line, Syntax::Broken(why), Vec::new())?;
        io::copy(self.text, &mut io::sink()).map(drop)
    }

    fn emit(&mut self, line: usize, syntax: Syntax, bytes: Vec<u8>) -> io::Result<()> {
        (self.emit)(self.source.part(line, syntax, bytes))
    }

    /// Copies a value, and tells whether it ended before it passed `most` bytes.
    fn copy_whole(&mut self, scan: &mut Scan, most: usize) -> io::Result<bool> {
        let line = self.line;
        while scan.bytes.len() <= most {
            if self.copy(scan, line)? == Some(Stop::End) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Copies up to the next stop, or else all that is buffered.
    fn copy(&mut self, scan: &mut Scan, first_line: usize) -> io::Result<Option<Stop>> {
        self.gap.clear();
        let buffer = self.text.fill_buf()?;
        if buffer.is_empty() {
            return Ok(Some(Stop::End));
        }
        let (len, stop) = scan.advance(buffer);
        self.line += memchr::memchr_iter(b'\n', &buffer[..len]).count();
        scan.bytes.extend_from_slice(&buffer[..len]);
        self.text.consume(len);
        check_size(scan.bytes.len(), limits::OBJECT_BYTES, "object", first_line).map(|()| stop)
    }

    fn take(&mut self, byte: u8) -> io::Result<bool> {
        let found = self.peek()? == Some(byte);
        self.text.consume(found.into());
        Ok(found)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            let buffer = self.text.fill_buf()?;
            let len = buffer.iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
            if len == 0 {
                return Ok(buffer.first().copied());
            }
            self.line += memchr::memchr_iter(b'\n', &buffer[..len]).count();
            self.gap.extend_from_slice(&buffer[..len]);
            self.text.consume(len);
            check_size(self.gap.len(), limits::OBJECT_BYTES, "white space", self.line)?;
        }
    }
}

impl Scan {
    /// How much of `buffer` belongs to the object before the next stop.
    ///
    /// A broken object also ends where no JSON could go on, so that the next line of JSON Lines is
    /// read on its own: at a line break in a string, or at a `{` in column 1 that no value precedes.
    fn advance(&mut self, buffer: &[u8]) -> (usize, Option<Stop>) {
        let mut at = 0;
        while at < buffer.len() {
            if std::mem::take(&mut self.escaped) {
                at += 1;
            } else if self.in_string {
                let Some(found) = memchr::memchr3(b'"', b'\\', b'\n', &buffer[at..]) else { break };
                at += found + 1;
                match buffer[at - 1] {
                    b'"' => self.in_string = false,
                    b'\\' => self.escaped = true,
                    _ => return (at, Some(Stop::End)),
                }
            } else {
                let is_structural = |&byte: &u8| byte == b'"' || matches!(byte | 0x20, b'{' | b'}');
                let Some(found) = buffer[at..].iter().position(is_structural) else { break };
                at += found + 1;
                match buffer[at - 1] {
                    b'"' => self.in_string = true,
                    b'{' if self.is_next_line(&buffer[..at - 1]) => {
                        return (at - 1, Some(Stop::End));
                    }
                    b'[' if self.depth == 1 => {
                        self.depth += 1;
                        return (at, Some(Stop::Array));
                    }
                    b'{' | b'[' => self.depth += 1,
                    _ => {
                        self.depth -= 1;
                        if self.depth == 0 {
                            return (at, Some(Stop::End));
                        }
                    }
                }
            }
        }
        (buffer.len(), None)
    }

    fn is_next_line(&self, before: &[u8]) -> bool {
        let mut backwards = before.iter().rev().chain(self.bytes.iter().rev());
        backwards.next() == Some(&b'\n')
            && !matches!(
                backwards.find(|byte| !byte.is_ascii_whitespace()),
                Some(b'[' | b',' | b':')
            )
    }
}

fn opens_items(head: &[u8]) -> bool {
    let name = head[..head.len() - 1].trim_ascii_end().strip_suffix(b":");
    name.is_some_and(|name| name.trim_ascii_end().ends_with(br#""items""#))
}
