//! The flat graph: one slice of closures, in blocks that refer to one another by index.
//!
//! Closures capture operands, slots and block ids, never other closures, so recursive types need no
//! cycles of ownership. What only a failure needs sits in a side table of [`Rule`]s.

use std::ops::BitOrAssign;
use std::sync::Arc;

use crate::schema::{Message, MessageId};
use crate::step::{Closure, Op};
use crate::trail::Trail;
use crate::{At, Cue, Cx, FailsOnlyIf, Lifecycle, Marks, Reader, RuleSource, Step, Value};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Default)]
struct Block {
    /// What a value must meet for any of its steps to act.
    cue: Cue,
    /// Each of its steps only tests a constraint.
    is_plain: bool,
    /// It has one step, which is no gate.
    is_single: bool,
    /// It finds nothing in a struct of this type that has none of these marks.
    trail: Option<(MessageId, Marks)>,
    start: u32,
    gates_end: u32,
    end: u32,
}

/// Compiled rules.
pub struct Graph {
    closures: Box<[Closure]>,
    /// What each closure does.
    ops: Box<[Op]>,
    blocks: Box<[Block]>,
    rules: Box<[Rule]>,
    pub(crate) has_side_effects: bool,
}

impl Graph {
    #[inline(always)]
    pub(crate) fn run<'a>(&self, id: BlockId, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let block = &self.blocks[id.0 as usize];
        // Most blocks only lead on to others.
        if block.is_single {
            self.closures[block.start as usize](cx, at);
            return Flow::Continue;
        }
        self.run_steps(block, cx, at)
    }

    #[inline(never)]
    fn run_steps<'a>(&self, block: &Block, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        if !block.cue.is_met(at.new.presence()) {
            return Flow::Continue;
        }
        let [start, gates_end, end] = [block.start, block.gates_end, block.end].map(|n| n as usize);
        let mut flow = Flow::Continue;
        for gate in &self.closures[start..gates_end] {
            flow |= gate(cx, at);
        }
        if flow == Flow::Continue {
            for step in &self.closures[gates_end..end] {
                step(cx, at);
            }
        }
        flow
    }

    #[inline(always)]
    pub(crate) fn is_sure_to_pass(&self, id: BlockId, value: &Value<'_>) -> bool {
        let block = &self.blocks[id.0 as usize];
        if let (Some((message, marks)), Value::Struct(record)) = (block.trail, value)
            && record.message == message
        {
            return !record.marks.meets(marks);
        }
        !block.cue.is_met(value.presence()) || block.is_plain && self.satisfies(id, value)
    }

    #[inline(never)]
    fn satisfies(&self, id: BlockId, value: &Value<'_>) -> bool {
        self.ops(id).iter().all(|op| matches!(op, Op::Require(it) if it.holds(value)))
    }

    /// Whether `blocks` find nothing to say about a new `value`. The first that does keeps the
    /// others from running.
    pub(crate) fn accepts<'a>(
        &'a self,
        reader: Reader<'a>,
        blocks: &[BlockId],
        value: Value<'a>,
    ) -> bool {
        let (mut cx, at) = (Cx::new(reader, self, 1), At::root(value, Value::Nil));
        blocks.iter().all(|&block| {
            cx.run(block, &at);
            cx.is_clean()
        })
    }

    /// Has the scanner mark the new structs in which each of `passes` has something to do.
    pub(crate) fn lay_trails(
        &mut self,
        passes: &[BlockId],
        root: MessageId,
        messages: &mut [Message],
    ) {
        for (number, &pass) in passes.iter().enumerate() {
            let (blocks, marks) = Trail::lay(self, messages, (pass, root), Marks::of_pass(number));
            for (block, message) in blocks {
                self.blocks[block.0 as usize].trail = Some((message, marks));
            }
        }
    }

    pub(crate) fn cue(&self, id: BlockId) -> Cue {
        self.blocks[id.0 as usize].cue
    }

    pub(crate) fn ops(&self, id: BlockId) -> &[Op] {
        let Block { start, end, .. } = self.blocks[id.0 as usize];
        &self.ops[start as usize..end as usize]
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
    has_side_effects: bool,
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
        let steps = &self.steps[start as usize..];
        let end = self.steps.len() as u32;
        let cue = steps.iter().fold(Cue::NEVER, |cue, step| cue.or(step.cue));
        let is_plain = steps.iter().all(|step| matches!(step.op, Op::Require(_)));
        let is_single = gates_end == start && steps.len() == 1;
        self.blocks[id.0 as usize] =
            Block { cue, is_plain, is_single, trail: None, start, gates_end, end };
    }

    /// Adds a block, unless it would be empty.
    pub fn block(&mut self, gates: Vec<Step>, rest: Vec<Step>) -> Option<BlockId> {
        (!gates.is_empty() || !rest.is_empty()).then(|| {
            let id = self.reserve();
            self.define(id, gates, rest);
            id
        })
    }

    /// Whether a block is sure to find nothing in a number, string or collection that is zero.
    pub fn passes_zero(&self, id: BlockId) -> bool {
        let Block { start, end, .. } = self.blocks[id.0 as usize];
        let steps = &self.steps[start as usize..end as usize];
        let zeros = [Value::Nil, Value::Int(0), Value::Str(b"")];
        let passes = |step: &Step| match &step.op {
            Op::Require(constraint) => zeros.iter().all(|it| constraint.holds(it)),
            Op::Elements(_) | Op::Keys(_) => true,
            Op::Only(cause) => {
                matches!(cause, FailsOnlyIf::ItemRepeats(_) | FailsOnlyIf::ItemIsNil)
            }
            Op::Opaque | Op::Fields(_) => false,
        };
        // A block that is only reserved so far has no steps yet.
        !steps.is_empty() && steps.iter().all(passes)
    }

    /// Adds a block of one step, which is no gate.
    pub fn single(&mut self, step: Step) -> BlockId {
        let id = self.reserve();
        self.define(id, Vec::new(), vec![step]);
        id
    }

    /// Says that some closure must run exactly where the rules lead to it, and only once.
    pub fn expect_side_effects(&mut self) {
        self.has_side_effects = true;
    }

    /// The finished graph.
    pub fn finish(self) -> Graph {
        let (ops, closures): (Vec<_>, Vec<_>) =
            self.steps.into_iter().map(|step| (step.op, step.closure)).unzip();
        Graph {
            closures: closures.into(),
            ops: ops.into(),
            blocks: self.blocks.into(),
            rules: self.rules.into(),
            has_side_effects: self.has_side_effects,
        }
    }
}
