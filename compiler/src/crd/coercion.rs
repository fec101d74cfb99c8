//! What becomes of a resource's `apiVersion`, `kind` and `metadata` while the server decodes it.
//!
//! The server reads metadata into Go's `ObjectMeta` and writes it out again. That drops what is
//! unknown or empty and respells the rest, which shows wherever whole values are compared.

use dv_engine::lowering::{At, Cx, RuleId, Segment};
use dv_engine::{BadValue, Entry, Fault, Instant, Reader, Value};

use super::edit::{Edit, map_items};
use super::numbers::is_int64;
use super::schema::text;

pub(super) const NO_OBJECT: &str = "must be an object";

/// A Go type, as far as it shows in JSON.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Int,
    Bool,
    Time,
    Any,
    List(&'static Form),
    Map(&'static Form),
    Struct(&'static [Field]),
}

/// When a field is written out.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    Always,
    UnlessZero,
    /// The field is a pointer.
    UnlessNull,
}

struct Field(&'static str, Form, Written);

const OBJECT_META: &[Field] = &[
    Field("name", Form::Text, Written::UnlessZero),
    Field("namespace", Form::Text, Written::UnlessZero),
    Field("uid", Form::Text, Written::UnlessZero),
    Field("resourceVersion", Form::Text, Written::UnlessZero),
    Field("generation", Form::Int, Written::UnlessZero),
    Field("creationTimestamp", Form::Time, Written::UnlessZero),
    Field("labels", Form::Map(&Form::Text), Written::UnlessZero),
    Field("annotations", Form::Map(&Form::Text), Written::UnlessZero),
    Field("managedFields", Form::List(&Form::Struct(MANAGER)), Written::UnlessZero),
    Field("ownerReferences", Form::List(&Form::Struct(OWNER)), Written::UnlessZero),
    Field("finalizers", Form::List(&Form::Text), Written::UnlessZero),
    Field("generateName", Form::Text, Written::UnlessZero),
    Field("selfLink", Form::Text, Written::UnlessZero),
    Field("deletionTimestamp", Form::Time, Written::UnlessNull),
    Field("deletionGracePeriodSeconds", Form::Int, Written::UnlessNull),
];

const OWNER: &[Field] = &[
    Field("apiVersion", Form::Text, Written::Always),
    Field("kind", Form::Text, Written::Always),
    Field("name", Form::Text, Written::Always),
    Field("uid", Form::Text, Written::Always),
    Field("controller", Form::Bool, Written::UnlessNull),
    Field("blockOwnerDeletion", Form::Bool, Written::UnlessNull),
];

const MANAGER: &[Field] = &[
    Field("manager", Form::Text, Written::UnlessZero),
    Field("operation", Form::Text, Written::UnlessZero),
    Field("apiVersion", Form::Text, Written::UnlessZero),
    Field("time", Form::Time, Written::UnlessNull),
    Field("fieldsType", Form::Text, Written::UnlessZero),
    Field("fieldsV1", Form::Any, Written::UnlessNull),
    Field("subresource", Form::Text, Written::UnlessZero),
];

/// A value that Go cannot read into its type.
struct Misfit;

/// The replacement of a value, if it needs one. Nil removes a member.
type Respelled<'a> = Result<Option<Value<'a>>, Misfit>;

impl Form {
    fn respell<'a>(self, reader: Reader<'a>, value: Value<'a>) -> Respelled<'a> {
        Ok(match (self, value) {
            (Form::Any, _) | (Form::Text, Value::Str(_)) => None,
            (Form::Int, Value::Int(_)) | (Form::Bool, Value::Bool(_)) => None,
            (Form::Text, Value::Null) => Some(Value::Str(b"")),
            (Form::Int, Value::Float(x)) if is_int64(x) => Some(Value::Int(x as i64)),
            (Form::Time, Value::Str(text)) => return respell_time(reader, text),
            (Form::List(form), Value::List(items)) => {
                let mut fits = Ok(());
                let respelled = map_items(reader, items, |_, item| {
                    form.respell(reader, item).map_err(|misfit| fits = Err(misfit)).ok()?
                });
                fits.map(|()| respelled)?
            }
            (Form::Map(form), Value::Map(_)) => {
                respell_members(reader, value, |entry| form.respell(reader, entry.value))?.finish()
            }
            (Form::Struct(fields), Value::Map(_) | Value::Null) => {
                let mut edit = respell_members(reader, value, |it| member(reader, fields, it))?;
                let kept = edit.current();
                for Field(name, _, written) in fields {
                    // Only text is always written.
                    if *written == Written::Always && kept.member(name).is_nil() {
                        edit.add(name, Value::Str(b""));
                    }
                }
                edit.finish().or(matches!(value, Value::Null).then_some(kept))
            }
            _ => return Err(Misfit),
        })
    }
}

/// A time is written in UTC and whole seconds, and the zero time as null.
fn respell_time<'a>(reader: Reader<'a>, text: &[u8]) -> Respelled<'a> {
    let instant = Instant::from_rfc3339(text).ok_or(Misfit)?;
    if instant == Instant::ZERO {
        return Ok(Some(Value::Null));
    }
    let is_canonical = text.len() == "2006-01-02T15:04:05Z".len() && text.ends_with(b"Z");
    let written = || bumpalo::format!(in reader.arena(), "{}", instant).into_bump_str();
    Ok((!is_canonical).then(|| Value::Str(written().as_bytes())))
}

