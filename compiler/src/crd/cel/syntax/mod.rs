//! Parses CEL with the syntax that Kubernetes enables, into a tree that lives in an arena.
//!
//! The grammar is that of CEL's language definition, with optional fields and quoted field names.
//! Every stored expression is parsed in an audit, so a well-formed one causes no heap allocation.

mod strings;
mod tokens;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use self::tokens::{Token, Tokens};

const MAX_CHARS: usize = 100_000;
/// cel-go stops at 250 nested uses of one rule of its grammar. Brackets and right operands count.
const MAX_NESTING: u32 = 240;
/// It has the same limit for operators, selections and calls that apply to one another's results.
const MAX_HEIGHT: u32 = 250;

/// The words that no variable or function may be called.
pub(super) const RESERVED: [&str; 17] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "namespace",
    "package",
    "return",
    "var",
    "void",
    "while",
];

/// The operators between two operands, loosest first. Each is named as CEL's function for it.
const BINARY: [&[&str]; 3] = [
    &["_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "_in_"],
    &["_+_", "_-_"],
    &["_*_", "_/_", "_%_"],
];

/// Why a text is not known to be a CEL expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unparsed {
    /// It has a syntax error.
    Malformed,
    /// It has more than the 100,000 characters that cel-go reads.
    TooLong,
    /// It is nested more deeply than dv follows, and may or may not be well formed.
    TooDeep,
}

/// A CEL expression that is well formed. Its types have not been checked.
#[derive(Clone, Copy, Debug)]
pub struct Expression<'t> {
    pub(super) root: Expr<'t>,
    /// It names the variable `oldSelf`.
    pub reads_old_self: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Expr<'t> {
    Literal(Literal<'t>),
    Name(&'t str),
    Select {
        operand: &'t Expr<'t>,
        field: &'t str,
        is_optional: bool,
    },
    Has {
        operand: &'t Expr<'t>,
        field: &'t str,
    },
    Index {
        operands: &'t [Expr<'t>; 2],
        is_optional: bool,
    },
    List(&'t [Element<'t>]),
    Map(&'t [(Expr<'t>, Element<'t>)]),
    /// The building of a message, whose parts are of no concern.
    Message,
    /// A chain of `||`, which `true` decides, or one of `&&`.
    Logic {
        terms: &'t [Expr<'t>],
        decisive: bool,
    },
    /// A function, a macro or another operator.
    Call {
        target: Option<&'t Expr<'t>>,
        name: &'t str,
        args: &'t [Expr<'t>],
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal<'t> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'t str),
    Bytes(&'t [u8]),
}

/// An item of a list, or the value of a map's entry. An optional one is left out if it has no value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Element<'t> {
    pub(super) value: Expr<'t>,
    pub(super) is_optional: bool,
}

impl Expr<'_> {
    /// Whether its form alone shows that it gives a boolean.
    pub(super) fn is_test(&self) -> bool {
        match self {
            Self::Has { .. } | Self::Logic { .. } => true,
            Self::Call { name, .. } => *name == "!_" || BINARY[0].contains(name),
            _ => false,
        }
    }
}

impl<'t> Expression<'t> {
    /// Parses `source`, and keeps its tree in `arena`.
    pub fn parse(source: &'t str, arena: &'t Bump) -> Result<Self, Unparsed> {
        if source.len() > MAX_CHARS && source.chars().count() > MAX_CHARS {
            return Err(Unparsed::TooLong);
        }
        let tokens = Tokens::new(source, arena);
        let mut parser = Parser { tokens, arena, nesting: 0, height: 0, reads_old_self: false };
        let root = parser.expression()?;
        parser.expect(Token::End)?;
        Ok(Self { root, reads_old_self: parser.reads_old_self })
    }
}

type Parsed<T> = Result<T, Unparsed>;

struct Parser<'t> {
    tokens: Tokens<'t>,
    arena: &'t Bump,
    nesting: u32,
    /// The height of the tallest operand so far of what is being parsed.
    height: u32,
    reads_old_self: bool,
}

