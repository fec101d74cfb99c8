//! Kubernetes' URL functions.

use std::collections::BTreeMap;

use crate::crd::cel::error::{Error, Evaluated, INVALID_UTF8};
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::Map;
use crate::crd::cel::values::Val::{self, Bool, Str};
use crate::crd::formats::url::{Url, cut, escaped_byte, is_escaped};

overloads! { |run|
    "isURL"(Str(text)) => Bool(Url::of_request(text.as_bytes()).is_some()),
    "url"(Str(text)) => url(text.as_bytes())?,
    ".getScheme"(Val::Url(url)) => {
        Str(run.print(decoded(run, parts(run, url)?.scheme)?.to_ascii_lowercase()))
    },
    ".getHost"(Val::Url(url)) => Str(host(run, url)?),
    ".getHostname"(Val::Url(url)) => {
        let name = split_port(host(run, url)?).0;
        Str(name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name))
    },
    ".getPort"(Val::Url(url)) => Str(split_port(host(run, url)?).1),
    ".getEscapedPath"(Val::Url(url)) => Str(run.print(escaped_path(parts(run, url)?.path))),
    ".getQuery"(Val::Url(url)) => query(run, parts(run, url)?.query)?,
}

/// Upstream checks the text as a request's URI, and then reads it again as a URL with a fragment.
fn url(whole: &[u8]) -> Evaluated<'_> {
    let (text, fragment) = cut(whole, b'#').unwrap_or((whole, b""));
    if Url::of_request(whole).is_none() || !is_escaped(fragment, |_| true) {
        return Err(Error::Failure("URL parse error during conversion from string"));
    }
    if text.starts_with(b"//") || Url::of_request(text).is_none() {
        return Err(Error::Doubt("it reads a URL that Go's two parsers take differently"));
    }
    Ok(Val::Url(text))
}

fn parts<'a>(run: &Run<'a>, url: &'a [u8]) -> Evaluated<'a, Url<'a>> {
    run.spend(traversal(url.len()))?;
    Ok(Url::of_request(url).unwrap_or_default())
}

fn host<'a>(run: &Run<'a>, url: &'a [u8]) -> Evaluated<'a, &'a str> {
    decoded(run, parts(run, url)?.host)
}

fn split_port(host: &str) -> (&str, &str) {
    let is_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    host.rsplit_once(':').filter(is_port).unwrap_or((host, ""))
}

fn unescaped(mut text: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let (byte, len) = escaped_byte(text).map_or((*text.first()?, 1), |byte| (byte, 3));
        text = &text[len..];
        Some(byte)
    })
}

fn decoded<'a>(run: &Run<'a>, text: &[u8]) -> Evaluated<'a, &'a str> {
    let bytes = bumpalo::collections::Vec::from_iter_in(unescaped(text), run.arena);
    str::from_utf8(bytes.into_bump_slice()).map_err(|_| INVALID_UTF8)
}

/// The path as written if it needs no more escapes, and else escaped anew.
fn escaped_path(path: &[u8]) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.iter().all(|&byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return String::from_utf8_lossy(path).into();
    }
    let escape =
        |byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    unescaped(path).map(escape).collect()
}

fn query<'a>(run: &Run<'a>, query: &[u8]) -> Evaluated<'a> {
    let query = String::from_utf8_lossy(query).replace('+', " ");
    let is_pair = |pair: &&str| {
        !pair.is_empty() && !pair.contains(';') && is_escaped(pair.as_bytes(), |_| true)
    };
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in query.split('&').filter(is_pair) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        values
            .entry(decoded(run, key.as_bytes())?)
            .or_default()
            .push(decoded(run, value.as_bytes())?);
    }
    let entries = values.into_iter().map(|(key, values)| Ok([Str(key), run.strings(values)?]));
    Map::build(run.gather(entries)?)
}
