//! Asks the processor for bytes of the map shortly before they are needed.
//!
//! A snapshot is read once and is far larger than any cache, and a scanner cannot know where its
//! next field is before it has read this one, so without help it waits for memory at every step.
//! On 800 MB with no trailer, this saves 6% of the time and a tenth of the processor's.

/// How many rows ahead a key is asked for, so that it has arrived when its turn comes.
pub(crate) const KEYS_AHEAD: usize = 8;
const CACHE_LINE_BYTES: usize = 64;
/// The processor's own prefetcher takes over within an object that is longer.
const MOST_BYTES: usize = 32 << 10;

#[inline]
pub(crate) fn prefetch(bytes: &[u8]) {
    let bytes = &bytes[..bytes.len().min(MOST_BYTES)];
    let (lines, rest) = bytes.as_chunks::<CACHE_LINE_BYTES>();
    lines.iter().for_each(|line| prefetch_line(&line[0]));
    // The bytes need not start where a line does, so their end can lie in two more.
    rest.first().into_iter().chain(bytes.last()).for_each(prefetch_line);
}

#[inline(always)]
fn prefetch_line(byte: &u8) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither faults nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(byte).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = byte;
}
