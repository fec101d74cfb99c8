//! `matches`, `find` and `findAll`, with Go's meaning of a pattern.

use std::cell::RefCell;

use ahash::AHashMap;
use cel::common::types::{INT_TYPE, STRING_TYPE};

use super::{Args, Boxed, Library, boolean, int, meter, string, strings, text};
use crate::crd::pattern::Pattern;

/// Patterns may come from the object, and upstream's cost does not count compiling them.
const MAX_BYTES_PER_OBJECT: usize = 16 << 20;
/// A failure is not kept, and may have taken as long as the largest pattern.
const BYTES_PER_FAILURE: usize = 1 << 20;
const TOO_MANY: &str = "the object's patterns compile past the limit of 16 MiB";

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// The patterns that this thread has compiled.
#[derive(Default)]
struct Cache {
    /// Each with the number of the last object that used it.
    patterns: AHashMap<Box<str>, (Pattern, u64)>,
    bytes: usize,
    object: u64,
    /// The size of the patterns that this object has used. Those that an earlier object left here
    /// count too, so that no verdict depends on the order of the objects.
    bytes_of_object: usize,
}

impl Cache {
    fn get(&mut self, source: &str) -> Result<&Pattern, &'static str> {
        let object = meter::object();
        if std::mem::replace(&mut self.object, object) != object {
            self.bytes_of_object = 0;
            if self.bytes > MAX_BYTES_PER_OBJECT {
                *self = Self { object, ..Self::default() };
            }
        }
        if self.bytes_of_object > MAX_BYTES_PER_OBJECT {
            return Err(TOO_MANY);
        }
        if !self.patterns.contains_key(source) {
            let pattern = Pattern::compile(source).map_err(|_| {
                self.bytes_of_object += BYTES_PER_FAILURE;
                "its pattern cannot be compiled"
            })?;
            self.bytes += pattern.bytes + source.len();
            self.patterns.insert(source.into(), (pattern, 0));
        }
        let (pattern, last_object) = self.patterns.get_mut(source).ok_or(TOO_MANY)?;
        if std::mem::replace(last_object, object) != object {
            self.bytes_of_object += pattern.bytes + source.len();
        }
        Ok(pattern)
    }
}

pub(super) fn add(library: &mut Library) {
    library.method("matches", [STRING_TYPE, STRING_TYPE], overload!(matches));
    library.function("matches", [STRING_TYPE, STRING_TYPE], overload!(matches));
    library.method(
        "find",
        [STRING_TYPE, STRING_TYPE],
        overload!(|args| {
            search(args, |pattern, text| {
                string(pattern.find_all(text, 1).pop().unwrap_or_default())
            })
        }),
    );
    library.method("findAll", [STRING_TYPE, STRING_TYPE], overload!(find_all));
    library.method("findAll", [STRING_TYPE, STRING_TYPE, INT_TYPE], overload!(find_all));
}

fn matches<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    search(args, |pattern, text| boolean(pattern.is_match(text.as_bytes())))
}

fn find_all<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    let most = args.get(2).and_then(|most| int(most).try_into().ok()).unwrap_or(usize::MAX);
    search(args, |pattern, text| strings(pattern.find_all(text, most)))
}

/// Applies the pattern `args[1]` to the text `args[0]`.
fn search<'v>(
    args: Args<'_, '_, 'v>,
    apply: impl FnOnce(&Pattern, &str) -> Boxed<'v>,
) -> Boxed<'v> {
    let (text, source) = (text(&args[0]), text(&args[1]));
    meter::spend(meter::traversal(text.len() + 1).saturating_mul(source.len().div_ceil(4)))?;
    CACHE.with_borrow_mut(|cache| apply(cache.get(source).map_err(meter::doubt)?, text))
}
