//! The ways from a schema to the schemas within it.

use crate::language::{Bytes, Flag, Handle, Node, Scope, Value};

/// How a schema stands within another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Property,
    /// `additionalProperties`.
    Values,
    Items,
    AllOf,
    AnyOf,
    /// `oneOf` or `not`.
    OtherJunctor,
    /// In a list of `items`, `definitions` or `dependencies`, which are refused but also checked.
    Refused,
    /// In `patternProperties` or `additionalItems`, which are refused unseen.
    Unseen,
}

/// A struct of Go's that JSON does not show, and a field of it.
#[derive(Clone, Copy)]
pub(super) struct Wrapped {
    pub(super) outer: Handle,
    /// It has no name, so that it adds nothing to a path.
    inner: Handle,
}

impl Wrapped {
    fn new(schema: Scope<'_>, keyword: &'static str, index: usize) -> Self {
        let outer = schema.handle(keyword);
        let mut messages = schema.build.messages.borrow_mut();
        let shape = outer.shape(&messages).map(|shape| shape.element().unwrap_or(shape));
        let wrapper = shape.and_then(|shape| shape.message());
        Self {
            outer,
            inner: wrapper.map_or(outer, |id| Handle::of_field(&mut messages, id, index)),
        }
    }

    pub(super) fn value<'a>(&self, schema: &Value<'a>) -> &'a Value<'a> {
        self.inner.scanned(self.outer.scanned(schema))
    }

    /// Calls `action` on the field, if it is there.
    #[inline]
    pub(super) fn visit<'a, T>(
        &self,
        schema: &Node<'_, 'a>,
        action: impl FnOnce(&Node<'_, 'a>) -> T,
    ) -> Option<T> {
        (!self.value(schema.value).is_nil()).then(|| action(&schema.at(self.outer).at(self.inner)))
    }
}

/// The handles of a `JSONSchemaProps` that several walks need.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub(super) type_: Handle<Bytes>,
    pub(super) default: Handle,
    pub(super) is_resource: Handle<Flag>,
    pub(super) properties: Handle,
    pub(super) items: Wrapped,
    pub(super) values: Wrapped,
    all_of: Handle,
    pub(super) any_of: Handle,
    one_of: Handle,
    not: Handle,
    preserves: Handle<Flag>,
    identifiers: [Handle<Bytes>; 3],
    tuple: Wrapped,
    definitions: Handle,
    dependencies: Wrapped,
    pattern_properties: Handle,
    additional_items: Wrapped,
}

impl Tree {
    pub(super) fn new(schema: Scope<'_>) -> Self {
        Self {
            type_: schema.bytes("type"),
            default: schema.handle("default"),
            is_resource: schema.flag("x-kubernetes-embedded-resource"),
            properties: schema.handle("properties"),
            items: Wrapped::new(schema, "items", 0),
            values: Wrapped::new(schema, "additionalProperties", 1),
            all_of: schema.handle("allOf"),
            any_of: schema.handle("anyOf"),
            one_of: schema.handle("oneOf"),
            not: schema.handle("not"),
            preserves: schema.flag("x-kubernetes-preserve-unknown-fields"),
            identifiers: ["id", "$schema", "$ref"].map(|name| schema.bytes(name)),
            tuple: Wrapped::new(schema, "items", 1),
            definitions: schema.handle("definitions"),
            dependencies: Wrapped::new(schema, "dependencies", 0),
            pattern_properties: schema.handle("patternProperties"),
            additional_items: Wrapped::new(schema, "additionalItems", 1),
        }
    }

    pub(super) fn lists_properties(&self, schema: &Value<'_>) -> bool {
        self.properties.scanned(schema).count() > 0
    }

    /// Calls `action` on the schema of a property, if there is one of that name.
    pub(super) fn property<'a, T>(
        &self,
        schema: &Node<'_, 'a>,
        name: &'a str,
        action: impl FnOnce(&Node<'_, 'a>) -> T,
    ) -> Option<T> {
        schema.get(self.properties).get(Value::Str(name.as_bytes()))?;
        Some(action(&schema.at(self.properties).entry(name)))
    }

    /// Calls `action` on each schema of a junctor.
    #[inline]
    pub(super) fn junctors<'a>(
        &self,
        schema: &Node<'_, 'a>,
        mut action: impl FnMut(Edge, &Node<'_, 'a>),
    ) {
        members(schema, &self.all_of, |it| action(Edge::AllOf, it));
        members(schema, &self.any_of, |it| action(Edge::AnyOf, it));
        members(schema, &self.one_of, |it| action(Edge::OtherJunctor, it));
        if schema.has(self.not) {
            action(Edge::OtherJunctor, &schema.at(self.not));
        }
    }

    /// Calls `action` on each schema that describes a part of this one's values.
    #[inline]
    pub(super) fn parts<'a>(
        &self,
        schema: &Node<'_, 'a>,
        mut action: impl FnMut(Edge, &Node<'_, 'a>),
    ) {
        members(schema, &self.properties, |it| action(Edge::Property, it));
        self.values.visit(schema, |it| action(Edge::Values, it));
        self.items.visit(schema, |it| action(Edge::Items, it));
    }

    /// Calls `action` on each schema directly within this one.
    pub(super) fn children<'a>(
        &self,
        schema: &Node<'_, 'a>,
        action: &mut dyn FnMut(Edge, &Node<'_, 'a>),
    ) {
        self.parts(schema, &mut *action);
        self.junctors(schema, &mut *action);
        self.tuple.visit(schema, |list| list.each().for_each(|it| action(Edge::Refused, &it)));
        members(schema, &self.definitions, |it| action(Edge::Refused, it));
        members(schema, &self.dependencies.outer, |it| {
            if it.has(self.dependencies.inner) {
                action(Edge::Refused, &it.at(self.dependencies.inner));
            }
        });
        members(schema, &self.pattern_properties, |it| action(Edge::Unseen, it));
        self.additional_items.visit(schema, |it| action(Edge::Unseen, it));
    }

    /// Calls `action` on this schema, and on all within it.
    pub(super) fn for_all<'a>(&self, schema: &Node<'_, 'a>, action: &dyn Fn(&Node<'_, 'a>)) {
        self.any(schema, &|it| {
            action(it);
            false
        });
    }

    /// Whether `test` holds for this schema, or for one within it.
    pub(super) fn any<'a>(
        &self,
        schema: &Node<'_, 'a>,
        test: &dyn Fn(&Node<'_, 'a>) -> bool,
    ) -> bool {
        let mut is_found = test(schema);
        self.children(schema, &mut |_, child| is_found = is_found || self.any(child, test));
        is_found
    }

    /// Whether the schema keeps to the keywords that a structural one can have.
    pub(super) fn is_expressible(&self, root: &Node<'_, '_>) -> bool {
        !self.any(root, &|it| {
            self.identifiers.iter().any(|name| !it.get(*name).is_empty())
                || it.opt(self.preserves) == Some(false)
                || self.tuple.value(it.value).count() > 0
                || it.has(self.definitions)
                || it.has(self.dependencies.outer)
                || it.has(self.pattern_properties)
                || it.has(self.additional_items.outer)
        })
    }
}

#[inline(always)]
fn members<'a>(schema: &Node<'_, 'a>, field: &Handle, mut action: impl FnMut(&Node<'_, 'a>)) {
    if !field.scanned(schema.value).is_nil() {
        schema.items(*field).for_each(|it| action(&it));
    }
}
