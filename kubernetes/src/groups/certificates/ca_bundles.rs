//! The bundles by which the server trusts a webhook.

use super::pem::blocks;
use super::x509::Certificate;
use crate::language::Node;

/// Whether the server would find an authority in this text. It passes over whatever else is there.
pub(in crate::groups) fn has_certificate(bundle: &Node<'_, '_>) -> bool {
    let mut certificates =
        blocks(bundle.bytes(), bundle.arena()).filter(|it| it.is_plain_certificate());
    certificates.any(|it| Certificate::parse(it.contents, bundle.arena()).is_some())
}
