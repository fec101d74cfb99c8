//! Overlays: YAML files that add tags to types without touching their source.
//!
//! ```yaml
//! k8s.io/api/apps/v1.DeploymentSpec:
//!   replicas: ["+k8s:maximum=50"]
//! k8s.io/api/core/v1.Protocol: ["+k8s:enum"]
//! ```

use std::path::Path;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::compile::tags;
use crate::pack::diagnostic::TAG_PREFIX;
use crate::pack::ir::{Pack, Position, TagLine};
use crate::pack::suggest::closest;
use crate::pack::syntax;
use crate::{Diagnostic, Diagnostics};

/// Types hold fields, which hold lists of tags.
const MAX_DEPTH: usize = 3;

#[derive(Clone)]
struct Node {
    at: Position,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
    /// An index into the anchored nodes.
    Alias(usize),
}

/// Adds the tags in the file at `path` to `pack`.
pub(super) fn apply(pack: &mut Pack, path: &Path) -> Result<(), Diagnostics> {
    let file = &path.display().to_string();
    let no_tags = || Diagnostic::in_file(path, "the overlay holds no tags");
    let source = super::read_text(path)?;
    // It may be a Secret that was given by mistake, and other errors would name parts of it.
    if !source.contains(TAG_PREFIX) {
        return Err(no_tags().into());
    }
    let (documents, anchored) = parse(file, &source)?;
    let mut overlay = Overlay { file, anchored: &anchored, errors: Vec::new(), added: 0 };
    for document in &documents {
        for (name, at, body) in
            overlay.entries(document, "a mapping from type names to their fields")
        {
            overlay.add_to_type(pack, name, at, body);
        }
    }
    if overlay.added == 0 && overlay.errors.is_empty() {
        overlay.errors.push(no_tags());
    }
    Diagnostics::from(overlay.errors).into_result().map(drop)
}

/// The documents, and each node that has an anchor.
fn parse(file: &str, source: &str) -> Result<(Vec<Node>, Vec<Node>), Diagnostic> {
    let line_starts: Vec<_> =
        [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let position = |marker: &granit_parser::Marker| {
        let start = line_starts.get(marker.line().saturating_sub(1));
        let column = marker.byte_offset().zip(start).and_then(|(at, &start)| at.checked_sub(start));
        Position(marker.line() as u32, column.unwrap_or(marker.col()) as u32 + 1)
    };
    let (mut documents, mut anchored) = (Vec::new(), Vec::new());
    let mut open = Vec::<(Node, usize)>::new();
    for event in Parser::new_from_str(source) {
        let (event, span) =
            event.map_err(|e| Diagnostic::error(file, position(e.marker()), e.info()))?;
        let mut at = position(&span.start);
        let (value, anchor) = match event {
            Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == MAX_DEPTH => {
                let error =
                    Diagnostic::error(file, at, "an overlay names types, their fields, and tags");
                return Err(error.help("give a nested field's own type an entry"));
            }
            Event::SequenceStart { anchor_id, .. } => {
                open.push((Node { at, value: Value::List(Vec::new()) }, anchor_id));
                continue;
            }
            Event::MappingStart { anchor_id, .. } => {
                open.push((Node { at, value: Value::Map(Vec::new()) }, anchor_id));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some((node, anchor)) = open.pop() else { continue };
                at = node.at;
                (node.value, anchor)
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, anchor_id, .. }
                if matches!(&*value, "" | "~" | "null") =>
            {
                (Value::Null, anchor_id)
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                at.1 += u32::from(matches!(
                    style,
                    ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }
                ));
                (Value::Text(value.into_owned()), anchor_id)
            }
            Event::Alias { anchor_id, .. } => (Value::Alias(anchor_id), 0),
            _ => continue,
        };
        let node = Node { at, value };
        if anchor > 0 {
            anchored.resize(anchored.len().max(anchor + 1), Node { at, value: Value::Null });
            anchored[anchor] = node.clone();
        }
        match open.last_mut() {
            Some((Node { value: Value::List(items) | Value::Map(items), .. }, _)) => {
                items.push(node)
            }
            _ => documents.push(node),
        }
    }
    Ok((documents, anchored))
}

