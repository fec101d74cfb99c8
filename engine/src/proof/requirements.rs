//! Gathers what the blocks that run on one value require of it, for the plan.

use crate::schema::Slot;
use crate::step::{Branches, Op};
use crate::{BlockId, Constraint, CountOfSet, FailsOnlyIf, Graph, Identity};

/// All that some blocks ask of a new value. Gates count as if they never stopped anything.
#[derive(Default)]
pub(crate) struct Requirements<'g> {
    pub(crate) constraint: Constraint,
    fields: Vec<(Slot, Branches)>,
    pub(crate) elements: Vec<BlockId>,
    pub(crate) keys: Vec<BlockId>,
    pub(crate) identities: Vec<&'g Identity>,
    pub(crate) counts: Vec<&'g CountOfSet>,
    /// They also ask something that only a closure can tell.
    pub(crate) is_opaque: bool,
}

impl<'g> Requirements<'g> {
    pub(crate) fn of(graph: &'g Graph, blocks: &[BlockId]) -> Self {
        let (mut all, mut blocks, mut done) = (Self::default(), blocks.to_vec(), 0);
        while let Some(&block) = blocks.get(done) {
            done += 1;
            for op in graph.ops(block) {
                match op {
                    Op::Opaque => all.is_opaque = true,
                    Op::Require(more) => all.constraint = all.constraint.and(more),
                    Op::Only(FailsOnlyIf::BlockFails(block)) => {
                        blocks.extend((!blocks.contains(block)).then_some(*block))
                    }
                    Op::Fields(fields) => all.fields.extend_from_slice(fields),
                    Op::Elements(block) => all.elements.push(*block),
                    Op::Keys(block) => all.keys.push(*block),
                    Op::Only(FailsOnlyIf::FieldFails(slot, block)) => {
                        all.fields.push((*slot, [Some(*block); 2]))
                    }
                    Op::Only(FailsOnlyIf::CountIsWrong(count)) => all.counts.push(count),
                    Op::Only(FailsOnlyIf::ItemRepeats(identity)) => all.identities.push(identity),
                    // Protobuf cannot hold a nil item.
                    Op::Only(FailsOnlyIf::Never | FailsOnlyIf::ItemIsNil) => {}
                }
            }
        }
        // Only free-form values are of several kinds, and their steps are left to the closures.
        all.is_opaque |= !all.constraint.admits_any_kind();
        all
    }

    pub(crate) fn is_constraint_alone(&self) -> bool {
        !self.is_opaque
            && (self.fields.is_empty() && self.counts.is_empty())
            && (self.elements.is_empty() && self.keys.is_empty() && self.identities.is_empty())
    }

    /// The fields that something is asked of, some more than once.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.fields.iter().map(|(slot, _)| *slot).chain(self.counted())
    }

    pub(crate) fn is_counted(&self, slot: Slot) -> bool {
        self.counted().any(|other| other == slot)
    }

    fn counted(&self) -> impl Iterator<Item = Slot> {
        self.counts.iter().flat_map(|count| count.members.iter().chain(&count.given)).copied()
    }

    pub(crate) fn blocks_of(&self, slot: Slot) -> impl Iterator<Item = Branches> {
        self.fields.iter().filter(move |(other, _)| *other == slot).map(|(_, blocks)| *blocks)
    }
}
