//! Recognises the macros that bind variables.
//!
//! The parser expands the standard ones to comprehensions, and leaves the others as calls.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, operators};

use super::loops::Fold;

/// A macro as the rule spells it.
pub(super) struct Macro<'t> {
    pub(super) fold: Fold,
    pub(super) range: &'t IdedExpr,
    pub(super) variables: Vec<&'t str>,
    pub(super) filter: Option<&'t IdedExpr>,
    pub(super) body: &'t IdedExpr,
}

impl<'t> Macro<'t> {
    pub(super) fn of(expr: &'t Expr) -> Option<Self> {
        match expr {
            Expr::Comprehension(comprehension) => Self::expanded(comprehension),
            Expr::Call(call) => Self::called(call),
            _ => None,
        }
    }

    /// The step that updates the accumulator tells which macro it was.
    fn expanded(it: &'t ComprehensionExpr) -> Option<Self> {
        let call = |tree: &'t IdedExpr| match &tree.expr {
            Expr::Call(call) => Some((&*call.func_name, &*call.args)),
            _ => None,
        };
        let appended = |step| match &call(step)?.1.last()?.expr {
            Expr::List(list) => list.elements.first(),
            _ => None,
        };
        let (fold, filter, body) = match call(&it.loop_step)? {
            (operators::LOGICAL_AND, [_, body]) => (Fold::All, None, body),
            (operators::LOGICAL_OR, [_, body]) => (Fold::Exists, None, body),
            (operators::CONDITIONAL, [test, step, _]) => match appended(step) {
                Some(body) => (Fold::List, Some(test), body),
                None => (Fold::ExistsOne, None, test),
            },
            _ => (Fold::List, None, appended(&it.loop_step)?),
        };
        Some(Self { fold, range: &it.iter_range, variables: vec![&it.iter_var], filter, body })
    }

    fn called(call: &'t CallExpr) -> Option<Self> {
        let (fold, variables) = match (&*call.func_name, call.args.len()) {
            ("all", 3) => (Fold::All, 2),
            ("exists", 3) => (Fold::Exists, 2),
            ("existsOne" | "exists_one", 3) => (Fold::ExistsOne, 2),
            ("transformList", 3 | 4) => (Fold::List, 2),
            ("transformMap", 3 | 4) => (Fold::Map, 2),
            ("transformMapEntry", 3 | 4) => (Fold::Entries, 2),
            ("sortBy", 2) => (Fold::Sorted, 1),
            ("optMap", 2) => (Fold::OptMap, 1),
            ("optFlatMap", 2) => (Fold::OptFlatMap, 1),
            _ => return None,
        };
        let (variables, rest) = call.args.split_at(variables);
        let name = |tree: &'t IdedExpr| match &tree.expr {
            Expr::Ident(name) => Some(&**name),
            _ => None,
        };
        let variables = variables.iter().map(name).collect::<Option<_>>()?;
        let (body, filter) = rest.split_last()?;
        Some(Self { fold, range: call.target.as_deref()?, variables, filter: filter.first(), body })
    }
}
