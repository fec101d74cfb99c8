//! Finds the PEM blocks of a text. Like the server, it skips whatever is no well-formed block.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

/// Go does not mind what the unused bits of the last character are.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) struct Block<'a> {
    pub(super) label: &'a [u8],
    has_headers: bool,
    pub(super) contents: &'a [u8],
}

pub(super) fn blocks<'a>(text: &'a [u8], arena: &'a Bump) -> impl Iterator<Item = Block<'a>> {
    let (mut begun, mut position) = (None, 0);
    lines(text).filter_map(move |line| {
        let start = position;
        position += line.len();
        if let Some(label) = label(line, b"-----BEGIN ") {
            begun = Some((label, position));
        }
        let (opening, body) = begun.take_if(|_| line.starts_with(b"-----END "))?;
        Block::new(
            label(line, b"-----END ").filter(|&it| it == opening)?,
            &text[body..start],
            arena,
        )
    })
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn label<'a>(line: &'a [u8], lead: &[u8]) -> Option<&'a [u8]> {
    let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    let end = line.iter().rposition(|byte| !matches!(byte, b' ' | b'\t'))?;
    line[..=end].strip_prefix(lead)?.strip_suffix(b"-----")
}

impl<'a> Block<'a> {
    fn new(label: &'a [u8], body: &[u8], arena: &'a Bump) -> Option<Self> {
        let headers: usize =
            lines(body).take_while(|line| line.contains(&b':')).map(<[u8]>::len).sum();
        if headers > 0 && headers == body.len() {
            return None;
        }
        let mut encoded = BumpVec::with_capacity_in(body.len(), arena);
        encoded.extend(
            body[headers..].iter().filter(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n')),
        );
        let contents = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(encoded.len()), 0);
        let len = BASE64.decode_slice(&encoded, contents).ok()?;
        Some(Self { label, has_headers: headers > 0, contents: &contents[..len] })
    }

    /// Whether it is labelled as a certificate, and has no headers.
    pub(super) fn is_plain_certificate(&self) -> bool {
        self.label == b"CERTIFICATE" && !self.has_headers
    }
}
