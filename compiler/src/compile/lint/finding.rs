//! The names of lint's findings, and the marker that allows one by name.

use crate::Diagnostic;
use crate::pack::ir::{TagLine, TypeDef};
use crate::pack::suggest::closest;
use crate::pack::syntax;

/// The marker that allows findings on a field, a type or a package: `+dv-lint:allow=presence`.
pub(crate) const ALLOW_MARKER: &str = "dv-lint:allow";

/// A kind of finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lint {
    PrefixOrder,
    Stability,
    Presence,
    NilSubfield,
    Oneof,
    Unbounded,
    ListType,
    ListKey,
    UnionZero,
    UndocumentedCustom,
    Since,
    Opaque,
    Bool,
}

const NAMES: [(Lint, &str); 13] = [
    (Lint::PrefixOrder, "prefix-order"),
    (Lint::Stability, "stability"),
    (Lint::Presence, "presence"),
    (Lint::NilSubfield, "nil-subfield"),
    (Lint::Oneof, "oneof"),
    (Lint::Unbounded, "unbounded"),
    (Lint::ListType, "list-type"),
    (Lint::ListKey, "list-key"),
    (Lint::UnionZero, "union-zero"),
    (Lint::UndocumentedCustom, "undocumented-custom"),
    (Lint::Since, "since"),
    (Lint::Opaque, "opaque"),
    (Lint::Bool, "bool"),
];

/// Collects the findings about one type, except those that its author has allowed.
pub(super) struct Findings<'a> {
    owner: &'a TypeDef,
    found: &'a mut Vec<Diagnostic>,
}

impl<'a> Findings<'a> {
    /// Starts on `owner` by reporting its markers that name no finding.
    pub(super) fn new(owner: &'a TypeDef, found: &'a mut Vec<Diagnostic>) -> Self {
        for line in owner.tags.iter().chain(owner.fields.iter().flat_map(|field| &field.tags)) {
            let known = NAMES.map(|(_, name)| name);
            for name in allowed_by(line).filter(|name| !known.contains(name)) {
                let help = match closest(name, known) {
                    Some(similar) => format!("did you mean `{similar}`?"),
                    None => format!("use one of: {}", known.join(", ")),
                };
                let file = line.file.as_deref().unwrap_or(&owner.file);
                let warning =
                    Diagnostic::warning(file, line.at, format!("no finding is called `{name}`"));
                found.push(warning.spanning(line.text.len()).help(help));
            }
        }
        Self { owner, found }
    }

    /// Adds a finding about the field that has these `tags`, or about the type if they are its own.
    pub(super) fn add(&mut self, lint: Lint, tags: &[TagLine], finding: Diagnostic) {
        let name = NAMES.iter().find(|(known, _)| *known == lint).map_or("", |(_, name)| name);
        if !tags.iter().chain(&self.owner.tags).flat_map(allowed_by).any(|allowed| allowed == name)
        {
            let advice = finding.help.as_ref().map(|help| format!("{help}; ")).unwrap_or_default();
            self.found.push(finding.help(format!("{advice}`+{ALLOW_MARKER}={name}` allows it")));
        }
    }
}

/// The names in a line, if it is the marker.
fn allowed_by(line: &TagLine) -> impl Iterator<Item = &str> {
    let is_marker = syntax::outermost_name(&line.text) == ALLOW_MARKER;
    let names = is_marker.then(|| line.text.split(['=', '#']).nth(1).unwrap_or_default());
    names.into_iter().flat_map(|names| names.split(',')).map(str::trim)
}
