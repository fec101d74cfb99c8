//! Kubernetes' functions for semantic versions.

use cel::common::types::{BOOL_TYPE, CelBool, Kind, STRING_TYPE, Type};

use super::{Args, Boxed, Class, Library, Opaque, boolean, boxed, failure, integer, opaque, text};

/// The fields are in the order of precedence. Build metadata has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    numbers: [u64; 3],
    is_release: bool,
    prerelease: Vec<Identifier>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Class for Version {
    const TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.Semver");
}

pub(super) fn add(library: &mut Library) {
    library.function("isSemver", [STRING_TYPE], overload!(|args| boolean(read(args).is_some())));
    library.function(
        "isSemver",
        [STRING_TYPE, BOOL_TYPE],
        overload!(|args| boolean(read(args).is_some())),
    );
    library.function("semver", [STRING_TYPE], overload!(semver));
    library.function("semver", [STRING_TYPE, BOOL_TYPE], overload!(semver));
    library.method("major", [Version::TYPE], overload!(part::<0>));
    library.method("minor", [Version::TYPE], overload!(part::<1>));
    library.method("patch", [Version::TYPE], overload!(part::<2>));
    library.comparisons::<Version>();
}

fn semver<'v>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    boxed(Opaque(read(args).ok_or_else(|| failure("not a semantic version"))?))
}

fn part<'v, const INDEX: usize>(args: Args<'_, '_, 'v>) -> Boxed<'v> {
    integer(opaque::<Version>(&args[0])?.numbers[INDEX] as i64)
}

/// Parses `args[0]`, after normalizing it if `args[1]` says so.
fn read(args: Args<'_, '_, '_>) -> Option<Version> {
    let text = text(&args[0]);
    if !args
        .get(1)
        .and_then(|flag| flag.downcast_ref::<CelBool>())
        .is_some_and(|flag| *flag.inner())
    {
        return parse(text);
    }
    let unpadded = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> =
        text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(unpadded).collect();
    parts.resize(3, "0".into());
    parse(&parts.join("."))
}

fn parse(text: &str) -> Option<Version> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_digits = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let number = |word: &str| {
        word.parse().ok().filter(|_| is_digits(word) && (word == "0" || !word.starts_with('0')))
    };
    let (text, build) = text.split_once('+').unwrap_or((text, "none"));
    let (core, prerelease) =
        text.split_once('-').map_or((text, None), |(core, rest)| (core, Some(rest)));
    let identifier = |word| match is_digits(word) {
        true => number(word).map(Identifier::Number),
        false => is_word(word).then(|| Identifier::Word(word.to_owned())),
    };
    let identifiers = prerelease.into_iter().flat_map(|words| words.split('.'));
    build.split('.').all(is_word).then_some(Version {
        numbers: core.split('.').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?,
        is_release: prerelease.is_none(),
        prerelease: identifiers.map(identifier).collect::<Option<_>>()?,
    })
}
