//! What every schema must meet, structural or not: the keywords that it may use, and list and map types.

use super::Demands;
use super::tree::{Edge, Tree};
use super::validations::{Sight, Validations};
use crate::language::{Bytes, Flag, Forbidden, Handle, Invalid, Node, Rows, Scope, Table};

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

fn any_schema(t: &Table<'_>) {
    t.fields(["id", "$ref", "definitions", "patternProperties", "additionalItems"], |f| {
        f.forbidden().because("is not supported")
    });
    t.field("dependencies")
        .holds("is not supported", |it| it.value.is_nil())
        .reported_as(Forbidden);
    t.field("uniqueItems").forbidden().because("is not supported; use x-kubernetes-list-type: set");
    t.field("type")
        .holds("must not be null; use nullable", |it| it.bytes() != b"null")
        .reported_as(Forbidden);
    t.field("items")
        .only_if(t.has("items.JSONSchemas"))
        .forbidden()
        .because("must be one schema, not a list");
    t.field("additionalProperties")
        .only_if(t.has("properties"))
        .forbidden()
        .when(t.has("additionalProperties.Schema") | !t.has("additionalProperties.Allows"))
        .because("must be true or unset beside properties");
    t.field("x-kubernetes-preserve-unknown-fields").holds("must be true or unset", |it| it.flag());
    t.when(t.has(MAP_TYPE), |t| {
        t.field(MAP_TYPE).one_of(["atomic", "granular"]);
        exactly(t, "type", "object", "must be object for an x-kubernetes-map-type");
    });
    t.when(t.has(LIST_KEYS), |t| exactly(t, LIST_TYPE, "map", "must be map for there to be keys"));
    t.stop_if(!t.has(LIST_TYPE));
    t.field(LIST_TYPE).one_of(["atomic", "map", "set"]);
    exactly(t, "type", "array", "must be array for an x-kubernetes-list-type");
    t.stop_if(!t.is(LIST_TYPE, "map"));
    t.field(LIST_KEYS).required().because("must be set for a list of type map");
    t.field("items")
        .required()
        .refuse(Invalid, "must be one schema for a list of type map")
        .unless(t.has("items.Schema"));
}

/// The field is set, and to this value.
#[track_caller]
pub(super) fn exactly(t: &Table<'_>, field: &'static str, value: &'static str, why: &'static str) {
    t.field(field).required().because(why).one_of([value]).reported_as(Invalid).because(why);
}

fn set_item(t: &Table<'_>) {
    const WHY: &str = "must be atomic in the items of a set";
    t.field(LIST_TYPE)
        .only_if(t.is("type", "array"))
        .one_of(["atomic"])
        .reported_as(Invalid)
        .because(WHY);
    t.field(MAP_TYPE).refuse(Invalid, WHY).when(t.is("type", "object") & !t.is(MAP_TYPE, "atomic"));
}

/// What the schemas around one decide about it.
#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    is_root: bool,
    /// It describes a part of a resource's `apiVersion`, `kind` or `metadata`.
    is_in_metadata: bool,
    forbids_default: bool,
    /// A new value here cannot be paired with an old one.
    is_unpaired: bool,
    /// The server gets as far as compiling the rules here.
    compiles_rules: bool,
    sight: Sight<'a>,
}

pub(super) struct Keywords {
    tree: Tree,
    any_schema: Rows,
    pub(super) known_type: Rows,
    set_item: Rows,
    validations: Validations,
    list_type: Handle<Bytes>,
    list_keys: Handle,
    map_type: Handle<Bytes>,
    nullable: Handle<Flag>,
    required: Handle,
}

impl Keywords {
    pub(super) fn new(schema: Scope<'_>, tree: Tree) -> Self {
        let types = ["array", "boolean", "integer", "number", "object", "string"];
        Self {
            tree,
            any_schema: schema.table(any_schema),
            known_type: schema.table(|t| _ = t.field("type").optional().one_of(types)),
            set_item: schema.table(set_item),
            validations: Validations::new(schema, tree),
            list_type: schema.bytes(LIST_TYPE),
            list_keys: schema.handle(LIST_KEYS),
            map_type: schema.bytes(MAP_TYPE),
            nullable: schema.flag("nullable"),
            required: schema.handle("required"),
        }
    }

    pub(super) fn judge(&self, root: &Node<'_, '_>, demands: &Demands<'_>, compiles_rules: bool) {
        let sight = self.validations.sight(root, Sight::Unasked, false);
        self.walk(
            root,
            demands,
            Surroundings { is_root: true, compiles_rules, sight, ..Surroundings::default() },
        );
    }

