//! Turns a rule's text into operations.
//!
//! On the way it resolves names, follows the schema as far as plain paths go, and adds up the cost.

use std::cmp::Ordering;
use std::mem::{replace, take};

use bumpalo::Bump;

use super::fields;
use super::library::{Function, TYPES};
use super::loops::{Fold, Loop};
use super::macros::Macro;
use super::map_order;
use super::operations::{Element, Field, Op};
use super::run::{LIST_COST, MAP_COST};
use super::syntax::{self, Expr, Literal, Unparsed};
use super::values::Val;
use crate::crd::pattern::LazyPattern;
use crate::crd::schema::{Node, Type};

/// Evaluation recurses this deep, on the caller's stack.
const MAX_DEPTH: u16 = 96;
const UNPARSED: &str = "it cannot be parsed";
/// The most that cel-go spends on a macro's accumulator in one turn, besides making a list.
const ACCUMULATOR_COST: usize = 5;

pub(super) struct Expression {
    /// It runs in a scope of `self` within one of `oldSelf`.
    pub(super) root: Op,
    pub(super) reads_old: bool,
    /// Its form alone shows that it gives a boolean.
    pub(super) is_test: bool,
    /// The cost of all that is outside loops, besides what depends on the size of values.
    pub(super) cost: usize,
}

impl Expression {
    /// Fails with the reason why the expression cannot be evaluated.
    pub(super) fn parse(source: &str, node: &Node) -> Result<Self, String> {
        let arena = Bump::new();
        let tree = match syntax::Expression::parse(source, &arena) {
            Ok(parsed) => parsed.root,
            Err(Unparsed::TooLong) => return Err("it is longer than 100000 characters".into()),
            Err(_) => return Err(UNPARSED.into()),
        };
        let variables = vec![("oldSelf", Some(node)), ("self", Some(node))];
        let mut lowering = Lowering { variables, reads_old: false, cost: 0, depth: 0 };
        let root = lowering.op(&tree)?;
        Ok(Self {
            root,
            reads_old: lowering.reads_old,
            is_test: tree.is_test(),
            cost: lowering.cost,
        })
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
    fn op(&mut self, tree: &'t Expr<'t>) -> Result<Op, String> {
        Ok(self.lower(tree)?.0)
    }

    fn ops<T: TryFrom<Vec<Op>>>(&mut self, trees: &[&'t Expr<'t>]) -> Result<T, String> {
        let ops = trees.iter().map(|tree| self.op(tree)).collect::<Result<Vec<_>, _>>()?;
        ops.try_into().map_err(|_| UNPARSED.into())
    }

    fn lower(&mut self, tree: &'t Expr<'t>) -> Lowered<'t> {
        if self.depth > MAX_DEPTH {
            return Err(UNPARSED.into());
        }
        self.depth += 1;
        self.cost += usize::from(!is_literal(tree));
        let (mut op, known) = self.expression(tree)?;
        self.depth -= 1;
        map_order::mark_operands(&mut op);
        Ok((op, known))
    }

