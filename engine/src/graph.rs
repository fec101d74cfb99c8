//! The flat graph: one slice of closures, in blocks that refer to one another by index.
//!
//! Closures capture operands, slots and block ids, never other closures, so recursive types need no
//! cycles of ownership. What only a failure needs sits in a side table of [`Rule`]s.

use std::ops::BitOrAssign;
use std::sync::Arc;

use crate::{At, Cx, Lifecycle, RuleSource};

/// One closure of the graph.
pub type Step = Box<dyn for<'a> Fn(&mut Cx<'a>, &At<'_, 'a>) -> Flow + Send + Sync>;

/// Boxes a closure as a [`Step`], which also lets its argument types be inferred.
pub fn step(f: impl for<'a> Fn(&mut Cx<'a>, &At<'_, 'a>) -> Flow + Send + Sync + 'static) -> Step {
    Box::new(f)
}

/// Whether a short-circuiting rule fired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// It did not.
    #[default]
    Continue,
    /// It did: the block ends once its other gates have run.
    Stop,
}

impl Flow {
    /// [`Flow::Stop`] if `fired`.
    #[inline]
    pub fn stop_if(fired: bool) -> Self {
        if fired { Flow::Stop } else { Flow::Continue }
    }
}

impl BitOrAssign for Flow {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = Flow::stop_if((*self == Flow::Stop) | (other == Flow::Stop));
    }
}

/// The index of a block of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(u32);

/// The index of a [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(u32);

/// How a rule's failures are reported.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// Where it was written.
    pub source: Arc<RuleSource>,
    /// The mark that its violations carry.
    pub lifecycle: Lifecycle,
    /// A failure stops the rules after it.
    pub gate: bool,
    /// A failure is not reported.
    pub silent: bool,
    /// Its violations are flagged as short-circuiting.
    pub flagged: bool,
}

/// Steps `start..end`, of which those before `gates_end` may stop the rest.
#[derive(Clone, Copy, Default)]
struct Block {
    start: u32,
    gates_end: u32,
    end: u32,
}

/// Compiled rules.
pub struct Graph {
    steps: Box<[Step]>,
    blocks: Box<[Block]>,
    rules: Box<[Rule]>,
}

impl Graph {
    #[inline]
    pub(crate) fn run<'a>(&self, id: BlockId, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let Block { start, gates_end, end } = self.blocks[id.0 as usize];
        let mut flow = Flow::Continue;
        for gate in &self.steps[start as usize..gates_end as usize] {
            flow |= gate(cx, at);
        }
        if flow == Flow::Continue {
            for step in &self.steps[gates_end as usize..end as usize] {
                step(cx, at);
            }
        }
        flow
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub(crate) fn rule(&self, id: RuleId) -> &Rule {
        &self.rules[id.0 as usize]
    }
}

/// Collects the parts of a [`Graph`].
#[derive(Default)]
pub struct GraphBuilder {
    steps: Vec<Step>,
    blocks: Vec<Block>,
    rules: Vec<Rule>,
}

impl GraphBuilder {
    /// Adds a rule to the side table.
    pub fn rule(&mut self, rule: Rule) -> RuleId {
        self.rules.push(rule);
        RuleId(self.rules.len() as u32 - 1)
    }

    /// An empty block, so that a recursive type can refer to its own steps before they exist.
    pub fn reserve(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Fills a reserved block. All `gates` run; the `rest` runs unless one of them stopped.
    pub fn define(&mut self, id: BlockId, gates: Vec<Step>, rest: Vec<Step>) {
        let start = self.steps.len() as u32;
        let gates_end = start + gates.len() as u32;
        self.steps.extend(gates.into_iter().chain(rest));
        self.blocks[id.0 as usize] = Block { start, gates_end, end: self.steps.len() as u32 };
    }

    /// Adds a block, unless it would be empty.
    pub fn block(&mut self, gates: Vec<Step>, rest: Vec<Step>) -> Option<BlockId> {
        (!gates.is_empty() || !rest.is_empty()).then(|| {
            let id = self.reserve();
            self.define(id, gates, rest);
            id
        })
    }

    /// The finished graph.
    pub fn finish(self) -> Graph {
        Graph { steps: self.steps.into(), blocks: self.blocks.into(), rules: self.rules.into() }
    }
}
