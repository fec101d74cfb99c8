//! Recognises what a stream holds and cuts it into parts that can be parsed on their own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use dv_engine::Envelope;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem::Finder;

use super::list::ItemType;
use super::{Emit, Event, Origin, Piece, Reading, archive, json, layout};
use crate::limits;
use crate::unpack::{self, Reader};

/// What users take for manifests by mistake: an offset, the bytes there, and what to tell them.
const MISTAKES: [(usize, &[u8], &str); 4] = [
    (16, b"\xed\xda\x0c\xed", "it is an etcd snapshot; give it with --snapshot"),
    (0, b"SQLite format 3\0", "it is an SQLite database; give that of k3s with --snapshot"),
    (0, unpack::ZIP_MAGIC, "it is a zip archive; unpack it, or give it with --snapshot"),
    (0, b"k8s:enc:", "it is an encrypted value; audit a snapshot with --encryption-config"),
];
/// Small, since it is cleared for every file.
const BUFFER_BYTES: usize = 4 << 10;

/// The file or entry that a part comes from.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) name: Arc<str>,
    pub(super) origin: Origin,
}

/// One YAML document, one JSON value or one protobuf message.
pub(super) struct Part {
    pub(super) source: Source,
    /// The line that it starts on.
    pub(super) line: usize,
    pub(super) syntax: Syntax,
    pub(super) bytes: Vec<u8>,
}

pub(super) enum Syntax {
    Yaml,
    Json,
    /// An item of a list that is too long to hold.
    JsonItem(Arc<ItemType>),
    /// Text that cannot be cut into documents, and why.
    Broken(&'static str),
    Protobuf,
}

impl Source {
    pub(super) fn part(&self, line: usize, syntax: Syntax, bytes: Vec<u8>) -> Piece {
        Piece::Part(Part { source: self.clone(), line, syntax, bytes })
    }
}

/// Cuts up a file that is expected to hold `len` bytes.
pub(super) fn small_file(
    path: &Path,
    origin: Origin,
    (mut file, len): (File, usize),
    reading: &Reading,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let mut bytes = vec![0; len + 1];
    let read = file.read(&mut bytes)?;
    bytes.truncate(read);
    // System calls are most of a small file's cost, and a read of the expected length saves one.
    if read != len {
        file.take(limits::OBJECT_BYTES as u64).read_to_end(&mut bytes)?;
    }
    if unpack::is_compressed(&bytes) || unpack::is_tar(&bytes) {
        return emit(Piece::Done(Event::Stream(path.to_owned(), origin)));
    }
    let start = &bytes[..bytes.len().min(unpack::TAR_HEADER_BYTES as usize)];
    content(path, origin, start, Box::new(&bytes[..]), reading, emit)
}

pub(super) fn stream(
    path: &Path,
    origin: Origin,
    reader: Reader<'_>,
    reading: &Reading,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let (start, reader) = unpack::peek_unpacked(reader)?;
    if unpack::is_tar(&start) {
        archive::read(path, reader, reading, emit)
    } else {
        content(path, origin, &start, reader, reading, emit)
    }
}

/// Cuts up what is neither compressed nor an archive. `start` is a copy of its first bytes.
pub(super) fn content(
    path: &Path,
    origin: Origin,
    start: &[u8],
    reader: Reader<'_>,
    reading: &Reading,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let holds = |at: usize, magic: &[u8]| start.get(at..at + magic.len()) == Some(magic);
    if let Some((.., advice)) = MISTAKES.iter().find(|(at, magic, _)| holds(*at, magic)) {
        return Err(io::Error::other(*advice));
    }
    let source = Source { name: path.to_string_lossy().into(), origin };
    if is_protobuf(path, start, reading.untyped) {
        let mut bytes = Vec::new();
        reader.take(limits::OBJECT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len(), limits::OBJECT_BYTES, "object", 1)?;
        return emit(source.part(0, Syntax::Protobuf, bytes));
    }
    let mut text = BufReader::with_capacity(BUFFER_BYTES, decode_text(reader));
    match json::split(&source, &mut text, reading.untyped, emit)? {
        Some(rest) => yaml(&source, &mut rest.taken.as_slice().chain(text), rest.line, emit),
        None => Ok(()),
    }
}

/// UTF-8 as it is, less any byte order mark, or UTF-16 that has one as UTF-8.
pub(crate) fn decode_text(reader: impl Read) -> impl Read {
    let mut builder = DecodeReaderBytesBuilder::new();
    let decoder = builder.utf8_passthru(true).strip_bom(true).build_with_buffer(reader, [0; 512]);
    decoder.expect("the buffer holds a character")
}

fn is_protobuf(path: &Path, start: &[u8], untyped: bool) -> bool {
    let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let has_control = || start.iter().any(|b| b.is_ascii_control() && !b.is_ascii_whitespace());
    start.starts_with(Envelope::MAGIC)
        || layout::has_protobuf_name(path)
        || untyped
            && !layout::has_text_name(path)
            && (layout::has_extension(path, &["bin"]) || !is_utf16 && has_control())
}

/// Cuts as kubectl's `YAMLReader` does, at every line that starts with `---`. It drops that line
/// unless nothing precedes it in the document, and allows only a comment on it.
fn yaml(
    source: &Source,
    text: &mut impl BufRead,
    mut line: usize,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let (mut document, mut first_line) = (Vec::new(), line);
    loop {
        let plain = lines_before_marker(text.fill_buf()?);
        if document.len() + plain.len() < limits::YAML_DOCUMENT_BYTES {
            document.extend_from_slice(plain);
            line += memchr::memchr_iter(b'\n', plain).count();
            let len = plain.len();
            text.consume(len);
        }
        let start = document.len();
        // One byte past the limit would double the buffer.
        let room = (limits::YAML_DOCUMENT_BYTES - start) as u64;
        if text.take(room).read_until(b'\n', &mut document)? == 0 {
            let len = start + text.fill_buf()?.len();
            check_size(len, limits::YAML_DOCUMENT_BYTES, "YAML document", first_line)?;
            return if start == 0 {
                Ok(())
            } else {
                emit(source.part(first_line, Syntax::Yaml, document))
            };
        }
        if let Some(after) = document[start..].strip_prefix(b"---") {
            let is_separator =
                matches!(String::from_utf8_lossy(after).trim_start().as_bytes(), [] | [b'#', ..]);
            if start > 0 || !is_separator {
                let separator = document.split_off(start);
                emit(source.part(first_line, Syntax::Yaml, std::mem::take(&mut document)))?;
                first_line = line + 1;
                if !is_separator {
                    let why = "invalid YAML: kubectl allows only a comment after `---` on a line";
                    emit(source.part(line, Syntax::Broken(why), separator))?;
                }
            }
        }
        line += 1;
    }
}

/// The whole lines at the start of `text`, up to the first that starts with `---`.
fn lines_before_marker(text: &[u8]) -> &[u8] {
    static MARKER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\n---"));
    let last_break = MARKER.find(text).or_else(|| memchr::memrchr(b'\n', text));
    last_break.filter(|_| !text.starts_with(b"---")).map_or(&[], |at| &text[..=at])
}

pub(super) fn check_size(len: usize, limit: usize, what: &str, line: usize) -> io::Result<()> {
    if len <= limit {
        return Ok(());
    }
    let limit = limit >> 20;
    Err(io::Error::other(format!("the {what} at line {line} is past the limit of {limit} MiB")))
}
