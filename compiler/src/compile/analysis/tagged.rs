//! Tells from the text of tags alone which types lead to a rule.
//!
//! Validation never enters some values, such as the members of a `oneof`. That matters only if a
//! rule waits behind them, and those types may be ones that are never analysed.

use std::cell::OnceCell;

use ahash::{AHashMap, AHashSet};
use smallvec::{SmallVec, smallvec};

use crate::pack::ir::{TagLine, Type};
use crate::pack::resolve::Named;

/// The types that carry a rule or hold a type that does. Each set is worked out on first use.
pub(super) struct TaggedTypes<'t, 'p> {
    types: &'t [Named<'p>],
    anywhere: OnceCell<AHashSet<&'p str>>,
    outside_kubernetes: OnceCell<AHashSet<&'p str>>,
}

impl<'t, 'p> TaggedTypes<'t, 'p> {
    /// `types` must include every type that they name.
    pub(super) fn new(types: &'t [Named<'p>]) -> Self {
        Self { types, anywhere: OnceCell::new(), outside_kubernetes: OnceCell::new() }
    }

    /// Whether a rule can be reached from the type called `name`.
    pub(super) fn has_rules(&self, name: &str) -> bool {
        self.anywhere.get_or_init(|| self.holders(|_| true)).contains(name)
    }

    /// The first type within `ty` from which a rule can be reached.
    pub(super) fn rules_within(&self, ty: &'p Type) -> Option<&'p str> {
        names_in(ty).into_iter().find(|name| self.has_rules(name))
    }

    /// Whether the type called `name` has rules only because it holds one of Kubernetes' types.
    pub(super) fn only_inherits(&self, name: &str) -> bool {
        let own = || self.holders(|named| !named.is_kubernetes());
        self.has_rules(name) && !self.outside_kubernetes.get_or_init(own).contains(name)
    }

    fn holders(&self, counts: impl Fn(Named<'p>) -> bool) -> AHashSet<&'p str> {
        holders(self.types, |named| named.lines().any(is_rule) && counts(named))
    }
}

/// Those of `types` in which the analysis of the source's tags can find a check, at any depth.
pub(crate) fn near_tags<'p>(types: &[Named<'p>]) -> Vec<Named<'p>> {
    // A list of pointers is checked for nil items, even if it has no tag.
    let holds_pointers =
        |ty: &Type| matches!(ty, Type::List(item) if matches!(**item, Type::Pointer(_)));
    let near = holders(types, |named| {
        named.lines().any(|line| line.text.starts_with("+k8s:"))
            || named
                .def
                .fields
                .iter()
                .map(|it| &it.ty)
                .chain(&named.def.underlying)
                .any(holds_pointers)
    });
    types.iter().copied().filter(|named| near.contains(named.name)).collect()
}

/// The types that are `wanted`, and those that lead to one through fields which are not opaque.
fn holders<'p>(types: &[Named<'p>], wanted: impl Fn(Named<'p>) -> bool) -> AHashSet<&'p str> {
    let mut edges = Vec::new();
    for named in types {
        let entered = named.def.fields.iter().filter(|field| !is_opaque(&field.tags));
        let held = entered.map(|field| &field.ty).chain(&named.def.underlying);
        edges.extend(held.flat_map(names_in).map(|held| (named.name, held)));
    }
    with_holders(types.iter().filter(|named| wanted(**named)).map(|it| it.name).collect(), edges)
}

/// The types in `pending`, and all that lead to one by way of `edges` from a holder to what it holds.
pub(crate) fn with_holders<'p>(
    mut pending: Vec<&'p str>,
    edges: impl IntoIterator<Item = (&'p str, &'p str)>,
) -> AHashSet<&'p str> {
    let mut holders = AHashMap::<&str, Vec<&str>>::new();
    for (holder, held) in edges {
        holders.entry(held).or_default().push(holder);
    }
    let mut found = AHashSet::new();
    while let Some(name) = pending.pop() {
        found.insert(name);
        pending.extend(holders.remove(name).unwrap_or_default());
    }
    found
}

/// Whether the tags turn off the rules of a value's type, or of its elements' type.
pub(super) fn is_opaque(lines: &[TagLine]) -> bool {
    let is_tag = |line: &&TagLine| line.text.starts_with("+k8s:");
    lines.iter().filter(is_tag).any(|line| without_comment(line).ends_with("+k8s:opaqueType"))
}

fn is_rule(line: &TagLine) -> bool {
    let never_fail = ["+k8s:optional", "+k8s:opaqueType", "+k8s:listType=atomic"];
    let text = without_comment(line);
    text.starts_with("+k8s:") && !never_fail.iter().any(|tag| text.ends_with(tag))
}

fn without_comment(line: &TagLine) -> &str {
    line.text.split('#').next().unwrap_or_default().trim_end()
}

fn names_in(ty: &Type) -> SmallVec<[&str; 2]> {
    match ty {
        Type::Named(name) => smallvec![&**name],
        Type::Pointer(inner) | Type::List(inner) => names_in(inner),
        Type::Map(key, value) => names_in(key).into_iter().chain(names_in(value)).collect(),
        _ => SmallVec::new(),
    }
}