struct Overlay<'a> {
    file: &'a str,
    anchored: &'a [Node],
    errors: Vec<Diagnostic>,
    added: usize,
}

impl<'a> Overlay<'a> {
    fn value(&self, node: &'a Node) -> &'a Value {
        match node.value {
            Value::Alias(anchor) => {
                self.anchored.get(anchor).map_or(&node.value, |target| &target.value)
            }
            _ => &node.value,
        }
    }

    fn expected(&mut self, node: &Node, what: &str) {
        self.errors.push(Diagnostic::error(self.file, node.at, format!("expected {what}")));
    }

    fn entries(&mut self, node: &'a Node, what: &str) -> Vec<(&'a str, Position, &'a Node)> {
        let mut entries = Vec::new();
        match self.value(node) {
            Value::Null => {}
            Value::Map(items) => {
                for [key, value] in items.as_chunks().0 {
                    match self.value(key) {
                        Value::Text(name) => entries.push((name.as_str(), key.at, value)),
                        _ => self.expected(key, "a name"),
                    }
                }
            }
            _ => self.expected(node, what),
        }
        entries
    }

    fn add_to_type(&mut self, pack: &mut Pack, name: &str, at: Position, body: &'a Node) {
        let full = match pack.find_type(name) {
            Ok(full) => full.to_owned(),
            Err(error) => {
                return self.errors.push(Diagnostic {
                    file: self.file.to_owned(),
                    at,
                    len: name.len(),
                    ..error
                });
            }
        };
        let Some(def) = pack.types.get_mut(&full) else { return };
        (def.imported, def.foreign) = (false, false);
        if !matches!(self.value(body), Value::Map(_)) {
            return def.tags.extend(self.tags(body));
        }
        for (name, at, tags) in self.entries(body, "fields") {
            let tags = self.tags(tags);
            let spellings = |field: &crate::pack::ir::FieldDef| {
                [&field.json, &field.json_alias, &field.name].map(|s| s == name)
            };
            let index =
                (0..3).find_map(|way| def.fields.iter().position(|field| spellings(field)[way]));
            if let Some(index) = index {
                def.fields[index].tags.extend(tags);
                continue;
            }
            let mut error =
                Diagnostic::error(self.file, at, format!("{full} has no field `{name}`"));
            let similar = closest(name, def.fields.iter().map(|field| field.json.as_str()));
            error.help = similar.map(|similar| format!("did you mean `{similar}`?"));
            self.errors.push(error.spanning(name.len()));
        }
    }

    /// A tag or a list of tags.
    fn tags(&mut self, node: &'a Node) -> Vec<TagLine> {
        let items = match self.value(node) {
            Value::Null => &[],
            Value::List(items) => &items[..],
            _ => std::slice::from_ref(node),
        };
        let mut tags = Vec::new();
        for item in items {
            match self.value(item) {
                Value::Text(text) if text.trim().starts_with(TAG_PREFIX) => {
                    // A source file may hold other generators' tags, but an overlay has only ours.
                    let name = syntax::outermost_name(text.trim());
                    if tags::find(name).is_none() {
                        let problem = tags::unknown(name);
                        let error = Diagnostic::error(self.file, item.at, problem.message);
                        self.errors.push(
                            Diagnostic { help: problem.help, ..error }.spanning(name.len() + 1),
                        );
                        continue;
                    }
                    let file = Some(self.file.to_owned());
                    tags.push(TagLine {
                        text: text.trim().to_owned(),
                        at: item.at,
                        file,
                        overlay: true,
                    });
                }
                _ => self.expected(item, "a tag in quotes, such as \"+k8s:maximum=50\""),
            }
        }
        self.added += tags.len();
        tags
    }
}
