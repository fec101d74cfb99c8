//! The bundles by which the server trusts a webhook.

use super::x509::{Certificate, blocks, is_plain_certificate};

/// Whether the server would find an authority in this text. It passes over whatever else is there.
pub(in crate::groups) fn has_certificate(text: &[u8]) -> bool {
    blocks(text).any(|it| is_plain_certificate(&it) && Certificate::parse(it.contents()).is_some())
}
