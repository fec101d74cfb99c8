//! Compares and looks up names. They are short, so calls to a hasher or to `memcmp` would dominate.

const VACANT: u32 = u32::MAX;

/// A fixed set of names, each with the position at which it was given.
///
/// Its hash is weak, but only a schema's names fill it, so input cannot turn that against it.
#[derive(Clone, Debug)]
pub struct Names(Box<[Bucket]>);

#[derive(Clone, Debug)]
struct Bucket {
    ends: Ends,
    position: u32,
    name: Box<[u8]>,
}

impl Names {
    /// The position of `name`; the first, if it was given twice.
    #[inline(always)]
    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.probe(name).ok()
    }

    /// The position of `name`, or the vacant bucket where it would go.
    #[inline(always)]
    fn probe(&self, name: &[u8]) -> Result<usize, usize> {
        let ends = Ends::of(name);
        let mut at = ends.hash(name);
        loop {
            at &= self.0.len() - 1;
            match &self.0[at] {
                Bucket { position: VACANT, .. } => return Err(at),
                found if found.ends == ends && is_same_middle(&found.name, name) => {
                    return Ok(found.position as usize);
                }
                _ => at += 1,
            }
        }
    }
}

impl<N: AsRef<[u8]>> FromIterator<N> for Names {
    fn from_iter<I: IntoIterator<Item = N>>(names: I) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let vacant = Bucket { ends: Ends::of(b""), position: VACANT, name: Box::default() };
        let mut table = Self(vec![vacant; (names.len() * 2).next_power_of_two()].into());
        for (position, name) in (0..).zip(names.iter().map(N::as_ref)) {
            if let Err(at) = table.probe(name) {
                table.0[at] = Bucket { ends: Ends::of(name), position, name: name.into() };
            }
        }
        table
    }
}

impl Default for Names {
    fn default() -> Self {
        std::iter::empty::<&str>().collect()
    }
}

/// Whether `name` is one of a few `names`.
#[inline(never)]
pub fn is_among(name: &[u8], names: &[&str]) -> bool {
    for other in names.iter().map(|it| it.as_bytes()) {
        if other.len() == name.len() && has_same_content(other, name) {
            return true;
        }
    }
    false
}

/// `a == b`, a word at a time.
#[inline(always)]
pub fn is_same_name(a: &[u8], b: &[u8]) -> bool {
    // Inlined into a search, this would have its caller prepare for every length.
    #[inline(never)]
    fn has_same_bytes(a: &[u8], b: &[u8]) -> bool {
        a.len() == b.len() && has_same_content(a, b)
    }
    a.len() == b.len() && has_same_bytes(a, b)
}

#[inline(always)]
fn has_same_content(a: &[u8], b: &[u8]) -> bool {
    Ends::of(a) == Ends::of(b) && is_same_middle(a, b)
}

#[inline(always)]
fn is_same_middle(a: &[u8], b: &[u8]) -> bool {
    a.len() <= 16 || middle(a).zip(middle(b)).all(|(a, b)| a == b)
}

/// `text.is_ascii()`, which takes short text a byte at a time.
#[inline(always)]
pub(crate) fn is_ascii(text: &[u8]) -> bool {
    let Ends { head, tail, .. } = Ends::of(text);
    middle(text).fold(head | tail, |all, word| all | word) & 0x8080_8080_8080_8080 == 0
}

/// Words that cover whatever of `name` its [`Ends`] do not.
#[inline(always)]
fn middle(name: &[u8]) -> impl Iterator<Item = u64> {
    let chunks = if name.len() > 16 { name[8..].as_chunks().0 } else { &[] };
    chunks.iter().map(|chunk| u64::from_le_bytes(*chunk))
}

/// A quick hash that is not keyed, for uses in which a collision costs constant time.
#[inline(always)]
pub(crate) fn weak_hash(name: &[u8]) -> u64 {
    Ends::of(name).mix(name)
}

/// A name's length and its first and last bytes, which for up to 16 bytes is all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Ends {
    len: usize,
    head: u64,
    tail: u64,
}

impl Ends {
    #[inline(always)]
    fn of(name: &[u8]) -> Self {
        // Arrays by value: `last_chunk` gives a reference, whose test for null is not optimised away.
        #[inline(always)]
        fn at<const N: usize>(name: &[u8], start: usize) -> [u8; N] {
            name[start..start + N].try_into().unwrap_or([0; N])
        }
        let (head, tail) = match name.len() {
            len @ 8.. => (u64::from_le_bytes(at(name, 0)), u64::from_le_bytes(at(name, len - 8))),
            len @ 4.. => (
                u32::from_le_bytes(at(name, 0)).into(),
                u32::from_le_bytes(at(name, len - 4)).into(),
            ),
            0 => (0, 0),
            len => (u64::from(name[0]) | u64::from(name[len / 2]) << 8, name[len - 1].into()),
        };
        Self { len: name.len(), head, tail }
    }

    #[inline(always)]
    fn hash(self, name: &[u8]) -> usize {
        (self.mix(name) >> 32) as usize
    }

    #[inline(always)]
    fn mix(self, name: &[u8]) -> u64 {
        let stir = |a: u64, b: u64| (a ^ b.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        middle(name).fold(stir(self.head, self.tail), |hash, word| stir(word, hash))
    }
}
