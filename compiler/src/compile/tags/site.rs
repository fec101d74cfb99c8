//! Works out where each tag of a type applies, before any tag is interpreted.
//!
//! Several tags only mean something together: a list's type and its keys, a union's members. With
//! every tag placed first, each can look its peers up, and none needs to leave state for another.

use std::ops::Range;
use std::rc::Rc;

use dv_engine::Lifecycle;

use super::{Problem, Scope, TagDef};
use crate::pack::ir::{Position, TagLine};
use crate::pack::resolve::{Member, Named, Route, Ty};
use crate::pack::syntax::{self, Tag};
use crate::{Diagnostic, Severity};

/// Upstream gives up on `subfield` tags that borrow from one another this deeply.
const MAX_BORROWING: u8 = 5;

/// A value that tags can apply to.
#[derive(Clone)]
pub(crate) struct Site<'p> {
    pub(crate) scope: Scope,
    pub(crate) ty: Ty<'p>,
    /// Its path from the type being analysed. Tags with equal paths apply to the same value.
    pub(crate) path: Rc<str>,
    /// The way to it from its parent, if it is a field.
    pub(crate) route: Option<Route<'p>>,
    /// The struct, list or map that holds it.
    pub(crate) parent: Option<Rc<Site<'p>>>,
    /// The innermost `alpha` or `beta` around the tag.
    pub(crate) level: Option<Lifecycle>,
    /// The tag informs its peers, but cannot stand for them: it is inside `ifMode`, which drops late
    /// rules, or it is only context for an overlay.
    pub(crate) passive: bool,
}

impl<'p> Site<'p> {
    pub(crate) fn of_type(ty: Ty<'p>, path: &str) -> Self {
        let (route, parent, level) = (None, None, None);
        Self { scope: Scope::Type, ty, path: path.into(), route, parent, level, passive: false }
    }

    /// A site within this one, one `step` of path further.
    pub(crate) fn child(&self, scope: Scope, ty: Ty<'p>, step: &str) -> Self {
        let (path, parent) = (format!("{}{step}", self.path).into(), Some(Rc::new(self.clone())));
        Self { scope, ty, path, route: None, parent, ..*self }
    }

    pub(crate) fn field(&self, route: Route<'p>) -> Self {
        let member = route.member;
        let name = if member.json().is_empty() { &member.def.name } else { member.json() };
        let site = self.child(Scope::Field, self.ty.resolve(&member.def.ty), &format!(".{name}"));
        Self { route: Some(route), ..site }
    }

    pub(crate) fn member(&self) -> Option<Member<'p>> {
        self.route.as_ref().map(|route| route.member)
    }

    pub(crate) fn parent_path(&self) -> Option<&str> {
        self.parent.as_ref().map(|parent| &*parent.path)
    }
}

/// A tag line and the file that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Line<'p> {
    pub(crate) line: &'p TagLine,
    pub(crate) file: &'p str,
}

impl<'p> Line<'p> {
    pub(crate) fn new(owner: Named<'p>, line: &'p TagLine) -> Self {
        Self { line, file: line.file.as_deref().unwrap_or(&owner.def.file) }
    }

    /// The lines of a comment within `owner`, in the order in which upstream interprets them.
    pub(crate) fn sorted(owner: Named<'p>, lines: &'p [TagLine]) -> Vec<Self> {
        let mut lines: Vec<_> = lines.iter().map(|line| Self::new(owner, line)).collect();
        lines.sort_by_key(|line| syntax::outermost_name(&line.line.text));
        lines
    }

    /// An error about the bytes `span` of the line.
    pub(crate) fn diagnostic(self, span: &Range<usize>, problem: Problem) -> Diagnostic {
        let Position(line, column) = self.line.at;
        let at = Position(line, column.saturating_add(span.start as u32));
        let error = Diagnostic::error(self.file, at, problem.message);
        Diagnostic { len: span.len(), help: problem.help, ..error }
    }

    pub(crate) fn warning(self, span: &Range<usize>, problem: Problem) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self.diagnostic(span, problem) }
    }
}

