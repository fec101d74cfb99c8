//! What lowering takes in: the checks of each type and field, and the ways from one type to another.

use ahash::AHashMap;

use super::{Role, Semantics, TagCheck, Via};
use crate::pack::resolve::{Member, Named};

/// The rules that a value gets from its type, or from the types of its keys or elements.
#[derive(Clone)]
pub(crate) struct Descent<'p> {
    pub(crate) via: Via,
    pub(crate) into: Named<'p>,
    /// How the items of a list pair with old ones.
    pub(crate) semantics: Semantics<'p>,
}

/// What runs on one value: its checks, then its descents.
#[derive(Default)]
pub(crate) struct ValueRules<'p> {
    pub(crate) checks: Vec<TagCheck<'p>>,
    pub(crate) descents: Vec<Descent<'p>>,
}

impl ValueRules<'_> {
    pub(crate) fn is_opaque(&self, via: Via) -> bool {
        self.checks.iter().any(|check| check.role == Role::Opaque(via))
    }

    pub(crate) fn has_checks(&self) -> bool {
        self.checks.iter().any(|check| !matches!(check.role, Role::Opaque(_)))
    }
}

/// What runs on a value of a named type: its own rules, then those of each field.
#[derive(Default)]
pub(crate) struct TypeRules<'p> {
    pub(crate) own: ValueRules<'p>,
    pub(crate) fields: Vec<(Member<'p>, ValueRules<'p>)>,
    /// The functions that its `customValidation` tags call for.
    pub(crate) customs: Vec<String>,
}

impl<'p> TypeRules<'p> {
    pub(crate) fn values(&self) -> impl Iterator<Item = &ValueRules<'p>> {
        [&self.own].into_iter().chain(self.fields.iter().map(|(_, rules)| rules))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut ValueRules<'p>> {
        [&mut self.own].into_iter().chain(self.fields.iter_mut().map(|(_, rules)| rules))
    }
}

/// One family of rules over some types. Types and fields that lead to no rule are left out.
pub(crate) struct Analysis<'p> {
    pub(crate) types: AHashMap<&'p str, TypeRules<'p>>,
}
