//! Turns a rule's text into the tree that the `cel` crate runs.
//!
//! On the way it finds unknown names, estimates the cost, and sends some calls to functions of
//! `library` whose names start with `@`, which no rule can spell.

use std::mem::take;

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators,
};

use super::library::{self, environment};
use super::values::field_schema;
use crate::crd::schema::{Node, Type};

/// cel-go's own limit, in code points.
const MAX_SOURCE_BYTES: usize = 100_000;
const PARSER_STACK_BYTES: usize = 64 << 20;
/// cel-go's costs for making a list and a map.
const LIST_COST: usize = 10;
const MAP_COST: usize = 30;
/// The functions whose cost is constant, or which charge it themselves.
const UNWEIGHED: [&str; 11] = [
    "size",
    "type",
    "dyn",
    "hasValue",
    "value",
    "or",
    "orValue",
    "matches",
    "startsWith",
    "endsWith",
    "cel.@mapInsert",
];
const QUADRATIC: [&str; 6] = [
    "distinct",
    "sort",
    "@sortByAssociatedKeys",
    "sets.contains",
    "sets.equivalent",
    "sets.intersects",
];
/// These are quadratic unless their arguments are literals.
const SEARCHES: [&str; 4] = ["contains", "indexOf", "lastIndexOf", "replace"];

#[derive(Debug)]
pub(super) struct Expression {
    pub(super) tree: IdedExpr,
    pub(super) reads_old: bool,
    /// The cost of all that is outside loops, and that of one turn of the costliest loop.
    pub(super) cost: usize,
    pub(super) cost_per_iteration: usize,
}

impl Expression {
    /// Fails with the reason why the expression cannot be evaluated.
    pub(super) fn parse(source: &str, node: &Node) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("it is longer than {MAX_SOURCE_BYTES} bytes"));
        }
        // The parser takes so much stack for each bracket that a worker's would not last. A thread
        // of its own also keeps a panic of the crate from ending the run.
        let parsed = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            thread.spawn_scoped(scope, || Self::parse_here(source, node)).ok()?.join().ok()
        });
        parsed.unwrap_or_else(|| Err("the parser failed".into()))
    }

    fn parse_here(source: &str, node: &Node) -> Result<Self, String> {
        let parser = environment().parser().enable_ident_escape_syntax(true);
        let mut tree = parser.parse(source).map_err(|_| "it cannot be parsed")?;
        let variables = ["self", "oldSelf"].map(|name| (name.to_owned(), Some(node))).into();
        let mut rewriter = Rewriter { variables, reads_old: false, cost_per_iteration: 0 };
        let cost = rewriter.visit(&mut tree)?;
        let Rewriter { reads_old, cost_per_iteration, .. } = rewriter;
        Ok(Self { tree, reads_old, cost, cost_per_iteration })
    }
}

struct Rewriter<'n> {
    /// Those in scope, innermost last, each with its schema if that is known.
    variables: Vec<(String, Option<&'n Node>)>,
    reads_old: bool,
    cost_per_iteration: usize,
}

impl<'n> Rewriter<'n> {
    /// Rewrites a tree, and gives the cost of evaluating it once without its loops.
    fn visit(&mut self, tree: &mut IdedExpr) -> Result<usize, String> {
        if let Some(name) = self.free_name(&tree.expr) {
            let is_type = environment().types().find_type(&name).is_some();
            return if is_type { Ok(1) } else { Err(format!("dv knows no {name}")) };
        }
        if let Some((operand, field)) = selection(&tree.expr)
            && self.schema_of(operand).is_some_and(|node| lacks_field(node, field))
        {
            return Err(format!("its schema has no field {field}"));
        }
        Ok(match &mut tree.expr {
            Expr::Literal(_) => 0,
            Expr::Ident(name) => {
                self.reads_old |= name == "oldSelf";
                1
            }
            Expr::Select(select) => 1 + self.visit(&mut select.operand)?,
            Expr::List(list) => LIST_COST + self.elements(&mut list.elements)?,
            Expr::Map(map) => {
                let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                MAP_COST + self.elements(entries.flatten())?
            }
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::Call(call) => {
                let cost = self.call(call)?;
                *tree = redirect(take(call));
                cost
            }
            Expr::Struct(_) | Expr::Unspecified => return Err("it builds a message".into()),
        })
    }

