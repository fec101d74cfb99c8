//! What the passes share: the graph under construction, and the steps that lead down a schema.

use std::fmt::Display;
use std::sync::Arc;

use dv_engine::lowering::{
    BlockId, Flow, GraphBuilder, Index, Rule, RuleId, Segment, Step, step, walk,
};
use dv_engine::{Lifecycle, RuleSource, Value};

use super::ratchet::counterpart;
use super::schema::{Node, text};

/// Up to this many properties with rules, searching for each beats looking up every member.
const FEW_PROPERTIES: usize = 2;

/// A program under construction.
pub(super) struct Lowering {
    pub(super) graph: GraphBuilder,
    /// Where upstream reports the errors that have no path of their own.
    pub(super) root_path: &'static str,
    pub(super) checks_metadata: bool,
    /// See [`CrdConfig::minor`](super::CrdConfig::minor).
    pub(super) minor: u32,
    /// The value is a default, whose definition no server has accepted yet.
    pub(super) is_for_default: bool,
    /// The schema being lowered, such as `depots.example.com#v1.spec.bays[*]`.
    place: String,
}

/// How a pass writes the keys of `additionalProperties` in paths. Upstream's passes differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    Dotted,
    Bracketed,
}

impl Lowering {
    pub(super) fn new(
        place: String,
        root_path: &'static str,
        checks_metadata: bool,
        minor: u32,
    ) -> Self {
        Self {
            graph: GraphBuilder::default(),
            root_path,
            checks_metadata,
            minor,
            is_for_default: false,
            place,
        }
    }

    /// A rule of the schema being lowered.
    pub(super) fn rule(&mut self, text: impl Display) -> RuleId {
        self.rule_of("crd", Lifecycle::Stable, text)
    }

    pub(super) fn rule_of(
        &mut self,
        check: &'static str,
        lifecycle: Lifecycle,
        text: impl Display,
    ) -> RuleId {
        let text = super::abridged(&text.to_string()).into_owned();
        let source = RuleSource { check, text, file: self.place.clone(), line: 0 };
        self.graph.rule(Rule { source: source.into(), lifecycle, ..Rule::default() })
    }

    pub(super) fn block(&mut self, steps: impl IntoIterator<Item = Step>) -> Option<BlockId> {
        self.graph.block(Vec::new(), steps.into_iter().collect())
    }

    /// Lowers something one step further down the schema.
    pub(super) fn within<T>(&mut self, step: &str, lower: impl FnOnce(&mut Self) -> T) -> T {
        let len = self.place.len();
        self.place.extend([if step.starts_with('[') { "" } else { "." }, step]);
        let lowered = lower(self);
        self.place.truncate(len);
        lowered
    }

    /// The step that runs, on each member of an object, the block that `lower` makes of its name
    /// and schema. Each member is paired with the old one of its name.
    pub(super) fn members(
        &mut self,
        node: &Arc<Node>,
        keys: Keys,
        mut lower: impl FnMut(&mut Self, &str, &Arc<Node>) -> Option<BlockId>,
    ) -> Option<Step> {
        let mut lower = |name, child| self.within(name, |this| lower(this, name, child));
        let properties = &node.properties.sorted;
        let blocks: Vec<_> = properties.iter().map(|(name, child)| lower(name, child)).collect();
        let others = node.values().and_then(|child| lower("[*]", child));
        if others.is_none() && blocks.iter().flatten().count() <= FEW_PROPERTIES {
            let named = properties.iter().zip(blocks);
            return few_members(
                named.filter_map(|(p, block)| Some((p.0.clone(), block?))).collect(),
            );
        }
        let node = node.clone();
        Some(step(move |cx, at| {
            for entry in at.new.entries() {
                let key = text(entry.key);
                let dotted;
                let (segment, block) = match node.properties.position(key) {
                    Some(at) => (Segment::Field(&node.properties.sorted[at].0), blocks[at]),
                    None if keys == Keys::Dotted && others.is_some() => {
                        dotted = String::from_utf8_lossy(key);
                        (Segment::Field(&dotted), others)
                    }
                    None => (Segment::Key(&entry.key), others),
                };
                if let Some(block) = block {
                    let old = (!at.old.is_nil())
                        .then(|| at.old.get(entry.key))
                        .flatten()
                        .unwrap_or(Value::Nil);
                    cx.run(block, &at.child(segment, entry.value, old));
                }
            }
            Flow::Continue
        }))
    }

    /// The step that runs, on each item of a list, the block that `lower` makes of its schema.
    /// With `pairs`, the items of a map list are paired with the old ones of their keys.
    pub(super) fn items(
        &mut self,
        node: &Node,
        pairs: bool,
        lower: impl FnOnce(&mut Self, &Arc<Node>) -> Option<BlockId>,
    ) -> Option<Step> {
        let items = node.items.as_ref()?;
        let block = self.within("[*]", |this| lower(this, items))?;
        let Some(keys) = node.map_keys().filter(|_| pairs).cloned() else {
            return Some(walk::each_item(None, block));
        };
        Some(step(move |cx, at| {
            let olds = Index::new(cx.reader, &keys.identity, at.old.items());
            for (index, &item) in at.new.items().iter().enumerate() {
                let old = counterpart(&olds, &keys, item).unwrap_or(Value::Nil);
                cx.run(block, &at.child(Segment::Index(index), item, old));
            }
            Flow::Continue
        }))
    }

    /// A pass that runs what `own` makes of each schema on its values, and pairs no list items.
    pub(super) fn everywhere(
        &mut self,
        node: &Arc<Node>,
        own: fn(&mut Self, &Node) -> Option<Step>,
    ) -> Option<BlockId> {
        let steps = [
            own(self, node),
            self.members(node, Keys::Bracketed, |this, _, child| this.everywhere(child, own)),
            self.items(node, false, |this, child| this.everywhere(child, own)),
        ];
        self.block(steps.into_iter().flatten())
    }
}

/// The step that runs each block on the member of its name.
pub(super) fn few_members(blocks: Vec<(Arc<str>, BlockId)>) -> Option<Step> {
    (!blocks.is_empty()).then(|| {
        step(move |cx, at| {
            for (name, block) in &blocks {
                let new = at.new.member(name);
                if !new.is_nil() {
                    cx.run(*block, &at.child(Segment::Field(name), new, at.old.member(name)));
                }
            }
            Flow::Continue
        })
    })
}
