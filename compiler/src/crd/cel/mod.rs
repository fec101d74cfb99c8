//! Evaluates CEL rules with the `cel` crate, to upstream's answer or to none.
//!
//! The crate parses and interprets. Around it, `values` shows it the object as the schema types it,
//! converting only what a rule reads; `library` adds Kubernetes' functions; `rewrite` redirects the
//! operations whose meaning differs from cel-go's; and `meter` bounds the cost and notes any doubt.

mod equality;
mod library;
mod meter;
mod rewrite;
mod values;

use std::sync::OnceLock;

use cel::common::types::CelOptional;
use cel::common::value::CowVal;
use cel::context::VariableResolver;
use cel::{Context, ExecutionError};
use dv_engine::Value;

use self::library::{Boxed, boxed};
pub(super) use self::meter::begin_object;
use self::rewrite::Expression;
use super::schema::Node;
use super::validations::{Outcome, Validation};

/// Upstream's limit on what a `messageExpression` gives.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// A rule's expressions, each parsed when an object first needs it.
#[derive(Debug, Default)]
pub(super) struct Compiled {
    rule: OnceLock<Result<Expression, String>>,
    message: OnceLock<Result<Expression, String>>,
}

fn rule<'v>(validation: &'v Validation, node: &Node) -> Result<&'v Expression, &'v str> {
    let rule = validation.compiled.rule.get_or_init(|| Expression::parse(&validation.rule, node));
    rule.as_ref().map_err(String::as_str)
}

/// Why the rule can be evaluated on no object, if so.
pub(super) fn obstacle<'v>(validation: &'v Validation, node: &Node) -> Option<&'v str> {
    rule(validation, node).err()
}

/// Evaluates a rule of `node` on a value that is not null.
pub(super) fn evaluate<'a>(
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
    let scope = Scope { node, new, old, is_old_optional: validation.optional_old_self };
    match scope.run(rule) {
        Ok(Ok(cel::Value::Bool(true))) => Outcome::Holds,
        Ok(Ok(cel::Value::Bool(false))) => {
            // Upstream never makes `oldSelf` optional for the message.
            let message = message(validation, &Scope { is_old_optional: false, ..scope });
            Outcome::Fails { message, reads_old: rule.reads_old }
        }
        Ok(Ok(_)) => Outcome::Unknown("it gives no boolean".into()),
        Ok(Err(error)) => describe(&error).map_or_else(
            || Outcome::Unknown("it gives a function arguments that dv cannot handle".into()),
            Outcome::Error,
        ),
        Err(doubt) => Outcome::Unknown(doubt.to_owned()),
    }
}

/// What the `messageExpression` gives, if it is fit to be a message.
fn message(validation: &Validation, scope: &Scope<'_>) -> Option<String> {
    let source = Some(&validation.message_expression).filter(|source| !source.is_empty())?;
    let expression =
        validation.compiled.message.get_or_init(|| Expression::parse(source, scope.node));
    let cel::Value::String(text) = scope.run(expression.as_ref().ok()?).ok()?.ok()? else {
        return None;
    };
    let text = text.trim();
    ((1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n')).then(|| text.to_owned())
}

/// The error in cel-go's words, unless it may be the crate's own shortcoming.
fn describe(error: &ExecutionError) -> Option<String> {
    use cel::Value::{Int, String};
    const NO_OVERLOAD: &str = "no such overload";
    // Type checking lets only an int-or-string or a null reach an overload that does not take it.
    let is_dynamic = |name: &str| matches!(name, "int" | "string" | "null_type");
    Some(match error {
        ExecutionError::NoSuchKey(key) => format!("no such key: {key}"),
        ExecutionError::IndexOutOfBounds(Int(index)) => format!("index out of bounds: {index}"),
        ExecutionError::DivisionByZero(_) => "division by zero".into(),
        ExecutionError::RemainderByZero(_) => "modulus by zero".into(),
        ExecutionError::Overflow(_, Int(_) | cel::Value::UInt(_), _) => "integer overflow".into(),
        // The crate refuses an offset past the end, which cel-go allows.
        ExecutionError::FunctionError { function, .. } if function.ends_with("ndexOf") => {
            return None;
        }
        ExecutionError::FunctionError { message, .. } => message.clone(),
        ExecutionError::UnsupportedBinaryOperator(_, Int(_), String(_))
        | ExecutionError::UnsupportedBinaryOperator(_, String(_), Int(_) | String(_)) => {
            NO_OVERLOAD.into()
        }
        ExecutionError::NoSuchOverload(call)
            if call.argument_types().iter().all(|name| is_dynamic(name)) =>
        {
            NO_OVERLOAD.into()
        }
        _ => return None,
    })
}

/// What `self` and `oldSelf` stand for.
#[derive(Clone, Copy)]
struct Scope<'a> {
    node: &'a Node,
    new: Value<'a>,
    old: Option<Value<'a>>,
    is_old_optional: bool,
}

impl<'a> Scope<'a> {
    /// The expression's value or error, or else why it may not be upstream's.
    fn run(
        &self,
        expression: &Expression,
    ) -> Result<Result<cel::Value, ExecutionError>, &'static str> {
        meter::measure(expression.cost, || {
            let old = self.old.map(|old| values::convert(self.node, old));
            let optional = |old: Option<Boxed<'a>>| boxed(CelOptional::from(old.transpose()?));
            let variables = Variables {
                new: values::convert(self.node, self.new),
                old: if self.is_old_optional { Some(optional(old)) } else { old },
            };
            let is_spent = || !meter::charge(expression.cost_per_iteration);
            let mut context = Context::with_env(library::environment().clone());
            context.set_variable_resolver(&variables);
            if expression.cost_per_iteration > 0 {
                context.set_interrupt(&is_spent);
            }
            context.resolve(&expression.tree).map_err(|error| variables.explain(error))
        })
    }
}

/// A value that does not fit its schema is an error only for a rule that reads it.
struct Variables<'a> {
    new: Boxed<'a>,
    old: Option<Boxed<'a>>,
}

impl<'a> Variables<'a> {
    fn get(&self, name: &str) -> Option<&Boxed<'a>> {
        match name {
            "self" => Some(&self.new),
            "oldSelf" => self.old.as_ref(),
            _ => None,
        }
    }

    /// To the crate, such a variable is undeclared.
    fn explain(&self, error: ExecutionError) -> ExecutionError {
        let ExecutionError::UndeclaredReference(name) = &error else { return error };
        self.get(name).and_then(|value| value.as_ref().err().cloned()).unwrap_or(error)
    }
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        Some(CowVal::Borrowed(self.get(name)?.as_deref().ok()?))
    }
}