    fn visit_all<'t>(
        &mut self,
        trees: impl IntoIterator<Item = &'t mut IdedExpr>,
    ) -> Result<usize, String> {
        trees.into_iter().map(|tree| self.visit(tree)).sum()
    }

    /// The crate copies what it puts in a list or a map, where cel-go shares it.
    fn elements<'t>(
        &mut self,
        trees: impl IntoIterator<Item = &'t mut IdedExpr>,
    ) -> Result<usize, String> {
        let visit = |tree: &mut IdedExpr| self.visit(tree).inspect(|_| weigh(tree, library::WEIGH));
        trees.into_iter().map(visit).sum()
    }

    /// The dotted name that `expr` spells, unless it starts with a variable.
    fn free_name(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Ident(name) => {
                self.variables.iter().all(|(known, _)| known != name).then(|| name.clone())
            }
            Expr::Select(select) => {
                Some(format!("{}.{}", self.free_name(&select.operand.expr)?, select.field))
            }
            _ => None,
        }
    }

    /// The schema of what `expr` reads, if it is a plain path from a variable.
    fn schema_of(&self, expr: &Expr) -> Option<&'n Node> {
        if let Expr::Ident(name) = expr {
            return self.variables.iter().rfind(|(known, _)| known == name)?.1;
        }
        let (operand, field) = selection(expr)?;
        field_schema(self.schema_of(operand)?, field)
    }

    fn comprehension(&mut self, it: &mut ComprehensionExpr) -> Result<usize, String> {
        let before = self.visit_all([&mut it.iter_range, &mut it.accu_init])?;
        let outer = self.variables.len();
        let items = self.schema_of(&it.iter_range.expr).and_then(|list| list.items.as_deref());
        let item = it.iter_var2.as_ref().unwrap_or(&it.iter_var);
        let bound = [(&it.iter_var, None), (&it.accu_var, None), (item, items)];
        self.variables.extend(bound.map(|(name, node)| (name.clone(), node)));
        let turn = self.visit_all([&mut it.loop_cond, &mut it.loop_step])?;
        self.cost_per_iteration = self.cost_per_iteration.max(turn);
        let after = self.visit(&mut it.result)?;
        self.variables.truncate(outer);
        Ok(before + after)
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<usize, String> {
        if let Some(namespace) =
            call.target.as_ref().and_then(|target| self.free_name(&target.expr))
        {
            (call.func_name, call.target) = (format!("{namespace}.{}", call.func_name), None);
        }
        if !is_operator(&call.func_name) && environment().function(&call.func_name).is_none() {
            return Err(format!("dv has no function {}", call.func_name));
        }
        // cel-go makes a set of a list of constants, once.
        if call.func_name == operators::IN && is_constant_list(&call.args[1]) {
            return Ok(1 + self.visit(&mut call.args[0])?);
        }
        Ok(1 + self.visit_all(call.target.as_deref_mut().into_iter().chain(&mut call.args))?)
    }
}

/// The operand and the field of `a.b` or `a.?b`.
fn selection(expr: &Expr) -> Option<(&Expr, &str)> {
    match expr {
        Expr::Select(select) => Some((&select.operand.expr, &select.field)),
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => match &call.args[1].expr {
            Expr::Literal(LiteralValue::String(field)) => Some((&call.args[0].expr, field.inner())),
            _ => None,
        },
        _ => None,
    }
}

/// As far as dv checks types: upstream refuses a CRD whose rule names a field that cannot exist.
fn lacks_field(node: &Node, field: &str) -> bool {
    node.ty == Type::Object && field_schema(node, field).is_none()
}

