//! References to container images, as far as Kubernetes looks into them.

const MAX_PATH_BYTES: usize = 255;
const HUB: &str = "docker.io";
const FORMER_HUB: &str = "index.docker.io";

/// Whether it is tagged `latest`, or has neither a tag nor a digest. A malformed one is not.
pub fn is_latest(reference: &str) -> bool {
    let name = match reference.split_once('@') {
        Some((tagged, digest)) => tagged.strip_suffix(":latest").filter(|_| is_digest(digest)),
        None if is_hex(reference, 64) => None,
        None => Some(reference.strip_suffix(":latest").unwrap_or(reference)),
    };
    name.is_some_and(is_repository)
}

/// Whether it spells out its registry and its whole path, and has a digest but no tag.
pub(crate) fn is_pinned(reference: &str) -> bool {
    reference.split_once('@').is_some_and(|(name, digest)| {
        let is_spelt_out = match split_host(name) {
            (None | Some(FORMER_HUB), _) => false,
            (Some(host), path) => host != HUB || path.contains('/'),
        };
        is_spelt_out && is_repository(name) && is_digest(digest)
    })
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(text: &str) -> bool {
    let lengths = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)];
    lengths
        .iter()
        .any(|&(name, length)| text.strip_prefix(name).is_some_and(|it| is_hex(it, length)))
}

/// The registry that a repository names, if any, and its path there.
fn split_host(name: &str) -> (Option<&str>, &str) {
    let names_host =
        |it: &str| it == "localhost" || it.contains(|c: char| matches!(c, '.' | ':' | 'A'..='Z'));
    let parts = name.split_once('/').filter(|(it, _)| names_host(it));
    parts.map_or((None, name), |(host, path)| (Some(host), path))
}

fn is_repository(name: &str) -> bool {
    let (host, path) = match split_host(name) {
        (Some(host), path) if is_host(host) => (host, path),
        _ => (HUB, name),
    };
    let is_official = matches!(host, HUB | FORMER_HUB) && !path.contains('/');
    path.len() + if is_official { "library/".len() } else { 0 } <= MAX_PATH_BYTES
        && path.split('/').all(is_path_step)
}

fn is_host(text: &str) -> bool {
    let is_port = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
    let host =
        text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(ip) => !ip.is_empty() && ip.bytes().all(|it| it == b':' || it.is_ascii_hexdigit()),
        None => host.split('.').all(|label| {
            let is_plain = |c: char| c.is_ascii_alphanumeric();
            label.starts_with(is_plain)
                && label.ends_with(is_plain)
                && label.chars().all(|c| is_plain(c) || c == '-')
        }),
    }
}

fn is_path_step(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.bytes().all(|it| it == b'-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}