fn respell_members<'a>(
    reader: Reader<'a>,
    object: Value<'a>,
    respell: impl Fn(&Entry<'a>) -> Respelled<'a>,
) -> Result<Edit<'a>, Misfit> {
    let mut edit = Edit::of(reader, object);
    for (index, entry) in object.entries().iter().enumerate() {
        if let Some(value) = respell(entry)? {
            edit.set(index, value);
        }
    }
    Ok(edit)
}

fn field(fields: &'static [Field], entry: &Entry<'_>) -> Option<&'static Field> {
    fields.iter().find(|Field(name, ..)| name.as_bytes() == text(entry.key))
}

fn member<'a>(reader: Reader<'a>, fields: &'static [Field], entry: &Entry<'a>) -> Respelled<'a> {
    let is_null = matches!(entry.value, Value::Null);
    let Some(Field(_, form, written)) = field(fields, entry).filter(|_| !is_null) else {
        return Ok(Some(Value::Nil));
    };
    let respelled = form.respell(reader, entry.value)?;
    let is_omitted = *written == Written::UnlessZero && respelled.unwrap_or(entry.value).is_zero();
    Ok(if is_omitted { Some(Value::Nil) } else { respelled })
}

/// The replacement of a resource's member `name`, if it needs one. Nil removes the member.
/// A field of metadata that Go cannot read is dropped, as it is from a stored object.
pub(super) fn coerce<'a>(reader: Reader<'a>, name: &[u8], value: Value<'a>) -> Option<Value<'a>> {
    match (name, value) {
        (b"metadata", Value::Null) => Some(Value::Map(&[])),
        (b"metadata", _) => {
            let or_dropped = |it: &_| member(reader, OBJECT_META, it).or(Ok(Some(Value::Nil)));
            respell_members(reader, value, or_dropped).ok()?.finish()
        }
        _ => value.as_str().is_none().then_some(Value::Nil),
    }
}

/// Reports the member `name` of the resource at `at`, if Go could not decode it.
pub(super) fn report_misfit<'a>(
    cx: &mut Cx<'a>,
    rule: RuleId,
    at: &At<'_, 'a>,
    name: &[u8],
    value: Value<'a>,
) {
    let is_misfit = |entry: &&Entry<'a>| member(cx.reader, OBJECT_META, entry).is_err();
    let detail = match (name, value) {
        (b"metadata", Value::Null | Value::Nil) => return,
        (b"metadata", Value::Map(entries)) => match entries.iter().find(is_misfit) {
            Some(entry) => &format!(
                "{} holds a value of the wrong type",
                String::from_utf8_lossy(text(entry.key))
            ),
            None => return,
        },
        (b"metadata", _) => NO_OBJECT,
        (_, Value::Str(_)) => return,
        _ => "must be a string",
    };
    let name = String::from_utf8_lossy(name);
    cx.report(rule, &at.below(Segment::Field(&name)), |_| {
        Fault::invalid(BadValue::Omitted, detail)
    });
}

/// Takes an object, a member of it that Go does not know, and the names that Go knows there.
type Unknown<'f, 'a> = dyn FnMut(&At<'_, 'a>, &[u8], &mut dyn Iterator<Item = &str>) + 'f;

/// Visits each unknown field of the metadata at `at`.
pub(super) fn each_unknown<'a>(at: &At<'_, 'a>, visit: &mut Unknown<'_, 'a>) {
    unknown_in(OBJECT_META, at, visit);
}

fn unknown_in<'a>(fields: &'static [Field], at: &At<'_, 'a>, visit: &mut Unknown<'_, 'a>) {
    for entry in at.new.entries() {
        match field(fields, entry) {
            None => visit(at, text(entry.key), &mut fields.iter().map(|Field(name, ..)| *name)),
            Some(Field(name, Form::List(Form::Struct(fields)), _)) => {
                let list = at.below(Segment::Field(name));
                for (index, &item) in entry.value.items().iter().enumerate() {
                    unknown_in(fields, &list.child(Segment::Index(index), item, Value::Nil), visit);
                }
            }
            Some(_) => {}
        }
    }
}
