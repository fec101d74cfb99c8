//! `matches`, `find` and `findAll`, with Go's meaning of a pattern.

use std::cell::RefCell;

use ahash::AHashMap;
use cel::common::types::{INT_TYPE, STRING_TYPE};
use regex::{Regex, RegexBuilder};

use super::{Args, Boxed, Library, boolean, int, meter, string, strings, text};
use crate::crd::pattern::{MAX_COMPILED_BYTES, respell};

/// Patterns may come from objects, so a thread forgets them all when it has this many.
const MAX_CACHED: usize = 512;

thread_local! {
    static COMPILED: RefCell<AHashMap<Box<str>, Option<Regex>>> = RefCell::default();
}

pub(super) fn add(library: &mut Library) {
    library.method("matches", [STRING_TYPE, STRING_TYPE], overload!(matches));
    library.function("matches", [STRING_TYPE, STRING_TYPE], overload!(matches));
    library.method(
        "find",
        [STRING_TYPE, STRING_TYPE],
        overload!(|args| {
            search(args, |regex, text| string(regex.find(text).map_or("", |found| found.as_str())))
        }),
    );
    library.method("findAll", [STRING_TYPE, STRING_TYPE], overload!(find_all));
    library.method("findAll", [STRING_TYPE, STRING_TYPE, INT_TYPE], overload!(find_all));
}

fn matches<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    search(args, |regex, text| boolean(regex.is_match(text)))
}

fn find_all<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let most = args.get(2).and_then(|most| int(most).try_into().ok()).unwrap_or(usize::MAX);
    search(args, |regex, text| {
        strings(regex.find_iter(text).take(most).map(|found| found.as_str()))
    })
}

/// Applies the pattern `args[1]` to the text `args[0]`.
fn search<'v>(args: Args<'_, '_, 'v>, apply: impl FnOnce(&Regex, &str) -> Boxed<'v>) -> Boxed<'v> {
    let (text, source) = (text(&args[0]), text(&args[1]));
    meter::spend(meter::traversal(text.len() + 1).saturating_mul(source.len().div_ceil(4)))?;
    COMPILED.with_borrow_mut(|compiled| {
        if !compiled.contains_key(source) {
            if compiled.len() == MAX_CACHED {
                compiled.clear();
            }
            let build =
                |it: String| RegexBuilder::new(&it).size_limit(MAX_COMPILED_BYTES).build().ok();
            compiled.insert(source.into(), respell(source).and_then(build));
        }
        let regex = compiled[source].as_ref();
        apply(regex.ok_or_else(|| meter::doubt("its pattern cannot be compiled"))?, text)
    })
}
