//! Where upstream's path names no real field, dv names the real one. The files in `paths/` list
//! those places; `paths/README.md` gives their syntax. They are read at run time.

use anyhow::{Context, Result};

use super::Fault;
use crate::repository;

/// Stands, in a rewritten path, for text that upstream does not tell.
const GAP: char = '\u{e000}';

#[derive(Default)]
pub(super) struct Rewrites(Vec<Rewrite>);

struct Rewrite {
    kinds: Vec<String>,
    ty: Option<String>,
    from: String,
    to: Vec<String>,
}

impl Rewrites {
    pub(super) fn load() -> Result<Self> {
        let mut rewrites = Vec::new();
        for file in
            walkdir::WalkDir::new(repository().join("fuzz/src/server/paths")).sort_by_file_name()
        {
            let path = file?.into_path();
            if path.extension().is_some_and(|extension| extension == "txt") {
                for line in std::fs::read_to_string(&path)?
                    .lines()
                    .filter(|line| !line.is_empty() && !line.starts_with('#'))
                {
                    rewrites.push(
                        Rewrite::parse(line).with_context(|| {
                            format!("{}: not a rewrite: {line}", path.display())
                        })?,
                    );
                }
            }
        }
        Ok(Self(rewrites))
    }

    /// The paths at which dv may report one of upstream's faults. Each may have gaps.
    pub(super) fn apply(&self, kind: &str, fault: &Fault) -> Vec<String> {
        let mut paths = vec![fault.path.clone()];
        for rewrite in self.0.iter().filter(|rewrite| rewrite.covers(kind, fault)) {
            paths = paths
                .into_iter()
                .flat_map(|path| rewrite.apply(&path).unwrap_or(vec![path]))
                .collect();
        }
        paths
    }
}

/// Whether dv's path is the one that [`Rewrites::apply`] gave.
pub(super) fn fits(expected: &str, actual: &str) -> bool {
    expected == actual
        || expected.contains(GAP) && capture(expected, &[GAP], actual, &mut Vec::new())
}

/// The path as the files would spell it.
pub(super) fn spelled(expected: &str) -> String {
    expected.replace(GAP, "?")
}

impl Rewrite {
    fn parse(line: &str) -> Option<Self> {
        let (left, to) = line.split_once(" -> ")?;
        let (scope, from) = left.split_once(' ')?;
        let (kinds, ty) =
            scope.split_once(':').map_or((scope, None), |(kinds, ty)| (kinds, Some(ty)));
        Some(Self {
            kinds: kinds.split(',').map(Into::into).collect(),
            ty: ty.map(Into::into),
            from: from.trim().into(),
            to: to.split(" | ").map(|path| path.trim().replace('?', &GAP.to_string())).collect(),
        })
    }

    fn covers(&self, kind: &str, fault: &Fault) -> bool {
        self.kinds.iter().any(|listed| listed == "*" || listed == kind)
            && self.ty.as_ref().is_none_or(|ty| fault.ty.trim_start_matches("FieldValue") == ty)
    }

    fn apply(&self, path: &str) -> Option<Vec<String>> {
        let mut captures = Vec::new();
        let fill = |to: &String, captures: &[&str]| {
            let fillings = captures.iter().copied().chain(std::iter::repeat(""));
            let pieces = to.split('*').zip(std::iter::once("").chain(fillings));
            pieces.flat_map(|(piece, filling)| [filling, piece]).collect()
        };
        capture(&self.from, &['*', '?'], path, &mut captures)
            .then(|| self.to.iter().map(|to| fill(to, &captures)).collect())
    }
}

/// Matches the whole text against a pattern with wildcards, and keeps what each `*` stood for.
fn capture<'t>(
    pattern: &str,
    wildcards: &[char],
    text: &'t str,
    captures: &mut Vec<&'t str>,
) -> bool {
    let Some((literal, rest)) = pattern.split_once(wildcards) else { return pattern == text };
    let Some(text) = text.strip_prefix(literal) else { return false };
    let (next, place) = (rest.split(wildcards).next().unwrap_or_default(), captures.len());
    let end = match rest {
        "" => Some(text.len()),
        _ => text
            .match_indices(next)
            .map(|(at, _)| at)
            .find(|&at| capture(rest, wildcards, &text[at..], captures)),
    };
    if let (Some(end), true) = (end, pattern[literal.len()..].starts_with('*')) {
        captures.insert(place, &text[..end]);
    }
    end.is_some()
}
