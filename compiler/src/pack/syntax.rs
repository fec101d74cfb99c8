//! The grammar of a tag line, such as `+k8s:ifEnabled(Gate)=+k8s:maxItems=3 # why`.
//!
//! A line is a chain: each tag but the last has the next one as its payload.

use std::fmt;
use std::ops::Range;

/// Real chains have four or five tags. The limit bounds the recursion of everything downstream.
const MAX_CHAIN: usize = 32;

/// One tag of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    /// Its name with any `k8s:` prefix, and without the `+`.
    pub name: String,
    /// Its arguments: one positional, or any number of named ones.
    pub args: Vec<Arg>,
    /// What follows the `=`.
    pub payload: Payload,
    /// Its bytes in the line, not counting a tag that is its payload.
    pub span: Range<usize>,
}

impl Tag {
    /// The text of the argument called `name`; `""` names the positional one.
    pub fn arg(&self, name: &str) -> Option<&str> {
        self.args.iter().find(|arg| arg.name == name).map(|arg| arg.value.text.as_str())
    }

    /// The text of its payload, or `""` if that is no literal.
    pub fn value(&self) -> &str {
        match &self.payload {
            Payload::Literal(literal) => &literal.text,
            Payload::None | Payload::Tag => "",
        }
    }
}

/// An argument of a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg {
    /// The name before the `:`, which is empty for a positional argument.
    pub name: String,
    /// Its value.
    pub value: Literal,
}

/// What follows a tag's `=`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    /// The tag has no `=`.
    None,
    /// A value, such as the `3` of `maxItems=3`.
    Literal(Literal),
    /// The next tag of the chain.
    Tag,
}

/// A value in a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Literal {
    /// Its type.
    pub kind: LiteralKind,
    /// Its text, without quotes or escapes.
    pub text: String,
}

/// The type of a [`Literal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    /// Quoted text, or an identifier other than `true` and `false`.
    String,
    /// An integer in any of Go's bases.
    Int,
    /// `true` or `false`.
    Bool,
}

impl fmt::Display for LiteralKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::String => "a string",
            Self::Int => "an integer",
            Self::Bool => "a boolean",
        })
    }
}

/// Why a line is not a tag.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The offending bytes of the line.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: Option<&'static str>,
}

/// The name of a line's outermost tag, which decides whether the rest is worth parsing.
pub(crate) fn outermost_name(line: &str) -> &str {
    let mut parser = Parser { line, at: 0 };
    parser.eat('+');
    parser.word(is_name_char)
}

/// Parses a line that starts with `+` into its chain, outermost tag first.
pub fn parse(line: &str) -> Result<Vec<Tag>, SyntaxError> {
    let mut parser = Parser { line: line.trim_end(), at: 0 };
    let mut chain = vec![parser.tag()?];
    while chain.last().is_some_and(|tag| tag.payload == Payload::Tag) {
        if chain.len() == MAX_CHAIN {
            return Err(parser.error(format!("more than {MAX_CHAIN} tags in one chain"), None));
        }
        chain.push(parser.tag()?);
    }
    let rest = parser.rest().trim_start();
    if rest.is_empty() || rest.starts_with('#') {
        return Ok(chain);
    }
    Err(parser.unexpected(match rest.chars().next() {
        Some('/') if rest.starts_with("//") => "start a comment with `#`",
        Some('=' | '(') => "remove the space",
        Some('.') => "tags take whole numbers only",
        _ => "quote the value if this is part of it",
    }))
}

fn is_word_start(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}

fn is_name_char(c: char) -> bool {
    is_word_char(c) || c == ':'
}

