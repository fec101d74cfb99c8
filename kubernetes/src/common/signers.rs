//! The names of those who sign certificates.

use super::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::language::{Format, Required, Row, TooLong};

const MAX_DOMAIN_BYTES: usize = 253;
const MAX_NAME_BYTES: usize = 571;

const SIGNER_NAME: Format =
    Format::new("a domain, '/' and a name, such as 'example.com/my-signer'", |text| {
        split(text).is_some_and(|(domain, name)| {
            domain.contains('.')
                && domain.split('.').all(|part| DNS_LABEL.admits(part))
                && name.split('.').all(|part| DNS_SUBDOMAIN.admits(part))
        })
    });

fn split(text: &str) -> Option<(&str, &str)> {
    text.split_once('/').filter(|(_, name)| !name.contains('/'))
}

/// The string is set, to the name of a signer. A pointer to an empty one counts as unset.
pub(crate) fn signer_name<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.holds("must be set", |it| !it.bytes().is_empty())
        .reported_as(Required)
        .then()
        .format(SIGNER_NAME)
        .holds("must have at most 571 bytes, and 253 in its domain", |it| {
            let fits = |domain: &str| {
                domain.len() <= MAX_DOMAIN_BYTES && it.bytes().len() <= MAX_NAME_BYTES
            };
            split(it.text()).is_none_or(|(domain, _)| fits(domain))
        })
        .reported_as(TooLong)
}

/// Whether the name is in a domain that Kubernetes keeps for itself.
pub(crate) fn is_kubernetes_signer(name: &str) -> bool {
    let domain = name.split('/').next().unwrap_or_default();
    domain == "kubernetes.io" || domain.ends_with(".kubernetes.io")
}
