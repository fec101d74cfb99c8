//! Validates many objects at once, on rayon's current pool.

use rayon::prelude::*;

use crate::Scratch;

/// Objects take about a microsecond, so smaller pieces of work would cost more to hand out than to do.
const MIN_PIECE: usize = 32;

/// Calls `work` on each of `items` in parallel, with a [`Scratch`] that its worker reuses.
///
/// The results are in the order of `items`, whatever the number of threads.
pub fn map_batch<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&mut Scratch, &T) -> R + Sync + Send,
) -> Vec<R> {
    items.par_iter().with_min_len(MIN_PIECE).map_init(Scratch::default, work).collect()
}
