//! The state of one validation: what closures read values through and report to.

use crate::{
    At, BlockId, Fault, Flow, Graph, Lifecycle, Path, Reader, RuleId, Value, Violation,
    ViolationKind,
};

/// The context that every closure gets.
pub struct Cx<'a> {
    /// Reads and compares values.
    pub reader: Reader<'a>,
    graph: &'a Graph,
    pub(crate) violations: Vec<Violation>,
    pub(crate) unchecked: Vec<String>,
    pub(crate) truncated: bool,
    pub(crate) panic: Option<Box<Violation>>,
    /// How many more violations of each lifecycle may be kept. They are counted apart so that a
    /// flood of shadow violations cannot crowd out the one that rejects the object.
    room: [usize; 3],
    /// How much text those that were kept hold, for each lifecycle.
    text_bytes: [usize; 3],
    /// The innermost trial under way.
    trial: Option<Trial>,
}

/// How a block fared when it was only tried, as the alternatives of a schema's `anyOf` are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    /// One of its rules failed.
    pub failed: bool,
    /// The sum of what its steps [scored](Cx::score).
    pub score: usize,
}

impl<'a> Cx<'a> {
    #[inline]
    pub(crate) fn new(reader: Reader<'a>, graph: &'a Graph, limit: usize) -> Self {
        let (violations, unchecked) = (Vec::new(), Vec::new());
        Self {
            reader,
            graph,
            violations,
            unchecked,
            truncated: false,
            panic: None,
            room: [limit; 3],
            text_bytes: [0; 3],
            trial: None,
        }
    }

    /// Runs a block, and tells whether one of its gates stopped it.
    #[inline(always)]
    pub fn run(&mut self, block: BlockId, at: &At<'_, 'a>) -> Flow {
        self.graph.run(block, self, at)
    }

    /// Whether a block need not run on a value. This spares the caller the making of a place.
    #[inline(always)]
    pub fn is_sure_to_pass(&self, block: BlockId, value: &Value<'a>) -> bool {
        self.graph.is_sure_to_pass(block, value)
    }

    /// Runs a block without keeping or building its violations.
    pub fn attempt(&mut self, block: BlockId, at: &At<'_, 'a>) -> Trial {
        let outer = self.trial.replace(Trial::default());
        self.run(block, at);
        std::mem::replace(&mut self.trial, outer).unwrap_or_default()
    }

    /// Adds to the score of the trial under way, and tells whether there is one.
    #[inline]
    pub fn score(&mut self, points: usize) -> bool {
        self.trial.as_mut().map(|trial| trial.score += points).is_some()
    }

    /// Records that `rule` failed at `at`. The fault is built only if it will be kept.
    #[cold]
    pub fn report(
        &mut self,
        rule: RuleId,
        at: &At<'_, 'a>,
        fault: impl FnOnce(Reader<'a>) -> Fault,
    ) -> Flow {
        self.keep(rule, |reader| (at.route(), fault(reader)))
    }

    /// As [`report`](Self::report), for a rule that works out the path itself.
    #[cold]
    pub fn report_elsewhere(
        &mut self,
        rule: RuleId,
        fault: impl FnOnce(Reader<'a>) -> (String, Fault),
    ) -> Flow {
        self.keep(rule, |reader| {
            let (path, fault) = fault(reader);
            (Path::from(&*path), fault)
        })
    }

    fn keep(&mut self, rule: RuleId, fault: impl FnOnce(Reader<'a>) -> (Path, Fault)) -> Flow {
        let rule = self.graph.rule(rule);
        if let Some(trial) = &mut self.trial {
            trial.failed = true;
        }
        if rule.silent || self.trial.is_some() {
            return Flow::stop_if(rule.gate);
        }
        let (path, fault) = match self.room[rule.lifecycle as usize] {
            0 if self.truncated => return Flow::stop_if(rule.gate),
            _ => fault(self.reader),
        };
        let internal = fault.kind == ViolationKind::Internal;
        let counted_as = if internal { Lifecycle::Stable } else { rule.lifecycle } as usize;
        let (room, text_bytes) = (&mut self.room[counted_as], &mut self.text_bytes[counted_as]);
        if *room == 0 {
            self.truncated = true;
        } else {
            let violation = fault.of_rule(path, rule.source.clone());
            *text_bytes += violation.text_bytes();
            *room = if *text_bytes > crate::Program::MAX_TEXT_BYTES { 0 } else { *room - 1 };
            let (lifecycle, short_circuit) = (rule.lifecycle, rule.flagged);
            self.violations.push(Violation { lifecycle, short_circuit, ..violation });
        }
        Flow::stop_if(rule.gate)
    }

    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.violations.is_empty() && self.unchecked.is_empty() && self.panic.is_none()
    }

    /// The violations kept so far.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// Drops each violation from position `start` on that reads like an earlier one among them.
    #[cold]
    pub fn drop_repeats(&mut self, start: usize) {
        let mut seen = ahash::AHashSet::new();
        let is_repeat = |violation: &mut Violation| !seen.insert(violation.to_string());
        self.violations.extract_if(start.., is_repeat).for_each(drop);
    }

    /// Records that a rule could not be evaluated, so the object cannot be called valid.
    #[cold]
    pub fn unchecked(&mut self, reason: &str) {
        if !self.unchecked.iter().any(|known| known == reason) {
            self.unchecked.push(reason.to_owned());
        }
    }

    /// Records a panic. As in the API server, one Internal error replaces all other violations.
    #[cold]
    pub fn panic(&mut self, rule: RuleId, message: &str) -> Flow {
        let source = self.graph.rule(rule).source.clone();
        self.panic.get_or_insert_with(|| {
            let detail = format!("panic during declarative validation: {message}");
            Box::new(Fault::new(ViolationKind::Internal, detail).of_rule(Path::default(), source))
        });
        Flow::Stop
    }
}