/// Operators.
impl<'t> Parser<'t> {
    fn expression(&mut self) -> Parsed<Expr<'t>> {
        if self.nesting >= MAX_NESTING {
            return Err(Unparsed::TooDeep);
        }
        self.nesting += 1;
        let outer = std::mem::take(&mut self.height);
        let mut expr = self.logic(true)?;
        if self.eat("?") {
            let then = self.logic(true)?;
            self.expect(Token::Mark(":"))?;
            let operands = [expr, then, self.expression()?];
            expr = self.operator("_?_:_", &operands);
            self.grow()?;
        }
        (self.nesting, self.height) = (self.nesting - 1, self.height.max(outer));
        Ok(expr)
    }

    fn logic(&mut self, decisive: bool) -> Parsed<Expr<'t>> {
        let term = |it: &mut Self| if decisive { it.logic(false) } else { it.binary(0) };
        let (first, mut terms) = (term(self)?, BumpVec::new_in(self.arena));
        while self.eat(if decisive { "||" } else { "&&" }) {
            terms.extend(terms.is_empty().then_some(first));
            terms.push(term(self)?);
        }
        Ok(match terms.is_empty() {
            true => first,
            false => Expr::Logic { terms: terms.into_bump_slice(), decisive },
        })
    }

    /// Parses operands that are joined by the operators of this level of [`BINARY`], or tighter ones.
    fn binary(&mut self, loosest: usize) -> Parsed<Expr<'t>> {
        let outer = std::mem::take(&mut self.height);
        let mut left = self.unary()?;
        while let Some((level, name)) = self.binary_operator().filter(|it| it.0 >= loosest) {
            self.tokens.advance();
            self.nesting += 1;
            let operands = [left, self.binary(level + 1)?];
            self.nesting -= 1;
            left = self.operator(name, &operands);
            self.grow()?;
        }
        self.height = self.height.max(outer);
        Ok(left)
    }

    fn binary_operator(&self) -> Option<(usize, &'static str)> {
        let Token::Mark(mark) = self.tokens.next else { return None };
        let is_its = |name: &&&str| name[1..name.len() - 1] == *mark;
        let find =
            |(level, names): (usize, &&[&'static str])| Some((level, *names.iter().find(is_its)?));
        BINARY.iter().enumerate().find_map(find)
    }

    fn unary(&mut self) -> Parsed<Expr<'t>> {
        let (mark, name) = match self.tokens.next {
            Token::Mark("!") => ("!", "!_"),
            // One sign in front of a number is a part of that number.
            Token::Mark("-") if !self.tokens.after_next().takes_sign() => ("-", "-_"),
            _ => return self.member(),
        };
        let mut is_odd = false;
        while self.eat(mark) {
            is_odd = !is_odd;
        }
        let operand = self.member()?;
        Ok(if is_odd { self.operator(name, &[operand]) } else { operand })
    }

    fn operator(&self, name: &'static str, operands: &[Expr<'t>]) -> Expr<'t> {
        Expr::Call { target: None, name, args: self.arena.alloc_slice_copy(operands) }
    }

    /// Notes that one more operation applies to what has been parsed.
    fn grow(&mut self) -> Parsed<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT { Err(Unparsed::TooDeep) } else { Ok(()) }
    }
}

