//! Evaluates CEL rules, to upstream's answer or to none.
//!
//! `syntax` parses a rule, and `lowering` turns that into a tree of `operations` with
//! fields, variables, functions and patterns resolved. The tree works on `values`, which borrow from
//! the object and are typed by its schema. A `run` bounds the cost and holds the temporaries.

mod equality;
mod error;
mod fields;
mod library;
mod loops;
mod lowering;
mod macros;
mod map_order;
mod older;
mod operations;
mod order;
mod patterns;
mod run;
pub(super) mod syntax;
mod values;

use std::fmt;
use std::sync::OnceLock;

use dv_engine::{Reader, Value};

use self::error::{Error, Evaluated, RANDOM_ORDER};
use self::lowering::Expression;
use self::operations::Scope;
pub(super) use self::run::begin_object;
use self::run::{Run, TOO_COSTLY};
use self::values::Val;
use super::schema::Node;
use super::validations::{Message, Outcome, Validation};

/// Upstream's limit on what a `messageExpression` gives.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// A rule's expressions, each lowered when an object first needs it.
#[derive(Default)]
pub(super) struct Compiled {
    rule: OnceLock<Result<Expression, String>>,
    message: OnceLock<Result<Expression, String>>,
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").finish_non_exhaustive()
    }
}

fn rule<'v>(validation: &'v Validation, node: &Node) -> Result<&'v Expression, &'v str> {
    let rule = validation.compiled.rule.get_or_init(|| Expression::parse(&validation.rule, node));
    rule.as_ref().map_err(String::as_str)
}

/// Why the rule can be evaluated on no object, if so.
pub(super) fn obstacle<'v>(validation: &'v Validation, node: &Node) -> Option<&'v str> {
    rule(validation, node).err()
}

/// Evaluates a rule of `node` on a value that is not null, as Kubernetes `1.minor` does.
pub(super) fn evaluate<'a>(
    reader: Reader<'a>,
    minor: u32,
    validation: &Validation,
    node: &'a Node,
    new: Value<'a>,
    old: Value<'a>,
) -> Outcome {
    let rule = match rule(validation, node) {
        Ok(rule) => rule,
        Err(obstacle) => return Outcome::Unknown(obstacle.to_owned()),
    };
    let old = Some(old).filter(|old| rule.reads_old && !matches!(old, Value::Nil | Value::Null));
    if rule.reads_old && old.is_none() && !validation.optional_old_self {
        return Outcome::Holds;
    }
    let is_old_optional = validation.optional_old_self;
    let subject = Subject { reader, minor, node, new, old, is_old_optional };
    let outcome = subject.evaluate(rule, |result| match result {
        Ok(Val::Bool(true)) => Some(Outcome::Holds),
        Ok(Val::Bool(false)) => None,
        Ok(_) => Some(Outcome::Unknown("it gives no boolean".into())),
        Err(Error::Doubt(why)) => Some(Outcome::Unknown(why.into())),
        Err(error) => Some(Outcome::Error(error.to_string())),
    });
    outcome.unwrap_or_else(|| {
        // Upstream never makes `oldSelf` optional for the message.
        match message(validation, &Subject { is_old_optional: false, ..subject }) {
            Ok(message) => Outcome::Fails { message, reads_old: rule.reads_old },
            Err(why) => Outcome::Unknown(why.into()),
        }
    })
}

/// What the `messageExpression` gives.
///
/// One that costs too much is an error of its own to upstream, which ratcheting does not forgive.
fn message(validation: &Validation, subject: &Subject<'_>) -> Result<Message, &'static str> {
    let source = &validation.message_expression;
    if source.is_empty() {
        return Ok(Message::Fixed);
    }
    let parse = || Expression::parse(source, subject.node);
    let expression = match validation.compiled.message.get_or_init(parse) {
        Ok(expression) if !expression.is_test => expression,
        _ => return Ok(Message::Uncompiled),
    };
    let is_fit = |text: &str| (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n');
    subject.evaluate(expression, |result| match result {
        Ok(Val::Str(text)) if is_fit(text.trim()) => Ok(Message::Computed(text.trim().into())),
        Err(Error::Doubt(TOO_COSTLY)) => Err(TOO_COSTLY),
        Ok(Val::Str(_)) | Err(_) => Ok(Message::Fixed),
        Ok(_) => Ok(Message::Uncompiled),
    })
}

/// What `self` and `oldSelf` stand for.
#[derive(Clone, Copy)]
struct Subject<'a> {
    reader: Reader<'a>,
    minor: u32,
    node: &'a Node,
    new: Value<'a>,
    old: Option<Value<'a>>,
    is_old_optional: bool,
}

impl Subject<'_> {
    /// The expression's value lives only as long as its run, so `read` takes what it needs of it.
    #[inline]
    fn evaluate<T>(&self, expression: &Expression, read: impl FnOnce(Evaluated<'_>) -> T) -> T {
        run::with_workspace(|workspace| {
            let run = &Run::new(workspace, self.reader, self.minor);
            let old = match self.old.as_ref().map(|old| Val::of(run, self.node, old)) {
                old if self.is_old_optional => {
                    old.transpose().and_then(|old| older::passed_on(run, run.optional(old)))
                }
                old => old.unwrap_or(Err(Error::Failure("no such attribute: oldSelf"))),
            };
            // A value that does not fit its schema is an error only for a rule that reads it.
            let old = &Scope { value: old, outer: None };
            let scope = &old.with(Val::of(run, self.node, &self.new));
            let result =
                run.spend(expression.cost).and_then(|()| expression.root.evaluate(run, scope));
            read(match result {
                Ok(_) if run.may_have_panicked.get() => Err(Error::Doubt(
                    "it passes over an error in sort, sortBy, distinct or flatten",
                )),
                // A text is a message, which decides nothing and may list keys in any order.
                Ok(Val::Str(_)) | Err(Error::Doubt(_)) => result,
                _ if run.rests_on_map_order.get() => Err(RANDOM_ORDER),
                _ => result,
            })
        })
    }
}
