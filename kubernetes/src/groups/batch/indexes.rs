//! Sets of a Job's completion indexes, written as in `1,3-5,9`.

use std::ops::RangeInclusive;

pub(super) const WELL_FORMED: &str = "must be ascending indexes below completions, such as '1,3-5'";

/// The intervals of a set. One that is malformed, or reaches `completions`, is `None`.
fn intervals(text: &str, completions: i64) -> impl Iterator<Item = Option<RangeInclusive<i64>>> {
    let index = move |digits: &str| {
        digits.parse().ok().filter(|&it| it < completions && !digits.starts_with('-'))
    };
    text.split(',').filter(|_| !text.is_empty()).map(move |part| match part.split_once('-') {
        Some((first, last)) => {
            Some(index(first)?..=index(last)?).filter(|it| it.start() < it.end())
        }
        None => index(part).map(|only| only..=only),
    })
}

/// How many indexes a set has, if it is well formed and in order.
pub(super) fn count(text: &str, completions: i64) -> Option<i64> {
    let add = |(total, last), interval: Option<RangeInclusive<i64>>| {
        let (start, end) = interval.filter(|it| *it.start() > last)?.into_inner();
        Some((total + end - start + 1, end))
    };
    intervals(text, completions).try_fold((0, -1), add).map(|(total, _)| total)
}

/// Whether two sets share an index. Malformed intervals are passed over.
pub(super) fn overlap(first: &str, second: &str, completions: i64) -> bool {
    let [mut first, mut second] =
        [first, second].map(|it| intervals(it, completions).flatten().peekable());
    while let Some((a, b)) = first.peek().zip(second.peek()) {
        if a.start() <= b.end() && b.start() <= a.end() {
            return true;
        }
        if a.start() <= b.start() {
            first.next()
        } else {
            second.next()
        };
    }
    false
}
