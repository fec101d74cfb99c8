//! The comments of one `.proto` file, with the position of each tag recovered.

use std::collections::HashMap;

use prost_reflect::FileDescriptor;
use prost_reflect::prost_types::source_code_info::Location;

use crate::Diagnostic;
use crate::front::comment::{Comment, is_near_miss};
use crate::pack::ir::Position;

pub(super) struct Comments<'a> {
    /// The declarations whose comments nothing has taken yet, by their path in the descriptor.
    unclaimed: HashMap<&'a [i32], &'a Location>,
    all: &'a [Location],
    /// The lines of the source, in which tags are looked for. A descriptor set has none.
    lines: Vec<&'a str>,
}

impl<'a> Comments<'a> {
    pub(super) fn new(file: &'a FileDescriptor, source: &'a str) -> Self {
        let info = file.file_descriptor_proto().source_code_info.as_ref();
        let all = info.map_or(&[][..], |info| &info.location);
        let unclaimed = all.iter().map(|location| (&location.path[..], location)).collect();
        Self { unclaimed, all, lines: source.lines().collect() }
    }

    /// Where the declaration at `path` starts, and its leading comment.
    pub(super) fn claim(&mut self, path: &[i32]) -> (Position, Comment) {
        let location = self.unclaimed.remove(path);
        location
            .map(|found| (start(found), self.above(found, found.leading_comments())))
            .unwrap_or_default()
    }

    /// The comments above the `syntax` and `package` lines, which stand for Go's `doc.go`.
    pub(super) fn header(&self) -> Comment {
        const PACKAGE: i32 = 2;
        const SYNTAX: i32 = 12;
        let heads =
            self.all.iter().filter(|location| matches!(location.path[..], [PACKAGE | SYNTAX]));
        let comments = heads.flat_map(|head| {
            let texts = head.leading_detached_comments.iter().chain(&head.leading_comments);
            texts.flat_map(|text| self.above(head, text).markers)
        });
        Comment { markers: comments.collect(), ..Comment::default() }
    }

    /// Warnings for the tags that nothing has claimed, and for those that are not read as tags.
    pub(super) fn misplaced(&self, file: &str) -> Vec<Diagnostic> {
        let mut comments = Vec::new();
        for location in self.all {
            let unclaimed = self.unclaimed.contains_key(&location.path[..]);
            let leading = location.leading_comments.iter().filter(|_| unclaimed);
            let above = location.leading_detached_comments.iter().chain(leading);
            comments.extend(above.map(|text| self.above(location, text)));
            let rows = (start(location).0..).take(self.lines.len());
            comments.push(self.locate(
                location.trailing_comments().lines(),
                rows,
                start(location).0,
            ));
        }
        let leading =
            self.all.iter().map(|location| self.above(location, location.leading_comments()));
        let unread = leading.flat_map(|comment| comment.unread(file));
        comments.iter().flat_map(|comment| comment.without_effect(file)).chain(unread).collect()
    }

    fn above(&self, location: &Location, text: &str) -> Comment {
        let line = start(location).0;
        let mut comment = self.locate(text.lines().rev(), (1..=line).rev(), line);
        comment.markers.reverse();
        comment
    }

    /// Finds each tag among `texts` on one of `rows`, in order. Without the source, a tag is put
    /// on the line of its declaration.
    fn locate<'t>(
        &self,
        texts: impl Iterator<Item = &'t str>,
        mut rows: impl Iterator<Item = u32>,
        declaration: u32,
    ) -> Comment {
        let mut comment = Comment::default();
        for text in texts.map(|text| without_doc_mark(text).trim()) {
            let on_row = |row: u32| {
                let column = self.lines.get(row.checked_sub(1)? as usize)?.find(text)?;
                Some(Position(row, column as u32 + 1))
            };
            let searchable =
                (text.starts_with('+') || is_near_miss(text)) && !self.lines.is_empty();
            let at = searchable.then(|| rows.find_map(on_row)).flatten();
            comment.push_line(text, at.unwrap_or(Position(declaration, 1)));
        }
        comment
    }
}

fn start(location: &Location) -> Position {
    let part = |index: usize| location.span.get(index).map_or(0, |&n| n.unsigned_abs() + 1);
    Position(part(0), part(1))
}

/// Drops the third character of `///`, `//!` or `/**`, so that documentation comments hold tags like
/// any other. Four slashes are a line that has been commented out.
fn without_doc_mark(text: &str) -> &str {
    text.strip_prefix(['/', '!', '*']).filter(|rest| !rest.starts_with('/')).unwrap_or(text)
}
