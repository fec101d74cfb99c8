//! A list of tasks on one value, of which only those that have something to do are visited.
//!
//! Each task comes with a [`Cue`], such as "`hostPort` is set". From the value's [`Presence`], an
//! [`Agenda`] finds the tasks whose cues are met, in their order, in a time that does not depend
//! on how many others there are. A cue is a promise that the task does nothing without it. It may
//! be met more often than need be, so a task must still be right whenever it runs.

use std::iter::Peekable;

use crate::Presence;
use crate::presence::Bits;

/// What a task waits for: that one of some fields is set, or that one of some others is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cue {
    if_set: u64,
    if_unset: u64,
}

impl Cue {
    /// Every value meets it.
    pub const ALWAYS: Self = Self { if_set: Presence::ITSELF.0, if_unset: Presence::ITSELF.0 };
    /// No value does.
    pub const NEVER: Self = Self { if_set: 0, if_unset: 0 };

    /// One of these is set. A field that has no bit can be set only if its struct is.
    pub fn set(bits: impl Into<Option<Presence>>) -> Self {
        Self { if_set: bits.into().unwrap_or(Presence::ITSELF).0, if_unset: 0 }
    }

    /// One of these is unset. A field that has no bit always may be.
    pub fn unset(bits: impl Into<Option<Presence>>) -> Self {
        bits.into().map_or(Self::ALWAYS, |bits| Self { if_set: 0, if_unset: bits.0 })
    }

    /// None of these is set. It is enough to wait for the first of them to be unset.
    pub fn all_unset(Presence(bits): Presence) -> Self {
        Self::unset(Bits(bits).next().map(|first| Presence(1 << first)))
    }

    /// The cue that is met wherever one of the two is.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let (if_set, if_unset) = (self.if_set | other.if_set, self.if_unset | other.if_unset);
        if if_set & if_unset == 0 { Self { if_set, if_unset } } else { Self::ALWAYS }
    }

    /// A cue that is met wherever both are: the one of the two that should be met less often.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        // Most fields are unset in most objects, while the struct itself is nearly always there.
        let frequency = |&Self { if_set, if_unset }: &Self| {
            let itself = Presence::ITSELF.0;
            (if_set & itself, if_unset & !itself != 0, (if_set | if_unset).count_ones())
        };
        std::cmp::min_by_key(self, other, frequency)
    }

    /// Whether a value with this presence meets it.
    #[inline(always)]
    pub fn is_met(self, Presence(set): Presence) -> bool {
        (set & self.if_set) | (!set & self.if_unset) != 0
    }
}

/// Tasks in their order, indexed by their cues.
pub struct Agenda<T> {
    /// What a value must meet for any task to be due, those of the `rest` included.
    cue: Cue,
    /// As many as a word has bits. The words below are sets of them.
    tasks: Box<[T]>,
    always: u64,
    /// The cues of the other tasks, taken together.
    watched: Cue,
    /// By bit of the presence: the tasks that are due if it is set, and those that are if it is not.
    by_bit: Box<[[u64; 2]]>,
    rest: Option<Box<Self>>,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        std::iter::empty().collect()
    }
}

impl<T> FromIterator<(Cue, T)> for Agenda<T> {
    fn from_iter<I: IntoIterator<Item = (Cue, T)>>(tasks: I) -> Self {
        Self::new(&mut tasks.into_iter().peekable())
    }
}

impl<T> Agenda<T> {
    fn new(cued: &mut Peekable<impl Iterator<Item = (Cue, T)>>) -> Self {
        let (mut all, mut always, mut watched) = (Cue::NEVER, 0, Cue::NEVER);
        let mut by_bit = Vec::new();
        let index = |(position, (cue, task)): (usize, (Cue, T))| {
            all = all.or(cue);
            if cue == Cue::ALWAYS {
                always |= 1 << position;
                return task;
            }
            watched.if_set |= cue.if_set;
            watched.if_unset |= cue.if_unset;
            for (side, bits) in [cue.if_set, cue.if_unset].into_iter().enumerate() {
                for bit in Bits(bits) {
                    by_bit.resize(by_bit.len().max(bit + 1), [0; 2]);
                    by_bit[bit][side] |= 1 << position;
                }
            }
            task
        };
        let tasks = cued.take(u64::BITS as usize).enumerate().map(index).collect();
        let rest = cued.peek().is_some().then(|| Box::new(Self::new(cued)));
        let cue = rest.as_ref().map_or(all, |rest| all.or(rest.cue));
        Self { cue, tasks, always, watched, by_bit: by_bit.into(), rest }
    }

