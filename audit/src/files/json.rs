//! Cuts a stream of JSON into objects, and a list into its items, by counting brackets.
//!
//! Nothing is validated here, and a list is never held in memory, so kubectl output may have any size.

use std::io::{self, BufRead};
use std::sync::Arc;

use dv_engine::TypeMeta;

use super::split::{Emit, Part, Syntax, check_size};
use crate::limits;

/// Where the JSON ends and something else, which can only be YAML, begins.
pub(super) struct Rest {
    pub(super) line: usize,
    /// The spaces already taken from that line.
    pub(super) indent: Vec<u8>,
}

/// Emits objects for as long as `text` goes on with `{` or `[`.
pub(super) fn split(
    source: &Arc<str>,
    text: &mut impl BufRead,
    line: usize,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<Rest> {
    let mut splitter = Splitter { source, text, line, column: 0, emit };
    loop {
        match splitter.peek()? {
            Some(b'{') => splitter.object(untyped)?,
            Some(b'[') => {
                splitter.text.consume(1);
                if splitter.items(&Arc::default())?.is_none() {
                    return splitter.give_up();
                }
            }
            _ => return Ok(Rest { line: splitter.line, indent: vec![b' '; splitter.column] }),
        }
    }
}

struct Splitter<'a, 'e, R> {
    source: &'a Arc<str>,
    text: &'a mut R,
    line: usize,
    /// How many spaces [`Self::peek`] has passed on this line.
    column: usize,
    emit: &'a mut Emit<'e>,
}

/// How far the copying of one object has come.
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

impl<R: BufRead> Splitter<'_, '_, R> {
    fn object(&mut self, untyped: bool) -> io::Result<()> {
        let (line, mut scan) = (self.line, Scan::default());
        let (mut seen_items, mut is_list) = (false, false);
        while self.copy(&mut scan, line)? == Stop::Array {
            if seen_items || !opens_items(&scan.bytes) {
                continue;
            }
            seen_items = true;
            let Some(item_type) = item_type(&scan.bytes, untyped) else { continue };
            let before = self.line;
            if self.peek()? != Some(b'{') {
                scan.bytes.extend(std::iter::repeat_n(b'\n', self.line - before));
            } else if self.items(&Arc::new(item_type))?.is_some() {
                is_list = true;
                scan.bytes.push(b']');
                scan.depth -= 1;
            } else {
                return self.give_up().map(drop);
            }
        }
        if !is_list {
            self.emit(line, Syntax::Json, scan.bytes)
        } else if TypeMeta::of_json(&scan.bytes).is_err() {
            self.emit(self.line, Syntax::BrokenList, Vec::new())
        } else {
            Ok(())
        }
    }

    /// Emits the objects of an array that has been opened, and closes it. `None` if it is malformed.
    fn items(&mut self, item_type: &Arc<(String, String)>) -> io::Result<Option<()>> {
        while self.peek()? == Some(b'{') {
            let (line, mut scan) = (self.line, Scan::default());
            while self.copy(&mut scan, line)? == Stop::Array {}
            self.emit(line, Syntax::JsonItem(item_type.clone()), scan.bytes)?;
            if !self.take(b',')? {
                break;
            }
        }
        Ok(self.take(b']')?.then_some(()))
    }

    /// Reports a broken list and drops what follows, in which no object can be told from another.
    fn give_up(&mut self) -> io::Result<Rest> {
        self.emit(self.line, Syntax::BrokenList, Vec::new())?;
        io::copy(self.text, &mut io::sink())?;
        Ok(Rest { line: self.line, indent: Vec::new() })
    }

    fn emit(&mut self, line: usize, syntax: Syntax, bytes: Vec<u8>) -> io::Result<()> {
        (self.emit)(Part { source: self.source.clone(), line, syntax, bytes })
    }

    fn copy(&mut self, scan: &mut Scan, first_line: usize) -> io::Result<Stop> {
        self.column = 0;
        loop {
            let buffer = self.text.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Stop::End);
            }
            let (len, stop) = scan.advance(buffer);
            self.line += memchr::memchr_iter(b'\n', &buffer[..len]).count();
            scan.bytes.extend_from_slice(&buffer[..len]);
            self.text.consume(len);
            check_size(scan.bytes.len(), limits::OBJECT_BYTES, "object", first_line)?;
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn take(&mut self, byte: u8) -> io::Result<bool> {
        let found = self.peek()? == Some(byte);
        self.text.consume(found.into());
        Ok(found)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.text.fill_buf()?.first().copied() {
                Some(b'\n') => (self.line, self.column) = (self.line + 1, 0),
                Some(b'\r') => self.column = 0,
                Some(b' ' | b'\t') => self.column = limits::OBJECT_BYTES.min(self.column + 1),
                next => return Ok(next),
            }
            self.text.consume(1);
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

/// What the items inherit, if the object that starts with `head` is a list.
///
/// kubectl writes `kind` after `items`, and itself takes any object with `items` for a list.
fn item_type(head: &[u8], untyped: bool) -> Option<(String, String)> {
    let closed = [head, b"]}"].concat();
    let TypeMeta { api_version, kind } = TypeMeta::of_json(&closed).ok()?;
    if kind.is_empty() && !(untyped && api_version.is_empty()) {
        return Some(Default::default());
    }
    Some((api_version.into_owned(), kind.strip_suffix("List")?.to_owned()))
}
