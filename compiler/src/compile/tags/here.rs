//! What a tag's own code sees: the tag, its site, its payload and its peers.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use dv_engine::RuleSource;

use super::{Line, Problem, TagDef, Use};
use crate::Diagnostic;
use crate::compile::lower::{Part, TagCheck};

/// The tag being interpreted: one [`Use`], with access to all the others on the same type.
#[derive(Clone, Copy)]
pub(crate) struct Here<'h, 'p> {
    pub(crate) uses: &'h [Use<'p>],
    pub(crate) index: usize,
    pub(crate) diagnostics: &'h RefCell<Vec<Diagnostic>>,
}

impl<'p> Deref for Here<'_, 'p> {
    type Target = Use<'p>;

    fn deref(&self) -> &Use<'p> {
        &self.uses[self.index]
    }
}

impl<'h, 'p> Here<'h, 'p> {
    /// Another use on the same type, by its index.
    pub(crate) fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// The checks that this tag stands for; none if it is in error.
    pub(crate) fn checks(self) -> Vec<TagCheck<'p>> {
        let mut checks = (self.def.apply)(self).unwrap_or_else(|problem| {
            self.report(self.line.diagnostic(&self.tag.span, problem));
            Vec::new()
        });
        for check in checks.iter_mut().filter(|check| check.source.is_none()) {
            check.source = Some(self.line.source("tag"));
            if check.parts.is_empty() {
                check.parts.push(self.part());
            }
        }
        checks
    }

    /// The checks of the tag that is this one's payload.
    pub(crate) fn payload_checks(self) -> Vec<TagCheck<'p>> {
        self.payload.map_or_else(Vec::new, |payload| self.at(payload).checks())
    }

    /// The tags that enclose this one on its line, innermost first.
    pub(crate) fn wrappers(self) -> impl Iterator<Item = Self> {
        let earlier = (0..self.index).rev().map(move |index| self.at(index));
        earlier.take_while(|outer| outer.payload == Some(outer.index + 1))
    }

    /// This tag, as `rules explain` lists it.
    pub(crate) fn part(self) -> Part {
        Part { below: String::new(), source: self.line.source("tag"), mark: None }
    }

    /// This tag as `rules explain` lists it, for a check that runs on the tagged value's parent.
    pub(crate) fn sibling_part(self) -> Part {
        let below = &self.site.path[self.site.parent_path().map_or(0, str::len)..];
        Part { below: below.to_owned(), ..self.part() }
    }

    /// The uses of any of `defs` on the same value, this one included.
    pub(crate) fn peers(self, defs: &'h [&TagDef]) -> impl Iterator<Item = Self> + Clone {
        self.among(defs).filter(move |other| other.site.path == self.site.path)
    }

    /// The uses of any of `defs` within the same struct or list, this one included.
    pub(crate) fn siblings(self, defs: &'h [&TagDef]) -> impl Iterator<Item = Self> + Clone {
        self.among(defs).filter(move |other| other.site.parent_path() == self.site.parent_path())
    }

    fn among(self, defs: &'h [&TagDef]) -> impl Iterator<Item = Self> + Clone {
        let all = (0..self.uses.len()).map(move |index| self.at(index));
        all.filter(move |other| defs.iter().any(|def| def.name == other.def.name))
    }

    /// Whether this is the tag of `group` that stands for the whole group. Its prefixes and options
    /// then govern the merged rule.
    pub(crate) fn leads(self, mut group: impl Iterator<Item = Self>) -> bool {
        group.find(|other| !other.site.passive).is_some_and(|first| first.index == self.index)
    }

    pub(crate) fn warn(self, problem: Problem) {
        self.report(self.line.warning(&self.tag.span, problem));
    }

    fn report(self, diagnostic: Diagnostic) {
        if !self.is_borrowed {
            self.diagnostics.borrow_mut().push(diagnostic);
        }
    }
}

impl Line<'_> {
    /// The line as the source of a rule of the family `check`.
    pub(crate) fn source(self, check: &'static str) -> Arc<RuleSource> {
        let (text, file) = (self.line.text.clone(), self.file.to_owned());
        Arc::new(RuleSource { check, text, file, line: self.line.at.0 })
    }
}
