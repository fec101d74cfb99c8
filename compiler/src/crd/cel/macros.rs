//! Recognises the macros that bind variables.

use super::loops::Fold;
use super::syntax::Expr;

/// A macro as the rule spells it.
pub(super) struct Macro<'t> {
    pub(super) fold: Fold,
    pub(super) range: &'t Expr<'t>,
    pub(super) variables: Vec<&'t str>,
    pub(super) filter: Option<&'t Expr<'t>>,
    pub(super) body: &'t Expr<'t>,
}

/// What the macro with this name and number of arguments does, and how many of those are variables.
pub(super) fn form(name: &str, args: usize) -> Option<(Fold, usize)> {
    Some(match (name, args) {
        ("all", 2 | 3) => (Fold::All, args - 1),
        ("exists", 2 | 3) => (Fold::Exists, args - 1),
        ("existsOne" | "exists_one", 2 | 3) => (Fold::ExistsOne, args - 1),
        ("map", 2 | 3) | ("filter", 2) => (Fold::List, 1),
        ("transformList", 3 | 4) => (Fold::List, 2),
        ("transformMap", 3 | 4) => (Fold::Map, 2),
        ("transformMapEntry", 3 | 4) => (Fold::Entries, 2),
        ("sortBy", 2) => (Fold::Sorted, 1),
        ("optMap", 2) => (Fold::OptMap, 1),
        ("optFlatMap", 2) => (Fold::OptFlatMap, 1),
        _ => return None,
    })
}

impl<'t> Macro<'t> {
    pub(super) fn of(expr: &Expr<'t>) -> Option<Self> {
        let Expr::Call { target: Some(range), name, args } = *expr else { return None };
        let (fold, variables) = form(name, args.len())?;
        let (variables, rest) = args.split_at(variables);
        // `filter` maps each item that passes to itself.
        let (body, filter) =
            if name == "filter" { (&variables[0], rest) } else { rest.split_last()? };
        let name = |it: &Expr<'t>| if let Expr::Name(name) = it { Some(*name) } else { None };
        let variables = variables.iter().map(name).collect::<Option<_>>()?;
        Some(Self { fold, range, variables, filter: filter.first(), body })
    }
}
