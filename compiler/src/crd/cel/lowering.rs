//! Turns a rule's text into operations.
//!
//! On the way it resolves names, follows the schema as far as plain paths go, and adds up the cost.

use std::cmp::Ordering;
use std::mem::{replace, take};

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, operators};
use cel::parser::PrattParser;

use super::fields;
use super::library::{Function, TYPES};
use super::loops::{Fold, Loop};
use super::macros::Macro;
use super::operations::{Element, Field, Op};
use super::run::{LIST_COST, MAP_COST};
use super::values::Val;
use crate::crd::pattern::LazyPattern;
use crate::crd::schema::{Node, Type};

/// cel-go's own limit, in code points.
const MAX_SOURCE_BYTES: usize = 100_000;
/// Evaluation recurses this deep, on the caller's stack.
const MAX_DEPTH: u16 = 96;
const PARSER_STACK_BYTES: usize = 64 << 20;
const UNPARSED: &str = "it cannot be parsed";
/// The most that cel-go spends on a macro's accumulator in one turn, besides making a list.
const ACCUMULATOR_COST: usize = 5;

pub(super) struct Expression {
    /// It runs in a scope of `self` within one of `oldSelf`.
    pub(super) root: Op,
    pub(super) reads_old: bool,
    /// The cost of all that is outside loops, besides what depends on the size of values.
    pub(super) cost: usize,
}

impl Expression {
    /// Fails with the reason why the expression cannot be evaluated.
    pub(super) fn parse(source: &str, node: &Node) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("it is longer than {MAX_SOURCE_BYTES} bytes"));
        }
        // A long chain of operators makes a syntax tree too deep for a worker's stack. A thread of
        // its own also keeps a panic of the parser from ending the run.
        let parsed = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            thread.spawn_scoped(scope, || Self::parse_here(source, node)).ok()?.join().ok()
        });
        parsed.unwrap_or_else(|| Err("the parser failed".into()))
    }

    fn parse_here(source: &str, node: &Node) -> Result<Self, String> {
        let parser = PrattParser::new()
            .enable_optional_syntax(true)
            .enable_ident_escape_syntax(true)
            .max_recursion_depth(MAX_DEPTH + 1);
        let tree = parser.parse(source).map_err(|_| UNPARSED)?;
        let variables = vec![("oldSelf", Some(node)), ("self", Some(node))];
        let mut lowering = Lowering { variables, reads_old: false, cost: 0, depth: 0 };
        let root = lowering.op(&tree)?;
        Ok(Self { root, reads_old: lowering.reads_old, cost: lowering.cost })
    }
}

/// The schema of a value, or of the value within an optional, if that is certain.
type Known<'t> = Option<&'t Node>;
type Lowered<'t> = Result<(Op, Known<'t>), String>;

struct Lowering<'t> {
    /// Those in scope, innermost last.
    variables: Vec<(&'t str, Known<'t>)>,
    reads_old: bool,
    /// The cost so far of the innermost loop's turn, or of all that is outside loops.
    cost: usize,
    depth: u16,
}

impl<'t> Lowering<'t> {
    fn op(&mut self, tree: &'t IdedExpr) -> Result<Op, String> {
        Ok(self.lower(tree)?.0)
    }

