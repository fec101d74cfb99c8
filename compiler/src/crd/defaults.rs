//! Checks a schema's `default` against that schema, as the server does before it accepts a definition.
//!
//! A default is checked as it is written: nothing is pruned from it, and it gets no defaults itself.

use std::sync::Arc;

use dv_engine::Schema;
use dv_engine::lowering::{BlockId, Flow, Segment, step};
use dv_engine::schema::{Dialect, Shape};
use dv_engine::{Input, Operation, PathStep, Program, Value, Violation};

use super::keywords::{self, Mode};
use super::lowering::Lowering;
use super::prepare::{Keep, META, Preparation};
use super::schema::{Additional, Literal, Node, Type, UNDESCRIBED, text};
use super::{CrdError, coercion, object_meta, validations};

/// Where in a definition a schema stands.
#[derive(Clone, Copy, Debug)]
pub enum Standing<'r> {
    /// It describes the whole resource.
    Root,
    /// It describes a resource's `apiVersion`, `kind` or `metadata`, or a part of that. These
    /// steps lead to it from the resource.
    InMetadata(&'r [PathStep<'r>]),
    /// Anywhere else.
    Inner,
}

/// What is wrong with a default.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct DefaultFindings {
    /// Pruning would take something out of it.
    pub has_unknown_fields: bool,
    /// Decoding would change it, by pruning it or by tidying the metadata in it.
    pub is_altered: bool,
    /// It would make the metadata that it is part of invalid. Nothing else has been checked then.
    pub spoils_metadata: bool,
    /// The rules of its schema that it breaks. Their paths start at the default.
    pub violations: Vec<Violation>,
    /// Some rule could not be evaluated.
    pub is_unchecked: bool,
}

/// Checks the `default` at the top of a structural schema, which is given as JSON.
/// `minor` is as in [`CrdConfig`](super::CrdConfig).
pub fn check_default(
    schema: &str,
    standing: Standing<'_>,
    minor: u32,
) -> Result<DefaultFindings, CrdError> {
    let read = |for_keywords| {
        let mut node: Node = serde_json::from_str(schema)?;
        node.is_resource |= matches!(standing, Standing::Root);
        let default = node.default.take();
        simplify(&mut node, for_keywords);
        Ok::<_, CrdError>((Arc::new(node), default))
    };
    let (node, default) = read(true)?;
    let Some(default) = default.as_ref().map(Literal::json) else {
        return Ok(DefaultFindings::default());
    };
    let typed = schema.contains("x-kubernetes-validations").then(|| read(false)).transpose()?;
    let findings = check(&node, typed.as_ref().map(|(node, _)| node), default, minor)?;
    let Standing::InMetadata(steps) = standing else { return Ok(findings) };
    let resource = Arc::new(Node { is_resource: true, ..Node::default() });
    let DefaultFindings { is_altered, violations, .. } =
        check(&resource, None, &within_resource(steps, default), minor)?;
    Ok(match violations.is_empty() {
        true => DefaultFindings { has_unknown_fields: false, is_altered, ..findings },
        false => DefaultFindings { spoils_metadata: true, is_altered, ..Default::default() },
    })
}

/// Takes out the defaults below. Here the server's keywords keep any format, and forget int-or-string.
fn simplify(node: &mut Node, for_keywords: bool) {
    (node.default, node.keeps_format) = (None, true);
    node.properties.defaulted.clear();
    match for_keywords {
        true => node.int_or_string = false,
        false if node.int_or_string => node.ty = Type::Unspecified,
        false => {}
    }
    let values = match &mut node.additional_properties {
        Some(Additional::Schema(values)) => Some(values),
        _ => None,
    };
    let properties = node.properties.sorted.iter_mut().map(|(_, child)| child);
    let junctors = [&mut node.all_of, &mut node.any_of, &mut node.one_of].into_iter().flatten();
    let children =
        properties.chain(values).chain(&mut node.items).chain(junctors).chain(&mut node.not);
    children.filter_map(Arc::get_mut).for_each(|child| simplify(child, for_keywords));
}

