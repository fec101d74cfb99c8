//! Tells whether Go would compile a pattern, without compiling it.

use std::cell::RefCell;

use ahash::AHashSet;
use regex_syntax::ast::{self, Ast, RepetitionKind, RepetitionRange};

use super::respell::respell;
use super::{MAX_SOURCE_BYTES, MAX_UNICODE_CLASSES};

/// Go's limits on the product of nested counts, and on nesting.
const MAX_REPEATS: u32 = 1000;
const MAX_NESTING: u32 = 1000;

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
    if source.len() > MAX_SOURCE_BYTES || classes > MAX_UNICODE_CLASSES {
        return None;
    }
    let is_valid = verify(source, classes > 0).is_some();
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

fn verify(source: &str, has_unicode_classes: bool) -> Option<()> {
    let respelled = respell(source)?;
    let tree =
        ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(&respelled).ok()?;
    ast::visit(&tree, Repeats(vec![MAX_REPEATS])).ok()?;
    // Only translation looks up the names of classes.
    let mut translator = regex_syntax::hir::translate::TranslatorBuilder::new().utf8(false).build();
    (!has_unicode_classes || translator.translate(&respelled, &tree).is_ok()).then_some(())
}

/// How many repeats are left within each repetition that is open.
struct Repeats(Vec<u32>);

impl ast::Visitor for Repeats {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), ()> {
        use RepetitionRange::{AtLeast, Bounded, Exactly};
        let Ast::Repetition(repetition) = tree else { return Ok(()) };
        let left = self.0.last().copied().unwrap_or(MAX_REPEATS);
        self.0.push(match repetition.op.kind {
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
            self.0.pop();
        }
        Ok(())
    }
}
