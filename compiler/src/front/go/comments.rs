//! Which comment belongs to which declaration, decided as gengo does.
//!
//! gengo ignores Go's notion of a doc comment. A declaration gets whichever group of comments ends
//! on the line above its name, even one that trails the previous field.

use std::collections::HashMap;

use tree_sitter::Node;

use crate::Diagnostic;
use crate::front::comment::Comment;
use crate::pack::ir::Position;

/// The comment groups of one file.
pub(super) struct Comments {
    groups: Vec<CommentGroup>,
    by_last_line: HashMap<u32, usize>,
}

struct CommentGroup {
    comment: Comment,
    first_line: u32,
    last_line: u32,
    /// It follows code on the same line.
    trailing: bool,
    claimed: bool,
}

impl Comments {
    pub(super) fn collect(root: Node<'_>, source: &str) -> Self {
        let mut groups = Vec::<CommentGroup>::new();
        let mut previous_end = 0;
        for node in comment_nodes(root) {
            let start = super::syntax::position(node);
            let gap = &source[previous_end..node.start_byte()];
            previous_end = node.end_byte();
            let continues = gap.trim().is_empty()
                && groups.last().is_some_and(|g| start.0 <= g.last_line + u32::from(!g.trailing));
            if !continues {
                let before = gap.rsplit('\n').next().unwrap_or_default();
                groups.push(CommentGroup {
                    comment: Comment::default(),
                    first_line: start.0,
                    last_line: start.0,
                    trailing: !before.trim().is_empty(),
                    claimed: false,
                });
            }
            if let Some(group) = groups.last_mut() {
                group.comment.push_source(&source[node.byte_range()], start);
                group.last_line = node.end_position().row as u32 + 1;
            }
        }
        let by_last_line = groups.iter().enumerate().map(|(i, g)| (g.last_line, i)).collect();
        Self { groups, by_last_line }
    }

    /// The comment of the declaration named at `at`.
    pub(super) fn claim(&mut self, at: Position) -> Comment {
        self.by_last_line.get(&(at.0 - 1)).map_or_else(Comment::default, |&index| {
            self.groups[index].claimed = true;
            self.groups[index].comment.clone()
        })
    }

    /// The group one blank line above that comment, where generator tags may also stand.
    pub(super) fn detached(&self, at: Position) -> Comment {
        let ending = |line: u32| self.by_last_line.get(&line).map(|&index| &self.groups[index]);
        let top = ending(at.0 - 1).map_or(at.0, |doc| doc.first_line);
        ending(top.saturating_sub(2)).map(|group| group.comment.clone()).unwrap_or_default()
    }

    /// Every group that starts before `line`, as one comment.
    pub(super) fn before(&self, line: u32) -> Comment {
        let groups = self.groups.iter().filter(|group| group.first_line < line);
        let markers = groups.flat_map(|group| group.comment.markers.clone()).collect();
        Comment { markers, ..Comment::default() }
    }

    /// Warnings for the tags that land nowhere, or not where they seem to.
    pub(super) fn misplaced(&self, file: &str) -> Vec<Diagnostic> {
        let warnings =
            self.groups.iter().flat_map(|CommentGroup { comment, claimed, trailing, .. }| {
                match (claimed, trailing) {
                    (false, _) => comment.without_effect(file),
                    (true, true) => comment.misplaced(file, "this tag applies to the next line"),
                    (true, false) => Vec::new(),
                }
            });
        warnings.chain(self.groups.iter().flat_map(|group| group.comment.unread(file))).collect()
    }
}

/// The comments outside function bodies, in source order.
fn comment_nodes(root: Node<'_>) -> Vec<Node<'_>> {
    let (mut cursor, mut comments) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        if node.kind() == "comment" {
            comments.push(node);
        }
        if node.kind() != "block" && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return comments;
            }
        }
    }
}
