//! URLs as Go's `net/url` reads them, which is neither RFC 3986 nor the WHATWG standard.

use super::net::is_ipv6;

/// The parts of a URL, still escaped.
#[derive(Clone, Copy, Default)]
pub(in crate::crd) struct Url<'t> {
    pub(in crate::crd) scheme: &'t [u8],
    pub(in crate::crd) host: &'t [u8],
    pub(in crate::crd) path: &'t [u8],
    pub(in crate::crd) query: &'t [u8],
}

impl<'t> Url<'t> {
    /// As `url.ParseRequestURI`: an absolute URL or an absolute path, in which `#` is a letter.
    pub(in crate::crd) fn of_request(text: &'t [u8]) -> Option<Self> {
        if text == b"*" {
            return Some(Self { path: text, ..Self::default() });
        }
        if text.iter().any(u8::is_ascii_control) {
            return None;
        }
        let is_scheme = |scheme: &[u8]| {
            scheme.first().is_some_and(u8::is_ascii_alphabetic)
                && scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        };
        let (scheme, rest) = cut(text, b':').filter(|(s, _)| is_scheme(s)).unwrap_or((b"", text));
        let (rest, query) = cut(rest, b'?').unwrap_or((rest, b""));
        let mut url = Self { scheme, query, path: rest, host: b"" };
        match rest {
            [b'/', b'/', rest @ ..] if !scheme.is_empty() => {
                let end = rest.iter().position(|&byte| byte == b'/').unwrap_or(rest.len());
                (url.host, url.path) = (host(scheme, &rest[..end])?, &rest[end..]);
            }
            [b'/', ..] => {}
            // What follows the scheme is opaque, as in `mailto:`.
            _ => return (!scheme.is_empty()).then_some(Self { path: b"", ..url }),
        }
        is_escaped(url.path, |_| true).then_some(url)
    }
}

pub(in crate::crd) fn cut(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// The host and port of a valid authority.
fn host<'t>(scheme: &[u8], authority: &'t [u8]) -> Option<&'t [u8]> {
    let (user, host) = authority.split_at(memchr::memrchr(b'@', authority).map_or(0, |at| at + 1));
    let is_in_user =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(byte);
    let is_in_host =
        |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:[]<>\"".contains(&byte);
    let is_port = |port: &[u8]| {
        matches!(port, [] | [b':', ..]) && port.iter().skip(1).all(u8::is_ascii_digit)
    };
    let is_spelled = |text: &[u8], may_escape: &dyn Fn(u8) -> bool| {
        text.iter().all(|&byte| !byte.is_ascii() || byte == b'%' || is_in_host(byte))
            && is_escaped(text, |byte| byte == b'%' || may_escape(byte))
    };
    let is_valid = match memchr::memrchr(b'[', host) {
        Some(0) => {
            let close = memchr::memrchr(b']', host)?;
            let literal = &host[1..close];
            let (address, zone) =
                literal.split_at(memchr::memmem::find(literal, b"%25").unwrap_or(literal.len()));
            is_port(&host[close + 1..])
                && is_ipv6(address)
                && zone != b"%25"
                && is_spelled(zone, &|byte| byte == b' ' || is_in_host(byte))
        }
        Some(_) => false,
        None => {
            // Other schemes may list several hosts, each with its port.
            let is_web =
                scheme.eq_ignore_ascii_case(b"http") || scheme.eq_ignore_ascii_case(b"https");
            let colon =
                if is_web { memchr::memchr(b':', host) } else { memchr::memrchr(b':', host) };
            is_port(&host[colon.unwrap_or(host.len())..])
                && is_spelled(host, &|byte| !byte.is_ascii())
        }
    };
    (is_valid && user.iter().all(is_in_user) && is_escaped(user, |_| true)).then_some(host)
}

/// Whether each `%` starts the escape of a byte that is `allowed`.
pub(in crate::crd) fn is_escaped(text: &[u8], allowed: impl Fn(u8) -> bool) -> bool {
    memchr::memchr_iter(b'%', text).all(|at| escaped_byte(&text[at..]).is_some_and(&allowed))
}

/// The byte that a leading `%XX` stands for.
pub(in crate::crd) fn escaped_byte(text: &[u8]) -> Option<u8> {
    let [b'%', high, low, ..] = *text else { return None };
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}
