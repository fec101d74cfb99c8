//! The marker lines of a comment, and which of them concern validation.

use crate::Diagnostic;
use crate::ir::{FieldDefault, Position, TagLine};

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

/// How the `+k8s:` tags of Kubernetes' other generators begin.
const OTHER_GENERATORS: [&str; 11] = [
    "client-gen",
    "conversion-",
    "deepcopy-gen",
    "defaulter-gen",
    "deprecated",
    "openapi-",
    "prerelease-lifecycle-gen",
    "protobuf-gen",
    "register-gen",
    "applyconfiguration-gen",
    "validation:",
];

/// A comment, reduced to its lines that start with `+`.
#[derive(Clone, Debug, Default)]
pub(super) struct Comment {
    pub(super) markers: Vec<TagLine>,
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
        if text.starts_with('+') {
            let at = Position(at.0, at.1 + (line.len() - text.len()) as u32);
            self.markers.push(TagLine {
                text: text.trim_end().to_owned(),
                at,
                file: None,
                overlay: false,
            });
        } else {
            self.prose |= !text.trim_end().is_empty();
        }
    }

    /// The lines that belong in the IR.
    pub(super) fn tags(&self) -> Vec<TagLine> {
        let kept = |tag: &&TagLine| {
            is_validation_tag(&tag.text)
                || matches!(name(&tag.text), "default" | "listType" | "listMapKey")
        };
        self.markers.iter().filter(kept).cloned().collect()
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
pub(super) fn is_validation_tag(text: &str) -> bool {
    name(text).strip_prefix("k8s:").is_some_and(|name| {
        !GENERATOR_TAGS.contains(&name) && !OTHER_GENERATORS.iter().any(|g| name.starts_with(g))
    })
}

fn name(marker: &str) -> &str {
    let rest = marker.strip_prefix('+').unwrap_or_default();
    rest.split(|c: char| !c.is_alphanumeric() && !"_.-:".contains(c)).next().unwrap_or_default()
}
