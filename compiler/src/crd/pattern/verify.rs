//! Tells whether Go would compile a pattern, without compiling it.

use std::cell::RefCell;

use ahash::AHashSet;
use regex_syntax::ast::{self, Ast, RepetitionKind, RepetitionRange};

use super::MAX_UNICODE_CLASSES;
use super::respell::respell;

/// Go's limits on the product of nested counts, and on nesting.
const MAX_REPEATS: u32 = 1000;
const MAX_NESTING: u32 = 1000;

/// Go refuses a program of 3.3 million instructions, and no part of a pattern takes more than three.
/// A part that is repeated counts that many times.
pub(super) const MAX_STEPS: usize = 1_100_000;

const MAX_REMEMBERED: usize = 256;
const MAX_REMEMBERED_BYTES: usize = 1 << 10;

thread_local! {
    /// Recent patterns that are valid. A cluster's definitions repeat a few thousands of times.
    static KNOWN: RefCell<AHashSet<Box<str>>> = RefCell::default();
}

/// Whether `source` is a regular expression of Go's, or `None` if it is too large to tell.
pub fn is_pattern(source: &str) -> Option<bool> {
    if KNOWN.with_borrow(|known| known.contains(source)) {
        return Some(true);
    }
    let classes = source.matches("\\p").count() + source.matches("\\P").count();
    if source.len() > MAX_STEPS || classes > MAX_UNICODE_CLASSES {
        return None;
    }
    let is_valid = match steps(source, classes > 0) {
        Some(steps) if steps > MAX_STEPS => return None,
        steps => steps.is_some(),
    };
    if is_valid && source.len() <= MAX_REMEMBERED_BYTES {
        KNOWN.with_borrow_mut(|known| {
            if known.len() == MAX_REMEMBERED {
                known.clear();
            }
            known.insert(source.into());
        });
    }
    Some(is_valid)
}

/// The size of a pattern, if it is well formed.
fn steps(source: &str, has_unicode_classes: bool) -> Option<usize> {
    let respelled = respell(source)?;
    let tree =
        ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(&respelled).ok()?;
    let steps = ast::visit(&tree, Repeats { left: vec![MAX_REPEATS], steps: 0 }).ok()?;
    // Only translation looks up the names of classes.
    let mut translator = regex_syntax::hir::translate::TranslatorBuilder::new().utf8(false).build();
    (!has_unicode_classes || translator.translate(&respelled, &tree).is_ok()).then_some(steps)
}

struct Repeats {
    /// How many repeats are left within each repetition that is open.
    left: Vec<u32>,
    steps: usize,
}

impl ast::Visitor for Repeats {
    type Output = usize;
    type Err = ();

    fn finish(self) -> Result<usize, ()> {
        Ok(self.steps)
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), ()> {
        use RepetitionRange::{AtLeast, Bounded, Exactly};
        let left = self.left.last().copied().unwrap_or(MAX_REPEATS);
        self.steps += (MAX_REPEATS / left.max(1)) as usize;
        let Ast::Repetition(repetition) = tree else { return Ok(()) };
        self.left.push(match repetition.op.kind {
            RepetitionKind::Range(Exactly(0) | Bounded(_, 0)) => MAX_REPEATS,
            RepetitionKind::Range(Exactly(n) | AtLeast(n) | Bounded(_, n)) if n > left => {
                return Err(());
            }
            RepetitionKind::Range(Exactly(n) | AtLeast(n) | Bounded(_, n)) => left / n.max(1),
            _ => left,
        });
        Ok(())
    }

    fn visit_post(&mut self, tree: &Ast) -> Result<(), ()> {
        if matches!(tree, Ast::Repetition(_)) {
            self.left.pop();
        }
        Ok(())
    }
}
