//! Recognises what a stream holds and cuts it into parts that can be parsed on their own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use dv_engine::Envelope;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{json, walk};
use crate::limits;
use crate::unpack::{self, Reader};

const TEXT_EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];
const PROTOBUF_EXTENSIONS: [&str; 2] = ["pb", "binpb"];
const BBOLT_MAGIC_AT: std::ops::Range<usize> = 16..20;
/// Small, since it is cleared for every file.
const BUFFER_BYTES: usize = 4 << 10;

/// One YAML document, one JSON object or one protobuf message.
pub(super) struct Part {
    pub(super) source: Arc<str>,
    /// The line that it starts on.
    pub(super) line: usize,
    pub(super) syntax: Syntax,
    pub(super) bytes: Vec<u8>,
}

#[derive(Clone)]
pub(super) enum Syntax {
    Yaml,
    Json,
    /// An item of a list, with the `apiVersion` and `kind` that a typed list gives its items.
    JsonItem(Arc<(String, String)>),
    /// What is left of a list that breaks off or is malformed.
    BrokenList,
    Protobuf,
}

pub(super) type Emit<'a> = dyn FnMut(Part) -> io::Result<()> + 'a;

pub(super) fn has_known_extension(path: &Path) -> bool {
    has_extension(path, &TEXT_EXTENSIONS) || has_extension(path, &PROTOBUF_EXTENSIONS)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|its| extensions.iter().any(|one| its.eq_ignore_ascii_case(one)))
}

pub(super) fn small_file(
    path: &Path,
    len: usize,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let (mut file, mut bytes) = (File::open(path)?, vec![0; len + 1]);
    let read = file.read(&mut bytes)?;
    bytes.truncate(read);
    // System calls are most of a small file's cost, and a read of the expected length saves one.
    if read != len {
        file.read_to_end(&mut bytes)?;
    }
    stream(path, Box::new(&bytes[..]), untyped, emit)
}

pub(super) fn stream(
    path: &Path,
    reader: Reader<'_>,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let (start, reader) = unpack::peek(unpack::decompress(reader)?, unpack::TAR_HEADER_BYTES)?;
    if unpack::is_tar(&start) {
        archive(path, reader, untyped, emit)
    } else {
        content(path, &start, reader, untyped, emit)
    }
}

/// Reads a Velero backup, or any other tar archive of manifests.
fn archive(path: &Path, reader: Reader<'_>, untyped: bool, emit: &mut Emit<'_>) -> io::Result<()> {
    let mut archive = tar::Archive::new(reader);
    // The crate's own messages quote the header, which in a damaged archive may be any content.
    let damaged = |error: io::Error| match error.kind() {
        io::ErrorKind::Other => io::Error::other("the tar archive is damaged or cut short"),
        _ => error,
    };
    for entry in archive.entries()? {
        let entry = entry.map_err(damaged)?;
        let name = entry.path()?.into_owned();
        if entry.header().entry_type().is_file()
            && has_known_extension(&name)
            && !name.file_name().is_some_and(walk::is_hidden)
            && !is_velero_duplicate(&name)
        {
            let source = format!("{}:{}", path.display(), name.display());
            let (start, reader) = unpack::peek(Box::new(entry), unpack::TAR_HEADER_BYTES)?;
            content(Path::new(&source), &start, reader, untyped, emit)?;
        }
    }
    // The compressed stream's checksum comes after the last entry.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

/// Velero writes each object as `resources/RESOURCE/{cluster,namespaces/NS}/NAME.json`, and again
/// under a folder for each version, just below `RESOURCE`.
fn is_velero_duplicate(entry: &Path) -> bool {
    let parts: Vec<_> =
        entry.iter().filter_map(|part| part.to_str()).filter(|&p| p != ".").collect();
    matches!(
        parts[..],
        ["resources", _, version, "cluster", _] | ["resources", _, version, "namespaces", _, _]
            if version.starts_with('v')
    )
}

fn content(
    path: &Path,
    start: &[u8],
    reader: Reader<'_>,
    untyped: bool,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    if start.get(BBOLT_MAGIC_AT) == Some(b"\xed\xda\x0c\xed") {
        return Err(io::Error::other("it is an etcd snapshot; give it with --snapshot"));
    } else if start.starts_with(unpack::ZIP_MAGIC) {
        return Err(io::Error::other("it is a zip archive; unpack it, or give it with --snapshot"));
    }
    let source: Arc<str> = path.to_string_lossy().into();
    if is_protobuf(path, start, untyped) {
        let mut bytes = Vec::new();
        reader.take(limits::OBJECT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len(), limits::OBJECT_BYTES, "object", 1)?;
        return emit(Part { source, line: 0, syntax: Syntax::Protobuf, bytes });
    }
    let mut text = BufReader::with_capacity(BUFFER_BYTES, decode_text(reader));
    let rest = json::split(&source, &mut text, 1, untyped, emit)?;
    yaml(&source, &mut rest.indent.as_slice().chain(text), rest.line, emit)
}

/// UTF-8 as it is, less any byte order mark, or UTF-16 that has one as UTF-8.
pub(crate) fn decode_text(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

fn is_protobuf(path: &Path, start: &[u8], untyped: bool) -> bool {
    let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let has_control = || start.iter().any(|b| b.is_ascii_control() && !b.is_ascii_whitespace());
    start.starts_with(Envelope::MAGIC)
        || has_extension(path, &PROTOBUF_EXTENSIONS)
        || untyped
            && !has_extension(path, &TEXT_EXTENSIONS)
            && (has_extension(path, &["bin"]) || !is_utf16 && has_control())
}

/// Cuts at `---` lines, as Kubernetes does: YAML allows one nowhere inside a document.
fn yaml(
    source: &Arc<str>,
    text: &mut impl BufRead,
    mut line: usize,
    emit: &mut Emit<'_>,
) -> io::Result<()> {
    let part = |line, bytes| Part { source: source.clone(), line, syntax: Syntax::Yaml, bytes };
    let (mut document, mut first_line) = (Vec::with_capacity(4096), line);
    let mut after_directive = false;
    loop {
        let start = document.len();
        // One byte past the limit would double the buffer.
        let room = (limits::YAML_DOCUMENT_BYTES - start) as u64;
        if text.take(room).read_until(b'\n', &mut document)? == 0 {
            let len = start + text.fill_buf()?.len();
            check_size(len, limits::YAML_DOCUMENT_BYTES, "YAML document", first_line)?;
            return if start == 0 { Ok(()) } else { emit(part(first_line, document)) };
        }
        match &document[start..] {
            [b'%', ..] => after_directive = true,
            [b'-', b'-', b'-', b' ' | b'\t' | b'\r' | b'\n', ..]
                if !std::mem::take(&mut after_directive) && start > 0 =>
            {
                let next = document.split_off(start);
                emit(part(first_line, std::mem::replace(&mut document, next)))?;
                first_line = line;
            }
            _ => {}
        }
        line += 1;
    }
}

pub(super) fn check_size(len: usize, limit: usize, what: &str, line: usize) -> io::Result<()> {
    if len <= limit {
        return Ok(());
    }
    let limit = limit >> 20;
    Err(io::Error::other(format!("the {what} at line {line} is past the limit of {limit} MiB")))
}
