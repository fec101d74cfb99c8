//! Kubernetes' URL functions.

use std::collections::{BTreeMap, HashMap};

use cel::ExecutionError;
use cel::common::types::{CelMap, Kind, STRING_TYPE, Type};

use super::{
    Args, Boxed, Class, Library, Opaque, boolean, boxed, failure, meter, opaque, string, strings,
    text,
};
use crate::crd::formats::url::{Url, cut, escaped_byte, is_escaped};

/// The text of a URL, without its fragment.
#[derive(Clone, Debug)]
struct Text(Box<[u8]>);

impl Class for Text {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.URL");
}

impl PartialEq for Text {
    fn eq(&self, _: &Self) -> bool {
        meter::doubt("it compares two URLs");
        false
    }
}

pub(super) fn add(library: &mut Library) {
    library.function(
        "isURL",
        [STRING_TYPE],
        overload!(|args| { boolean(Url::of_request(text(&args[0]).as_bytes()).is_some()) }),
    );
    library.function("url", [STRING_TYPE], overload!(url));
    library.method(
        "getScheme",
        [Text::TYPE],
        overload!(|args| { string(decoded(parts(args)?.scheme)?.to_ascii_lowercase()) }),
    );
    library.method("getHost", [Text::TYPE], overload!(|args| string(decoded(parts(args)?.host)?)));
    library.method(
        "getHostname",
        [Text::TYPE],
        overload!(|args| {
            let host = decoded(parts(args)?.host)?;
            let name = split_port(&host).0;
            string(name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name))
        }),
    );
    library.method(
        "getPort",
        [Text::TYPE],
        overload!(|args| string(split_port(&decoded(parts(args)?.host)?).1)),
    );
    library.method("getEscapedPath", [Text::TYPE], overload!(escaped_path));
    library.method("getQuery", [Text::TYPE], overload!(query));
}

/// Upstream checks the text as a request's URI, and then reads it again as a URL with a fragment.
fn url<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let whole = text(&args[0]).as_bytes();
    let (text, fragment) = cut(whole, b'#').unwrap_or((whole, b""));
    if Url::of_request(whole).is_none() || !is_escaped(fragment, |_| true) {
        return Err(failure("URL parse error during conversion from string"));
    }
    if text.starts_with(b"//") || Url::of_request(text).is_none() {
        return Err(meter::doubt("it reads a URL that Go's two parsers take differently"));
    }
    boxed(Opaque(Text(text.into())))
}

fn parts<'s>(args: Args<'s, '_, '_>) -> Result<Url<'s>, ExecutionError> {
    Ok(Url::of_request(&opaque::<Text>(&args[0])?.0).unwrap_or_default())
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

fn decoded(text: &[u8]) -> Result<String, ExecutionError> {
    String::from_utf8(unescaped(text).collect()).map_err(|_| meter::doubt("it reads invalid UTF-8"))
}

/// The path as written if it needs no more escapes, and else escaped anew.
fn escaped_path<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let path = parts(args)?.path;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.iter().all(|&byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return string(String::from_utf8_lossy(path));
    }
    let escape =
        |byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    string(unescaped(path).map(escape).collect::<String>())
}

fn query<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let query = String::from_utf8_lossy(parts(args)?.query).replace('+', " ");
    let is_pair = |pair: &&str| {
        !pair.is_empty() && !pair.contains(';') && is_escaped(pair.as_bytes(), |_| true)
    };
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in query.split('&').filter(is_pair) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(decoded(key.as_bytes())?).or_default().push(decoded(value.as_bytes())?);
    }
    let entries = values.into_iter().map(|(key, values)| Ok((key.into(), strings(values)?)));
    boxed(CelMap::from(entries.collect::<Result<HashMap<_, _>, ExecutionError>>()?))
}
