//! The marker lines of a comment, and which of them concern validation.

use crate::Diagnostic;
use crate::compile::lint::ALLOW_MARKER;
use crate::compile::tags;
use crate::pack::ir::{FieldDefault, Position, TagLine};
use crate::pack::syntax;

/// Tags that tell validation-gen what to generate. Front ends interpret these themselves.
const GENERATOR_TAGS: [&str; 9] = [
    "isSubresource",
    "supportsSubresource",
    "validation-gen",
    "validation-gen-deep-equal-func",
    "validation-gen-input",
    "validation-gen-nolint",
    "validation-gen-scheme-registry",
    "validation-gen-test-fixture",
    "validation-gen-test-targets",
];

/// The `+k8s:` tags of other generators that are one plain word, and so look like ours.
const OTHER_PLAIN_TAGS: [&str; 6] =
    ["conversion", "deepcopy", "defaulter", "deprecated", "genclient", "openapi"];

/// A comment, reduced to its lines that start with `+`.
#[derive(Clone, Debug, Default)]
pub(super) struct Comment {
    pub(super) markers: Vec<TagLine>,
    /// The lines that spell a validation tag, but start in a way that makes them no marker.
    pub(super) near_misses: Vec<TagLine>,
    /// It has other text too.
    pub(super) prose: bool,
}

impl Comment {
    /// Adds a `//` or `/* */` comment, delimiters included, that starts at `start`.
    pub(super) fn push_source(&mut self, source: &str, start: Position) {
        let body = match source.strip_prefix("/*") {
            Some(block) => block.strip_suffix("*/").unwrap_or(block),
            None => source.strip_prefix("//").unwrap_or(source),
        };
        let mut at = Position(start.0, start.1 + 2);
        for line in body.split('\n') {
            self.push_line(line, at);
            at = Position(at.0 + 1, 1);
        }
    }

    /// Adds a line of comment text that starts at `at`.
    pub(super) fn push_line(&mut self, line: &str, at: Position) {
        let text = line.trim_start_matches([' ', '\t']);
        let at = Position(at.0, at.1 + (line.len() - text.len()) as u32);
        let line = || TagLine { text: text.trim_end().to_owned(), at, file: None, overlay: false };
        if is_near_miss(text) {
            self.near_misses.push(line());
        } else if text.starts_with('+') {
            self.markers.push(line());
        } else {
            self.prose |= !text.trim_end().is_empty();
        }
    }

    /// The lines that belong in the IR.
    pub(super) fn tags(&self) -> Vec<TagLine> {
        let kept = |tag: &&TagLine| {
            is_validation_tag(&tag.text)
                || matches!(name(&tag.text), "default" | "listType" | "listMapKey" | ALLOW_MARKER)
        };
        self.markers.iter().filter(kept).cloned().collect()
    }

    /// The markers of a package's or a file's header that excuse findings in all of its types.
    pub(super) fn allowances(&self) -> impl Iterator<Item = TagLine> {
        self.values(ALLOW_MARKER).map(|(marker, _)| marker.clone())
    }

