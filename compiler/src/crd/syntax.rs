//! The small languages that a definition's strings are written in, for checking the definition itself.

#[cfg(feature = "cel")]
pub use super::cel::syntax::{Expression, Unparsed};
use super::formats::url;
pub use super::pattern::verify::is_pattern;

/// A URL, with its parts still escaped.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Url<'t> {
    /// Empty if the URL is relative.
    pub scheme: &'t [u8],
    /// With its port. Empty if the URL is relative.
    pub host: &'t [u8],
    /// Something, or nothing, stands before an `@` in front of the host.
    pub has_user: bool,
    /// What follows `?`.
    pub query: &'t [u8],
    /// What follows `#`.
    pub fragment: &'t [u8],
}

impl<'t> Url<'t> {
    /// As Go's `url.Parse`.
    pub fn parse(text: &'t str) -> Option<Self> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let fragment = Some(fragment.as_bytes()).filter(|it| url::is_escaped(it, |_| true))?;
        if text.split(['/', '?']).next().is_some_and(|first| first.contains(':')) {
            return Self::parse_request(text).map(|url| Self { fragment, ..url });
        }
        // A relative URL is well formed if it is so after a scheme.
        let lead = if text.starts_with("//") { "x:" } else { "x:/x/" };
        let query = text.split_once('?').map_or("", |(_, query)| query).as_bytes();
        url::Url::of_request([lead, text].concat().as_bytes())?;
        Some(Self { query, fragment, ..Self::default() })
    }

    /// As Go's `url.ParseRequestURI`: an absolute URL or an absolute path, in which `#` is a letter.
    pub fn parse_request(text: &'t str) -> Option<Self> {
        let url::Url { scheme, host, query, .. } = url::Url::of_request(text.as_bytes())?;
        let authority = text[scheme.len()..].strip_prefix("://").unwrap_or_default();
        let has_user = authority.split(['/', '?']).next().is_some_and(|it| it.contains('@'));
        Some(Self { scheme, host, has_user, query, fragment: b"" })
    }
}
