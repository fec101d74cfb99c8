//! The checks of `apiVersion`, `kind` and `metadata`, in the root and in embedded resources.
//!
//! No schema describes these members, so the server checks them by hand once it has coerced them.

use dv_engine::lowering::{At, Cx, Flow, RuleId, Segment, Step, step};
use dv_engine::{BadValue, Fault, Lifecycle, Reader, Value, ViolationKind};

use super::coercion::{NO_OBJECT, report_misfit};
use super::formats::{dns1035_label, without_trailing_dash};
use super::lowering::Lowering;
use super::schema::Node;
use crate::compile::families::metadata;
use crate::compile::formats::{Flaw, Sink, long_name, path_segment_name, short_name};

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