    /// Each marker called `wanted`, with its value: unquoted, and without a trailing comment.
    pub(super) fn values<'a>(
        &'a self,
        wanted: &'a str,
    ) -> impl Iterator<Item = (&'a TagLine, &'a str)> {
        self.markers.iter().filter(move |tag| name(&tag.text) == wanted).map(|tag| {
            let value = tag.text[1 + wanted.len()..].strip_prefix('=').unwrap_or_default();
            let value = value.split([' ', '\t', '#']).next().unwrap_or_default();
            (tag, value.trim_matches(['"', '`']))
        })
    }

    /// Whether it has a marker called `wanted`.
    pub(super) fn has(&self, wanted: &str) -> bool {
        self.values(wanted).next().is_some()
    }

    /// The text after `+default=`.
    pub(super) fn default_text(&self) -> Option<&str> {
        self.markers.iter().find_map(|tag| tag.text.strip_prefix("+default="))
    }

    /// The value of a `+default` that is written as JSON.
    pub(super) fn json_default(&self) -> Option<FieldDefault> {
        let value = serde_json::from_str(self.default_text()?).ok()?;
        Some(FieldDefault { value, when: None, with: None })
    }

    /// A warning for each validation tag, given that the comment belongs to nothing.
    pub(super) fn without_effect(&self, file: &str) -> Vec<Diagnostic> {
        self.misplaced(file, "this tag is on nothing that takes tags, so it has no effect")
    }

    /// A warning for each line that was meant as a tag, but is not read as one.
    pub(super) fn unread(&self, file: &str) -> Vec<Diagnostic> {
        let warning = |line: &TagLine| {
            Diagnostic::warning(
                file,
                line.at,
                "this line is not read as a tag, so it has no effect",
            )
            .spanning(line.text.len())
            .help("start it with exactly `// +k8s:`")
        };
        self.near_misses.iter().map(warning).collect()
    }

    pub(super) fn misplaced(&self, file: &str, message: &str) -> Vec<Diagnostic> {
        let warning = |tag: &TagLine| {
            Diagnostic::warning(file, tag.at, message)
                .spanning(tag.text.len())
                .help("put it on a line of its own, directly above a type or an exported field")
        };
        self.markers.iter().filter(|tag| is_validation_tag(&tag.text)).map(warning).collect()
    }

    /// The paths that a type with this comment serves, or none if that is `/` alone. A type that
    /// names no subresource takes those of its `package`.
    pub(super) fn subresources(
        &self,
        package: &Self,
        file: &str,
    ) -> Result<Vec<String>, Diagnostic> {
        let names_any = self.has("k8s:isSubresource") || self.has("k8s:supportsSubresource");
        let comment = if names_any { self } else { package };
        let mut own = comment.values("k8s:isSubresource");
        let main = own.next().map_or("/", |(_, path)| path);
        if let Some((again, _)) = own.next() {
            let file = again.file.as_deref().unwrap_or(file);
            return Err(Diagnostic::error(file, again.at, "a type can be only one subresource")
                .spanning(again.text.len())
                .help("name further ones with +k8s:supportsSubresource"));
        }
        let supported = comment.values("k8s:supportsSubresource").map(|(_, path)| path);
        let mut paths: Vec<_> = supported.chain([main]).map(str::to_owned).collect();
        paths.sort();
        paths.dedup();
        Ok(if paths == ["/"] { Vec::new() } else { paths })
    }
}

/// Whether a marker is meant as a validation tag. Unknown names are, so that typos get reported.
///
/// Validation tags are single words in lowerCamel. A name with a `-` or a `:` belongs to another
/// generator, unless it is one of ours badly punctuated, such as `max-length` or `maximum:5`.
pub(super) fn is_validation_tag(text: &str) -> bool {
    let Some(name) = name(text).strip_prefix("k8s:") else { return false };
    if !name.contains(['-', ':']) {
        return !GENERATOR_TAGS.contains(&name) && !OTHER_PLAIN_TAGS.contains(&name);
    }
    let word = name.split(':').next().unwrap_or_default().replace('-', "");
    tags::ALL.iter().any(|def| def.name.eq_ignore_ascii_case(&word))
        || (name.starts_with("validation-gen") && !GENERATOR_TAGS.contains(&name))
}

/// Whether comment text is a whole validation tag but for how it starts, as after `///` or with no
/// `+`. A tag behind a second `//` has been commented out on purpose.
pub(super) fn is_near_miss(text: &str) -> bool {
    let bare = text.trim_start_matches([' ', '\t', '/', '*', '!', '+']);
    let Some((prefix, rest)) = bare.split_at_checked("k8s:".len()) else { return false };
    if !prefix.eq_ignore_ascii_case("k8s:") || text.starts_with("+k8s:") || text.starts_with("//") {
        return false;
    }
    let mended = format!("+k8s:{}", rest.trim_end());
    tags::find(syntax::outermost_name(&mended)).is_some() && syntax::parse(&mended).is_ok()
}

fn name(marker: &str) -> &str {
    let rest = marker.strip_prefix('+').unwrap_or_default();
    rest.split(|c: char| !c.is_alphanumeric() && !"_.-:".contains(c)).next().unwrap_or_default()
}
