//! The `apiVersion`, `kind` and `metadata` of the root and of embedded resources.
//!
//! No schema describes them. The server passes metadata through Go's `ObjectMeta`, which drops what
//! is unknown or empty, and then checks it by hand.

use dv_engine::lowering::{At, Cx, Flow, RuleId, Segment, Step, step};
use dv_engine::{BadValue, Entry, Fault, Instant, Lifecycle, Reader, Value, ViolationKind};

use super::formats::{dns1035_label, without_trailing_dash};
use super::lowering::Lowering;
use super::prepare::Edit;
use super::schema::{Node, text};
use crate::compile::families::metadata;
use crate::compile::formats::{Flaw, Sink, long_name, path_segment_name, short_name};

const NO_OBJECT: &str = "must be an object";

/// The Go type of a field, as far as decoding can fail on it.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Int,
    Bool,
    Time,
    Any,
    List(&'static Form),
    Map(&'static Form),
    Struct(fn(&[u8]) -> Option<Form>),
}

/// The names that [`meta_field`] knows.
pub(super) const FIELDS: [&str; 15] = [
    "name",
    "generateName",
    "namespace",
    "selfLink",
    "uid",
    "resourceVersion",
    "generation",
    "deletionGracePeriodSeconds",
    "creationTimestamp",
    "deletionTimestamp",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "managedFields",
];

fn meta_field(name: &[u8]) -> Option<Form> {
    Some(match name {
        b"name" | b"generateName" | b"namespace" | b"selfLink" | b"uid" => Form::Text,
        b"resourceVersion" => Form::Text,
        b"generation" | b"deletionGracePeriodSeconds" => Form::Int,
        b"creationTimestamp" | b"deletionTimestamp" => Form::Time,
        b"labels" | b"annotations" => Form::Map(&Form::Text),
        b"finalizers" => Form::List(&Form::Text),
        b"ownerReferences" => Form::List(&Form::Struct(owner_field)),
        b"managedFields" => Form::List(&Form::Struct(manager_field)),
        _ => return None,
    })
}

fn owner_field(name: &[u8]) -> Option<Form> {
    match name {
        b"apiVersion" | b"kind" | b"name" | b"uid" => Some(Form::Text),
        b"controller" | b"blockOwnerDeletion" => Some(Form::Bool),
        _ => None,
    }
}

fn manager_field(name: &[u8]) -> Option<Form> {
    match name {
        b"manager" | b"operation" | b"apiVersion" | b"fieldsType" => Some(Form::Text),
        b"subresource" => Some(Form::Text),
        b"time" => Some(Form::Time),
        b"fieldsV1" => Some(Form::Any),
        _ => None,
    }
}

impl Form {
    fn fits(self, value: Value<'_>) -> bool {
        match (self, value) {
            (Form::Any, _) | (_, Value::Null) => true,
            (Form::Text, Value::Str(_)) | (Form::Int, Value::Int(_)) => true,
            (Form::Bool, Value::Bool(_)) => true,
            (Form::Int, Value::Float(x)) => super::numbers::is_int64(x),
            (Form::Time, Value::Str(text)) => Instant::from_rfc3339(text).is_some(),
            (Form::List(form), Value::List(items)) => items.iter().all(|&item| form.fits(item)),
            (Form::Map(form), Value::Map(entries)) => entries.iter().all(|e| form.fits(e.value)),
            (Form::Struct(field), Value::Map(entries)) => {
                entries.iter().all(|e| field(text(e.key)).is_none_or(|form| form.fits(e.value)))
            }
            _ => false,
        }
    }
}

/// The replacement of a resource's member `name`, if it needs one. Nil removes the member.
pub(super) fn coerce<'a>(reader: Reader<'a>, name: &[u8], value: Value<'a>) -> Option<Value<'a>> {
    match (name, value) {
        (b"metadata", Value::Null) => Some(Value::Map(&[])),
        (b"metadata", _) => {
            let mut edit = Edit::of(reader, value);
            for (index, entry) in value.entries().iter().enumerate() {
                let (name, value) = (text(entry.key), entry.value);
                // This pointer keeps its zero.
                let is_set = !value.is_zero()
                    || name == b"deletionGracePeriodSeconds" && value.as_int().is_some();
                if !is_set || !meta_field(name).is_some_and(|form| form.fits(value)) {
                    edit.set(index, Value::Nil);
                }
            }
            edit.finish()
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
    let is_misfit = |entry: &&Entry<'_>| {
        meta_field(text(entry.key)).is_some_and(|form| !form.fits(entry.value))
    };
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

/// The checks of the root's metadata. An update cannot change its names, so they are left alone.
pub(super) fn of_root(lowering: &mut Lowering, is_update: bool) -> Step {
    let rule = lowering.rule_of("metadata", Lifecycle::Stable, "valid metadata");
    let common = metadata::check(&mut lowering.graph);
    let check = step(move |cx, meta| {
        if !matches!(meta.new, Value::Map(_) | Value::Nil) {
            return cx.report(rule, meta, |_| Fault::invalid(BadValue::Omitted, NO_OBJECT));
        }
        if !is_update {
            if ["name", "generateName"].iter().all(|name| meta.new.member(name).is_nil()) {
                let fault =
                    |_| Fault::new(ViolationKind::Required, "name or generateName is required");
                cx.report(rule, &meta.below(Segment::Field("name")), fault);
            }
            let prefix =
                |text: &[u8], sink: Sink<'_>| long_name(&without_trailing_dash(text), sink);
            names(cx, rule, meta, [prefix, long_name]);
        }
        cx.run(common, meta)
    });
    let block = lowering.graph.single(check);
    step(move |cx, at| {
        cx.run(block, &at.child(Segment::Field("metadata"), at.new.member("metadata"), Value::Nil))
    })
}

/// Upstream's `validateEmbeddedResource`, if `node` describes one.
pub(super) fn embedded(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    let rule = node.is_resource.then(|| lowering.rule("x-kubernetes-embedded-resource"))?;
    let common = lowering.checks_metadata.then(|| metadata::check(&mut lowering.graph));
    Some(step(move |cx, at| {
        if !matches!(at.new, Value::Map(_)) {
            return Flow::Continue;
        }
        for name in ["apiVersion", "kind"] {
            let value = at.new.member(name);
            if let Some(fault) = type_fault(cx.reader, name, value) {
                cx.report(rule, &at.below(Segment::Field(name)), |_| fault);
            }
        }
        let Some(meta) = metadata_of(cx, rule, at) else { return Flow::Continue };
        let prefix = |text: &[u8], sink: Sink<'_>| {
            if !matches!(text, b"." | b"..") {
                path_segment_name(text, sink);
            }
        };
        names(cx, rule, &meta, [prefix, path_segment_name]);
        common.map_or(Flow::Continue, |common| cx.run(common, &meta))
    }))
}

fn type_fault<'a>(reader: Reader<'a>, name: &str, value: Value<'a>) -> Option<Fault> {
    let invalid = |detail: &str| Fault::invalid(reader.bad_value(value), detail);
    match value {
        Value::Nil => Some(Fault::new(ViolationKind::Required, "")),
        Value::Str([]) => Some(invalid("must not be empty")),
        Value::Str(kind) if name == "kind" => {
            let lower = reader.arena().alloc_slice_copy(kind);
            lower.make_ascii_lowercase();
            let mut details = Vec::new();
            dns1035_label(lower, &mut |flaw| {
                if let Flaw::Whole(detail) = flaw {
                    details.push(detail.to_string());
                }
            });
            let lead = "may have mixed case, but should otherwise match";
            (!details.is_empty()).then(|| invalid(&format!("{lead}: {}", details.join(","))))
        }
        Value::Str(version) => {
            (version.iter().filter(|&&byte| byte == b'/').count() > 1).then(|| {
                let lead = "unexpected GroupVersion string";
                invalid(&format!("{lead}: {}", String::from_utf8_lossy(version))).redacted(lead)
            })
        }
        _ => Some(invalid("must be a string")),
    }
}

/// The resource's metadata, unless it is no object, which coercion leaves to be reported.
fn metadata_of<'p, 'a>(cx: &mut Cx<'a>, rule: RuleId, at: &'p At<'_, 'a>) -> Option<At<'p, 'a>> {
    let value = at.new.member("metadata");
    if !matches!(value, Value::Map(_) | Value::Nil) {
        report_misfit(cx, rule, at, b"metadata", value);
        return None;
    }
    Some(at.child(Segment::Field("metadata"), value, Value::Nil))
}

type Format = fn(&[u8], Sink<'_>);

fn names<'a>(cx: &mut Cx<'a>, rule: RuleId, at: &At<'_, 'a>, [prefix, name]: [Format; 2]) {
    for (field, format) in [("generateName", prefix), ("name", name), ("namespace", short_name)] {
        if let Value::Str(value) = at.new.member(field) {
            format(value, &mut |flaw| {
                cx.report(rule, &at.below(Segment::Field(field)), |_| flaw.fault(value));
            });
        }
    }
    if let Value::Int(generation @ ..0) = at.new.member("generation") {
        cx.report(rule, &at.below(Segment::Field("generation")), |_| {
            Fault::invalid(BadValue::number(generation), "must be greater than or equal to 0")
        });
    }
}
