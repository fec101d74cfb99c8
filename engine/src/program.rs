//! A schema and a graph together: the thing that turns bytes into a verdict.

use std::fmt;
use std::sync::OnceLock;

use bumpalo::Bump;

use crate::Schema;
use crate::proof::Proof;
use crate::schema::{Message, Shape};
use crate::verdict::State;
use crate::{At, BlockId, Cx, DecodeError, Entry, Graph, Input, Reader, Validated, Value, Verdict};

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

/// The rules of one type, compiled for one operation.
pub struct Program {
    schema: Schema,
    root: Shape,
    graph: Graph,
    passes: Box<[BlockId]>,
    operation: Operation,
    limit: usize,
    /// It is planned on first use, since many programs never see protobuf.
    proof: OnceLock<Option<Proof>>,
}

impl Program {
    /// How many violations of each lifecycle are kept, unless [`with_limit`](Self::with_limit) says otherwise.
    pub const DEFAULT_LIMIT: usize = 1000;

    /// How much text the violations of each lifecycle may hold. Each copies its path and value, so
    /// one long key or value could otherwise fill the memory.
    pub const MAX_TEXT_BYTES: usize = 8 << 20;

    /// A program that decodes a `root` and runs each of `passes` over it.
    pub fn new(
        schema: Schema,
        root: Shape,
        graph: Graph,
        passes: Vec<BlockId>,
        operation: Operation,
    ) -> Self {
        let (limit, proof) = (Self::DEFAULT_LIMIT, OnceLock::new());
        Self { schema, root, graph, passes: passes.into(), operation, limit, proof }
    }

    /// Keeps at most `limit` violations of each lifecycle, and at least one.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Lets `bind` [bind handles](crate::Handle::bind) to the program's structs, and take their defaults.
    /// Such a program is meant for [`objections`](Self::objections), which is given trails to follow.
    pub fn rebind<T>(mut self, bind: impl FnOnce(Vec<Message>) -> (Vec<Message>, T)) -> (Self, T) {
        let (mut messages, bound) = bind(self.schema.messages.into());
        if let (Operation::Create, Shape::Message(root)) = (self.operation, &self.root) {
            self.graph.lay_trails(&self.passes, *root, &mut messages);
        }
        let schema = Schema::new(messages, self.schema.dialect);
        (Self { schema, proof: OnceLock::new(), ..self }, bound)
    }

    /// The shape of the objects that it validates.
    pub fn root(&self) -> &Shape {
        &self.root
    }

    /// A reader that scans objects for [`objections`](Self::objections).
    #[inline]
    pub fn reader<'a>(&'a self, arena: &'a Bump) -> Reader<'a> {
        Reader::new(&self.schema, arena)
    }

    /// Decodes `new`, and `old` for an update, and runs the rules.
    ///
    /// # Panics
    ///
    /// If `old` is given to a program for creates, or not given to one for updates.
    #[inline(always)]
    pub fn validate<'a>(
        &'a self,
        scratch: &'a mut Scratch,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Verdict<'a>, DecodeError> {
        self.validate_in(scratch.reset(), new, old)
    }

    /// As [`validate`](Self::validate), for input that lives in the scratch's own arena.
    #[inline(always)]
    pub fn validate_in<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Verdict<'a>, DecodeError> {
        assert_eq!(old.is_some(), self.operation == Operation::Update, "only updates take `old`");
        let reader = Reader::new(&self.schema, arena);
        let Some(kept) = old.is_none().then(|| self.prove(reader, new)).flatten() else {
            return self.diagnose(arena, new, old);
        };
        let state = State::Proven { root: &self.root, input: new, kept };
        Ok(Verdict::of_valid(Validated { reader, state }))
    }

    /// If a new object is sure to be valid, those of its fields that had to be decoded on the way.
    fn prove<'a>(&'a self, reader: Reader<'a>, input: Input<'a>) -> Option<&'a [Entry<'a>]> {
        let Self { schema, graph, passes, .. } = self;
        match (input, &self.root) {
            (Input::Protobuf(bytes), &Shape::Message(root)) if !graph.has_side_effects => {
                let proof = self.proof.get_or_init(|| Proof::new(schema, graph, root, passes));
                proof.as_ref()?.prove(reader, graph, bytes)
            }
            _ => None,
        }
    }

    /// As [`validate_in`](Self::validate_in), but it always decodes the object and runs the rules.
    /// The verdict is the same, so this serves to test the proof.
    pub fn diagnose<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Verdict<'a>, DecodeError> {
        let reader = self.reader(arena);
        let new = reader.scan(&self.root, new)?;
        let old = match old {
            Some(old) => reader.scan(&self.root, old).map_err(DecodeError::in_old_object)?,
            None => Value::Nil,
        };
        let mut cx = Cx::new(reader, &self.graph, self.limit);
        self.run(&mut cx, new, old);
        Ok(Verdict::of(cx, new))
    }

    /// Every rule that the program holds.
    pub fn rules(&self) -> &[crate::Rule] {
        self.graph.rules()
    }

    /// The verdict, unless the rules find nothing, on values that the program's
    /// [reader](Self::reader) has scanned. They may have been edited since.
    #[inline(always)]
    pub fn objections<'a>(
        &'a self,
        reader: Reader<'a>,
        new: &Value<'a>,
        old: &Value<'a>,
    ) -> Option<Box<Verdict<'a>>> {
        let mut cx = Cx::new(reader, &self.graph, self.limit);
        self.run(&mut cx, *new, *old);
        if cx.is_clean() {
            // It owns nothing yet, and finding that out again would cost a small object 1%.
            std::mem::forget(cx);
            return None;
        }
        std::hint::cold_path();
        Some(Box::new(Verdict::of(cx, *new)))
    }

    #[inline(always)]
    fn run<'a>(&self, cx: &mut Cx<'a>, new: Value<'a>, old: Value<'a>) {
        let root = At::root(new, old);
        for &pass in &self.passes {
            if !cx.is_sure_to_pass(pass, &root.new) {
                cx.run(pass, &root);
            }
        }
    }
}

impl<'a> Verdict<'a> {
    #[inline(always)]
    fn of(cx: Cx<'a>, new: Value<'a>) -> Self {
        let panicked = cx.panic.is_some();
        Verdict {
            violations: cx.panic.map_or(cx.violations, |panic| vec![*panic]),
            unchecked: cx.unchecked,
            truncated: cx.truncated && !panicked,
            panicked,
            object: cx.reader.validated(new),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("operation", &self.operation).finish_non_exhaustive()
    }
}