/// One tag, applied to one site.
pub(crate) struct Use<'p> {
    pub(crate) tag: Tag,
    pub(crate) def: &'static TagDef,
    pub(crate) site: Site<'p>,
    pub(crate) line: Line<'p>,
    /// The use of the tag that is its payload.
    pub(crate) payload: Option<usize>,
    /// For a `subfield`, the uses of the tags written on that field itself.
    pub(crate) borrowed: Vec<usize>,
    /// A `subfield` has borrowed this use from its field. Whatever is wrong with the tag is reported
    /// where it is written, and not again here.
    pub(crate) is_borrowed: bool,
}

/// Whose tags are being analysed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Layer {
    /// The tags that are written in the source.
    #[default]
    Source,
    /// The tags that overlays add. They run as a pass of their own, wherever their type occurs, with
    /// the source's tags as context.
    Overlay,
}

/// The uses of the tags of one type, outer before inner, in upstream's order.
#[derive(Default)]
pub(crate) struct Placement<'p> {
    pub(crate) uses: Vec<Use<'p>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The fields whose tags have been borrowed already, by path.
    lent: Vec<Rc<str>>,
    /// How many `subfield` tags are borrowing from one another at this moment.
    borrowing: u8,
    layer: Layer,
}

impl<'p> Placement<'p> {
    pub(crate) fn new(layer: Layer) -> Self {
        Self { layer, ..Self::default() }
    }

    /// Goes on from a type's fields to the type itself. What the fields have borrowed stays lent.
    pub(crate) fn for_own_tags(&self) -> Self {
        Self { lent: self.lent.clone(), ..Self::new(self.layer) }
    }

    /// Places the tags of one comment, and returns the uses of the outermost ones.
    pub(crate) fn comment(
        &mut self,
        owner: Named<'p>,
        lines: &'p [TagLine],
        site: &Site<'p>,
    ) -> Vec<usize> {
        let place = |line: Line<'p>| match (self.layer, line.line.overlay) {
            (Layer::Source, true) => None,
            (Layer::Overlay, false) => self.line(line, &Site { passive: true, ..site.clone() }),
            _ => self.line(line, site),
        };
        Line::sorted(owner, lines).into_iter().filter_map(place).collect()
    }

    fn line(&mut self, line: Line<'p>, site: &Site<'p>) -> Option<usize> {
        let text = &line.line.text;
        let name = syntax::outermost_name(text);
        if super::find(name).is_none() {
            // Upstream passes over such a line in silence.
            if let Some(problem) = super::misspelling(name) {
                self.report(line.warning(&(0..name.len() + 1), problem));
            }
            return None;
        }
        let first = self.uses.len();
        let placed = syntax::parse(text)
            .map_err(|error| {
                (error.span, Problem { message: error.message, help: error.help.map(Into::into) })
            })
            .and_then(|chain| self.chain(line, chain, site.clone()));
        if let Err((span, problem)) = placed {
            self.uses.truncate(first);
            self.report(line.diagnostic(&span, problem));
            return None;
        }
        for index in first..self.uses.len() {
            self.borrow_for(index);
        }
        Some(first)
    }

    fn chain(
        &mut self,
        line: Line<'p>,
        chain: Vec<Tag>,
        mut site: Site<'p>,
    ) -> Result<(), (Range<usize>, Problem)> {
        for tag in chain {
            let blame = |problem| (tag.span.clone(), problem);
            let def = super::admit(&tag, site.scope).map_err(blame)?;
            let inner =
                def.descend.map(|descend| descend(&site, &tag)).transpose().map_err(blame)?;
            let payload = inner.is_some().then_some(self.uses.len() + 1);
            let (borrowed, is_borrowed) = (Vec::new(), self.borrowing > 0);
            self.uses.push(Use { tag, def, site, line, payload, borrowed, is_borrowed });
            let Some(inner) = inner else { break };
            site = inner;
        }
        Ok(())
    }

    /// Gives the first `subfield` that names a field the tags written on that field.
    fn borrow_for(&mut self, index: usize) {
        let subfield = &self.uses[index];
        let Some(payload) = subfield.payload.filter(|_| super::borrows(subfield)) else { return };
        let site = self.uses[payload].site.clone();
        let Some(member) = site.member() else { return };
        if self.borrowing < MAX_BORROWING && !self.lent.contains(&site.path) {
            self.lent.push(site.path.clone());
            self.borrowing += 1;
            self.uses[index].borrowed = self.comment(member.owner, &member.def.tags, &site);
            self.borrowing -= 1;
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.borrowing == 0 {
            self.diagnostics.push(diagnostic);
        }
    }
}
