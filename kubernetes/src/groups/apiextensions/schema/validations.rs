//! The entries of `x-kubernetes-validations`.

use dv_engine::ViolationKind::Internal;

use super::field_path;
use super::tree::Tree;
use crate::common::expressions::{self, MESSAGE, has_line_break};
use crate::language::{Flag, Handle, Node, Rows, Scope, Table, Text, Value};

const REASONS: [&str; 4] =
    ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

fn validation(t: &Table<'_>, tree: Tree) {
    t.field("messageExpression").optional().not_blank();
    t.field("reason").one_of(REASONS);
    t.field("fieldPath").optional().holds("must name a field below this schema", move |path| {
        let schema = path.parent().parent();
        !path.text().trim().is_empty()
            && !has_line_break(path.text())
            && (field_path::resolve(&tree, path, *schema.value, true).is_some()
                || !tree.is_expressible(schema))
    });
    t.group(|t| {
        t.field("rule").not_blank();
        t.then();
        t.field("message")
            .required()
            .when(t.any("rule", "has several lines", |rule| has_line_break(rule.text().trim())))
            .format(MESSAGE);
    });
}

/// Whether CEL has a type for a schema's values. Below a rule, that depends on the schemas around.
#[derive(Clone, Copy, Default)]
pub(super) enum Sight<'a> {
    /// There is no rule here or above.
    #[default]
    Unasked,
    /// It has the type of this schema.
    Typed(&'a Value<'a>),
    Untyped,
}

pub(super) struct Validations {
    tree: Tree,
    list: Handle,
    validation: Rows,
    rule: Handle<Text>,
    message: Handle<Text>,
    optional_old_self: Handle<Flag>,
    int_or_string: Handle<Flag>,
}

impl Validations {
    pub(super) fn new(schema: Scope<'_>, tree: Tree) -> Self {
        let entry = schema.scope("x-kubernetes-validations[]");
        Self {
            tree,
            list: schema.handle("x-kubernetes-validations"),
            validation: entry.table(|t| validation(t, tree)),
            rule: entry.text("rule"),
            message: entry.text("messageExpression"),
            optional_old_self: entry.flag("optionalOldSelf"),
            int_or_string: schema.flag("x-kubernetes-int-or-string"),
        }
    }

    #[inline]
    pub(super) fn judge(&self, schema: &Node<'_, '_>) {
        if schema.has(self.list) {
            schema.items(self.list).for_each(|entry| self.validation.run(&entry));
        }
    }

    /// What CEL sees of a schema, given what it sees of the one around it.
    #[inline]
    pub(super) fn sight<'a>(
        &self,
        schema: &Node<'_, 'a>,
        outer: Sight<'a>,
        is_element: bool,
    ) -> Sight<'a> {
        match outer {
            Sight::Unasked if !schema.has(self.list) => Sight::Unasked,
            // Both `items` and `additionalProperties` get the type of whichever the outer type has.
            Sight::Typed(outer) if is_element => {
                self.element(outer).map_or(Sight::Untyped, Sight::Typed)
            }
            Sight::Unasked | Sight::Typed(_) if self.has_cel_type(schema.value) => {
                Sight::Typed(schema.value)
            }
            _ => Sight::Untyped,
        }
    }

    /// The schema of the elements, if CEL takes the values of a schema for lists or maps.
    fn element<'a>(&self, schema: &Value<'a>) -> Option<&'a Value<'a>> {
        let element = match self.tree.type_.scanned(schema).as_str()? {
            _ if matches!(self.int_or_string.scanned(schema), Value::Bool(true)) => return None,
            b"array" => self.tree.items.value(schema),
            b"object" => self.tree.values.value(schema),
            _ => return None,
        };
        Some(element).filter(|it| !it.is_nil())
    }

    /// `is_unpaired` says that a value of this schema never has an old one to be compared with.
    pub(super) fn judge_expressions(
        &self,
        schema: &Node<'_, '_>,
        sight: Sight<'_>,
        is_unpaired: bool,
    ) {
        if !schema.has(self.list) {
            return;
        } else if matches!(sight, Sight::Untyped) {
            return schema
                .at(self.list)
                .report(Internal, "must be where the schema gives CEL a type");
        }
        for entry in schema.items(self.list) {
            let (rule, message) = (entry.at(self.rule), entry.at(self.message));
            let parsed = expressions::parse(&rule, rule.text());
            if parsed.is_some() && message.is_set() {
                expressions::parse(&message, message.text());
            }
            // An expression that is too deep to be parsed is left unchecked.
            let reads_old = match parsed {
                Some(expression) => expression.reads_old_self,
                None if rule.is_faulty() => false,
                None => continue,
            };
            if reads_old && is_unpaired {
                rule.invalid("must not read oldSelf within a list that is not of type map");
            } else if !reads_old && entry.has(self.optional_old_self) {
                entry
                    .at(self.optional_old_self)
                    .invalid("must not be set unless the rule reads oldSelf");
            }
        }
    }

    /// Whether CEL can see the values of a schema. An object simply hides the fields that it cannot.
    fn has_cel_type(&self, schema: &Value<'_>) -> bool {
        let (items, values) = (self.tree.items.value(schema), self.tree.values.value(schema));
        matches!(self.int_or_string.scanned(schema), Value::Bool(true))
            || match self.tree.type_.scanned(schema).as_str().unwrap_or_default() {
                b"array" => self.has_cel_type(items),
                b"object" => values.is_nil() || self.has_cel_type(values),
                scalar => matches!(scalar, b"boolean" | b"integer" | b"number" | b"string"),
            }
    }
}