struct Parser<'t> {
    line: &'t str,
    at: usize,
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.line[self.at..]
    }

    fn eat(&mut self, c: char) -> bool {
        let found = self.rest().starts_with(c);
        self.at += if found { c.len_utf8() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn word(&mut self, interior: fn(char) -> bool) -> &'t str {
        if self.rest().starts_with(is_word_start) { self.take_while(interior) } else { "" }
    }

    fn error(&self, message: impl Into<String>, help: Option<&'static str>) -> SyntaxError {
        let len = self.rest().chars().next().map_or(0, char::len_utf8);
        SyntaxError { span: self.at..self.at + len, message: message.into(), help }
    }

    fn unexpected(&self, help: &'static str) -> SyntaxError {
        match self.rest().chars().next() {
            Some(c) => self.error(format!("unexpected {c:?}"), Some(help)),
            None => self.error("the tag ends too early", Some(help)),
        }
    }

    fn tag(&mut self) -> Result<Tag, SyntaxError> {
        let start = self.at;
        let name = if self.eat('+') { self.word(is_name_char) } else { "" };
        if name.is_empty() {
            return Err(self.unexpected("a tag is `+` and a name"));
        }
        let parenthesized = self.eat('(');
        let args = if parenthesized { self.args()? } else { Vec::new() };
        let mut end = self.at;
        // Upstream lets a bare `=` follow parentheses.
        let payload = if !self.eat('=') || (parenthesized && self.rest().is_empty()) {
            Payload::None
        } else if self.rest().strip_prefix('+').is_some_and(|rest| rest.starts_with(is_word_start))
        {
            Payload::Tag
        } else {
            let literal = self.literal()?;
            end = self.at;
            Payload::Literal(literal)
        };
        Ok(Tag { name: name.to_owned(), args, payload, span: start..end })
    }

    fn args(&mut self) -> Result<Vec<Arg>, SyntaxError> {
        let (start, mut args) = (self.at, Vec::new());
        while !self.eat(')') {
            let before = self.at;
            let mut name = self.word(is_word_char);
            if name.is_empty() || !self.eat(':') {
                (self.at, name) = (before, "");
            } else {
                self.take_while(char::is_whitespace);
            }
            args.push(Arg { name: name.to_owned(), value: self.literal()? });
            if self.eat(',') {
                self.take_while(char::is_whitespace);
            } else if !self.rest().starts_with(')') {
                return Err(self.unexpected("follow an argument with `,` or `)`"));
            }
        }
        if args.len() > 1 && args.iter().any(|arg| arg.name.is_empty()) {
            let error =
                self.error("two or more arguments must all be named", Some("write `name: value`"));
            return Err(SyntaxError { span: start..self.at - 1, ..error });
        }
        Ok(args)
    }

    fn literal(&mut self) -> Result<Literal, SyntaxError> {
        let (kind, text) = match self.rest().chars().next() {
            Some(quote @ ('"' | '`')) => (LiteralKind::String, self.string(quote)?),
            Some('+' | '-' | '0'..='9') => (LiteralKind::Int, self.integer()?.to_owned()),
            _ => match self.word(is_word_char) {
                "" => {
                    return Err(self.unexpected(
                        "give a string, an integer or a boolean, with no space before it",
                    ));
                }
                word @ ("true" | "false") => (LiteralKind::Bool, word.to_owned()),
                word => (LiteralKind::String, word.to_owned()),
            },
        };
        Ok(Literal { kind, text })
    }

    fn string(&mut self, quote: char) -> Result<String, SyntaxError> {
        self.eat(quote);
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|c| c != quote && c != '\\'));
            if self.eat(quote) {
                return Ok(text);
            }
            if !self.eat('\\') {
                return Err(self.unexpected("close the quote"));
            }
            let escaped = [quote, '\\'].into_iter().find(|&c| self.eat(c));
            text.push(
                escaped.ok_or_else(|| self.unexpected("only the quote and `\\` can be escaped"))?,
            );
        }
    }

    fn integer(&mut self) -> Result<&'t str, SyntaxError> {
        let start = self.at;
        let sign = ['-', '+'].into_iter().find(|&sign| self.eat(sign)).unwrap_or('+');
        let prefixed =
            [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|p| self.rest().starts_with(p.0));
        self.at += prefixed.map_or(0, |(prefix, _)| prefix.len());
        let digits = self.take_while(|c| c.is_ascii_hexdigit());
        let radix =
            prefixed.map_or(if digits.starts_with('0') { 8 } else { 10 }, |(_, radix)| radix);
        if i64::from_str_radix(&format!("{sign}{digits}"), radix).is_err() {
            let error = self.error("not a 64-bit integer", Some("quote it if it is text"));
            return Err(SyntaxError { span: start..self.at, ..error });
        }
        Ok(&self.line[start..self.at])
    }
}
