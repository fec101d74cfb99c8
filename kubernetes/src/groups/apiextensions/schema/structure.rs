//! What makes a schema structural: it gives every field a type, and its junctors only restrict values.

use dv_compiler::crd::syntax::is_pattern;

use super::keywords::exactly;
use super::tree::{Edge, Tree};
use crate::language::{Handle, Invalid, Node, Required, Rows, Scope, Selector, Table};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// A schema outside any junctor.
fn outer_schema(t: &Table<'_>) {
    pattern(t);
    t.field("type")
        .required()
        .unless(t.has("{x-kubernetes-int-or-string,x-kubernetes-preserve-unknown-fields}"))
        .because("must be set, unless the value is int-or-string or keeps unknown fields");
    t.when(t.is("type", "array") & !t.has("items.Schema"), |t| {
        t.field("items").refuse(Required, "must be a schema for an array");
    });
    t.fields([PRESERVES, EMBEDDED], |f| {
        f.forbidden().reported_as(Invalid).when(t.has(INT_OR_STRING))
    });
    t.stop_if(!t.has(EMBEDDED));
    exactly(t, "type", "object", "must be object for an embedded resource");
    t.field("additionalProperties").forbidden().because("must not be set for an embedded resource");
    t.field("properties")
        .required()
        .unless(t.has(PRESERVES))
        .because("must be set for an embedded resource, unless it keeps unknown fields");
}

fn root(t: &Table<'_>) {
    t.field("type").optional().one_of(["object"]).reported_as(Invalid);
    t.field("additionalProperties").forbidden().because("must not be set at the root");
}

/// A schema within a junctor.
fn nested_schema(t: &Table<'_>) {
    const WHY: &str = "must not be set within allOf, anyOf, oneOf or not";
    let generic = ["type", "default", "title", "description", "nullable"];
    let merging = ["x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type"];
    let others = [PRESERVES, EMBEDDED, INT_OR_STRING, "x-kubernetes-validations"];
    pattern(t);
    t.fields(generic.into_iter().chain(merging).chain(others), |f| f.forbidden().because(WHY));
    t.field("additionalProperties")
        .forbidden()
        .when(t.has("additionalProperties.{Allows,Schema}"))
        .because(WHY);
    t.field("properties").optional().rule("must not have metadata", |properties| {
        Some(properties.entry("metadata")).filter(Node::is_set).inspect(|it| it.forbidden(WHY));
    });
}

fn pattern(t: &Table<'_>) {
    t.field("pattern").optional().rule("must be a regular expression", |it| match is_pattern(it.text()) {
        Some(true) => {}
        Some(false) => it.invalid("must be a regular expression in Go's syntax, which has no lookaround or backreferences"),
        None => it.unchecked("a pattern is past the limit of 1.1 million steps or of 1,000 Unicode classes"),
    });
}

pub(super) struct Structure {
    tree: Tree,
    outer_schema: Rows,
    root: Rows,
    nested_schema: Rows,
    /// The keywords that say something, apart from `type`, `default` and the kinds of properties.
    telling: Selector,
    /// Those that count from 1.36 on.
    illustrations: Option<Selector>,
    /// Those that count even if they are empty.
    lists: [Handle; 3],
    allows_values: Handle,
}

impl Structure {
    pub(super) fn new(schema: Scope<'_>, tree: Tree) -> Self {
        Self {
            tree,
            outer_schema: schema.table(outer_schema),
            root: schema.table(root),
            nested_schema: schema.table(nested_schema),
            telling: schema.select(
                "{description,title,nullable,format,maximum,exclusiveMaximum,\
                 minimum,exclusiveMinimum,maxLength,minLength,pattern,maxItems,minItems,uniqueItems,\
                 multipleOf,enum,maxProperties,minProperties,allOf,oneOf,anyOf,not,\
                 x-kubernetes-preserve-unknown-fields,x-kubernetes-embedded-resource,\
                 x-kubernetes-int-or-string,x-kubernetes-list-type,x-kubernetes-map-type}",
            ),
            illustrations: schema.since(36).then(|| schema.select("{externalDocs,example}")),
            lists: ["required", "x-kubernetes-list-map-keys", "x-kubernetes-validations"]
                .map(|name| schema.handle(name)),
            allows_values: schema.handle("additionalProperties.Allows"),
        }
    }

