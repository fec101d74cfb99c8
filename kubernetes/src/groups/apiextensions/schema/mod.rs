//! The OpenAPI schema of a definition's version.
//!
//! A schema holds schemas, so its tables are run by walks. As in the server, each stage may hold
//! back the next: defaults are checked only in a structural schema, and CEL rules only after those.

mod defaults;
mod field_path;
mod keywords;
mod structure;
mod tree;
mod validations;

use std::cell::OnceCell;

use self::defaults::Defaults;
use self::keywords::Keywords;
use self::structure::Structure;
use self::tree::Tree;
use crate::language::{Invalid, Node, Rows, Scope, Selector, Table, Value};

/// What is asked of a definition's schemas. An update is let off each rule that the old ones broke.
pub(super) struct Demands<'a> {
    pub(super) has_defaults: bool,
    structure: bool,
    known_types: bool,
    atomic_sets: bool,
    present_keys: bool,
    old_roots: &'a [Value<'a>],
    pruned_defaults: OnceCell<bool>,
}

/// The rules of schemas.
pub(super) struct Schemas {
    tree: Tree,
    root: Rows,
    root_with_status: Rows,
    /// The keywords that only a structural schema may have, apart from `default`.
    extensions: Selector,
    keywords: Keywords,
    structure: Structure,
    defaults: Defaults,
}

impl Schemas {
    /// `schema` is the scope of a `JSONSchemaProps`.
    pub(super) fn new(schema: Scope<'_>) -> Self {
        let tree = Tree::new(schema);
        Self {
            tree,
            root: schema.table(|t| {
                _ = t.field("nullable").forbidden().because("must not be true at the root")
            }),
            root_with_status: schema.table(root_with_status),
            extensions: schema.select(
                "{x-kubernetes-embedded-resource,x-kubernetes-preserve-unknown-fields,\
                 x-kubernetes-int-or-string,x-kubernetes-list-map-keys,x-kubernetes-list-type,\
                 x-kubernetes-validations}",
            ),
            keywords: Keywords::new(schema, tree),
            structure: Structure::new(schema, tree),
            defaults: Defaults::new(schema, tree),
        }
    }

    /// `preserves` says that the definition keeps unknown fields, as only those from before 1.22 do.
    pub(super) fn demands<'a>(
        &self,
        spec: &Node<'_, 'a>,
        roots: &'a [Value<'a>],
        old_roots: &'a [Value<'a>],
        preserves: bool,
    ) -> Demands<'a> {
        let Self { tree, keywords, .. } = self;
        let uses = |test: &dyn Fn(&Node<'_, 'a>) -> bool| {
            roots.iter().any(|root| tree.any(&detached(spec, root), test))
        };
        let met = |rule: &dyn Fn(&Node<'_, 'a>)| {
            let breaks =
                |root: &'a Value<'a>| detached(spec, root).would_fail(|it| tree.for_all(it, rule));
            !old_roots.iter().any(breaks)
        };
        let has_defaults = preserves && uses(&|it| it.has(tree.default));
        Demands {
            has_defaults,
            structure: !preserves
                || has_defaults
                || uses(&|it| self.extensions.any(it, |_| true))
                || old_roots.iter().all(|root| self.is_structural(&detached(spec, root))),
            known_types: met(&|it| keywords.known_type.run(it)),
            atomic_sets: met(&|it| keywords.atomic_set(it)),
            present_keys: met(&|it| keywords.present_keys(it)),
            old_roots,
            pruned_defaults: OnceCell::new(),
        }
    }

    fn is_structural(&self, root: &Node<'_, '_>) -> bool {
        self.tree.is_expressible(root) && !root.would_fail(|it| self.structure.judge(it))
    }

    pub(super) fn judge<'a>(&self, root: &Node<'_, 'a>, demands: &Demands<'a>, has_status: bool) {
        let faults = || root.cx.faults.get();
        let start = faults();
        if has_status {
            self.root_with_status.run(root);
        }
        self.root.run(root);

        let before_structure = faults();
        let is_expressible = self.tree.is_expressible(root);
        if demands.structure && is_expressible {
            self.structure.judge(root);
            if faults() == before_structure {
                self.defaults.judge(root, &|| self.wants_pruned_defaults(root, demands));
            }
        }
        let is_sound = demands.structure && is_expressible && faults() == before_structure;
        self.keywords.judge(root, demands, is_sound);
        if demands.structure && !is_expressible && faults() == start {
            root.invalid("must not use $schema, here or below");
        }
    }

    fn wants_pruned_defaults<'a>(&self, near: &Node<'_, 'a>, demands: &Demands<'a>) -> bool {
        *demands.pruned_defaults.get_or_init(|| {
            let mut old_roots = demands.old_roots.iter().map(|root| detached(near, root));
            !old_roots.any(|root| self.is_structural(&root) && self.defaults.has_unpruned(&root))
        })
    }

    /// Even a definition that may keep a schema that is not structural cannot select from any.
    pub(super) fn judge_selectable(&self, root: &Node<'_, '_>) {
        if !self.tree.is_expressible(root) {
            root.invalid("must have only supported keywords for its fields to be selectable");
        }
    }

    /// Judges the path of a selectable field, and tells whether it names a field at all.
    pub(super) fn judge_selected<'a>(&self, path: &Node<'_, 'a>, root: Value<'a>) -> bool {
        let Some(target) = field_path::resolve(&self.tree, path, root, false) else {
            path.invalid("must name a field of the schema, such as '.spec.color'");
            return false;
        };
        let type_ = self.tree.type_.scanned(&target).as_str();
        if path.text().split('.').nth(1) == Some("metadata") && self.tree.lists_properties(&root) {
            path.invalid("must not name a field of the metadata");
        } else if !matches!(type_, Some(b"string" | b"boolean" | b"integer")) {
            path.invalid("must name a string, a boolean or an integer");
        }
        true
    }
}

/// A node for a schema that is only asked about, so that its path does not matter.
fn detached<'p, 'a>(near: &Node<'p, 'a>, root: &'a Value<'a>) -> Node<'p, 'a> {
    Node::root(near.cx, root, &Value::Nil)
}

/// The status is checked apart from the rest, so the root may have no rule that could relate them.
fn root_with_status(t: &Table<'_>) {
    const DETAIL: &str = "must have no junctor, default, enum, additionalProperties or other \
                          keyword about the whole object when there is a status subresource";
    let is_present = |path| {
        let field = t.handle(path);
        t.test("a keyword is present", move |it| !it.get(field).is_nil())
    };
    let mut has_other = t.has(
        "{nullable,default,maxProperties,minProperties,not,additionalProperties,additionalItems,\
         x-kubernetes-embedded-resource,x-kubernetes-int-or-string,x-kubernetes-list-type,\
         x-kubernetes-map-type}",
    );
    let lists = ["enum", "allOf", "oneOf", "anyOf", "x-kubernetes-list-map-keys"];
    for path in lists.into_iter().chain(["patternProperties", "dependencies", "definitions"]) {
        has_other = has_other | is_present(path);
    }
    t.here().refuse(Invalid, DETAIL).when(t.has("{id,$schema,$ref}"));
    t.then();
    t.field("type").optional().one_of(["object"]).reported_as(Invalid);
    t.then();
    t.here().refuse(Invalid, DETAIL).when(has_other);
}
