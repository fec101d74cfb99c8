//! The flat graph: one slice of closures, in blocks that refer to one another by index.
//!
//! Closures capture operands, slots and block ids, never other closures, so recursive types need no
//! cycles of ownership. What only a failure needs sits in a side table of [`Rule`]s.

use std::ops::BitOrAssign;
use std::sync::Arc;

use crate::step::{Closure, Op};
use crate::{At, Constraint, Cue, Cx, Lifecycle, Preparation, Reader, RuleSource, Step, Value};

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
    /// What a struct must meet for any of its steps to act.
    cue: Cue,
    start: u32,
    gates_end: u32,
    end: u32,
    /// All that its steps [require](crate::require), so that one test can stand in for their calls.
    screen: Option<Box<Constraint>>,
    /// It has no other steps.
    is_screen_alone: bool,
}

impl Block {
    #[inline(never)]
    fn passes_screen(&self, value: &Value<'_>) -> bool {
        self.screen.as_ref().is_some_and(|screen| screen.holds(value))
    }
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
    #[inline]
    pub(crate) fn run<'a>(&self, id: BlockId, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let block = &self.blocks[id.0 as usize];
        if !block.cue.is_met(at.new.presence()) {
            return Flow::Continue;
        }
        let [start, gates_end, end] = [block.start, block.gates_end, block.end].map(|n| n as usize);
        if let Some(screen) = &block.screen
            && screen.holds(&at.new)
        {
            return if block.is_screen_alone {
                Flow::Continue
            } else {
                self.run_rest(block, cx, at)
            };
        }
        run_steps(&self.closures[start..gates_end], &self.closures[gates_end..end], cx, at)
    }

    #[inline(always)]
    pub(crate) fn is_sure_to_pass(&self, id: BlockId, value: &Value<'_>) -> bool {
        let block = &self.blocks[id.0 as usize];
        !block.cue.is_met(value.presence()) || block.is_screen_alone && block.passes_screen(value)
    }

    /// Runs the steps that a block's screen does not stand in for.
    fn run_rest<'a>(&self, block: &Block, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Flow {
        let rest = |start: u32, end: u32| {
            let range = start as usize..end as usize;
            let steps = self.closures[range.clone()].iter().zip(&self.ops[range]);
            steps.filter(|(_, op)| !matches!(op, Op::Require(_))).map(|(closure, _)| closure)
        };
        run_steps(rest(block.start, block.gates_end), rest(block.gates_end, block.end), cx, at)
    }

    /// Whether `blocks` find nothing to say about a new `value`, once it is prepared. The first that
    /// does keeps the others from running.
    pub(crate) fn accepts<'a>(
        &'a self,
        reader: Reader<'a>,
        preparation: Option<&dyn Preparation>,
        blocks: &[BlockId],
        value: Value<'a>,
    ) -> bool {
        let (mut cx, mut at) = (Cx::new(reader, self, 1), At::root(value, Value::Nil));
        if let Some(preparation) = preparation {
            at.new = preparation.apply(&mut cx, &at);
            if at.new.is_nil() || !cx.is_clean() {
                return false;
            }
        }
        blocks.iter().all(|&block| {
            cx.run(block, &at);
            cx.is_clean()
        })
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

#[inline(always)]
fn run_steps<'a, 'g>(
    gates: impl IntoIterator<Item = &'g Closure>,
    rest: impl IntoIterator<Item = &'g Closure>,
    cx: &mut Cx<'a>,
    at: &At<'_, 'a>,
) -> Flow {
    let mut flow = Flow::Continue;
    for gate in gates {
        flow |= gate(cx, at);
    }
    if flow == Flow::Continue {
        for step in rest {
            step(cx, at);
        }
    }
    flow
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
        let required = steps.iter().filter_map(|step| match &step.op {
            Op::Require(constraint) => Some(&**constraint),
            _ => None,
        });
        let count = required.clone().count();
        let screen =
            (count > 0).then(|| required.fold(Constraint::default(), Constraint::and).into());
        let (end, is_screen_alone) = (self.steps.len() as u32, count == steps.len());
        let cue = steps.iter().fold(Cue::NEVER, |cue, step| cue.or(step.cue));
        self.blocks[id.0 as usize] = Block { cue, start, gates_end, end, screen, is_screen_alone };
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
        let (block, zeros) =
            (&self.blocks[id.0 as usize], [Value::Nil, Value::Int(0), Value::Str(b"")]);
        block.is_screen_alone && zeros.iter().all(|zero| block.passes_screen(zero))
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
