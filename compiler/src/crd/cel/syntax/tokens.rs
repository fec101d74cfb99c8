//! Splits CEL into tokens.

use bumpalo::Bump;

use super::{Literal, strings};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    Name(&'t str),
    /// A field's name between backticks.
    Quoted(&'t str),
    /// Punctuation, or an operator.
    Mark(&'t str),
    /// An `int` without its sign, on which it depends whether it is in range.
    Digits(u64),
    Literal(Literal<'t>),
    End,
    /// Something that is no token, and so fits nowhere in the grammar.
    Wrong,
}

impl<'t> Token<'t> {
    pub(super) fn takes_sign(self) -> bool {
        matches!(self, Self::Digits(_) | Self::Literal(Literal::Double(_)))
    }

    pub(super) fn literal(self) -> Option<Literal<'t>> {
        match self {
            Self::Digits(digits) => digits.try_into().ok().map(Literal::Int),
            Self::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    pub(super) fn negated(self) -> Option<Literal<'t>> {
        match self {
            Self::Digits(digits) => 0i64.checked_sub_unsigned(digits).map(Literal::Int),
            Self::Literal(Literal::Double(x)) => Some(Literal::Double(-x)),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Tokens<'t> {
    pub(super) next: Token<'t>,
    rest: &'t str,
    arena: &'t Bump,
}

impl<'t> Tokens<'t> {
    pub(super) fn new(source: &'t str, arena: &'t Bump) -> Self {
        let mut tokens = Self { next: Token::End, rest: source, arena };
        tokens.advance();
        tokens
    }

    /// Takes the next token.
    pub(super) fn advance(&mut self) -> Token<'t> {
        let following = self.read().unwrap_or(Token::Wrong);
        std::mem::replace(&mut self.next, following)
    }

    pub(super) fn after_next(&self) -> Token<'t> {
        self.clone().read().unwrap_or(Token::Wrong)
    }

    fn read(&mut self) -> Option<Token<'t>> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with("//") {
            self.take_while(|byte| byte != b'\n');
            self.rest = self.rest.trim_ascii_start();
        }
        Some(match self.rest.as_bytes() {
            [] => Token::End,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'"' | b'\'', ..]
            | [b'r' | b'R' | b'b' | b'B', b'"' | b'\'', ..]
            | [b'b' | b'B', b'r' | b'R', b'"' | b'\'', ..] => {
                Token::Literal(strings::read(&mut self.rest, self.arena)?)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                match self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                    "in" => Token::Mark("in"),
                    "null" => Token::Literal(Literal::Null),
                    word @ ("true" | "false") => Token::Literal(Literal::Bool(word == "true")),
                    name => Token::Name(name),
                }
            }
            [b'`', ..] => {
                self.take(1);
                let name = self
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"_.-/ ".contains(&byte));
                self.rest = self.rest.strip_prefix('`').filter(|_| !name.is_empty())?;
                Token::Quoted(name)
            }
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                Token::Mark(self.take(2))
            }
            [..0x80, ..] => Token::Mark(self.take(1)),
            _ => return None,
        })
    }

    fn number(&mut self) -> Option<Token<'t>> {
        let (start, is_digit) = (self.rest, |byte: u8| byte.is_ascii_digit());
        let magnitude =
            if let [b'0', b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = start.as_bytes() {
                self.take(2);
                u64::from_str_radix(self.take_while(|byte| byte.is_ascii_hexdigit()), 16)
            } else {
                let whole = self.take_while(is_digit);
                if let [b'.', b'0'..=b'9', ..] = self.rest.as_bytes() {
                    self.take(1);
                    self.take_while(is_digit);
                }
                if let [b'e' | b'E', b'0'..=b'9', ..]
                | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = self.rest.as_bytes()
                {
                    self.take(2);
                    self.take_while(is_digit);
                }
                match &start[..start.len() - self.rest.len()] {
                    text if text.len() == whole.len() => text.parse(),
                    text => {
                        let double = text.parse().ok().filter(|x: &f64| x.is_finite())?;
                        return Some(Token::Literal(Literal::Double(double)));
                    }
                }
            };
        let Some(rest) = self.rest.strip_prefix(['u', 'U']) else {
            return magnitude.ok().map(Token::Digits);
        };
        self.rest = rest;
        Some(Token::Literal(Literal::Uint(magnitude.ok()?)))
    }

    /// `is_taken` must answer alike for all bytes past ASCII.
    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'t str {
        self.take(self.rest.bytes().position(|byte| !is_taken(byte)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, len: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }
}