/// The least resource that has `json` at the end of `steps`.
fn within_resource(steps: &[PathStep<'_>], json: &str) -> String {
    let member = steps.iter().rev().fold(json.to_owned(), |inner, step| match step {
        PathStep::Field(name) | PathStep::Key(name) => {
            format!("{{{}: {inner}}}", serde_json::Value::from(*name))
        }
        _ => format!("[{inner}]"),
    });
    // Of two members with one name, the later counts.
    format!(r#"{{"apiVersion": "v1", "kind": "Any", {}"#, &member[1..])
}

/// Runs the passes on a value, each only if those before it found nothing. `typed` has the CEL rules.
fn check(
    node: &Arc<Node>,
    typed: Option<&Arc<Node>>,
    json: &str,
    minor: u32,
) -> Result<DefaultFindings, CrdError> {
    let lowering = &mut Lowering::new(String::new(), "<nil>", true, minor);
    lowering.is_for_default = true;
    let mut passes: Vec<(BlockId, bool)> = Vec::new();
    let embedded = lowering.everywhere(node, object_meta::embedded);
    let keywords = keywords::lower(lowering, node, Mode::Plain);
    passes.extend([embedded, keywords].into_iter().flatten().map(|block| (block, false)));
    if let Some(typed) = typed {
        // A rule must hold both where the default replaces itself and where it is new.
        let rules = validations::pass(lowering, typed, false);
        passes.extend(lowering.block(rules).into_iter().flat_map(|it| [(it, true), (it, false)]));
    }
    let malformed = Some(lowering.rule("valid metadata"));
    let (preparation, root) =
        (Preparation { prunes: false, malformed, pruned: None }, node.clone());
    let entry = step(move |cx, at| {
        let value = preparation.apply(cx, &root, at).unwrap_or(at.new);
        for &(block, has_old) in &passes {
            if cx.violations().is_empty() {
                let old = if has_old { value } else { Value::Nil };
                cx.run(block, &at.child(Segment::Same, value, old));
            }
        }
        Flow::Continue
    });
    let entry = lowering.block([entry]).into_iter().collect();
    let (graph, schema) = (
        std::mem::take(&mut lowering.graph).finish(),
        Schema::new(Vec::new(), Dialect::Kubernetes),
    );
    let program =
        Program::new(schema, Shape::Any, graph, entry, Operation::Create).with_limit(usize::MAX);
    let arena = bumpalo::Bump::new();
    let verdict = program
        .validate_in(&arena, Input::Json(json.as_bytes()), None)
        .map_err(|error| CrdError(error.to_string()))?;
    let (reader, value) = (program.reader(&arena), verdict.object.view().value());
    let is_tidied = |name: &[u8], value| coercion::coerce(reader, name, value).is_some();
    Ok(DefaultFindings {
        has_unknown_fields: loses_field(node, value, Keep::Nowhere, &|_, _| false),
        is_altered: loses_field(node, value, Keep::Nowhere, &is_tidied),
        spoils_metadata: false,
        is_unchecked: !verdict.unchecked.is_empty(),
        violations: verdict.violations,
    })
}

/// Whether pruning takes a field out of a value. `in_meta` decides for the members that it spares.
fn loses_field<'a>(
    node: &Node,
    value: Value<'a>,
    keep: Keep,
    in_meta: &dyn Fn(&[u8], Value<'a>) -> bool,
) -> bool {
    let keep = keep.at(node);
    let item_node = || node.items.as_deref().unwrap_or(&UNDESCRIBED);
    value.items().iter().any(|&item| loses_field(item_node(), item, keep, in_meta))
        || value.entries().iter().any(|entry| {
            let name = text(entry.key);
            let is_meta = node.is_resource && META.iter().any(|meta| meta.as_bytes() == name);
            let unlisted = || node.additional_properties.as_ref().map(|_| &**UNDESCRIBED);
            match node.member(name).or_else(unlisted) {
                _ if is_meta => in_meta(name, entry.value),
                Some(member) => loses_field(member, entry.value, keep.below(), in_meta),
                None => keep == Keep::Nowhere,
            }
        })
}
