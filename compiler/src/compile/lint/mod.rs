//! Lint: what is legal in rules but unwise. No finding here stops rules from being used.

mod finding;
mod nil_subfield;
mod proto_style;
mod upstream;

use std::collections::BTreeSet;

pub(crate) use self::finding::ALLOW_MARKER;
use self::finding::Findings;
use crate::compile::tags;
use crate::pack::file::references;
use crate::pack::ir::{FieldDef, Language, Pack, TagLine, TypeDef};
use crate::pack::resolve::Named;
use crate::pack::syntax::{self, Tag};
use crate::{Diagnostic, Rules};

/// A set of conventions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profile {
    /// The rules that validation-gen enforces, and that no `subfield` can meet an unset struct.
    #[default]
    Upstream,
    /// Those, and conventions for `.proto` APIs: every field has a presence tag and a bound.
    ProtoStyle,
}

impl Rules {
    /// What the roots, and the types that they hold, do against `profile`.
    ///
    /// Types that are only imported or that carry `validation-gen-nolint` are passed over, and so
    /// is a finding that a `+dv-lint:allow=NAME` marker names.
    pub fn lint(&self, profile: Profile) -> Vec<Diagnostic> {
        let pack = self.pack();
        let validated = upstream::validated_types(pack);
        let mut found = Vec::new();
        for (name, def) in linted_types(pack).filter(|(_, def)| !def.imported) {
            let mut findings = Findings::new(def, &mut found);
            upstream::check(pack, name, def, &validated, &mut findings);
            nil_subfield::check(pack, Named { name, def }, &mut findings);
            if profile == Profile::ProtoStyle {
                proto_style::check(pack, def, &mut findings);
            }
        }
        found
    }
}

fn linted_types(pack: &Pack) -> impl Iterator<Item = (&str, &TypeDef)> {
    let roots = pack.types.iter().filter(|(_, def)| def.root);
    let mut pending: Vec<_> = roots.map(|(name, _)| name.as_str()).collect();
    let mut seen = BTreeSet::new();
    std::iter::from_fn(move || {
        loop {
            let name = pending.pop()?;
            if let Some(def) = pack.types.get(name).filter(|def| !def.nolint && seen.insert(name)) {
                pending.extend(references(def));
                return Some((name, def));
            }
        }
    })
}

/// A comment line that holds a known tag.
struct Chain<'p> {
    line: &'p TagLine,
    file: &'p str,
    /// Outermost first, and never empty.
    tags: Vec<Tag>,
}

impl<'p> Chain<'p> {
    /// The chains among `lines`. Those that do not parse are the compiler's to report.
    fn all(owner: &'p TypeDef, lines: &'p [TagLine]) -> Vec<Self> {
        let known =
            lines.iter().filter(|line| tags::find(syntax::outermost_name(&line.text)).is_some());
        let chain = |line: &'p TagLine| {
            let file = line.file.as_deref().unwrap_or(&owner.file);
            Some(Self { line, file, tags: syntax::parse(&line.text).ok()? })
        };
        known.filter_map(chain).collect()
    }

    fn innermost(&self) -> &Tag {
        &self.tags[self.tags.len() - 1]
    }

    /// The wrappers that move the innermost tag to another value, such as `eachVal`.
    fn route(&self) -> Vec<&str> {
        let wrappers = self.tags[..self.tags.len() - 1].iter().map(name);
        wrappers
            .filter(|name| matches!(*name, "eachKey" | "eachVal" | "item" | "subfield"))
            .collect()
    }

    fn warning(&self, tag: &Tag, message: String) -> Diagnostic {
        let mut at = self.line.at;
        at.1 += tag.span.start as u32;
        Diagnostic::warning(self.file, at, message).spanning(tag.span.len())
    }
}

fn name(tag: &Tag) -> &str {
    tag.name.strip_prefix("k8s:").unwrap_or(&tag.name)
}

fn is_presence(tag: &Tag) -> bool {
    matches!(name(tag), "optional" | "required" | "forbidden")
}

/// The first tag called one of `names` that applies at the end of `route`.
fn find<'c>(chains: &'c [Chain<'_>], route: &[&str], names: &[&str]) -> Option<&'c Tag> {
    let applies =
        |chain: &&Chain<'_>| names.contains(&name(chain.innermost())) && chain.route() == route;
    chains.iter().find(applies).map(Chain::innermost)
}

fn field_warning(owner: &TypeDef, field: &FieldDef, problem: &str) -> Diagnostic {
    let name = if field.json.is_empty() { &field.name } else { &field.json };
    Diagnostic::warning(&owner.file, field.at, format!("`{name}` {problem}"))
        .spanning(if owner.language == Language::Go { field.name.len() } else { 0 })
}