/// The call, or what takes its place.
fn redirect(mut call: CallExpr) -> IdedExpr {
    let has_literal = call.args.iter().any(is_literal);
    // The crate appends to a loop's accumulator in place, if it recognises the call.
    let is_append = matches!(&call.args[..], [IdedExpr { expr: Expr::Ident(name), .. }, ..] if name.starts_with('@'));
    match &*call.func_name {
        operators::EQUALS if !has_literal => return function(library::EQUAL, call.args),
        operators::NOT_EQUALS if !has_literal => {
            return function(operators::LOGICAL_NOT, [function(library::EQUAL, call.args)]);
        }
        operators::IN if !is_constant_list(&call.args[1]) => {
            return function(library::IN, call.args);
        }
        "duration" | "timestamp" => call.func_name.insert(0, '@'),
        "string" if call.target.is_none() && call.args.len() == 1 => {
            weigh_operands(&mut call, library::WEIGH);
            call.args = vec![function(library::SPELL, call.args)];
        }
        "or" | "orValue" if call.args.len() == 1 && !has_literal => return lazy_or(call),
        "lists.range" => return function(library::WEIGH, [node(Expr::Call(call))]),
        operators::ADD if !is_append && !call.args.iter().any(is_number) => {
            weigh_operands(&mut call, library::WEIGH);
        }
        name if is_operator(name) || UNWEIGHED.contains(&name) => {}
        name if QUADRATIC.contains(&name)
            || SEARCHES.contains(&name) && !call.args.iter().all(is_literal) =>
        {
            weigh_operands(&mut call, library::WEIGH_SQUARED);
        }
        _ => weigh_operands(&mut call, library::WEIGH),
    }
    node(Expr::Call(call))
}

fn weigh_operands(call: &mut CallExpr, scale: &str) {
    let operands = call.target.as_deref_mut().into_iter().chain(&mut call.args);
    operands.for_each(|operand| weigh(operand, scale));
}

fn weigh(operand: &mut IdedExpr, scale: &str) {
    if !is_literal(operand) {
        *operand = function(scale, [take(operand)]);
    }
}

/// The crate evaluates the alternative of `or` and `orValue` even if it is not needed.
fn lazy_or(mut call: CallExpr) -> IdedExpr {
    const NAME: &str = "@optional";
    let optional = || node(Expr::Ident(NAME.into()));
    let method = |name: &str| {
        let target = Some(Box::new(optional()));
        node(Expr::Call(CallExpr { func_name: name.into(), target, args: Vec::new() }))
    };
    let present = if call.func_name == "or" { optional() } else { method("value") };
    // A loop over nothing is how CEL binds a name.
    node(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: node(Expr::List(ListExpr::default())),
        iter_var: "@unused".into(),
        iter_var2: None,
        accu_var: NAME.into(),
        accu_init: call.target.map(|target| *target).unwrap_or_else(optional),
        loop_cond: node(Expr::Literal(LiteralValue::Boolean(false.into()))),
        loop_step: optional(),
        result: function(
            operators::CONDITIONAL,
            [method("hasValue"), present, call.args.remove(0)],
        ),
    })))
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn function(name: &str, args: impl Into<Vec<IdedExpr>>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: None, args: args.into() }))
}

fn is_operator(name: &str) -> bool {
    name.starts_with(['_', '!', '-'])
        || [operators::IN, operators::NOT_STRICTLY_FALSE].contains(&name)
}

fn is_literal(tree: &IdedExpr) -> bool {
    matches!(tree.expr, Expr::Literal(_))
}

fn is_number(tree: &IdedExpr) -> bool {
    use LiteralValue::{Double, Int, UInt};
    matches!(tree.expr, Expr::Literal(Int(_) | UInt(_) | Double(_)))
}

fn is_constant_list(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::List(list) if list.elements.iter().all(is_literal))
}
