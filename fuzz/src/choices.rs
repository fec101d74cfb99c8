//! Decisions read from bytes, so that libFuzzer and a seeded generator drive the same code.

/// A supply of decisions. Once its bytes run out, every decision is the first and plainest one.
pub struct Choices<'a>(&'a [u8]);

impl<'a> Choices<'a> {
    /// Decides by `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Whether the bytes have run out.
    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// A number in `0..bound`, or 0 if there is none.
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        match bound {
            0 | 1 => 0,
            2..=64 => usize::from(self.byte()) % bound,
            _ => usize::from(u16::from_le_bytes([self.byte(), self.byte()])) % bound,
        }
    }

    /// True about one time in `n`.
    pub(crate) fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == n - 1
    }

    /// One of `items`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of `items`, if there are any.
    pub(crate) fn any<'i, T>(&mut self, items: &'i [T]) -> Option<&'i T> {
        items.get(self.below(items.len()))
    }
}

/// Draws one thing after another until the bytes run out.
pub(crate) fn each<T>(bytes: &[u8], mut draw: impl FnMut(&mut Choices<'_>) -> T) -> Vec<T> {
    let mut choices = Choices::new(bytes);
    std::iter::from_fn(|| (!choices.is_spent()).then(|| draw(&mut choices))).collect()
}

/// The same `length` bytes for the same `seed`, on every machine.
pub fn seeded_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let words = std::iter::repeat_with(|| rng.u64(..).to_le_bytes());
    words.flatten().take(length).collect()
}
