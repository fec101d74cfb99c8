//! Sorts the operations of the blocks that run on one value, for the sieves.

use std::sync::Arc;

use crate::schema::Slot;
use crate::step::{Branches, Op};
use crate::{BlockId, Constraint, Graph, Identity, Members, Miscount, Preparation, Trigger};

/// All that some blocks ask of a new value. Gates count as if they never stopped anything.
#[derive(Default)]
pub(crate) struct Demands<'g> {
    pub(crate) constraint: Constraint,
    fields: Vec<(Slot, Branches)>,
    pub(crate) elements: Vec<BlockId>,
    pub(crate) keys: Vec<BlockId>,
    pub(crate) identities: Vec<&'g Identity>,
    pub(crate) tallies: Vec<&'g Miscount>,
    members: Vec<&'g Members>,
    preparations: Vec<(&'g Arc<dyn Preparation>, BlockId)>,
    /// They also ask something that only a closure can tell.
    pub(crate) is_opaque: bool,
}

impl<'g> Demands<'g> {
    pub(crate) fn of(graph: &'g Graph, blocks: &[BlockId]) -> Self {
        let (mut all, mut blocks, mut done) = (Self::default(), blocks.to_vec(), 0);
        while let Some(&block) = blocks.get(done) {
            done += 1;
            for op in graph.ops(block) {
                match op {
                    Op::Opaque => all.is_opaque = true,
                    Op::Require(more) => all.constraint = all.constraint.and(more),
                    Op::Only(Trigger::Block(block)) => {
                        blocks.extend((!blocks.contains(block)).then_some(*block))
                    }
                    Op::Fields(fields) => all.fields.extend_from_slice(fields),
                    Op::Elements(block) => all.elements.push(*block),
                    Op::Keys(block) => all.keys.push(*block),
                    Op::Only(Trigger::Field(slot, block)) => {
                        all.fields.push((*slot, [Some(*block); 2]))
                    }
                    Op::Only(Trigger::Miscount(tally)) => all.tallies.push(tally),
                    Op::Only(Trigger::Repeat(identity)) => all.identities.push(identity),
                    Op::Only(Trigger::Members(members)) => all.members.push(members),
                    Op::Only(Trigger::Prepared(how, block)) => all.preparations.push((how, *block)),
                    // Neither protobuf nor a free-form list holds a nil item.
                    Op::Only(Trigger::Never | Trigger::NilItem) => {}
                }
            }
        }
        all
    }

    /// Whether they ask for anything that only closures, or only free-form values, can tell.
    pub(crate) fn is_opaque_for_protobuf(&self) -> bool {
        self.is_opaque
            || !(self.constraint.admits_any_kind()
                && self.members.is_empty()
                && self.preparations.is_empty())
    }

    /// Whether they ask for anything that only closures, or only structs, can tell.
    pub(crate) fn is_opaque_for_json(&self) -> bool {
        self.is_opaque
            || !(self.fields.is_empty()
                && self.tallies.is_empty()
                && self.keys.is_empty()
                && self.preparations.is_empty())
    }

    /// The preparation and the block after it, if that is all.
    pub(crate) fn only_preparation(mut self) -> Option<(Arc<dyn Preparation>, BlockId)> {
        let (preparation, block) = self.preparations.pop()?;
        self.is_constraint_alone().then(|| (preparation.clone(), block))
    }

    /// The members of a free-form object that something is asked of, some more than once.
    pub(crate) fn member_names(&self) -> impl Iterator<Item = &str> {
        let names = self.members.iter().flat_map(|it| it.named.keys().chain(&it.required));
        names.map(|name| &**name)
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.members.iter().any(|members| members.required.contains(name))
    }

    /// The blocks that run on the member of this name, or on those that nothing names.
    pub(crate) fn of_member(&self, name: Option<&str>) -> Vec<BlockId> {
        let block = |members: &&Members| match name.and_then(|name| members.named.get(name)) {
            Some(&block) => block,
            None => members.others,
        };
        self.members.iter().filter_map(block).collect()
    }

    pub(crate) fn is_constraint_alone(&self) -> bool {
        !self.is_opaque_for_protobuf()
            && (self.fields.is_empty() && self.tallies.is_empty())
            && (self.elements.is_empty() && self.keys.is_empty() && self.identities.is_empty())
    }

    /// The fields that something is asked of, some more than once.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.fields.iter().map(|(slot, _)| *slot).chain(self.tallied())
    }

    pub(crate) fn is_tallied(&self, slot: Slot) -> bool {
        self.tallied().any(|other| other == slot)
    }

    fn tallied(&self) -> impl Iterator<Item = Slot> {
        self.tallies.iter().flat_map(|tally| tally.members.iter().chain(&tally.given)).copied()
    }

    pub(crate) fn blocks_of(&self, slot: Slot) -> impl Iterator<Item = Branches> {
        self.fields.iter().filter(move |(other, _)| *other == slot).map(|(_, blocks)| *blocks)
    }
}
