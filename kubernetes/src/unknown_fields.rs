//! Names the members of a JSON object that are no field of its type.
//!
//! The scanner only notes that there is one. This second walk is for objects that are refused anyway.

use std::sync::{Arc, LazyLock};

use dv_compiler::closest;
use dv_engine::schema::{Field, JsonForm, Message, MessageId, Shape};
use dv_engine::{
    Fault, Input, Path, PathStep, Reader, RuleSource, Value, Violation, ViolationKind,
};

use crate::judgement::{MAX_VIOLATIONS, UNKNOWN_FIELD};

static RULE: LazyLock<Arc<RuleSource>> = LazyLock::new(|| {
    let text = "every field must be one that the kind has".into();
    Arc::new(RuleSource { check: "server", text, ..RuleSource::default() })
});

pub(crate) struct UnknownField {
    pub(crate) path: Path,
    pub(crate) holds_something: bool,
    /// The field whose name is most like its own.
    suggestion: Option<String>,
}

impl UnknownField {
    pub(crate) fn violation(self) -> Violation {
        let hint =
            self.suggestion.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        let fault = Fault::new(ViolationKind::Forbidden, format!("is not a known field{hint}"));
        fault.origin(UNKNOWN_FIELD).of_rule(self.path, RULE.clone())
    }
}

pub(crate) fn find<'a>(reader: Reader<'a>, root: &Shape, input: Input<'a>) -> Vec<UnknownField> {
    let mut found = Vec::new();
    match reader.scan(&Shape::Any, input) {
        Ok(value) => walk(reader.messages(), root, value, &mut Vec::new(), &mut found),
        // A number that is out of range is skipped in an unknown field, but cannot be decoded.
        Err(_) => found.push(UnknownField {
            path: Path::default(),
            holds_something: true,
            suggestion: None,
        }),
    }
    found
}

fn walk<'a>(
    messages: &[Message],
    shape: &Shape,
    value: Value<'a>,
    steps: &mut Vec<PathStep<'a>>,
    found: &mut Vec<UnknownField>,
) {
    let name =
        |key: Value<'a>| str::from_utf8(key.as_str().unwrap_or_default()).unwrap_or_default();
    let mut below = |step, shape: Result<&Shape, &[&Field]>, value| {
        steps.push(step);
        match (shape, step) {
            (Ok(shape), _) => walk(messages, shape, value, steps, found),
            (Err(fields), PathStep::Field(name)) if found.len() < MAX_VIOLATIONS => {
                let mut path = Path::default();
                steps.iter().for_each(|&step| path.push(step));
                let suggestion = closest(name, fields.iter().map(|it| &*it.name)).map(String::from);
                found.push(UnknownField {
                    path,
                    holds_something: !Value::is_zero(value),
                    suggestion,
                });
            }
            (Err(_), _) => {}
        }
        steps.pop();
    };
    match shape.pointee() {
        Shape::List(item) => {
            (0..)
                .zip(value.items())
                .for_each(|(at, value)| below(PathStep::Index(at), Ok(item), *value));
        }
        Shape::Map(_, item) => {
            value
                .entries()
                .iter()
                .for_each(|it| below(PathStep::Key(name(it.key)), Ok(item), it.value));
        }
        // A type with a decoder of its own is not strict, in the server either.
        Shape::Message(id) if messages[id.0 as usize].form == JsonForm::Object => {
            let fields = fields(messages, *id);
            for entry in value.entries() {
                let field = fields.iter().find(|field| field.name == name(entry.key));
                below(
                    PathStep::Field(name(entry.key)),
                    field.map(|it| &it.shape).ok_or(&fields),
                    entry.value,
                );
            }
        }
        _ => {}
    }
}

/// The fields of a struct as JSON has them, with those of the structs that it inlines.
fn fields(messages: &[Message], id: MessageId) -> Vec<&Field> {
    let flatten = |field| match field {
        &Field { inline: true, ref shape, .. } => {
            shape.message().map(|id| fields(messages, id)).unwrap_or_default()
        }
        named => vec![named],
    };
    messages[id.0 as usize].fields.iter().flat_map(flatten).collect()
}
