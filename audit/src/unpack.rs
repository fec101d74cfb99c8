//! Compression, recognised by content since backup tools name their files freely.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;

use crate::error::Error;
use crate::limits;

pub(crate) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The skippable frame that `pzstd` starts with.
const PZSTD_MAGIC: &[u8] = b"\x50\x2a\x4d\x18";
/// The largest window that `zstd --long` can choose. Memory is touched only as the content fills it.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
const BUFFER_BYTES: usize = 256 << 10;

pub(crate) type Reader<'a> = Box<dyn Read + 'a>;

pub(crate) fn is_compressed(start: &[u8]) -> bool {
    [GZIP_MAGIC, ZSTD_MAGIC, PZSTD_MAGIC].iter().any(|magic| start.starts_with(magic))
}

/// The first `len` bytes of a stream, or all of a shorter one, and the whole stream again.
pub(crate) fn peek(mut reader: Reader<'_>, len: u64) -> io::Result<(Vec<u8>, Reader<'_>)> {
    let mut start = Vec::new();
    reader.by_ref().take(len).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

/// The content of a gzip or zstd stream. Any other stream is passed through.
pub(crate) fn decompress(reader: Reader<'_>) -> io::Result<Reader<'_>> {
    let (start, reader) = peek(reader, 4)?;
    if !is_compressed(&start) {
        return Ok(reader);
    }
    let reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    Ok(if start.starts_with(GZIP_MAGIC) {
        limited(Gzip(Some(GzDecoder::new(reader))), limits::UNPACKED_BYTES)
    } else {
        let mut decoder = zstd::Decoder::with_buffer(reader)?;
        decoder.window_log_max(ZSTD_WINDOW_LOG)?;
        limited(decoder, limits::UNPACKED_BYTES)
    })
}

/// The content of a stream that may be compressed, and enough of its start to tell what it is.
pub(crate) fn peek_unpacked(reader: Reader<'_>) -> io::Result<(Vec<u8>, Reader<'_>)> {
    peek(decompress(reader)?, TAR_HEADER_BYTES)
}

/// One gzip member after another. Zeros may follow the last, as they do when `tar -z` writes to a
/// pipe or a tape.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let len = member.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let rest = member.get_mut();
            let has_more = rest.fill_buf()?.first().is_some_and(|&byte| byte != 0);
            if !has_more && count_zeros(rest)?.is_none() {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "corrupt gzip stream"));
            }
            self.0 =
                self.0.take().filter(|_| has_more).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

/// The length of the rest of a stream, if that is all zeros.
pub(crate) fn count_zeros(reader: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut zeros = 0;
    loop {
        let len = match reader.fill_buf()? {
            [] => return Ok(Some(zeros)),
            buffer if buffer.iter().any(|&byte| byte != 0) => return Ok(None),
            buffer => buffer.len(),
        };
        reader.consume(len);
        zeros += len as u64;
    }
}

/// A stream that fails, where `Read::take` would quietly end, once it passes `limit` bytes.
pub(crate) fn limited<'a>(reader: impl Read + 'a, limit: u64) -> Reader<'a> {
    Box::new(Limited { reader, limit, seen: 0 })
}

struct Limited<R> {
    reader: R,
    limit: u64,
    seen: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.seen += len as u64;
        if self.seen > self.limit {
            let limit = self.limit >> 20;
            let cause = format!("it unpacks past the limit of {limit} MiB");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        Ok(len)
    }
}

/// How much of a stream [`is_tar`] needs.
pub(crate) const TAR_HEADER_BYTES: u64 = 512;

pub(crate) fn is_tar(start: &[u8]) -> bool {
    matches!(start.get(257..263), Some(b"ustar\0" | b"ustar ")) && start.contains(&0)
}

/// A file that has no name, so that nothing is left however the process ends, and that only this
/// user could read.
pub(crate) fn temporary_file() -> Result<File, Error> {
    let file = tempfile::tempfile().map_err(Error::Temporary)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))
        .map_err(Error::Temporary)?;
    Ok(file)
}
