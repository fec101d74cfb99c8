//! `matches`, `find` and `findAll`, with Go's meaning of a pattern.

use super::strings::limit;
use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::run::{Run, traversal};
use crate::crd::cel::values::Val::{self, Bool, Int, Str};
use crate::crd::pattern::Pattern;

overloads! { |run|
    "matches" | ".matches"(Str(text), pattern) => {
        Bool(search(run, text, pattern, |it| it.is_match(text.as_bytes()))?)
    },
    ".find"(Str(text), pattern) => {
        Str(search(run, text, pattern, |it| it.find_all(text, 1))?.pop().unwrap_or_default())
    },
    ".findAll"(Str(text), pattern) => {
        run.strings(search(run, text, pattern, |it| it.find_all(text, usize::MAX))?)?
    },
    ".findAll"(Str(text), pattern, Int(most)) => {
        run.strings(search(run, text, pattern, |it| it.find_all(text, limit(most)))?)?
    },
}

/// Pays for a search through `text`, and gives `apply` the compiled pattern.
fn search<'a, T>(
    run: &Run<'a>,
    text: &str,
    pattern: Val<'a>,
    apply: impl FnOnce(&Pattern) -> T,
) -> Evaluated<'a, T> {
    let pay = |source: &str| {
        run.spend(traversal(text.len() + 1).saturating_mul(source.len().div_ceil(4)))
    };
    let mut patterns = run.patterns.borrow_mut();
    let pattern = match pattern {
        Val::Pattern(literal) => pay(&literal.source).map(|()| literal)?,
        Str(source) => &*pay(source).and_then(|()| patterns.computed(source))?,
        _ => return Err(Error::mismatch(&[pattern])),
    };
    patterns.admit(pattern).map(apply)
}
