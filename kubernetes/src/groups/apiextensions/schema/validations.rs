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

    /// `is_unpaired` says that a value of this schema never has an old one to be compared with.
    pub(super) fn judge_expressions(&self, schema: &Node<'_, '_>, is_unpaired: bool) {
        if !schema.has(self.list) {
            return;
        } else if !self.has_cel_type(schema.value) {
            return schema.at(self.list).report(Internal, "must be in a schema that has a type");
        }
        for entry in schema.items(self.list) {
            let (rule, message) = (entry.at(self.rule), entry.at(self.message));
            let parsed = expressions::parse(&rule, rule.text());
            if parsed.is_some() && message.is_set() {
                expressions::parse(&message, message.text());
            }
            let reads_old =
                parsed.map_or(!rule.is_faulty() && !is_unpaired, |it| it.reads_old_self);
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