    fn expression(&mut self, expr: &'t Expr<'t>) -> Lowered<'t> {
        if let Some(name) = self.free_name(expr) {
            let ty = TYPES.iter().find(|ty| **ty == name);
            let ty = ty.ok_or_else(|| format!("dv knows no {name}"))?;
            return Ok((Op::Constant(Val::Type(ty)), None));
        }
        if let Some(it) = Macro::of(expr) {
            return self.looped(it);
        }
        let op = match *expr {
            Expr::Literal(value) => literal(value),
            Expr::Name(name) => {
                let place = self.place(name).ok_or(UNPARSED)?;
                self.reads_old |= name == "oldSelf";
                let (op, known) =
                    (Op::Variable(self.variables.len() - 1 - place), self.variables[place].1);
                return Ok((if known.is_some() { op } else { Op::PassedOn(op.into()) }, known));
            }
            Expr::Select { operand, field, is_optional } => {
                let (field, known) = self.field(operand, field)?;
                return Ok((Op::Select { field, is_optional }, known));
            }
            Expr::Index { operands: [operand, key], is_optional } => {
                let (operand, known) = self.lower(operand)?;
                let operands = [passed_on(operand), self.op(key)?].into();
                return Ok((Op::Index { operands, is_optional }, known.and_then(element_schema)));
            }
            Expr::Has { operand, field } => Op::Has(self.field(operand, field)?.0),
            Expr::List(items) => self.list(items)?,
            Expr::Map(entries) => self.map(entries)?,
            Expr::Logic { terms, decisive } => self.logic(terms, decisive)?,
            Expr::Call { target, name, args } => self.call(target, name, args)?,
            Expr::Message => return Err("it builds a message".into()),
        };
        Ok((op, None))
    }

    fn place(&self, variable: &str) -> Option<usize> {
        self.variables.iter().rposition(|(known, _)| *known == variable)
    }

    /// The dotted name that `expr` spells, unless it starts with a variable.
    fn free_name(&self, expr: &Expr<'_>) -> Option<String> {
        match *expr {
            Expr::Name(name) => self.place(name).is_none().then(|| name.to_owned()),
            Expr::Select { operand, field, is_optional: false } => {
                Some(self.free_name(operand)? + "." + field)
            }
            _ => None,
        }
    }

    fn field(
        &mut self,
        operand: &'t Expr<'t>,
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
        Ok((Box::new(Field { operand: passed_on(operand), name: name.into(), resolved }), known))
    }

    fn element(&mut self, element: &'t syntax::Element<'t>) -> Result<Element, String> {
        Ok(Element { value: self.op(&element.value)?, is_optional: element.is_optional })
    }

    fn list(&mut self, items: &'t [syntax::Element<'t>]) -> Result<Op, String> {
        self.cost += LIST_COST + items.len();
        items.iter().map(|item| self.element(item)).collect::<Result<_, _>>().map(Op::List)
    }

    fn map(&mut self, entries: &'t [(Expr<'t>, syntax::Element<'t>)]) -> Result<Op, String> {
        self.cost += MAP_COST + 2 * entries.len();
        let lowered = entries.iter().map(|(key, value)| Ok((self.op(key)?, self.element(value)?)));
        lowered.collect::<Result<_, _>>().map(Op::Map)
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
        let it = Loop {
            fold: it.fold,
            range,
            has_two_variables,
            is_order_ignored: false,
            filter,
            body,
            cost_per_turn,
        };
        let (is_optional, op) =
            (matches!(it.fold, Fold::OptMap | Fold::OptFlatMap), Op::Loop(it.into()));
        // To cel-go, these two are a `?:`.
        Ok((if is_optional { Op::PassedOn(op.into()) } else { op }, known))
    }

    fn call(
        &mut self,
        target: Option<&'t Expr<'t>>,
        name: &str,
        args: &'t [Expr<'t>],
    ) -> Result<Op, String> {
        let namespace = target.and_then(|target| self.free_name(target));
        let receiver = target.filter(|_| namespace.is_none());
        let args: Vec<_> = receiver.into_iter().chain(args).collect();
        let name = match target {
            Some(_) => format!("{}.{name}", namespace.unwrap_or_default()),
            None => name.to_owned(),
        };
        Ok(match (&*name, &*args) {
            ("!_", [operand]) => Op::Not(self.op(operand)?.into()),
            ("_?_:_", _) => {
                let [test, then, otherwise] = self.ops(&args)?;
                Op::Conditional([test, passed_on(then), passed_on(otherwise)].into())
            }
            ("_==_", _) => Op::Equal(self.ops(&args)?),
            ("_!=_", _) => Op::Unequal(self.ops(&args)?),
            ("_<_", _) => Op::Compare(self.ops(&args)?, Ordering::is_lt),
            ("_<=_", _) => Op::Compare(self.ops(&args)?, Ordering::is_le),
            ("_>_", _) => Op::Compare(self.ops(&args)?, Ordering::is_gt),
            ("_>=_", _) => Op::Compare(self.ops(&args)?, Ordering::is_ge),
            ("_in_", [wanted, container]) => self.membership(wanted, container)?,
            (".or" | ".orValue", [_, _]) => {
                Op::Or { operands: self.ops(&args)?, unwraps: name == ".orValue" }
            }
            _ => self.function(&name, &args)?,
        })
    }

    /// Makes one operation of a chain such as `a && (b && c)`.
    fn logic(&mut self, terms: &'t [Expr<'t>], decisive: bool) -> Result<Op, String> {
        self.cost += terms.len() - 2;
        let terms: Vec<_> = terms.iter().collect();
        let terms = self.ops::<Vec<_>>(&terms)?.into_iter().flat_map(|term| match term {
            Op::Logic { terms, decisive: own } if own == decisive => terms.into_vec(),
            _ => vec![term],
        });
        Ok(Op::Logic { terms: terms.collect(), decisive })
    }

    fn membership(&mut self, wanted: &'t Expr<'t>, container: &'t Expr<'t>) -> Result<Op, String> {
        /// cel-go makes a set of a list of literals, for free. dv searches it, and bounds the time.
        const LITERALS_PER_UNIT: usize = 16;
        let literals: Vec<_> = match container {
            Expr::List(items) if items.iter().all(|it| is_literal(&it.value)) => {
                items.iter().map(|it| &it.value).collect()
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

    fn function(&mut self, name: &str, args: &[&'t Expr<'t>]) -> Result<Op, String> {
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

/// The other operations that give optionals are paths, which keep their schema, or are marked already.
fn passed_on(op: Op) -> Op {
    if let Op::Call(..) | Op::Or { .. } = op { Op::PassedOn(op.into()) } else { op }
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

fn literal(value: Literal<'_>) -> Op {
    Op::Constant(match value {
        Literal::Str(text) => return Op::Str(text.into()),
        Literal::Bytes(bytes) => return Op::Bytes(bytes.into()),
        Literal::Null => Val::Null,
        Literal::Bool(b) => Val::Bool(b),
        Literal::Int(n) => Val::Int(n),
        Literal::Uint(n) => Val::Uint(n),
        Literal::Double(x) => Val::Double(x),
    })
}

fn is_literal(tree: &Expr<'_>) -> bool {
    matches!(tree, Expr::Literal(_))
}