    /// What a value must meet for any task to be due.
    #[inline(always)]
    pub fn cue(&self) -> Cue {
        self.cue
    }

    /// The tasks whose cues a value with this presence meets.
    #[inline(always)]
    pub fn due(&self, presence: Presence) -> Due<'_, T> {
        Due { agenda: self, left: self.positions(presence), presence }
    }

    #[inline(always)]
    fn positions(&self, Presence(set): Presence) -> Bits {
        let woken = |side: usize, bits, due| {
            Bits(bits).fold(due, |due, bit| due | self.by_bit.get(bit).map_or(0, |it| it[side]))
        };
        Bits(woken(
            1,
            !set & self.watched.if_unset,
            woken(0, set & self.watched.if_set, self.always),
        ))
    }
}

/// The tasks that are due, in their order.
pub struct Due<'t, T> {
    agenda: &'t Agenda<T>,
    left: Bits,
    presence: Presence,
}

impl<T> Due<'_, T> {
    /// How many of an agenda's first tasks can be [added](Self::add).
    pub const WITHIN_REACH: usize = u64::BITS as usize;

    /// Adds the task at a position, before any has been given.
    #[inline(always)]
    pub fn add(&mut self, position: u8) {
        self.left.0 |= 1 << position;
    }

    /// Whether no task is left.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let has_later = |rest: &Agenda<T>| rest.cue.is_met(self.presence);
        self.left.0 == 0 && !self.agenda.rest.as_deref().is_some_and(has_later)
    }

    /// Goes on as for a value with another presence, because `task`, the last one given, has changed it.
    #[inline]
    pub fn revise(&mut self, task: &T, presence: Presence) {
        if let Some(position) = self.agenda.tasks.element_offset(task) {
            let later = self.agenda.positions(presence).0 & !1 << position;
            (self.left, self.presence) = (Bits(later), presence);
        }
    }
}

impl<'t, T> Iterator for Due<'t, T> {
    type Item = &'t T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'t T> {
        loop {
            if let Some(position) = self.left.next() {
                return self.agenda.tasks.get(position);
            }
            *self = self.agenda.rest.as_ref()?.due(self.presence);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cue() -> impl Strategy<Value = Cue> {
        let one = (0..64u32, any::<bool>()).prop_map(|(bit, is_set)| match is_set {
            true => Cue::set(Presence(1 << bit)),
            false => Cue::unset(Presence(1 << bit)),
        });
        prop::collection::vec(one, 0..4).prop_map(|all| all.into_iter().fold(Cue::NEVER, Cue::or))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_tasks_whose_cues_are_met_come_up(
            cues in prop::collection::vec(cue(), 0..200),
            [before, after]: [u64; 2],
            turn in 0..200usize,
        ) {
            let agenda: Agenda<_> = cues.iter().copied().zip(0..).collect();
            let (mut presence, mut due) = (Presence(before), agenda.due(Presence(before)));
            prop_assert_eq!(agenda.cue().is_met(presence), agenda.due(presence).next().is_some());
            for (position, cue) in cues.iter().enumerate() {
                if cue.is_met(presence) {
                    let task = due.next();
                    prop_assert_eq!(task, Some(&position));
                    if position >= turn {
                        presence = Presence(after);
                        due.revise(task.unwrap(), presence);
                    }
                }
            }
            prop_assert_eq!(due.next(), None);
        }

        #[test]
        fn the_cue_for_none_of_some_bits_misses_nothing(bits: u64, others: u64) {
            prop_assert!(Cue::all_unset(Presence(bits)).is_met(Presence(others & !bits)));
        }

        #[test]
        fn joined_cues_miss_nothing(first in cue(), second in cue(), set: u64) {
            let [a, b] = [first, second].map(|cue| cue.is_met(Presence(set)));
            prop_assert_eq!(first.or(second).is_met(Presence(set)), a || b);
            prop_assert!(first.and(second).is_met(Presence(set)) || !(a && b));
        }
    }
}
