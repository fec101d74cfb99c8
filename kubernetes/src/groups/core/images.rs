//! References to container images, as far as they decide the default pull policy.

use crate::common::formats::is_made_of;
use crate::language::Edits;

const MAX_PATH_BYTES: usize = 255;

/// An image that is tagged `latest`, or not at all, is pulled every time.
#[track_caller]
pub(crate) fn default_pull_policy(e: &Edits<'_>, image: &'static str, policy: &'static str) {
    e.when(!e.has(policy), |e| {
        e.when(e.any(image, "is the latest", |it| is_latest(it.text())), |e| {
            e.set(policy, "Always")
        });
        e.default(policy, "IfNotPresent");
    });
}

/// A malformed reference has no tag, not even the implied one.
fn is_latest(reference: &str) -> bool {
    let name = match reference.split_once('@') {
        Some((tagged, digest)) => tagged.strip_suffix(":latest").filter(|_| is_digest(digest)),
        None if is_hex(reference, 64) => None,
        None => Some(reference.strip_suffix(":latest").unwrap_or(reference)),
    };
    name.is_some_and(is_repository)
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

fn is_repository(name: &str) -> bool {
    let names_host =
        |it: &str| it == "localhost" || it.contains(|c: char| matches!(c, '.' | ':' | 'A'..='Z'));
    let (host, path) = name
        .split_once('/')
        .filter(|(it, _)| names_host(it) && is_host(it))
        .unwrap_or(("docker.io", name));
    let is_official = matches!(host, "docker.io" | "index.docker.io") && !path.contains('/');
    path.len() + if is_official { "library/".len() } else { 0 } <= MAX_PATH_BYTES
        && path.split('/').all(is_path_step)
}

fn is_host(text: &str) -> bool {
    let is_port = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
    let host =
        text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(ip) => !ip.is_empty() && ip.bytes().all(|it| it == b':' || it.is_ascii_hexdigit()),
        None => host.split('.').all(|it| is_made_of(it, b"-") && it.trim_matches('-') == it),
    }
}

fn is_path_step(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.bytes().all(|it| it == b'-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}
