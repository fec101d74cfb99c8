//! How an evaluation ends without a value.

use super::values::Val;

/// What evaluating a `T` gives.
pub(super) type Evaluated<'a, T = Val<'a>> = Result<T, Error<'a>>;

pub(super) const NO_OVERLOAD: Error<'static> = Error::Failure("no such overload");
pub(super) const OVERFLOW: Error<'static> = Error::Failure("integer overflow");
pub(super) const INVALID_UTF8: Error<'static> = Error::Doubt("it reads invalid UTF-8");
pub(super) const UNHANDLED: Error<'static> =
    Error::Doubt("it gives a function arguments that dv cannot handle");
pub(super) const RANDOM_ORDER: Error<'static> =
    Error::Doubt("its result may depend on the order of a map, which is random on a server");
pub(super) const SWAPPED: Error<'static> =
    Error::Doubt("it uses an empty list or map that optMap or optFlatMap may have swapped");

/// Valid objects raise errors too, which `||` then absorbs, so none of these allocates.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Error<'a> {
    /// Upstream raises this error too.
    #[error("{0}")]
    Failure(&'a str),
    #[error("no such key: {0}")]
    NoSuchKey(&'a str),
    /// Upstream's answer cannot be told. Nothing absorbs this, and the object is unchecked.
    #[error("{0}")]
    Doubt(&'static str),
}

impl Error<'_> {
    /// No overload takes these arguments.
    #[cold]
    pub(super) fn mismatch(args: &[Val<'_>]) -> Self {
        // Upstream's type checker lets only a null or an int-or-string get this far. With other
        // arguments, it may be dv that lacks the overload.
        let is_dynamic = |arg: &Val<'_>| matches!(arg, Val::Int(_) | Val::Str(_) | Val::Pattern(_));
        let has_null = args.iter().any(|arg| matches!(arg, Val::Null));
        if has_null || args.iter().all(is_dynamic) { NO_OVERLOAD } else { UNHANDLED }
    }

    /// For where upstream would carry an error along as a value, or pass over it.
    #[cold]
    pub(super) fn into_doubt(self, why: &'static str) -> Self {
        if let Self::Doubt(_) = self { self } else { Self::Doubt(why) }
    }
}

/// The first error among several evaluations.
///
/// Upstream goes on after an error. A later result may absorb it, and what follows has a cost.
#[derive(Default)]
pub(super) struct Pending<'a>(Option<Error<'a>>);

impl<'a> Pending<'a> {
    /// Keeps an error for later, and passes a doubt on at once.
    #[inline(always)]
    pub(super) fn defer<T>(&mut self, result: Evaluated<'a, T>) -> Evaluated<'a, Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(doubt @ Error::Doubt(_)) => Err(doubt),
            Err(error) => {
                self.0.get_or_insert(error);
                Ok(None)
            }
        }
    }

    /// The error, or else `value`.
    #[inline(always)]
    pub(super) fn or<T>(self, value: T) -> Evaluated<'a, T> {
        self.0.map_or(Ok(value), Err)
    }
}