/// Operands.
impl<'t> Parser<'t> {
    fn member(&mut self) -> Parsed<Expr<'t>> {
        // Only a plain dotted name can be that of a message.
        let mut is_name = matches!(self.tokens.next, Token::Name(_) | Token::Mark("."));
        let mut expr = self.primary()?;
        is_name &= matches!(expr, Expr::Name(_));
        loop {
            expr = if self.eat(".") {
                is_name &= matches!(self.tokens.next, Token::Name(_));
                self.selection(self.arena.alloc(expr))?
            } else if self.eat("[") {
                let is_optional = self.eat("?");
                let operands = self.arena.alloc([expr, self.expression()?]);
                self.expect(Token::Mark("]"))?;
                Expr::Index { operands, is_optional }
            } else if is_name && self.eat("{") {
                self.series("}", Self::field_of_message)?;
                Expr::Message
            } else {
                return Ok(expr);
            };
            is_name &= matches!(expr, Expr::Select { .. });
            self.grow()?;
        }
    }

    /// Parses what follows a dot.
    fn selection(&mut self, operand: &'t Expr<'t>) -> Parsed<Expr<'t>> {
        let is_optional = self.eat("?");
        match self.tokens.advance() {
            Token::Name(name) if !is_optional && self.eat("(") => {
                let args = self.arguments()?;
                let variables = super::macros::form(name, args.len()).map_or(0, |(_, count)| count);
                let are_names = args[..variables].iter().all(|it| matches!(it, Expr::Name(_)));
                are_names
                    .then_some(Expr::Call { target: Some(operand), name, args })
                    .ok_or(Unparsed::Malformed)
            }
            Token::Name(field) | Token::Quoted(field) => {
                Ok(Expr::Select { operand, field, is_optional })
            }
            _ => Err(Unparsed::Malformed),
        }
    }

    fn primary(&mut self) -> Parsed<Expr<'t>> {
        match self.tokens.advance() {
            Token::Name(name) => self.named(name),
            Token::Mark(".") if let Token::Name(name) = self.tokens.advance() => self.named(name),
            Token::Mark("(") => {
                let inner = self.expression()?;
                self.expect(Token::Mark(")")).map(|()| inner)
            }
            Token::Mark("[") => self.series("]", Self::item).map(Expr::List),
            Token::Mark("{") => self.series("}", Self::entry).map(Expr::Map),
            Token::Mark("-") => {
                self.tokens.advance().negated().map(Expr::Literal).ok_or(Unparsed::Malformed)
            }
            token => token.literal().map(Expr::Literal).ok_or(Unparsed::Malformed),
        }
    }

    /// Parses a variable or a call of a function, whose name has been read.
    fn named(&mut self, name: &'t str) -> Parsed<Expr<'t>> {
        if RESERVED.contains(&name) {
            return Err(Unparsed::Malformed);
        }
        if !self.eat("(") {
            self.reads_old_self |= name == "oldSelf";
            return Ok(Expr::Name(name));
        }
        match (name, self.arguments()?) {
            ("has", &[Expr::Select { operand, field, is_optional: false }]) => {
                Ok(Expr::Has { operand, field })
            }
            ("has", [_]) => Err(Unparsed::Malformed),
            (_, args) => Ok(Expr::Call { target: None, name, args }),
        }
    }

    fn item(&mut self) -> Parsed<Element<'t>> {
        let is_optional = self.eat("?");
        Ok(Element { value: self.expression()?, is_optional })
    }

    fn entry(&mut self) -> Parsed<(Expr<'t>, Element<'t>)> {
        let Element { value: key, is_optional } = self.item()?;
        self.expect(Token::Mark(":"))?;
        Ok((key, Element { value: self.expression()?, is_optional }))
    }

    fn field_of_message(&mut self) -> Parsed<Expr<'t>> {
        self.eat("?");
        match (self.tokens.advance(), self.tokens.advance()) {
            (Token::Name(_) | Token::Quoted(_), Token::Mark(":")) => self.expression(),
            _ => Err(Unparsed::Malformed),
        }
    }
}

/// Punctuation.
impl<'t> Parser<'t> {
    /// Parses what follows `(` in a call.
    fn arguments(&mut self) -> Parsed<&'t [Expr<'t>]> {
        let mut args = BumpVec::new_in(self.arena);
        while !self.eat(")") {
            if !args.is_empty() {
                self.expect(Token::Mark(","))?;
            }
            args.push(self.expression()?);
        }
        Ok(args.into_bump_slice())
    }

    /// Parses items up to a closing bracket. A comma may follow the last, or even stand alone.
    fn series<T>(
        &mut self,
        close: &'static str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'t [T]> {
        let (mut items, mut goes_on) = (BumpVec::new_in(self.arena), !self.eat(","));
        while goes_on && self.tokens.next != Token::Mark(close) {
            items.push(item(self)?);
            goes_on = self.eat(",");
        }
        self.expect(Token::Mark(close)).map(|()| items.into_bump_slice())
    }

    #[inline(always)]
    fn eat(&mut self, mark: &str) -> bool {
        let is_next = matches!(self.tokens.next, Token::Mark(next) if next == mark);
        if is_next {
            self.tokens.advance();
        }
        is_next
    }

    fn expect(&mut self, token: Token<'t>) -> Parsed<()> {
        if self.tokens.advance() == token { Ok(()) } else { Err(Unparsed::Malformed) }
    }
}
