//! The syntaxes of names that several API groups use.

use dv_compiler::formats::{
    is_label_key, is_label_value, is_long_name, is_path_segment, is_short_name,
};

use crate::language::Format;

pub(crate) const DNS_LABEL: Format = Format::of_bytes(
    "up to 63 lowercase letters, digits and '-', with a letter or digit at both ends",
    is_short_name,
);

pub(crate) const DNS_SUBDOMAIN: Format = Format::of_bytes(
    "up to 253 lowercase letters, digits, '-' and '.', with a letter or digit at both ends and around each dot",
    is_long_name,
);

pub(crate) const DNS_1035_LABEL: Format = Format::of_bytes(
    "up to 63 lowercase letters, digits and '-', starting with a letter and not ending in '-'",
    |text| is_short_name(text) && text[0].is_ascii_lowercase(),
);

pub(crate) const WILDCARD_SUBDOMAIN: Format =
    Format::new("'*.' and a DNS name, in up to 253 bytes", |text| {
        text.len() <= 253 && text.strip_prefix("*.").is_some_and(|rest| DNS_SUBDOMAIN.admits(rest))
    });

/// Upstream also calls this a qualified name.
pub(crate) const LABEL_KEY: Format = Format::of_bytes(
    "a name such as 'app' or 'example.com/app': up to 63 letters, digits, '-', '_' and '.', after an optional DNS name and '/'",
    is_label_key,
);

pub(crate) const PREFIXED_LABEL_KEY: Format =
    Format::of_bytes("a name with a domain, such as 'example.com/app'", |text| {
        is_label_key(text) && text.contains(&b'/')
    });

pub(crate) const LABEL_VALUE: Format = Format::of_bytes(
    "empty, or up to 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends",
    is_label_value,
);

pub(crate) const PATH_SEGMENT: Format =
    Format::of_bytes("a name without '/' or '%', and neither '.' nor '..'", is_path_segment);

pub(crate) const FULLY_QUALIFIED_NAME: Format =
    Format::of_bytes("a DNS name of at least three parts", |text| {
        is_long_name(text) && text.iter().filter(|&&byte| byte == b'.').count() >= 2
    });

pub(crate) const FULLY_QUALIFIED_DOMAIN: Format =
    Format::new("a DNS name of at least two parts, each of up to 63 bytes", |text| {
        let name = text.strip_suffix('.').unwrap_or(text);
        DNS_SUBDOMAIN.admits(name)
            && name.contains('.')
            && name.split('.').all(|part| part.len() <= 63)
    });

pub(crate) const DOMAIN_PREFIXED_PATH: Format =
    Format::new("a DNS name, '/' and a path, such as 'example.com/widget'", |text| {
        text.split_once('/').is_some_and(|(domain, path)| {
            DNS_SUBDOMAIN.admits(domain) && is_made_of(path, b"/-._~%!$&'()*+,;=:")
        })
    });

pub(crate) const PORT_NAME: Format = Format::of_bytes(
    "up to 15 lowercase letters, digits and single inner '-', with at least one letter",
    |text| {
        text.len() <= 15
            && is_short_name(text)
            && text.iter().any(u8::is_ascii_lowercase)
            && !text.windows(2).any(|pair| pair == b"--")
    },
);

pub(crate) const DATA_KEY: Format = Format::of_bytes(
    "up to 253 letters, digits, '-', '_' and '.', neither '.' nor starting with '..'",
    |text| {
        text.len() <= 253 && is_made_of(text, b"-._") && text != b"." && !text.starts_with(b"..")
    },
);

pub(crate) const C_IDENTIFIER: Format =
    Format::of_bytes("letters, digits and '_', not starting with a digit", |text| {
        is_made_of(text, b"_") && !text[0].is_ascii_digit()
    });

pub(crate) const PERCENT: Format = Format::new("digits and '%', such as '25%'", |text| {
    text.strip_suffix('%')
        .is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()))
});

/// Whether `text` is not empty, and has only ASCII letters, digits and the `others`.
#[inline(always)]
pub(crate) fn is_made_of<const N: usize>(text: impl AsRef<[u8]>, others: &[u8; N]) -> bool {
    // Without branches, the compiler tests many bytes at once.
    let is_allowed = |byte: &u8| {
        others.iter().fold(byte.is_ascii_alphanumeric(), |is, other| is | (byte == other))
    };
    !text.as_ref().is_empty() && text.as_ref().iter().fold(true, |all, byte| all & is_allowed(byte))
}
