//! The keywords for numbers. Upstream holds bounds as floats, and cuts them to compare an integer.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use dv_engine::lowering::{At, Constraint, Cx, Flow, Kinds, RuleId, Step, require, step};
use dv_engine::{BadValue, Fault, Value};

use super::formats;
use super::keywords::{invalid, name, shown};
use super::lowering::Lowering;
use super::releases::{FIRST_TO_CHECK_RANGES, FIRST_TO_ROUND};
use super::schema::{Node, Type};

const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;
const MAX_EXACT_FLOAT: f64 = ((1u64 << 53) - 1) as f64;
/// How far, relatively, a float may be from a whole number and still count as one.
const EPSILON: f64 = 1e-9;

/// Displays a float as Go's `%v` does.
pub(super) struct Go(pub(super) f64);

impl fmt::Display for Go {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scientific = dv_engine::lowering::shortest_float(self.0, true);
        match scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
            Some((digits, Ok(power @ (..-4 | 6..)))) => write!(f, "{digits}e{power:+03}"),
            _ => f.write_str(&dv_engine::lowering::shortest_float(self.0, false)),
        }
    }
}

/// Whether Kubernetes `1.minor` takes a float for a whole number.
pub(super) fn is_json_integer(x: f64, minor: u32) -> bool {
    let is_near = if minor >= FIRST_TO_ROUND {
        (x - x.round()).abs() < EPSILON * x.round().abs()
    } else {
        x > 1.0 && x.fract() / (x + x.trunc()) < EPSILON
    };
    x.abs() <= MAX_EXACT_FLOAT && (x.fract() == 0.0 || is_near)
}

/// Whether `x`, printed, reads as an `int64`.
pub(super) fn is_int64(x: f64) -> bool {
    x.fract() == 0.0 && x.abs() < TWO_TO_THE_63
}

/// Go's `int64(x)` on amd64.
pub(super) fn truncated(x: f64) -> i64 {
    if x.abs() < TWO_TO_THE_63 { x as i64 } else { i64::MIN }
}

/// The numbers that a type and its format can hold.
#[derive(Clone, Copy, PartialEq)]
enum Range {
    Any,
    Integer,
    Int64,
    Int32,
    Float,
}

impl Range {
    fn of(node: &Node, minor: u32) -> Self {
        match (node.ty, formats::effective(node, minor)) {
            _ if node.int_or_string || minor < FIRST_TO_CHECK_RANGES => Self::Any,
            (Type::Integer, "int32") => Self::Int32,
            (Type::Integer, "int64") => Self::Int64,
            (Type::Integer, _) => Self::Integer,
            (Type::Number, "float") => Self::Float,
            _ => Self::Any,
        }
    }

    #[inline]
    fn holds(self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Int32, Value::Int(n)) => i32::try_from(n).is_ok(),
            (Self::Int32, Value::Float(x)) => f64::from(x as i32) == x,
            (Self::Integer | Self::Int64, Value::Float(x)) => is_int64(x),
            (Self::Float, Value::Float(x)) => (x as f32).is_finite(),
            _ => true,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Any => "number",
            Self::Integer => "integer (default format)",
            Self::Int64 => "integer with format int64",
            Self::Int32 => "integer with format int32",
            Self::Float => "number with format float",
        }
    }
}

/// Reports the numbers that are out of range. Such an error has no path of its own.
#[derive(Clone, Copy)]
struct RangeCheck {
    range: Range,
    rule: RuleId,
    path: &'static str,
}

impl RangeCheck {
    #[inline]
    fn admits<'a>(self, cx: &mut Cx<'a>, at: &At<'_, 'a>, what: &str, value: Value<'_>) -> bool {
        let holds = self.range.holds(value);
        if !holds {
            cx.report_elsewhere(self.rule, |_| {
                let (range, name) = (self.range.name(), name(at));
                let detail = format!("{what} value must be of type {range} in {name}");
                (self.path.into(), Fault::invalid(BadValue::Plain("\"\"".into()), detail))
            });
        }
        holds
    }

    /// The value and `bound` as upstream compares them, if the value is a number.
    #[inline]
    fn operands<'a>(
        self,
        cx: &mut Cx<'a>,
        at: &At<'_, 'a>,
        what: &str,
        bound: f64,
    ) -> Option<Operands> {
        let x = match at.new {
            Value::Int(n) => n as f64,
            Value::Float(x) => x,
            _ => return None,
        };
        Some(match (self.admits(cx, at, what, Value::Float(bound)), at.new) {
            (true, Value::Int(n)) => Operands::Ints(n, truncated(bound)),
            _ => Operands::Floats(x, bound),
        })
    }
}

