//! Finds out whether a condition holds for an object.

use dv_engine::{Handle, Value};

use super::{Cond, Form, Match, Question};
use crate::language::check::Choices;
use crate::language::literal::Literal;
use crate::language::node::Node;
use crate::language::selector::{Branch, Selector};

impl Cond {
    /// Whether it holds for a node at or below the struct that it was made for.
    #[inline(always)]
    pub(crate) fn holds(&self, node: &Node<'_, '_>) -> bool {
        match &self.0 {
            Form::Constant(holds) => *holds,
            Form::Bits(_, owner, bits, any) => {
                node.anchor(*owner).1.presence().meets(*bits) == *any
            }
            Form::Text(_, test, any) => is_one_of(test, node) == *any,
            Form::Rare(question, need) => {
                let holder = node.anchor(need.owner).1;
                (holder.presence().meets(need.bits) || holder.marks().meets(need.marks))
                    && question.answer(node)
            }
            Form::Open(question) => question.answer(node),
        }
    }
}

#[inline(never)]
fn is_one_of((field, choices): &(Handle, Choices), node: &Node<'_, '_>) -> bool {
    matches!(field.scanned(node.anchor(field.owner()).1), Value::Str(text) if choices.contain(text))
}

impl Question {
    /// Joined conditions are answered here, where nothing has to be saved for a search.
    fn answer(&self, node: &Node<'_, '_>) -> bool {
        match self {
            Self::Any(selector, Match::Set, in_old)
                if !selector.searches || node.message() == selector.owner =>
            {
                let (_, new, old) = node.anchor(selector.owner);
                selector.branches.finds(if *in_old { old } else { new })
            }
            Self::Any(Selector { only: Some(field), .. }, Match::OneOf(values), in_old) => {
                let (_, new, old) = node.anchor(field.owner());
                let value = field.scanned(if *in_old { old } else { new });
                value.is_set(field.is_pointer()) && is_among(values, value)
            }
            Self::Changed(field) => node.changed(*field),
            Self::Several(selector)
                if let Some(bits) = selector.branches.bits()
                    && !selector.searches =>
            {
                (node.anchor(selector.owner).1.presence() & bits).has_several()
            }
            Self::Function(owner, _, test) if node.message() == *owner => test(node),
            Self::Not(inner) => !inner.holds(node),
            Self::Both(first, second) => first.holds(node) && second.holds(node),
            Self::Either(first, second) => first.holds(node) || second.holds(node),
            _ => self.search(node),
        }
    }

    #[inline(never)]
    fn search(&self, node: &Node<'_, '_>) -> bool {
        match self {
            Self::Any(selector, test, in_old) => {
                let (anchor, new, old) = node.anchor(selector.owner);
                let (from, branches) = (if *in_old { old } else { new }, &selector.branches);
                if !branches.may_find(from) {
                    return false;
                }
                let search = || match test {
                    Match::Set => branches.finds(from),
                    Match::OneOf(values) => {
                        branches.any_value(from, &mut |value| is_among(values, value))
                    }
                    Match::Function(_, test) => {
                        selector.any(&if *in_old { node.old() } else { *node }, test)
                    }
                };
                // Asked again for each item below the anchor, a search would take quadratic time.
                if !selector.searches || std::ptr::eq(anchor, node) {
                    return search();
                }
                remembered(
                    node,
                    [std::ptr::from_ref(self).addr(), address(new), address(old)],
                    search,
                )
            }
            Self::AmongOld(selector) => {
                !node.is_changed() && !node.old_value.is_nil()
                    || selector.any(&node.old(), |old| node.equals(old.value))
            }
            Self::Clean(selector) => {
                node.cx.faults.get() == 0 || !has_fault(selector, &node.ancestor(selector.owner))
            }
            Self::Several(selector) => {
                let (from, mut seen) = (node.anchor(selector.owner).1, false);
                selector.branches.any_value(from, &mut |_| std::mem::replace(&mut seen, true))
            }
            Self::Function(owner, _, test) => test(&node.ancestor(*owner)),
            Self::Changed(_) | Self::Not(_) | Self::Both(..) | Self::Either(..) => {
                self.answer(node)
            }
        }
    }
}

#[inline(always)]
fn is_among(literals: &[Literal], value: &Value<'_>) -> bool {
    for literal in literals {
        if literal.matches(value) {
            return true;
        }
    }
    false
}

#[inline(never)]
fn remembered(node: &Node<'_, '_>, key: [usize; 3], search: impl FnOnce() -> bool) -> bool {
    let answers = node.cx.answers();
    let known = answers.borrow().get(&key).copied();
    known.unwrap_or_else(|| {
        let answer = search();
        answers.borrow_mut().insert(key, answer);
        answer
    })
}

/// A missing field can have a fault too, so a plain path is followed whether it is set or not.
#[cold]
fn has_fault(selector: &Selector, anchor: &Node<'_, '_>) -> bool {
    fn follow(branches: &[Branch], node: &Node<'_, '_>) -> bool {
        branches.iter().any(|branch| {
            let go_on = |node: Node<'_, '_>| match &*branch.below {
                [] => node.is_faulty(),
                below => follow(below, &node),
            };
            let child = node.at(branch.field);
            if branch.is_each { child.each().any(go_on) } else { go_on(child) }
        })
    }
    follow(&selector.branches, anchor)
}

fn address(value: &Value<'_>) -> usize {
    if let Value::Struct(record) = value { std::ptr::from_ref(*record).addr() } else { 0 }
}
