//! A schema and a graph together: the thing that turns bytes into a verdict.

use std::fmt;

use bumpalo::Bump;

use crate::schema::{Schema, Shape};
use crate::{At, BlockId, Cx, DecodeError, Graph, Input, Reader, Value, View, Violation};

/// What is being done to an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operation {
    /// It is new.
    #[default]
    Create,
    /// It replaces an old one.
    Update,
}

/// Working memory, reused from one object to the next. Each thread needs its own.
#[derive(Debug, Default)]
pub struct Scratch {
    arena: Bump,
}

impl Scratch {
    /// One freak object must not leave a long-lived thread holding its memory.
    const MAX_RETAINED: usize = 64 << 20;

    /// Releases what the last object used, and lends the arena.
    #[inline]
    pub fn reset(&mut self) -> &Bump {
        if self.arena.allocated_bytes() > Self::MAX_RETAINED {
            self.arena = Bump::new();
        }
        self.arena.reset();
        &self.arena
    }
}

/// What validation found in an object that could be decoded.
#[derive(Debug)]
pub struct Verdict<'a> {
    /// The violations, shadow ones included, in upstream's order.
    pub violations: Vec<Violation>,
    /// Why some rules could not be evaluated. The object is not known to be valid unless this is empty.
    pub unchecked: Vec<String>,
    /// There were more violations than the program's limit.
    pub truncated: bool,
    /// A rule panicked, and the only violation says so.
    pub panicked: bool,
    /// The decoded object.
    pub object: View<'a>,
    /// The decoded old object; nil on create.
    pub old_object: View<'a>,
}

/// The rules of one type, compiled for one operation.
pub struct Program {
    schema: Schema,
    root: Shape,
    graph: Graph,
    passes: Box<[BlockId]>,
    operation: Operation,
    limit: usize,
}

impl Program {
    /// How many violations of each lifecycle are kept, unless [`with_limit`](Self::with_limit) says otherwise.
    pub const DEFAULT_LIMIT: usize = 1000;

    /// A program that decodes a `root` and runs each of `passes` over it.
    pub fn new(
        schema: Schema,
        root: Shape,
        graph: Graph,
        passes: Vec<BlockId>,
        operation: Operation,
    ) -> Self {
        Self { schema, root, graph, passes: passes.into(), operation, limit: Self::DEFAULT_LIMIT }
    }

    /// Keeps at most `limit` violations of each lifecycle, and at least one.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Decodes `new`, and `old` for an update, and runs the rules.
    ///
    /// # Panics
    ///
    /// If `old` is given to a program for creates, or not given to one for updates.
    #[inline]
    pub fn validate<'a>(
        &'a self,
        scratch: &'a mut Scratch,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Verdict<'a>, DecodeError> {
        self.validate_in(scratch.reset(), new, old)
    }

    /// As [`validate`](Self::validate), for input that lives in the scratch's own arena.
    #[inline]
    pub fn validate_in<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Verdict<'a>, DecodeError> {
        assert_eq!(old.is_some(), self.operation == Operation::Update, "only updates take `old`");
        let reader = self.reader(arena);
        let new = reader.scan(&self.root, new)?;
        let old = match old {
            Some(old) => reader.scan(&self.root, old).map_err(DecodeError::in_old_object)?,
            None => Value::Nil,
        };
        Ok(self.run(reader, new, old))
    }

    /// Every rule that the program holds.
    pub fn rules(&self) -> &[crate::Rule] {
        self.graph.rules()
    }

    /// A reader of this program's values, for callers that prepare them before [`run`](Self::run).
    #[inline]
    pub fn reader<'a>(&'a self, arena: &'a Bump) -> Reader<'a> {
        Reader::new(&self.schema, arena)
    }

    /// Runs the rules over values that `reader` has decoded.
    #[inline]
    pub fn run<'a>(&'a self, reader: Reader<'a>, new: Value<'a>, old: Value<'a>) -> Verdict<'a> {
        let mut cx = Cx::new(reader, &self.graph, self.limit);
        let root = At::root(new, old);
        for &pass in &self.passes {
            cx.run(pass, &root);
        }
        let panicked = cx.panic.is_some();
        Verdict {
            violations: cx.panic.map_or(cx.violations, |panic| vec![*panic]),
            unchecked: cx.unchecked,
            truncated: cx.truncated && !panicked,
            panicked,
            object: reader.view(new),
            old_object: reader.view(old),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("operation", &self.operation).finish_non_exhaustive()
    }
}
