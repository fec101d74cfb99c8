//! Paths that select many values, such as `{containers,initContainers}[].ports[].name`.
//!
//! `[]` stands for each item of a list or value of a map, and braces list alternative names.

use dv_engine::schema::MessageId;
use dv_engine::{Handle, Value};

use super::node::{Node, is_set};
use super::scope::{Build, NO_MESSAGE, Scope};

/// The values that a path leads to from one struct.
pub(crate) struct Selector {
    pub(super) text: &'static str,
    pub(super) owner: MessageId,
    /// The time that it takes depends on the object's size.
    pub(super) searches: bool,
    pub(super) branches: Box<[Branch]>,
}

/// One field on the way.
pub(super) struct Branch {
    pub(super) field: Handle,
    pub(super) is_each: bool,
    /// The type of the struct that is reached.
    pub(super) message: MessageId,
    /// Empty at the end of the path.
    pub(super) below: Box<[Branch]>,
}

impl Scope<'_> {
    #[track_caller]
    pub(crate) fn select(&self, path: &'static str) -> Selector {
        let branches = branches(self.build, self.message, path);
        Selector { text: path, owner: self.message, searches: path.contains("[]"), branches }
    }
}

#[track_caller]
fn branches(build: &Build<'_>, owner: MessageId, path: &'static str) -> Box<[Branch]> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    let names = first.trim_end_matches("[]");
    let mut found = Vec::new();
    for name in names.trim_matches(['{', '}']).split(',') {
        let (field, is_each) = (build.try_bind(owner, name), names.len() < first.len());
        build.note(name, field.is_bound());
        let message = match is_each {
            true => build.item_type(build.shape(&field).as_ref()),
            false => field.target().unwrap_or(NO_MESSAGE),
        };
        let below = if rest.is_empty() { Box::default() } else { branches(build, message, rest) };
        if field.is_bound() && rest.is_empty() == below.is_empty() {
            found.push(Branch { field, is_each, message, below });
        }
    }
    found.into()
}

impl Selector {
    /// Whether `test` holds for a selected field that is set, or for a selected item.
    pub(crate) fn any<'a>(
        &self,
        from: &Node<'_, 'a>,
        mut test: impl FnMut(&Node<'_, 'a>) -> bool,
    ) -> bool {
        visit(&self.branches, &from.ancestor(self.owner), &mut test)
    }

    /// Calls `action` on each of those values.
    pub(crate) fn for_each<'a>(&self, from: &Node<'_, 'a>, mut action: impl FnMut(&Node<'_, 'a>)) {
        self.any(from, |node| {
            action(node);
            false
        });
    }

    /// Whether it selects anything. This is [`any`](Self::any) without the cost of nodes.
    #[inline]
    pub(super) fn finds(&self, from: &Value<'_>) -> bool {
        finds(&self.branches, from)
    }
}

fn visit<'a>(
    branches: &[Branch],
    node: &Node<'_, 'a>,
    test: &mut dyn FnMut(&Node<'_, 'a>) -> bool,
) -> bool {
    branches.iter().any(|Branch { field, is_each, below, .. }| {
        let value = field.scanned(node.value);
        if !is_set(value, field.is_pointer()) {
            return false;
        }
        let child = node.child(field, value, field.scanned(node.old_value));
        let mut go_on = |node: Node<'_, 'a>| {
            if below.is_empty() { test(&node) } else { visit(below, &node, test) }
        };
        if *is_each { child.each().any(go_on) } else { go_on(child) }
    })
}

#[inline(always)]
fn finds(branches: &[Branch], parent: &Value<'_>) -> bool {
    for branch in branches {
        let value = branch.field.scanned(parent);
        if is_set(value, branch.field.is_pointer())
            && (branch.below.is_empty() || finds_below(branch, value))
        {
            return true;
        }
    }
    false
}

fn finds_below(Branch { is_each, below, .. }: &Branch, value: &Value<'_>) -> bool {
    match value {
        Value::List(items) if *is_each => items.iter().any(|item| finds(below, item)),
        Value::Map(entries) if *is_each => entries.iter().any(|entry| finds(below, &entry.value)),
        _ => finds(below, value),
    }
}
