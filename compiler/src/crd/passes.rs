//! Puts the passes together, as upstream's `customResourceStrategy` and `statusStrategy` do.

use std::sync::Arc;

use dv_engine::Schema;
use dv_engine::lowering::{BlockId, Flow, Segment, Step, step};
use dv_engine::schema::{Dialect, Shape};
use dv_engine::{Fault, Lifecycle, Operation, Program, Value, ViolationKind};

use super::edit::with_member;
use super::keywords::Mode;
use super::lowering::{Keys, Lowering};
use super::prepare::Preparation;
use super::schema::Node;
use super::{Arrival, Crd, CrdConfig, CrdError, CrdVersion};
use super::{keywords, list_types, object_meta, validations};

pub(super) fn compile(
    crd: &Crd,
    version: &CrdVersion,
    config: &CrdConfig,
) -> Result<Program, CrdError> {
    let (root, is_update) = (version.schema()?, config.operation == Operation::Update);
    let has_status = version.subresources.status.is_some();
    let is_status = config.arrival == Arrival::StatusRequest;
    if is_status && !(has_status && is_update) {
        return Err(CrdError("/status takes updates only, and only if it is a subresource".into()));
    }
    let place = format!("{}#{}", crd.name, version.name);
    let root_path = if is_status { "status" } else { "<nil>" };
    let lowering = &mut Lowering::new(place, root_path, config.metadata, config.minor);

    let mut steps =
        Vec::from_iter(config.metadata.then(|| object_meta::of_root(lowering, is_update)));
    steps.extend(schema_pass(lowering, &root, is_update, is_status));
    steps.extend(version.subresources.scale.iter().flat_map(|s| s.lower(lowering, is_status)));
    if !is_status {
        let embedded =
            |this: &mut Lowering, _: &str, child: &_| this.everywhere(child, object_meta::embedded);
        steps.extend(lowering.members(&root, Keys::Bracketed, embedded));
    }
    steps.extend(list_types::pass(lowering, &root, is_update));
    steps.extend(validations::pass(lowering, &root, is_update));
    let checks = lowering.block(steps);

    let pruned = config.report_pruned.then(|| {
        lowering.rule_of(
            "crd",
            Lifecycle::Alpha,
            "the rule that a field is in the schema, or is pruned",
        )
    });
    let malformed = (config.metadata && config.arrival != Arrival::Storage)
        .then(|| lowering.rule_of("metadata", Lifecycle::Stable, "valid metadata"));
    let preparation = Preparation { prunes: crd.prunes, malformed, pruned };
    let arrival = if has_status { config.arrival } else { Arrival::Storage };
    let entry = checks.map(|checks| entry(lowering, root, preparation, arrival, checks));
    let passes = lowering.block(entry).into_iter().collect();
    let graph = std::mem::take(&mut lowering.graph).finish();
    let schema = Schema::new(Vec::new(), Dialect::Kubernetes);
    let program = Program::new(schema, Shape::Any, graph, passes, config.operation);
    Ok(program.with_limit(config.max_violations))
}

/// Runs `checks` on the object as the server has it after decoding and `PrepareForUpdate`.
fn entry(
    lowering: &mut Lowering,
    root: Arc<Node>,
    preparation: Preparation,
    arrival: Arrival,
    checks: BlockId,
) -> Step {
    let rule = lowering.rule("type: object");
    step(move |cx, at| {
        if !matches!(at.new, Value::Map(_)) {
            let fault = |_| Fault::new(ViolationKind::TypeInvalid, "must be of type object");
            return cx.report(rule, at, fault);
        }
        let Some(new) = preparation.apply(cx, &root, at) else { return Flow::Continue };
        let as_stored = Preparation { malformed: None, pruned: None, ..preparation };
        let Some(old) = as_stored.apply(cx, &root, &at.child(Segment::Same, at.old, Value::Nil))
        else {
            return Flow::Continue;
        };
        let new = match arrival {
            Arrival::Storage => new,
            Arrival::Request => with_member(cx.reader, new, "status", old.member("status")),
            Arrival::StatusRequest => with_member(cx.reader, old, "status", new.member("status")),
        };
        cx.run(checks, &at.child(Segment::Same, new, old))
    })
}

fn schema_pass(
    lowering: &mut Lowering,
    root: &Arc<Node>,
    is_update: bool,
    is_status: bool,
) -> Option<Step> {
    let mode = if is_update { Mode::RatchetedRoot } else { Mode::Plain };
    let block = if is_status {
        let schema = &root.properties.sorted[root.properties.position(b"status")?].1;
        let block = lowering.within("status", |this| keywords::lower(this, schema, mode))?;
        lowering.block([step(move |cx, at| {
            match [at.new, at.old].map(|it| it.member("status")) {
                [Value::Nil, _] => Flow::Continue,
                // Here upstream takes a missing old value for null.
                [new, Value::Nil] => {
                    cx.run(block, &at.child(Segment::Field("status"), new, Value::Null))
                }
                [new, old] => cx.run(block, &at.child(Segment::Field("status"), new, old)),
            }
        })])?
    } else {
        keywords::lower(lowering, root, mode)?
    };
    Some(step(move |cx, at| {
        let before = cx.violations().len();
        cx.run(block, at);
        // A junctor may repeat what the schema around it says.
        if cx.violations().len() > before + 1 {
            cx.drop_repeats(before);
        }
        Flow::Continue
    }))
}
