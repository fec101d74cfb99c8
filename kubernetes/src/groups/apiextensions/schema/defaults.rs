//! The defaults in a structural schema, each of which must be a valid value of its own schema.

use bumpalo::collections::Vec as BumpVec;
use dv_compiler::crd::{DefaultFindings, Standing, check_default};
use dv_engine::schema::Shape;
use dv_engine::{Input, PathStep, Violation, ViolationKind};

use super::tree::{Edge, Tree};
use crate::common::schema_releases::{FIRST_TO_NAME_SHORTFALLS, naming_shortfalls};
use crate::language::{Handle, Node, Scope, Selector, Value};

type Visitor<'v, 'a> = &'v mut dyn FnMut(&Node<'_, 'a>, Standing<'_>);

pub(super) struct Defaults {
    tree: Tree,
    /// The keywords that can refuse a scalar of the right type, apart from `enum`.
    restrictions: Selector,
    choices: Handle,
    /// The text of a `JSON`.
    raw: Handle,
    minor: u32,
}

impl Defaults {
    pub(super) fn new(schema: Scope<'_>, tree: Tree) -> Self {
        let json = tree
            .default
            .target()
            .map(|id| Handle::of_field(&mut schema.build.messages.borrow_mut(), id, 0));
        Self {
            tree,
            restrictions: schema.select(
                "{format,maximum,minimum,multipleOf,maxLength,minLength,pattern,allOf,anyOf,oneOf,\
                 not,x-kubernetes-validations}",
            ),
            choices: schema.handle("enum"),
            raw: json.unwrap_or(tree.default),
            minor: schema.build.settings.minor,
        }
    }

    /// `wants_pruned` is asked only if a default has an unknown field.
    pub(super) fn judge(&self, root: &Node<'_, '_>, wants_pruned: &dyn Fn() -> bool) {
        // The server passes over the defaults within `additionalProperties`.
        self.walk(root, Standing::Root, false, &mut |schema, standing| {
            let default = schema.at(self.tree.default);
            let Some(findings) = self.check(schema, standing) else {
                return default.unchecked("a default could not be checked against its schema");
            };
            if findings.has_unknown_fields && wants_pruned() {
                default.invalid("must have only fields that its schema lists");
            }
            if findings.spoils_metadata {
                default.invalid("must be valid in the metadata of a resource");
            }
            findings
                .violations
                .iter()
                .for_each(|violation| report_within(&default, violation, self.minor));
            if findings.is_unchecked {
                default.unchecked("a rule of a schema could not be evaluated on its default");
            }
        });
    }

    /// Whether decoding would take something out of some default.
    pub(super) fn has_unpruned(&self, root: &Node<'_, '_>) -> bool {
        // The server gives up looking at a default for the whole resource that is no object.
        if let Value::Bytes(json) = root.at(self.tree.default).get(self.raw)
            && !matches!(json.trim_ascii(), [b'{', ..] | b"null" | b"")
        {
            return false;
        }
        let mut is_found = false;
        self.walk(root, Standing::Root, true, &mut |schema, standing| {
            is_found |= self.check(schema, standing).is_some_and(|it| it.is_altered);
        });
        is_found
    }

    /// Visits the schemas with a default.
    fn walk<'a>(
        &self,
        schema: &Node<'_, 'a>,
        standing: Standing<'_>,
        enters_maps: bool,
        visit: Visitor<'_, 'a>,
    ) {
        let is_resource = matches!(standing, Standing::Root) || schema.get(self.tree.is_resource);
        let standing = match standing {
            Standing::InMetadata(_) if is_resource => Standing::Inner,
            other => other,
        };
        if schema.has(self.tree.default) {
            visit(schema, standing);
        }
        self.tree.parts(schema, |edge, part| {
            let outer = match standing {
                _ if edge == Edge::Values && !enters_maps => return,
                Standing::InMetadata(steps) => steps,
                _ if is_resource && matches!(part.key(), "apiVersion" | "kind" | "metadata") => &[],
                _ => return self.walk(part, Standing::Inner, enters_maps, visit),
            };
            let step =
                if edge == Edge::Items { PathStep::Index(0) } else { PathStep::Field(part.key()) };
            let steps = BumpVec::from_iter_in(outer.iter().copied().chain([step]), part.arena());
            self.walk(part, Standing::InMetadata(&steps), enters_maps, visit);
        });
    }

    fn check(&self, schema: &Node<'_, '_>, standing: Standing<'_>) -> Option<DefaultFindings> {
        if matches!(standing, Standing::Inner) && self.is_plainly_valid(schema) {
            return Some(DefaultFindings::default());
        }
        check_default(&schema.cx.reader.view(*schema.value).to_json(), standing, self.minor).ok()
    }

    /// Most defaults are scalars with nothing to meet but a type and an enum, and need no program.
    fn is_plainly_valid(&self, schema: &Node<'_, '_>) -> bool {
        let Value::Bytes(json) = schema.at(self.tree.default).get(self.raw) else { return false };
        let is_listed = |choice: Node<'_, '_>| choice.at(self.raw).bytes() == json;
        let has_type = matches!(
            (schema.get(self.tree.type_), schema.cx.reader.scan(&Shape::Any, Input::Json(json))),
            (b"string", Ok(Value::Str(_)))
                | (b"boolean", Ok(Value::Bool(_)))
                | (b"integer", Ok(Value::Int(_)))
        );
        has_type
            && !self.restrictions.any(schema, |_| true)
            && (!schema.has(self.choices) || schema.items(self.choices).any(is_listed))
    }
}

/// Reports at its place within the default what the schema's program found. That quotes the
/// schema, so its words are not kept.
fn report_within(default: &Node<'_, '_>, found: &Violation, minor: u32) {
    let at = default.cx.findings().violations.len();
    let detail = match found.kind {
        ViolationKind::Required => "must be set, as the default's schema requires",
        ViolationKind::TypeInvalid => "must have the type and format that its schema gives",
        ViolationKind::NotSupported => "must be one of the values in its schema's enum",
        ViolationKind::TooLong | ViolationKind::TooMany => {
            "must be no larger than its schema allows"
        }
        _ => "must meet the limits and rules of its schema",
    };
    let kind =
        if minor >= FIRST_TO_NAME_SHORTFALLS { naming_shortfalls(found) } else { found.kind };
    default.report(kind, detail);
    if let Some(violation) = default.cx.findings().violations.get_mut(at) {
        let start = violation.path.as_str().len();
        let steps = found.path.steps().filter(|_| found.field != "<nil>");
        steps.for_each(|step| violation.path.push(step));
        violation.field = violation.path.as_str().to_owned();
        // A rule's `fieldPath` comes as one name, even where it starts with a key.
        if violation.field[start..].starts_with(".[") {
            violation.field.remove(start);
        }
    }
}
