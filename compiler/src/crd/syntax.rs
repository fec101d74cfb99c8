//! The small languages that a definition's strings are written in, for checking the definition itself.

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

/// A CEL expression that is well formed. Its types have not been checked.
#[cfg(feature = "cel")]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Expression {
    /// It names the variable `oldSelf`.
    pub reads_old_self: bool,
}

/// Why a text is not known to be a CEL expression.
#[cfg(feature = "cel")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unparsed {
    /// It has a syntax error.
    Malformed,
    /// It has more than the 100,000 characters that cel-go reads.
    TooLong,
    /// It is nested more deeply than dv follows, and may or may not be well formed.
    TooDeep,
}

#[cfg(feature = "cel")]
impl Expression {
    const MAX_CHARS: usize = 100_000;
    /// The recursion that text with no more operators and brackets than this causes fits any stack.
    const FEW_OPERATORS: usize = 100;
    const LARGE_STACK_BYTES: usize = 256 << 20;

    /// Parses an expression with the syntax that Kubernetes enables.
    pub fn parse(source: &str) -> Result<Self, Unparsed> {
        if source.len() > Self::MAX_CHARS && source.chars().count() > Self::MAX_CHARS {
            return Err(Unparsed::TooLong);
        }
        let operators = source.bytes().filter(|byte| b"([{.?+-*/%<>=!".contains(byte));
        if operators.count() + source.matches("in").count() <= Self::FEW_OPERATORS {
            return Self::parse_here(source);
        }
        let parsed = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(Self::LARGE_STACK_BYTES);
            thread.spawn_scoped(scope, || Self::parse_here(source)).ok()?.join().ok()
        });
        parsed.unwrap_or(Err(Unparsed::TooDeep))
    }

    /// The crate's hand-written parser spares each of a cluster's thousands of rules a run of ANTLR.
    fn parse_here(source: &str) -> Result<Self, Unparsed> {
        let parser = cel::parser::PrattParser::new()
            .enable_optional_syntax(true)
            .enable_ident_escape_syntax(true)
            .max_recursion_depth(250);
        match parser.parse(source) {
            Ok(tree) => Ok(Self {
                reads_old_self: source.contains("oldSelf")
                    && tree.references().has_variable("oldSelf"),
            }),
            Err(errors) if errors.errors.iter().any(|it| it.msg.contains("recursion")) => {
                Err(Unparsed::TooDeep)
            }
            Err(_) => Err(Unparsed::Malformed),
        }
    }
}
