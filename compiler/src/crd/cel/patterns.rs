//! The patterns that one object's rules use, and the limit on their size.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::error::{Error, Evaluated};
use crate::crd::pattern::{LazyPattern, Pattern};

/// Patterns may come from the object, and upstream's cost does not count compiling them.
const MAX_BYTES_PER_OBJECT: usize = 16 << 20;
/// A failure may have taken as long as the largest pattern.
const BYTES_PER_FAILURE: usize = 1 << 20;
const TOO_MANY: &str = "the object's patterns compile past the limit of 16 MiB";

#[derive(Default)]
pub(super) struct Patterns {
    /// Those that are no literals, kept for the next objects.
    computed: AHashMap<Box<str>, Arc<LazyPattern>>,
    computed_bytes: usize,
    /// The addresses and the size of those that this object has used. Those that were compiled
    /// earlier count too, so that no verdict depends on the order of the objects.
    used: AHashSet<usize>,
    used_bytes: usize,
}

impl Patterns {
    pub(super) fn begin_object(&mut self) {
        self.used.clear();
        self.used_bytes = 0;
        if self.computed_bytes > MAX_BYTES_PER_OBJECT {
            *self = Self::default();
        }
    }

    /// The pattern for a text that a rule has computed.
    pub(super) fn computed(&mut self, source: &str) -> Evaluated<'static, Arc<LazyPattern>> {
        if let Some(known) = self.computed.get(source) {
            return Ok(known.clone());
        }
        self.check_room()?;
        let pattern = LazyPattern::shared(source);
        self.computed_bytes += size(&pattern);
        self.computed.insert(source.into(), pattern.clone());
        Ok(pattern)
    }

    /// Counts a pattern towards the object's limit.
    pub(super) fn admit<'p>(&mut self, lazy: &'p LazyPattern) -> Evaluated<'static, &'p Pattern> {
        self.check_room()?;
        if self.used.insert(std::ptr::from_ref(lazy).addr()) {
            self.used_bytes += size(lazy);
        }
        lazy.compiled().as_ref().map_err(|_| Error::Doubt("its pattern cannot be compiled"))
    }

    fn check_room(&self) -> Evaluated<'static, ()> {
        if self.used_bytes > MAX_BYTES_PER_OBJECT { Err(Error::Doubt(TOO_MANY)) } else { Ok(()) }
    }
}

fn size(lazy: &LazyPattern) -> usize {
    lazy.source.len() + lazy.compiled().as_ref().map_or(BYTES_PER_FAILURE, |it| it.bytes)
}
