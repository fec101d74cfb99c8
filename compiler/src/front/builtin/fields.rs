//! How the store spells the fields of a type. Reading them as JSON took a fifth of the time for one manifest.
//!
//! A field is a cell, and each of its tags another: `Ports ports? 6 []k8s.io/api/core/v1.ContainerPort`, then
//! `+listType=map`. The `?` stands for `omitempty`. A field that has more to it is one cell of JSON.

use crate::pack::ir::{FieldDef, Position, TagLine, Type};

pub(super) const SEPARATOR: u8 = b'\t';

const SCALARS: [(&str, Type); 5] = [
    ("string", Type::String),
    ("int32", Type::Int32),
    ("bool", Type::Bool),
    ("int64", Type::Int64),
    ("byte", Type::Uint8),
];

/// The fields in a run of cells, each of which starts with the separator.
pub(super) fn read(mut cells: &str) -> Option<Vec<FieldDef>> {
    let starts = memchr::memchr_iter(SEPARATOR, cells.as_bytes());
    let count = starts.filter(|at| cells.as_bytes().get(at + 1) != Some(&b'+')).count();
    let mut fields = Vec::<FieldDef>::with_capacity(count);
    while let Some(mut rest) = cells.get(1..) {
        let cell = take_until(&mut rest, SEPARATOR);
        cells = &cells[1 + cell.len()..];
        match cell.as_bytes().first()? {
            b'{' => fields.push(serde_json::from_str(cell).ok()?),
            b'+' => {
                let (at, file, overlay) = Default::default();
                fields.last_mut()?.tags.push(TagLine { text: cell.into(), at, file, overlay });
            }
            _ => fields.push(read_field(cell)?),
        }
    }
    Some(fields)
}

/// Takes the text up to the next `mark`, or all of it, and passes over that mark.
#[inline]
pub(super) fn take_until<'t>(text: &mut &'t str, mark: u8) -> &'t str {
    let (taken, rest) = text.split_at(memchr::memchr(mark, text.as_bytes()).unwrap_or(text.len()));
    *text = rest.get(1..).unwrap_or_default();
    taken
}

fn read_field(mut cell: &str) -> Option<FieldDef> {
    let [name, json, number] = [(); 3].map(|()| take_until(&mut cell, b' '));
    Some(FieldDef {
        name: name.into(),
        json: json.trim_end_matches('?').into(),
        ty: read_type(cell),
        number: number.parse().ok()?,
        at: Position::default(),
        json_alias: String::new(),
        embedded: false,
        omit_empty: json.ends_with('?'),
        omit_zero: false,
        oneof: String::new(),
        output_only: false,
        documented: false,
        tags: Vec::new(),
        default: None,
    })
}

fn read_type(text: &str) -> Type {
    let inner = |prefix| text.strip_prefix(prefix).map(|rest| Box::new(read_type(rest)));
    let scalar = || SCALARS.iter().find(|(name, _)| *name == text).map(|(_, ty)| ty.clone());
    (inner("*").map(Type::Pointer))
        .or_else(|| inner("[]").map(Type::List))
        .or_else(|| inner("map[string]").map(|value| Type::Map(Type::String.into(), value)))
        .or_else(scalar)
        .unwrap_or_else(|| Type::Named(text.into()))
}

/// The cells of a field that has no positions, if it can be read back from them.
pub(super) fn write(field: &FieldDef) -> Option<String> {
    let FieldDef { name, json, number, .. } = field;
    let (mark, ty) = (if field.omit_empty { "?" } else { "" }, write_type(&field.ty)?);
    let mut cells = format!("\t{name} {json}{mark} {number} {ty}");
    cells.extend(field.tags.iter().flat_map(|tag| ["\t", &tag.text]));
    (read(&cells)? == std::slice::from_ref(field)).then_some(cells)
}

fn write_type(ty: &Type) -> Option<String> {
    Some(match ty {
        Type::Named(name) => name.clone(),
        Type::Pointer(inner) => format!("*{}", write_type(inner)?),
        Type::List(item) => format!("[]{}", write_type(item)?),
        Type::Map(key, value) => format!("map[{}]{}", write_type(key)?, write_type(value)?),
        scalar => SCALARS.iter().find(|(_, ty)| ty == scalar)?.0.into(),
    })
}