    /// Tells whether nothing is wrong here or below, apart from CEL expressions.
    fn walk<'a>(
        &self,
        schema: &Node<'_, 'a>,
        demands: &Demands<'_>,
        place: Surroundings<'a>,
    ) -> bool {
        let start = schema.cx.faults.get();
        self.judge_own(schema, demands, place);
        let mut is_sound = schema.cx.faults.get() == start;
        self.tree.children(schema, &mut |edge, child| {
            if edge != Edge::Unseen {
                is_sound &= self.walk(child, demands, self.below(schema, place, edge, child));
            }
        });
        if is_sound && place.compiles_rules {
            self.validations.judge_expressions(schema, place.sight, place.is_unpaired);
        }
        is_sound
    }

    fn below<'a>(
        &self,
        schema: &Node<'_, 'a>,
        outer: Surroundings<'a>,
        edge: Edge,
        child: &Node<'_, 'a>,
    ) -> Surroundings<'a> {
        let sight = self.validations.sight(child, outer.sight, edge != Edge::Property);
        let mut place = Surroundings { is_root: false, sight, ..outer };
        match edge {
            Edge::Property => {
                let is_meta = (outer.is_root || schema.get(self.tree.is_resource))
                    && matches!(child.key(), "apiVersion" | "kind" | "metadata");
                place.is_in_metadata |= is_meta;
                place.forbids_default |= is_meta && outer.is_root;
                place.is_unpaired |=
                    !matches!(schema.opt(self.map_type), None | Some(b"atomic" | b"granular"));
            }
            Edge::Values => place.forbids_default |= outer.is_in_metadata,
            Edge::Items => place.is_unpaired |= schema.get(self.list_type) != b"map",
            _ => place.compiles_rules = false,
        }
        place
    }

    fn judge_own(&self, schema: &Node<'_, '_>, demands: &Demands<'_>, place: Surroundings<'_>) {
        let tree = &self.tree;
        self.any_schema.run(schema);
        self.validations.judge(schema);
        if demands.known_types {
            self.known_type.run(schema);
        }
        if place.forbids_default && schema.has(tree.default) {
            schema.at(tree.default).forbidden("must not be set in this part of the metadata");
        }
        if place.is_in_metadata && schema.get(tree.is_resource) {
            schema.at(tree.is_resource).forbidden("must not be set within the metadata");
        }
        if schema.has(self.list_type) {
            self.scalar_keys(schema);
            if demands.atomic_sets && schema.get(tree.type_) == b"array" {
                self.atomic_set(schema);
            }
            if demands.present_keys {
                self.present_keys(schema);
            }
        }
    }

    pub(super) fn atomic_set(&self, list: &Node<'_, '_>) {
        if list.get(self.list_type) == b"set" {
            self.tree.items.visit(list, |item| self.set_item.run(item));
        }
    }

    /// The items of a map list are objects, and its keys are distinct scalars of theirs.
    fn scalar_keys(&self, list: &Node<'_, '_>) {
        let (tree, keys) = (&self.tree, list.at(self.list_keys));
        if list.get(self.list_type) != b"map" {
            return;
        }
        tree.items.visit(list, |item| {
            if item.get(tree.type_) != b"object" {
                return item.at(tree.type_).invalid("must be object in a list of type map");
            }
            let mut seen = list.new_set();
            for name in keys.each().map(|key| key.text()) {
                let found = tree.property(item, name, |key| {
                    if matches!(key.get(tree.type_), b"array" | b"object") {
                        key.at(tree.type_).invalid("must be a scalar type for a key of the list");
                    }
                });
                if !seen.insert(name) || found.is_none() {
                    keys.invalid("must name distinct properties of the items");
                }
            }
        });
    }

    /// Whatever tells the items of a set or a map list apart is always there.
    pub(super) fn present_keys(&self, list: &Node<'_, '_>) {
        let (tree, list_type) = (&self.tree, list.get(self.list_type));
        if !matches!(list_type, b"map" | b"set") {
            return;
        }
        let not_null = |schema: &Node<'_, '_>| {
            if schema.get(self.nullable) {
                schema.at(self.nullable).forbidden("must not be true for what identifies an item");
            }
        };
        tree.items.visit(list, |item| {
            not_null(item);
            let mut required = list.new_set();
            required.extend(item.items(self.required).map(|name| name.text()));
            for name in
                list.items(self.list_keys).filter(|_| list_type == b"map").map(|it| it.text())
            {
                tree.property(item, name, |key| {
                    not_null(key);
                    if !key.has(tree.default) && !required.contains(name) {
                        key.at(tree.default).required("must be set for a key that is not required");
                    }
                });
            }
        });
    }
}
