//! Finds the fields of a stored object that the release does not have, and drops without a word.
//!
//! Protobuf has only their numbers. The other built-in releases know their names, so those fields
//! are added to the schema for the scanner to keep. A number that no built-in release knows belongs
//! to a field that upstream dropped long ago, after ignoring it for longer, and is passed over.

use std::sync::{Arc, LazyLock};

use dv_compiler::builtin;
use dv_compiler::ir::Type;
use dv_engine::schema::{Field, Int, Shape};
use dv_engine::wire::{self, Payload};
use dv_engine::{Fault, Path, PathStep, RuleSource, Value, Violation, ViolationKind};

use crate::language::{Build, ByType};

static RULE: LazyLock<Arc<RuleSource>> = LazyLock::new(|| {
    let text = "a stored field must be one that this release has".into();
    Arc::new(RuleSource { check: "lost-field", text, ..RuleSource::default() })
});

pub(crate) fn violation(path: Path) -> Violation {
    let detail =
        "is no field in this release, so the server drops its value when it reads the object";
    Fault::new(ViolationKind::Forbidden, detail).origin("lost-field").of_rule(path, RULE.clone())
}

/// A pass that reports each such field that holds something.
pub(crate) fn sweep(build: &Build<'_>, release: &str) -> ByType {
    ByType::new(build, None, |type_name, e| {
        for field in builtin::fields_elsewhere(release, type_name).filter(|it| it.number != 0) {
            // A list takes any number of occurrences, of any length, without looking inside.
            let shape = Shape::List(Box::new(if is_number(&field.ty) {
                Shape::Int(Int::I64)
            } else {
                Shape::Bytes
            }));
            let Some(lost) = e.add_field(Field::new("", field.number, shape)) else { continue };
            let is_pointer = matches!(field.ty, Type::Pointer(_));
            e.edit_if_set(lost, move |holder| {
                if holder
                    .get::<dv_engine::handle::Any>(lost)
                    .items()
                    .iter()
                    .any(|it| !means_nothing(it, is_pointer))
                {
                    let mut path = holder.path();
                    path.push(PathStep::Field(&field.json));
                    holder.cx.add(|| violation(path));
                }
            });
        }
    })
}

fn is_number(ty: &Type) -> bool {
    match ty {
        Type::Pointer(inner) | Type::List(inner) => is_number(inner),
        other => {
            matches!(other, Type::Bool | Type::Int32 | Type::Int64 | Type::Uint32 | Type::Uint64)
        }
    }
}

/// Go writes a struct that is no pointer even if it is zero, as fields that are empty in turn.
fn means_nothing(value: &Value<'_>, is_pointer: bool) -> bool {
    match value {
        Value::Bytes(bytes) if !is_pointer => is_blank(bytes, 0),
        other => other.is_zero(),
    }
}

fn is_blank(message: &[u8], depth: u32) -> bool {
    const MAX_DEPTH: u32 = 8;
    let mut are_all_blank = true;
    let read = wire::fields(message, |_, payload| {
        are_all_blank &= match payload {
            Payload::Varint(bits) | Payload::Fixed(bits) => bits == 0,
            Payload::Bytes(inner) => depth < MAX_DEPTH && is_blank(inner, depth + 1),
        };
    });
    read.is_some() && are_all_blank
}
