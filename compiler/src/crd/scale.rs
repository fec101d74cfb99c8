//! The fields behind the `scale` subresource, which the server checks on every write.

use dv_engine::{BadValue, Fault, Flow, Segment, Step, Value, step};
use serde::Deserialize;

use super::lowering::Lowering;
use super::names::member;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Scale {
    spec_replicas_path: String,
    status_replicas_path: String,
    label_selector_path: Option<String>,
}

type Check = fn(Value<'_>) -> Option<Fault>;

impl Scale {
    pub(super) fn lower(&self, lowering: &mut Lowering, is_status: bool) -> Vec<Step> {
        let fields: [(_, _, Check); 3] = [
            ("specReplicasPath", (!is_status).then_some(&self.spec_replicas_path), replicas),
            ("statusReplicasPath", Some(&self.status_replicas_path), replicas),
            ("labelSelectorPath", self.label_selector_path.as_ref(), selector),
        ];
        let lowered = fields.into_iter().filter_map(|(keyword, path, check)| {
            let path = path?.clone();
            let rule = lowering.rule(format_args!("{keyword}: {path}"));
            Some(step(move |cx, at| {
                let found = path.split('.').skip(1).try_fold(at.new, |parent, name| match parent {
                    Value::Map(_) | Value::Null | Value::Nil => Some(member(parent, name)),
                    _ => None,
                });
                let blocked = || Some(Fault::invalid(BadValue::Omitted, "leads through no object"));
                match found.map_or_else(blocked, check) {
                    Some(fault) => cx.report(rule, &at.below(Segment::Field(&path)), |_| fault),
                    None => Flow::Continue,
                }
            }))
        });
        lowered.collect()
    }
}

fn replicas(value: Value<'_>) -> Option<Fault> {
    let detail = match value {
        Value::Nil | Value::Int(0..=0x7fff_ffff) => return None,
        Value::Int(..0) => "should be a non-negative integer",
        Value::Int(_) => "should be less than or equal to 2147483647",
        _ => "should be an integer",
    };
    Some(Fault::invalid(value.as_int().map_or(BadValue::Omitted, BadValue::number), detail))
}

fn selector(value: Value<'_>) -> Option<Fault> {
    let is_text = matches!(value, Value::Nil | Value::Str(_));
    (!is_text).then(|| Fault::invalid(BadValue::Omitted, "should be a string"))
}
