//! Literals as values of a field, and `+k8s:eq` and `+k8s:neq`, which compare with one.

use dv_engine::lowering::{Flow, step};
use dv_engine::{BadValue, Fault, Lifecycle, Reader, Value, quote};

use super::{Checks, Here, Problem, TagDef, Takes};
use crate::compile::lower::TagCheck;
use crate::pack::ir::Language;
use crate::pack::resolve::{Class, Route, Ty};
use crate::pack::syntax::{Literal, LiteralKind, Payload};

pub(super) const EQ: TagDef = TagDef {
    name: "eq",
    stability: Lifecycle::Alpha,
    takes: Takes::AnyLiteral,
    example: "+k8s:eq=\"Always\"",
    doc: "A string, integer or boolean must equal the given one.",
    apply: eq,
    ..TagDef::BASE
};

fn eq<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let Payload::Literal(literal) = &here.tag.payload else { return Ok(Vec::new()) };
    let (wanted, print) = (Constant::of(literal, here.site.ty)?, ValuePrinter::of(here.site.ty));
    Ok(vec![TagCheck::new(move |_, rule| {
        let wanted = wanted.clone();
        Some(step(move |cx, at| match at.new.is_nil() || wanted.equals(at.new) {
            true => Flow::Continue,
            false => cx.report(rule, at, |reader| {
                let quotes = if matches!(wanted, Constant::Str(_)) { "" } else { "\"" };
                let detail = format!("supported values: {quotes}{wanted}{quotes}");
                Fault::new(dv_engine::ViolationKind::NotSupported, detail)
                    .value(print.value(reader, at.new))
            }),
        }))
    })])
}

pub(super) const NEQ: TagDef = TagDef {
    name: "neq",
    stability: Lifecycle::Alpha,
    takes: Takes::AnyLiteral,
    example: "+k8s:neq=\"default\"",
    doc: "A string, integer or boolean must differ from the given one.",
    apply: neq,
    ..TagDef::BASE
};

fn neq<'p>(here: Here<'_, 'p>) -> Checks<'p> {
    let Payload::Literal(literal) = &here.tag.payload else { return Ok(Vec::new()) };
    let (banned, print) = (Constant::of(literal, here.site.ty)?, ValuePrinter::of(here.site.ty));
    Ok(vec![TagCheck::new(move |_, rule| {
        let banned = banned.clone();
        Some(step(move |cx, at| match banned.equals(at.new) {
            false => Flow::Continue,
            true => cx.report(rule, at, |reader| {
                let detail = format!("must not be equal to {banned}");
                Fault::invalid(print.value(reader, at.new), detail).origin("neq")
            }),
        }))
    })])
}

/// A literal that has been checked against the type it is compared with.
#[derive(Clone, PartialEq)]
pub(super) enum Constant {
    Str(Box<str>),
    Int(i128),
    Bool(bool),
}

impl Constant {
    pub(super) fn of(literal: &Literal, ty: Ty<'_>) -> Result<Self, Problem> {
        match (literal.kind, ty.class) {
            (LiteralKind::String, Class::String) => Ok(Self::Str(literal.text[..].into())),
            (LiteralKind::Bool, Class::Bool) => Ok(Self::Bool(literal.text == "true")),
            (LiteralKind::Int, Class::Int(int)) => match decimal(&literal.text)? {
                n if int.holds(n) => Ok(Self::Int(n)),
                n => Err(Problem::from(format!("{n} does not fit {ty}"))
                    .help("use a value in the type's range")),
            },
            (kind, _) => Err(Problem::from(format!("{kind} cannot be compared with {ty}"))
                .help("give a string, integer or boolean, as the field's type is")),
        }
    }

    #[inline]
    pub(super) fn equals(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Str(text), Value::Str(other)) => text.as_bytes() == other,
            (Self::Bool(b), Value::Bool(other)) => *b == other,
            (Self::Int(n), other) => other.as_int() == Some(*n),
            _ => false,
        }
    }
}

/// As Go's `%q` for a string, and `%v` otherwise.
impl std::fmt::Display for Constant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Str(text) => f.write_str(&quote(text.as_bytes())),
            Self::Int(n) => write!(f, "{n}"),
            Self::Bool(b) => write!(f, "{b}"),
        }
    }
}

/// An integer literal. The grammar knows other bases, but every tag insists on plain decimal.
pub(super) fn decimal(text: &str) -> Result<i128, Problem> {
    let canonical = text.parse().ok().filter(|n: &i128| n.to_string() == text);
    canonical.ok_or_else(|| {
        Problem::from(format!("`{text}` is not a plain decimal integer"))
            .help("write it with no `+`, base prefix or leading zero")
    })
}

/// The field of the struct `ty` that a tag names.
pub(super) fn named_field<'p>(ty: Ty<'p>, json: &str) -> Result<Route<'p>, Problem> {
    ty.field(json).ok_or_else(|| {
        let names: Vec<_> = ty.field_names().collect();
        let called = if ty.language == Language::Go { "with the JSON name" } else { "called" };
        Problem::from(format!("{ty} has no field {called} `{json}`"))
            .suggest(json, names.iter().copied())
    })
}

/// How upstream prints an offending value, which depends on its Go type.
#[derive(Clone, Copy)]
pub(super) struct ValuePrinter {
    /// Only a plain `string` is quoted. Everything else, named strings too, is JSON.
    quoted: bool,
}

impl ValuePrinter {
    pub(super) fn of(ty: Ty<'_>) -> Self {
        Self { quoted: matches!(ty.class, Class::String) && ty.named.is_none() }
    }

    /// For a value that upstream prints without following its pointer first.
    pub(super) fn undereferenced(ty: Ty<'_>) -> Self {
        Self { quoted: Self::of(ty).quoted && !ty.pointer }
    }

    pub(super) fn value<'a>(self, reader: Reader<'a>, value: Value<'a>) -> BadValue {
        match value {
            Value::Str(text) if self.quoted => BadValue::quoted(text),
            _ => reader.bad_value(value),
        }
    }
}
