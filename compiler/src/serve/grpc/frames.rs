//! gRPC's framing: each message follows a compression flag and a 32-bit length.

use std::borrow::Cow;
use std::io::Read;

use bytes::{Bytes, BytesMut};
use flate2::read::{GzDecoder, ZlibDecoder};
use http::{HeaderMap, HeaderName, HeaderValue};
use tonic::Status;
use tonic::metadata::MetadataValue;

const HEADER: usize = 5;

/// Cuts a stream of chunks into frames. A frame that lies within one chunk is not copied.
pub(super) struct Frames {
    /// The start of a frame that earlier chunks did not finish.
    unfinished: BytesMut,
    /// What is left of the latest chunk.
    chunk: Bytes,
    encoding: Option<HeaderValue>,
    max_size: usize,
}

impl Frames {
    pub(super) fn new(headers: &HeaderMap, max_size: usize) -> Self {
        // A request has few headers, and looking one up by name would parse and hash the name.
        let is_encoding = |name: &&HeaderName| name.as_str() == "grpc-encoding";
        let encoding = headers.keys().find(is_encoding).and_then(|name| headers.get(name)).cloned();
        Self { unfinished: BytesMut::new(), chunk: Bytes::new(), encoding, max_size }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.unfinished.is_empty() && self.chunk.is_empty()
    }

    /// The message, if `chunk` is one whole frame that is not compressed, and none is under way.
    #[inline]
    pub(super) fn plain_message<'c>(&self, chunk: &'c [u8]) -> Option<&'c [u8]> {
        let (&[0, size @ ..], message) = chunk.split_first_chunk::<HEADER>()? else { return None };
        let size = u32::from_be_bytes(size) as usize;
        (size == message.len() && size <= self.max_size && self.is_empty()).then_some(message)
    }

    /// Adds a chunk, once [`pop`](Self::pop) has run dry.
    pub(super) fn push(&mut self, chunk: Bytes) {
        self.chunk = chunk;
    }

    /// The next frame, header included, if all of it has arrived.
    pub(super) fn pop(&mut self) -> Result<Option<Bytes>, Status> {
        if self.unfinished.is_empty()
            && let Some(len) = self.whole_frame(&self.chunk)?
        {
            return Ok(Some(self.chunk.split_to(len)));
        }
        self.unfinished.extend_from_slice(&std::mem::take(&mut self.chunk));
        Ok(self.whole_frame(&self.unfinished)?.map(|len| self.unfinished.split_to(len).freeze()))
    }

    fn whole_frame(&self, bytes: &[u8]) -> Result<Option<usize>, Status> {
        let Some((&[_, size @ ..], rest)) = bytes.split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let size = self.within_limit(u32::from_be_bytes(size) as usize)?;
        Ok((size <= rest.len()).then_some(HEADER + size))
    }

    fn within_limit(&self, size: usize) -> Result<usize, Status> {
        let too_large =
            || Status::out_of_range(format!("a message has more than {} bytes", self.max_size));
        (size <= self.max_size).then_some(size).ok_or_else(too_large)
    }

    /// The message in a frame, decompressed.
    pub(super) fn message<'f>(&self, frame: &'f [u8]) -> Result<Cow<'f, [u8]>, Status> {
        let payload = &frame[HEADER..];
        let cannot_decompress =
            |error| Status::internal(format!("cannot decompress a message: {error}"));
        let decoder: &mut dyn Read =
            match (frame[0], self.encoding.as_ref().map(HeaderValue::as_bytes)) {
                (0, _) => return Ok(payload.into()),
                (2.., _) => return Err(Status::internal("a compressed flag is neither 0 nor 1")),
                // gRPC's specification of compression asks for this code.
                (1, None | Some(b"identity")) => {
                    return Err(Status::internal(
                        "a message has the compressed flag, but the request names no grpc-encoding",
                    ));
                }
                (1, Some(b"gzip")) => &mut GzDecoder::new(payload),
                (1, Some(b"deflate")) => &mut ZlibDecoder::new(payload),
                #[cfg(feature = "zstd")]
                (1, Some(b"zstd")) => {
                    &mut zstd::Decoder::with_buffer(payload).map_err(cannot_decompress)?
                }
                (1, Some(_)) => return Err(unsupported_encoding()),
            };
        let mut message = Vec::new();
        let read = decoder.take((self.max_size as u64).saturating_add(1)).read_to_end(&mut message);
        self.within_limit(read.map_err(cannot_decompress)?)?;
        Ok(message.into())
    }
}

/// The refusal of an encoding, which tells the client what it may use instead.
fn unsupported_encoding() -> Status {
    let accepted =
        if cfg!(feature = "zstd") { "gzip,deflate,zstd,identity" } else { "gzip,deflate,identity" };
    let mut status = Status::unimplemented(format!("only these encodings are read: {accepted}"));
    status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static(accepted));
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_do_not_depend_on_how_the_stream_is_cut() {
        let stream = b"\0\0\0\0\x02ab\0\0\0\0\0\0\0\0\0\x03cde\0\0";
        for chunk_size in 1..=stream.len() {
            let (mut frames, mut messages) = (Frames::new(&HeaderMap::new(), 3), Vec::new());
            for chunk in stream.chunks(chunk_size) {
                frames.push(Bytes::from_static(chunk));
                while let Some(frame) = frames.pop().unwrap() {
                    messages.push(frames.message(&frame).unwrap().into_owned());
                }
            }
            assert_eq!(messages, [&b"ab"[..], b"", b"cde"]);
            assert!(!frames.is_empty());
        }
    }

    #[test]
    fn a_bad_flag_is_internal_and_an_unknown_encoding_names_the_known_ones() {
        let refusal = |flag, encoding: Option<&'static str>| {
            let header =
                encoding.map(|name| ("grpc-encoding".parse().unwrap(), name.parse().unwrap()));
            let frames = Frames::new(&HeaderMap::from_iter(header), 3);
            frames.message(&[flag, 0, 0, 0, 0]).unwrap_err()
        };
        for (flag, encoding) in [(1, None), (1, Some("identity")), (2, Some("gzip"))] {
            assert_eq!(refusal(flag, encoding).code(), tonic::Code::Internal);
        }
        let unknown = refusal(1, Some("snappy"));
        assert_eq!(unknown.code(), tonic::Code::Unimplemented);
        let accepted = unknown.metadata().get("grpc-accept-encoding").unwrap();
        assert!(accepted.as_bytes().starts_with(b"gzip,deflate,"));
    }

    #[test]
    fn an_oversized_message_is_refused_before_it_arrives() {
        let mut frames = Frames::new(&HeaderMap::new(), 3);
        frames.push(Bytes::from_static(b"\0\0\0\0\x04"));
        assert_eq!(frames.pop().unwrap_err().code(), tonic::Code::OutOfRange);
    }
}
