//! Checks a schema's `default` against that schema, as the server does before it accepts a definition.
//!
//! A default is checked as it is written: nothing is pruned from it, and it gets no defaults itself.

use std::sync::Arc;

use dv_engine::schema::{Dialect, Schema, Shape};
use dv_engine::{
    BadValue, BlockId, Fault, Flow, Input, Operation, PathStep, Program, Scratch, Segment, Step,
    Value, Violation, step,
};

use super::keywords::{self, Mode};
use super::lowering::Lowering;
use super::prepare::{Keep, META, Preparation};
use super::schema::{Additional, Literal, Node, UNDESCRIBED, text};
use super::{CrdError, object_meta, validations};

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
    /// It would make the metadata that it is part of invalid. Nothing else has been checked then.
    pub spoils_metadata: bool,
    /// The rules of its schema that it breaks. Their paths start at the default.
    pub violations: Vec<Violation>,
    /// Some rule could not be evaluated.
    pub is_unchecked: bool,
}

/// Checks the `default` at the top of a structural schema, which is given as JSON.
pub fn check_default(schema: &str, standing: Standing<'_>) -> Result<DefaultFindings, CrdError> {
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
    if let Standing::InMetadata(steps) = standing {
        let resource = Arc::new(Node { is_resource: true, ..Node::default() });
        if !check(&resource, None, &within_resource(steps, default))?.violations.is_empty() {
            return Ok(DefaultFindings { spoils_metadata: true, ..DefaultFindings::default() });
        }
    }
    let typed = schema.contains("x-kubernetes-validations").then(|| read(false)).transpose()?;
    let mut findings = check(&node, typed.as_ref().map(|(node, _)| node), default)?;
    findings.has_unknown_fields &= !matches!(standing, Standing::InMetadata(_));
    Ok(findings)
}

/// Takes out the defaults below. For the keywords, the server also forgets int-or-string here.
fn simplify(node: &mut Node, for_keywords: bool) {
    node.default = None;
    node.properties.defaulted.clear();
    node.int_or_string &= !for_keywords;
    let values = match &mut node.additional_properties {
        Some(Additional::Schema(values)) => Some(values),
        _ => None,
    };
    let properties = node.properties.sorted.iter_mut().map(|(_, child)| child);
    let children = properties.chain(values).chain(&mut node.items);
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
) -> Result<DefaultFindings, CrdError> {
    let lowering = &mut Lowering::new(String::new(), "<nil>", true);
    let mut passes: Vec<(BlockId, bool)> = Vec::new();
    let embedded = lowering.everywhere(node, object_meta::embedded);
    let keywords = keywords::lower(lowering, node, Mode::Plain);
    passes.extend([embedded, keywords].into_iter().flatten().map(|block| (block, false)));
    if let Some(typed) = typed {
        passes.extend(lowering.everywhere(typed, malformed_rules).map(|block| (block, false)));
        // A rule must hold both where the default replaces itself and where it is new.
        let rules = validations::pass(lowering, typed, false);
        passes.extend(lowering.block(rules).into_iter().flat_map(|it| [(it, true), (it, false)]));
    }
    let malformed = Some(lowering.rule("valid metadata"));
    let (coercion, root) = (Preparation { prunes: false, malformed, pruned: None }, node.clone());
    let entry = step(move |cx, at| {
        let value = coercion.apply(cx, &root, at).unwrap_or(at.new);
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
    let program = Program::new(schema, Shape::Any, graph, entry, Operation::Create);
    let mut scratch = Scratch::default();
    let verdict = program
        .validate(&mut scratch, Input::Json(json.as_bytes()), None)
        .map_err(|error| CrdError(error.to_string()))?;
    Ok(DefaultFindings {
        has_unknown_fields: has_unknown_fields(node, verdict.object.view().value(), Keep::Nowhere),
        spoils_metadata: false,
        is_unchecked: !verdict.unchecked.is_empty(),
        violations: verdict.violations,
    })
}

/// A rule with a syntax error fails on every value that it applies to.
fn malformed_rules(lowering: &mut Lowering, node: &Node) -> Option<Step> {
    node.validations.iter().find(|it| is_malformed(&it.rule))?;
    let rule = lowering.rule("x-kubernetes-validations");
    Some(step(move |cx, at| match at.new {
        Value::Null => Flow::Continue,
        _ => cx.report(rule, at, |_| Fault::invalid(BadValue::Omitted, "has a malformed rule")),
    }))
}

#[cfg(feature = "cel")]
fn is_malformed(rule: &str) -> bool {
    use super::syntax::{Expression, Unparsed};
    !rule.trim().is_empty() && Expression::parse(rule).is_err_and(|why| why != Unparsed::TooDeep)
}

#[cfg(not(feature = "cel"))]
fn is_malformed(_: &str) -> bool {
    false
}

fn has_unknown_fields(node: &Node, value: Value<'_>, keep: Keep) -> bool {
    let keep = keep.at(node);
    let item_node = || node.items.as_deref().unwrap_or(&UNDESCRIBED);
    value.items().iter().any(|&item| has_unknown_fields(item_node(), item, keep))
        || value.entries().iter().any(|entry| {
            let name = text(entry.key);
            let is_meta = node.is_resource && META.iter().any(|meta| meta.as_bytes() == name);
            let unlisted = || node.additional_properties.as_ref().map(|_| &**UNDESCRIBED);
            !is_meta
                && match node.member(name).or_else(unlisted) {
                    Some(member) => has_unknown_fields(member, entry.value, keep.below()),
                    None => keep == Keep::Nowhere,
                }
        })
}