#[derive(Clone, Copy)]
enum Operands {
    Ints(i64, i64),
    Floats(f64, f64),
}

impl Operands {
    fn value(self) -> Value<'static> {
        match self {
            Self::Ints(n, _) => Value::Int(n),
            Self::Floats(x, _) => Value::Float(x),
        }
    }

    fn bound(self) -> String {
        match self {
            Self::Ints(_, bound) => bound.to_string(),
            Self::Floats(_, bound) => Go(bound).to_string(),
        }
    }
}

pub(super) fn lower(lowering: &mut Lowering, node: &Node) -> Vec<Step> {
    let (path, minor) = (lowering.root_path, lowering.minor);
    let range = Range::of(node, minor);
    let mut steps = Vec::new();
    let mut check =
        |text: fmt::Arguments<'_>| RangeCheck { range, rule: lowering.rule(text), path };
    if range != Range::Any {
        let check = check(format_args!("type: {}", range.name()));
        let whole = if range == Range::Int32 {
            i32::MIN.into()..=i32::MAX.into()
        } else {
            i128::MIN..=i128::MAX
        };
        steps.push(require(integers(whole), move |cx, at| {
            Flow::stop_if(!check.admits(cx, at, "Checked", at.new))
        }));
    }
    if let Some(factor) = node.multiple_of {
        steps.push(multiple(check(format_args!("multipleOf: {factor}")), factor, minor));
    }
    if let Some(min) = node.minimum {
        let check = check(format_args!("minimum: {min}"));
        steps.push(bound(check, min, Ordering::Greater, node.exclusive_minimum));
    }
    if let Some(max) = node.maximum {
        let check = check(format_args!("maximum: {max}"));
        steps.push(bound(check, max, Ordering::Less, node.exclusive_maximum));
    }
    steps
}

fn integers(range: RangeInclusive<i128>) -> Constraint {
    Constraint::ints(range).and(&Constraint::kinds(Kinds::INT))
}

/// A value must lie on this `side` of `limit`.
fn bound(check: RangeCheck, limit: f64, side: Ordering, is_exclusive: bool) -> Step {
    let (what, comparison) = match side {
        Ordering::Less => ("Maximum boundary", "less"),
        _ => ("Minimum boundary", "greater"),
    };
    let or_equal = if is_exclusive { "" } else { " or equal to" };
    // The integers that plainly pass.
    let (edge, gap) = (i128::from(truncated(limit)), i128::from(is_exclusive));
    let passing = match side {
        _ if !check.range.holds(Value::Float(limit)) => Constraint::kinds(Kinds::NONE),
        Ordering::Less => integers(i128::MIN..=edge - gap),
        _ => integers(edge + gap..=i128::MAX),
    };
    require(passing, move |cx, at| {
        let Some(operands) = check.operands(cx, at, what, limit) else { return Flow::Continue };
        let order = match operands {
            Operands::Ints(n, limit) => n.cmp(&limit),
            Operands::Floats(x, limit) => x.partial_cmp(&limit).unwrap_or(side),
        };
        if order == side || (order.is_eq() && !is_exclusive) {
            return Flow::Continue;
        }
        cx.report(check.rule, at, |reader| {
            let should = format!("be {comparison} than{or_equal} {}", operands.bound());
            invalid(at, shown(reader, operands.value()), should)
        })
    })
}

fn multiple(check: RangeCheck, factor: f64, minor: u32) -> Step {
    step(move |cx, at| {
        let Some(operands) = check.operands(cx, at, "MultipleOf", factor) else {
            return Flow::Continue;
        };
        let divides = match operands {
            Operands::Ints(n, factor @ 1..) => Some(n % factor == 0),
            Operands::Floats(x, 1.0..) => Some(is_json_integer(x / factor, minor)),
            Operands::Floats(x, _) if factor > 0.0 => {
                Some(is_json_integer(1.0 / factor * x, minor))
            }
            _ => None,
        };
        if divides == Some(true) {
            return Flow::Continue;
        }
        cx.report(check.rule, at, |reader| {
            let (name, factor) = (name(at), operands.bound());
            if divides.is_some() {
                let should = format!("be a multiple of {factor}");
                return invalid(at, shown(reader, operands.value()), should);
            }
            let detail =
                format!("factor MultipleOf declared for {name} must be positive: {factor}");
            Fault::invalid(BadValue::Plain(factor), detail)
        })
    })
}