    /// The schema must be [expressible](Tree::is_expressible).
    pub(super) fn judge(&self, root: &Node<'_, '_>) {
        self.root.run(root);
        self.meta_types(root);
        self.tree.property(root, "metadata", |metadata| self.root_metadata(metadata));
        self.walk(root, true);
        // The server asks this of the root's junctors only.
        self.tree.junctors(root, |_, nested| self.covers(root, nested));
    }

    fn walk(&self, schema: &Node<'_, '_>, is_root: bool) {
        let tree = &self.tree;
        self.outer_schema.run(schema);
        if !is_root && schema.get(tree.is_resource) {
            self.meta_types(schema);
        }
        tree.parts(schema, |_, part| self.walk(part, false));
        // The long form of int-or-string may be the `anyOf`, or that of the first of `allOf`.
        let spells_union = |it: &Node<'_, '_>| self.is_int_or_string(&it.at(tree.any_of));
        tree.junctors(schema, |edge, nested| match edge {
            Edge::AnyOf if spells_union(schema) => {}
            Edge::AllOf => self.walk_nested(nested, nested.index() == 0 && spells_union(nested)),
            _ => self.walk_nested(nested, false),
        });
    }

    fn walk_nested(&self, schema: &Node<'_, '_>, skips_any_of: bool) {
        self.nested_schema.run(schema);
        self.tree.children(schema, &mut |edge, child| match edge {
            Edge::Values => {}
            Edge::AnyOf if skips_any_of => {}
            _ => self.walk_nested(child, false),
        });
    }

    fn is_int_or_string(&self, any_of: &Node<'_, '_>) -> bool {
        let tree = &self.tree;
        any_of.count() == 2
            && any_of.each().zip([&b"integer"[..], b"string"]).all(|(it, type_)| {
                it.get(tree.type_) == type_
                    && !self.says_more(&it)
                    && !it.has(tree.default)
                    && !it.has(self.allows_values)
                    && it.get(tree.properties).is_nil()
            })
    }

    fn says_more(&self, schema: &Node<'_, '_>) -> bool {
        self.illustrations.iter().chain([&self.telling]).any(|it| it.any(schema, |_| true))
            || self.lists.iter().any(|list| !schema.get(*list).is_nil())
            || !self.tree.items.value(schema.value).is_nil()
    }

    fn meta_types(&self, resource: &Node<'_, '_>) {
        let members = [
            ("apiVersion", "string", "must be string"),
            ("kind", "string", "must be string"),
            ("metadata", "object", "must be object"),
        ];
        for (name, type_, detail) in members {
            self.tree.property(resource, name, |member| {
                if member.get(self.tree.type_) != type_.as_bytes() {
                    member.at(self.tree.type_).invalid(detail);
                }
            });
        }
    }

    fn root_metadata(&self, metadata: &Node<'_, '_>) {
        let mut names = metadata.items(self.tree.properties).map(|it| it.key());
        if self.says_more(metadata)
            || metadata.has(self.tree.values.outer)
            || names.any(|name| !matches!(name, "name" | "generateName"))
        {
            metadata.forbidden("must have only a type, and the properties name and generateName");
        }
    }

    /// Every field and item that `nested` restricts is one that `schema` describes.
    fn covers<'a>(&self, schema: &Node<'_, 'a>, nested: &Node<'_, 'a>) {
        const WHY: &str = "must be set, since allOf, anyOf, oneOf or not restricts it";
        let tree = &self.tree;
        tree.junctors(nested, |_, inner| self.covers(schema, inner));
        tree.items.visit(nested, |inner| {
            if tree.items.visit(schema, |items| self.covers(items, inner)).is_none() {
                schema.at(tree.items.outer).required(WHY);
            }
        });
        for inner in nested.items(tree.properties) {
            if tree.property(schema, inner.key(), |it| self.covers(it, &inner)).is_none() {
                schema.at(tree.properties).entry(inner.key()).required(WHY);
            }
        }
    }
}