    fn ops<T: TryFrom<Vec<Op>>>(&mut self, trees: &[&'t IdedExpr]) -> Result<T, String> {
        let ops = trees.iter().map(|tree| self.op(tree)).collect::<Result<Vec<_>, _>>()?;
        ops.try_into().map_err(|_| UNPARSED.into())
    }

    fn lower(&mut self, tree: &'t IdedExpr) -> Lowered<'t> {
        if self.depth > MAX_DEPTH {
            return Err(UNPARSED.into());
        }
        self.depth += 1;
        self.cost += usize::from(!is_literal(tree));
        let lowered = self.expression(&tree.expr);
        self.depth -= 1;
        lowered
    }

    fn expression(&mut self, expr: &'t Expr) -> Lowered<'t> {
        if let Some(name) = self.free_name(expr) {
            let ty = TYPES.iter().find(|ty| **ty == name);
            let ty = ty.ok_or_else(|| format!("dv knows no {name}"))?;
            return Ok((Op::Constant(Val::Type(ty)), None));
        }
        if let Some(it) = Macro::of(expr) {
            return self.looped(it);
        }
        match expr {
            Expr::Literal(value) => Ok((literal(value), None)),
            Expr::Ident(name) => {
                let place = self.place(name).ok_or(UNPARSED)?;
                self.reads_old |= name == "oldSelf";
                Ok((Op::Variable(self.variables.len() - 1 - place), self.variables[place].1))
            }
            Expr::Select(select) => {
                let (field, known) = self.field(&select.operand, &select.field)?;
                Ok(match select.test {
                    true => (Op::Has(field), None),
                    false => (Op::Select { field, is_optional: false }, known),
                })
            }
            Expr::List(list) => Ok((self.list(list)?, None)),
            Expr::Map(map) => Ok((self.map(map)?, None)),
            Expr::Call(call) => self.call(call),
            Expr::Struct(_) => Err("it builds a message".into()),
            Expr::Comprehension(_) | Expr::Unspecified => Err(UNPARSED.into()),
        }
    }

    fn place(&self, variable: &str) -> Option<usize> {
        self.variables.iter().rposition(|(known, _)| *known == variable)
    }

    /// The dotted name that `expr` spells, unless it starts with a variable.
    fn free_name(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Ident(name) => self.place(name).is_none().then(|| name.clone()),
            Expr::Select(select) => {
                Some(self.free_name(&select.operand.expr)? + "." + &select.field)
            }
            _ => None,
        }
    }

    fn field(
        &mut self,
        operand: &'t IdedExpr,
        name: &str,
    ) -> Result<(Box<Field>, Known<'t>), String> {
        let (operand, known) = self.lower(operand)?;
        let resolve = |node| {
            let key = fields::key(node, name)?;
            Some((fields::member_schema(node, key.as_bytes())?, key))
        };
        // As far as dv checks types: upstream refuses a rule that names a field which cannot exist.
        let member = known.filter(|node| node.ty == Type::Object).map(resolve);
        let member =
            member.map(|it| it.ok_or(format!("its schema has no field {name}"))).transpose()?;
        let known = member.as_ref().map(|&(schema, _)| &**schema);
        let resolved = member.map(|(schema, key)| (key.into(), schema.clone()));
        Ok((Box::new(Field { operand, name: name.into(), resolved }), known))
    }

    fn list(&mut self, list: &'t ListExpr) -> Result<Op, String> {
        self.cost += LIST_COST + list.elements.len();
        let element = |(index, tree)| {
            let is_optional = list.optional_indices.binary_search(&index).is_ok();
            Ok(Element { value: self.op(tree)?, is_optional })
        };
        list.elements.iter().enumerate().map(element).collect::<Result<_, _>>().map(Op::List)
    }

    fn map(&mut self, map: &'t MapExpr) -> Result<Op, String> {
        self.cost += MAP_COST + 2 * map.entries.len();
        let entry = |entry: &'t EntryExpr| {
            let EntryExpr::MapEntry(it) = entry else { return Err(UNPARSED.to_owned()) };
            Ok((
                self.op(&it.key)?,
                Element { value: self.op(&it.value)?, is_optional: it.optional },
            ))
        };
        map.entries.iter().map(|it| &it.expr).map(entry).collect::<Result<_, _>>().map(Op::Map)
    }

    fn looped(&mut self, it: Macro<'t>) -> Lowered<'t> {
        let (range, known) = self.lower(it.range)?;
        let (setup, turn) = match it.fold {
            Fold::List | Fold::Sorted => (2 * LIST_COST, LIST_COST),
            Fold::Map | Fold::Entries => (MAP_COST, 0),
            _ => (0, 0),
        };
        let (outer, has_two_variables) = (self.variables.len(), it.variables.len() == 2);
        self.variables.extend(it.variables.iter().map(|&name| (name, None)));
        self.variables[outer + it.variables.len() - 1].1 = match it.fold {
            Fold::OptMap | Fold::OptFlatMap => known,
            _ if has_two_variables => known.and_then(element_schema),
            _ => known.filter(|node| node.ty == Type::Array).and_then(element_schema),
        };
        let before = take(&mut self.cost) + ACCUMULATOR_COST + setup;
        let filter = it.filter.map(|filter| self.op(filter)).transpose()?;
        let body = self.op(it.body)?;
        let cost_per_turn = replace(&mut self.cost, before) + ACCUMULATOR_COST + turn;
        self.variables.truncate(outer);
        // What `filter` leaves of a list has the same items.
        let keeps_items = it.fold == Fold::List && matches!(body, Op::Variable(0));
        let known = known.filter(|node| keeps_items && node.ty == Type::Array);
        let it = Loop { fold: it.fold, range, has_two_variables, filter, body, cost_per_turn };
        Ok((Op::Loop(it.into()), known))
    }

    fn call(&mut self, call: &'t CallExpr) -> Lowered<'t> {
        let namespace = call.target.as_ref().and_then(|target| self.free_name(&target.expr));
        let receiver = call.target.as_deref().filter(|_| namespace.is_none());
        let args: Vec<_> = receiver.into_iter().chain(&call.args).collect();
        let name = match call.target {
            Some(_) => format!("{}.{}", namespace.unwrap_or_default(), call.func_name),
            None => call.func_name.clone(),
        };
        let op = match (&*name, &*args) {
            (operators::OPT_SELECT, [operand, name]) => {
                let (field, known) = self.field(operand, string(name).ok_or(UNPARSED)?)?;
                return Ok((Op::Select { field, is_optional: true }, known));
            }
            (operators::INDEX | operators::OPT_INDEX, [operand, key]) => {
                let (operand, known) = self.lower(operand)?;
                let operands = [operand, self.op(key)?].into();
                let op = Op::Index { operands, is_optional: name == operators::OPT_INDEX };
                return Ok((op, known.and_then(element_schema)));
            }
            (operators::LOGICAL_AND, _) => self.logic(&args, false)?,
            (operators::LOGICAL_OR, _) => self.logic(&args, true)?,
            (operators::LOGICAL_NOT, [operand]) => Op::Not(self.op(operand)?.into()),
            (operators::CONDITIONAL, _) => Op::Conditional(self.ops(&args)?),
            (operators::EQUALS, _) => Op::Equal(self.ops(&args)?),
            (operators::NOT_EQUALS, _) => Op::Unequal(self.ops(&args)?),
            (operators::LESS, _) => Op::Compare(self.ops(&args)?, Ordering::is_lt),
            (operators::LESS_EQUALS, _) => Op::Compare(self.ops(&args)?, Ordering::is_le),
            (operators::GREATER, _) => Op::Compare(self.ops(&args)?, Ordering::is_gt),
            (operators::GREATER_EQUALS, _) => Op::Compare(self.ops(&args)?, Ordering::is_ge),
            (operators::IN, [wanted, container]) => self.membership(wanted, container)?,
            (".or" | ".orValue", [_, _]) => {
                Op::Or { operands: self.ops(&args)?, unwraps: name == ".orValue" }
            }
            _ => self.function(&name, &args)?,
        };
        Ok((op, None))
    }

    /// Makes one operation of a chain such as `a && b && c`.
    fn logic(&mut self, args: &[&'t IdedExpr], decisive: bool) -> Result<Op, String> {
        let terms = self.ops::<Vec<_>>(args)?.into_iter().flat_map(|term| match term {
            Op::Logic { terms, decisive: own } if own == decisive => terms.into_vec(),
            _ => vec![term],
        });
        Ok(Op::Logic { terms: terms.collect(), decisive })
    }

    fn membership(&mut self, wanted: &'t IdedExpr, container: &'t IdedExpr) -> Result<Op, String> {
        /// cel-go makes a set of a list of literals, for free. dv searches it, and bounds the time.
        const LITERALS_PER_UNIT: usize = 16;
        let literals: Vec<_> = match &container.expr {
            Expr::List(list) if list.elements.iter().all(is_literal) => {
                list.elements.iter().collect()
            }
            _ => return Ok(Op::In(self.ops(&[wanted, container])?)),
        };
        self.cost += literals.len() / LITERALS_PER_UNIT;
        let wanted = self.op(wanted)?;
        // cel-go does not even evaluate what it would look for in an empty list.
        Ok(match literals.is_empty() {
            true => Op::Constant(Val::Bool(false)),
            false => Op::Among(wanted.into(), self.ops(&literals)?),
        })
    }

    fn function(&mut self, name: &str, args: &[&'t IdedExpr]) -> Result<Op, String> {
        let function = Function::named(name, args.len());
        let name = name.trim_start_matches('.');
        let function = function.ok_or_else(|| format!("dv has no function {name}"))?;
        let mut operands: Box<[Op]> = self.ops(args)?;
        if let ("matches" | "find" | "findAll", Some(Op::Str(source))) = (name, operands.get(1)) {
            operands[1] = Op::Pattern(LazyPattern::shared(source));
        }
        Ok(Op::Call(function, operands))
    }
}

/// The schema of a list's items, or of a map's values.
fn element_schema(node: &Node) -> Known<'_> {
    match node.ty {
        Type::Array => node.items.as_deref(),
        Type::Object if !node.is_resource && node.properties.sorted.is_empty() => {
            node.values().map(|values| &**values)
        }
        _ => None,
    }
}

fn literal(value: &LiteralValue) -> Op {
    Op::Constant(match value {
        LiteralValue::String(text) => return Op::Str(text.inner().into()),
        LiteralValue::Bytes(bytes) => return Op::Bytes(bytes.inner().into()),
        LiteralValue::Null => Val::Null,
        LiteralValue::Boolean(b) => Val::Bool(*b.inner()),
        LiteralValue::Int(n) => Val::Int(*n.inner()),
        LiteralValue::UInt(n) => Val::Uint(*n.inner()),
        LiteralValue::Double(x) => Val::Double(*x.inner()),
    })
}

fn is_literal(tree: &IdedExpr) -> bool {
    matches!(tree.expr, Expr::Literal(_))
}

fn string(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}
