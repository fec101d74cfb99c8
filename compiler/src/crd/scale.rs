//! The fields behind the `scale` subresource, which the server checks on every write.

use dv_engine::lowering::{Constraint, Flow, Kinds, Step, call, require};
use dv_engine::{BadValue, Fault, MAX_DEPTH, Value};
use serde::Deserialize;

use super::lowering::{Lowering, few_members};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Scale {
    spec_replicas_path: String,
    status_replicas_path: String,
    label_selector_path: Option<String>,
}

/// What plainly passes, and what is wrong with anything else.
type ScaleCheck = (Constraint, fn(Value<'_>) -> Fault);

impl Scale {
    pub(super) fn lower(&self, lowering: &mut Lowering, is_status: bool) -> Vec<Step> {
        let count = Constraint::kinds(Kinds::INT).and(&Constraint::ints(0..=i32::MAX.into()));
        let fields: [(_, _, ScaleCheck); 3] = [
            (
                "specReplicasPath",
                (!is_status).then_some(&self.spec_replicas_path),
                (count.clone(), replicas),
            ),
            ("statusReplicasPath", Some(&self.status_replicas_path), (count, replicas)),
            (
                "labelSelectorPath",
                self.label_selector_path.as_ref(),
                (Constraint::kinds(Kinds::STRING), selector),
            ),
        ];
        let lowered = fields.into_iter().filter_map(|(keyword, path, (constraint, fault))| {
            let (path, rule) = (path?, lowering.rule(format_args!("{keyword}: {}", path?)));
            let check = |constraint, ignores_null, fault: fn(Value<'_>) -> Fault| {
                let path = path.clone();
                require(constraint, move |cx, at| match at.new {
                    Value::Null if ignores_null => Flow::Continue,
                    value => cx.report_elsewhere(rule, |_| (path.clone(), fault(value))),
                })
            };
            let mut block = lowering.graph.single(check(constraint, false, fault));
            let blocked =
                |_: Value<'_>| Fault::invalid(BadValue::Omitted, "leads through no object");
            let names: Vec<_> = path.split('.').skip(1).take(MAX_DEPTH as usize + 1).collect();
            for &name in names.iter().rev() {
                let object = check(Constraint::kinds(Kinds::MAP), true, blocked);
                block = lowering
                    .block([object].into_iter().chain(few_members(vec![(name.into(), block)])))?;
            }
            Some(call(block))
        });
        lowered.collect()
    }
}

fn replicas(value: Value<'_>) -> Fault {
    let detail = match value {
        Value::Int(..0) => "should be a non-negative integer",
        Value::Int(_) => "should be less than or equal to 2147483647",
        _ => "should be an integer",
    };
    Fault::invalid(value.as_int().map_or(BadValue::Omitted, BadValue::number), detail)
}

fn selector(_: Value<'_>) -> Fault {
    Fault::invalid(BadValue::Omitted, "should be a string")
}
