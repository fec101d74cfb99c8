//! Semantic versions, as semver.org defines them.

use std::cmp::Ordering;

use super::formats::is_made_of;

/// A version without its build metadata, which takes no part in comparisons.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version<'t> {
    release: &'t str,
    prerelease: Option<&'t str>,
}

impl<'t> Version<'t> {
    pub(crate) const ZERO: Self = Self { release: "0.0.0", prerelease: None };

    pub(crate) fn parse(text: &'t str) -> Option<Self> {
        let cut = |text: &'t str, mark| {
            text.split_once([mark]).map_or((text, None), |(head, tail)| (head, Some(tail)))
        };
        let (version, build) = cut(text, '+');
        let (release, prerelease) = cut(version, '-');
        let version = Self { release, prerelease };
        let is_valid = release.split(['.']).count() == 3
            && release.split(['.']).all(is_number)
            && parts(prerelease).chain(parts(build)).all(|part| is_made_of(part, b"-"))
            && version.numbers().all(|digits| digits == "0" || !digits.starts_with('0'));
        is_valid.then_some(version)
    }

    /// The parts that compare as numbers. The standard puts no limit on them.
    pub(crate) fn numbers(self) -> impl Iterator<Item = &'t str> {
        self.release.split(['.']).chain(parts(self.prerelease)).filter(|part| is_number(part))
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        // Numbers come before words, and a shorter number before a longer one.
        let rank = |part: &'t str| (if is_number(part) { part.len() } else { usize::MAX }, part);
        let by_parts = |a, b| parts(a).map(rank).cmp(parts(b).map(rank));
        by_parts(Some(self.release), Some(other.release))
            .then(self.prerelease.is_none().cmp(&other.prerelease.is_none()))
            .then_with(|| by_parts(self.prerelease, other.prerelease))
    }
}

fn parts(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.into_iter().flat_map(|text| text.split(['.']))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn orders_versions_as_the_standard_does() {
        let ascending = "1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta 1.0.0-beta.2 \
                         1.0.0-beta.11 1.0.0-rc.1+001 1.0.0 1.9.0 1.10.0";
        let versions: Vec<_> = ascending.split(' ').map(|it| Version::parse(it).unwrap()).collect();
        assert!(versions.is_sorted_by(|a, b| a.compare(*b).is_lt() && b.compare(*a).is_gt()));
    }

    #[test]
    fn refuses_what_the_standard_does() {
        for text in ["", "1.0", "1.0.0.0", "v1.0.0", "01.0.0", "1.0.0-", "1.0.0-01", "1.0.0+a+b"] {
            assert!(Version::parse(text).is_none(), "{text}");
        }
    }
}
