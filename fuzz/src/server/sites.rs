//! The places in a JSON object, each with the shape that the pack gives it.

use std::collections::HashMap;

use dv_compiler::ir::Pack;
use serde_json::Value;

use crate::generate::{Field, Form, ShapeId, Shapes, Special};

/// The server's handlers deal with these, before any rule.
const LEFT_ALONE: &[&str] = &["managedFields", "resourceVersion", "selfLink"];

/// A pack's shapes as JSON sees them: no pointers and no inlined structs.
pub(super) struct Schema {
    shapes: Shapes,
    fields: Vec<Vec<Member>>,
    by_name: Vec<HashMap<String, usize>>,
}

/// A field, or the items of one.
#[derive(Clone, Debug, Default)]
pub(super) struct Member {
    pub(super) name: String,
    /// The numbers that its tags mention.
    pub(super) limits: Vec<i64>,
    pub(super) shape: ShapeId,
}

/// A value that an object holds.
pub(super) struct Site<'s> {
    /// A JSON pointer to it.
    pub(super) pointer: String,
    /// The nearest field at or above it.
    pub(super) member: &'s Member,
    pub(super) shape: ShapeId,
}

impl Schema {
    pub(super) fn new(pack: &Pack) -> Self {
        let mut schema = Self { shapes: Shapes::new(pack), fields: vec![], by_name: vec![] };
        for shape in 0..schema.shapes.table.len() {
            let members = schema.flatten(shape);
            schema
                .by_name
                .push(members.iter().map(|member| member.name.clone()).zip(0..).collect());
            schema.fields.push(members);
        }
        schema
    }

    fn flatten(&self, shape: ShapeId) -> Vec<Member> {
        let Form::Struct { fields, .. } = self.form(shape) else { return Vec::new() };
        let members = |field: &Field| match (&*field.json, self.resolve(field.shape)) {
            ("", shape) => self.flatten(shape),
            (name, _) if LEFT_ALONE.contains(&name) => vec![],
            (name, shape) => {
                vec![Member { name: name.into(), limits: field.hints.numbers.clone(), shape }]
            }
        };
        fields.iter().flat_map(members).collect()
    }

    pub(super) fn named(&self, name: &str) -> Option<ShapeId> {
        self.shapes.named.get(name).copied()
    }

    /// Looks through pointers, and through the unions in which a CRD nests its schemas.
    pub(super) fn resolve(&self, shape: ShapeId) -> ShapeId {
        // 1.38 moves the type to another module.
        let schema = |module| {
            self.named(&format!("k8s.io/{module}/pkg/apis/apiextensions/v1.JSONSchemaProps"))
        };
        match self.form(shape) {
            Form::Pointer(target) => self.resolve(*target),
            Form::Special(Special::SchemaOr(..)) => schema("apiextensions-apiserver")
                .or_else(|| schema("apiextensions-api"))
                .unwrap_or(shape),
            _ => shape,
        }
    }

    pub(super) fn form(&self, shape: ShapeId) -> &Form {
        &self.shapes.table[shape].form
    }

    /// The constants of a named string type.
    pub(super) fn constants(&self, shape: ShapeId) -> &[String] {
        &self.shapes.table[shape].hints.words
    }

    pub(super) fn members(&self, shape: ShapeId) -> &[Member] {
        &self.fields[shape]
    }

    /// Every value in an object, the object itself first.
    pub(super) fn sites<'s, 'v>(
        &'s self,
        root: &'s Member,
        object: &'v Value,
    ) -> Vec<(Site<'s>, &'v Value)> {
        let mut sites =
            vec![(Site { pointer: String::new(), member: root, shape: root.shape }, object)];
        let mut next = 0;
        while let Some((site, value)) = sites.get(next) {
            let (parent, outer, shape, value) =
                (site.pointer.clone(), site.member, site.shape, *value);
            let mut add = |step: &str, member, shape, value| {
                sites.push((Site { pointer: child(&parent, step), member, shape }, value));
            };
            match (self.form(shape), value) {
                (Form::Struct { .. }, Value::Object(entries)) => {
                    for (name, value) in entries {
                        if let Some(&at) = self.by_name[shape].get(name) {
                            let member = &self.fields[shape][at];
                            add(name, member, member.shape, value);
                        }
                    }
                }
                (Form::Map(_, item), Value::Object(entries)) => {
                    for (key, value) in entries.iter().take(FIRST_FEW) {
                        add(key, outer, self.resolve(*item), value);
                    }
                }
                (Form::List(item), Value::Array(items)) => {
                    for (index, value) in items.iter().take(FIRST_FEW).enumerate() {
                        add(&index.to_string(), outer, self.resolve(*item), value);
                    }
                }
                _ => {}
            }
            next += 1;
        }
        sites
    }
}

/// The items of a very long list are all alike, and should not draw every slip.
const FIRST_FEW: usize = 12;

/// The pointer to a member or an item.
pub(super) fn child(parent: &str, step: &str) -> String {
    let mut pointer = [parent, "/"].concat();
    if step.contains('/') || step.contains('~') {
        pointer += &step.replace('~', "~0").replace('/', "~1");
    } else {
        pointer += step;
    }
    pointer
}

/// Takes the value at `pointer` out of the object or list that holds it.
pub(super) fn remove(object: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, step) = pointer.rsplit_once('/')?;
    match object.pointer_mut(parent)? {
        Value::Object(entries) => entries.remove(&unescaped(step)),
        Value::Array(items) => {
            step.parse().ok().filter(|&at| at < items.len()).map(|at| items.remove(at))
        }
        _ => None,
    }
}

/// Sets the value at `pointer`, and makes the objects on the way. An index past the end appends.
pub(super) fn put(object: &mut Value, pointer: &str, value: Value) {
    let mut place = object;
    for step in pointer.split('/').skip(1) {
        place = match place {
            Value::Array(items) => {
                let at = step.parse().unwrap_or(items.len()).min(items.len());
                items.resize(items.len().max(at + 1), Value::Null);
                &mut items[at]
            }
            Value::Object(_) | Value::Null => &mut place[unescaped(step)],
            _ => return,
        };
    }
    *place = value;
}

fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
