//! Kubernetes' functions for semantic versions.

use std::cmp::Ordering;

use crate::crd::cel::error::{Error, Evaluated};
use crate::crd::cel::run::Run;
use crate::crd::cel::values::Val::{Bool, Int, Semver, Str};

/// Build metadata has no part in a version's precedence.
pub(in crate::crd::cel) struct Version<'a> {
    numbers: [u64; 3],
    prerelease: Option<&'a str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    Number(u64),
    Word(&'a str),
}

overloads! { |run|
    "isSemver"(Str(text)) => Bool(parse(text).is_some()),
    "isSemver"(Str(text), Bool(is_loose)) => Bool(parse(normal(run, text, is_loose)).is_some()),
    "semver"(Str(text)) => semver(run, text)?,
    "semver"(Str(text), Bool(is_loose)) => semver(run, normal(run, text, is_loose))?,
    ".major"(Semver(it)) => Int(it.numbers[0] as i64),
    ".minor"(Semver(it)) => Int(it.numbers[1] as i64),
    ".patch"(Semver(it)) => Int(it.numbers[2] as i64),
    ".isGreaterThan"(Semver(a), Semver(b)) => Bool(a.order(run, b)?.is_gt()),
    ".isLessThan"(Semver(a), Semver(b)) => Bool(a.order(run, b)?.is_lt()),
    ".compareTo"(Semver(a), Semver(b)) => Int(a.order(run, b)? as i64),
}

impl<'a> Version<'a> {
    pub(in crate::crd::cel) fn order(
        &self,
        run: &Run<'a>,
        other: &Self,
    ) -> Evaluated<'a, Ordering> {
        run.spend(
            self.prerelease.map_or(0, str::len) / 10 + other.prerelease.map_or(0, str::len) / 10,
        )?;
        let rank = |it: &Self| (it.numbers, it.prerelease.is_none());
        Ok(rank(self).cmp(&rank(other)).then_with(|| self.identifiers().cmp(other.identifiers())))
    }

    /// Those of the prerelease, each if it is well formed.
    fn identifiers(&self) -> impl Iterator<Item = Option<Identifier<'a>>> {
        self.prerelease.into_iter().flat_map(|words| words.split('.')).map(|word| {
            match is_digits(word) {
                true => number(word).map(Identifier::Number),
                false => is_word(word).then_some(Identifier::Word(word)),
            }
        })
    }
}

fn semver<'a>(run: &Run<'a>, text: &'a str) -> Evaluated<'a> {
    Ok(Semver(run.arena.alloc(parse(text).ok_or(Error::Failure("not a semantic version"))?)))
}

/// A loose version may start with `v`, pad its numbers with zeros, and leave some out.
fn normal<'a>(run: &Run<'a>, text: &'a str, is_loose: bool) -> &'a str {
    if !is_loose {
        return text;
    }
    let mut parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.');
    let [major, minor, patch] = [(); 3].map(|()| {
        let part = parts.next().unwrap_or("0");
        match part.trim_start_matches('0') {
            _ if part.len() <= 1 => part,
            rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest,
            rest => run.print(format_args!("0{rest}")),
        }
    });
    run.print(format_args!("{major}.{minor}.{patch}"))
}

fn parse(text: &str) -> Option<Version<'_>> {
    let (text, build) = text.split_once('+').unwrap_or((text, "none"));
    let (core, prerelease) =
        text.split_once('-').map_or((text, None), |(core, rest)| (core, Some(rest)));
    let mut numbers = core.splitn(3, '.').map(number);
    let numbers = [numbers.next()??, numbers.next()??, numbers.next()??];
    let version = Version { numbers, prerelease };
    let is_valid = build.split('.').all(is_word) && version.identifiers().all(|it| it.is_some());
    is_valid.then_some(version)
}

fn is_word(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn is_digits(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(word: &str) -> Option<u64> {
    word.parse().ok().filter(|_| is_digits(word) && (word == "0" || !word.starts_with('0')))
}
