//! dv's side of a case about a custom resource, and what it takes to agree with upstream.

use std::collections::HashMap;

use anyhow::Result;
use dv_compiler::crd::{Arrival, Crd, CrdConfig};
use dv_engine::{Input, Operation, Program, Scratch};
use serde_json::{Value, json};

use crate::subject::{error, on_both_paths};
use crate::{Answer, Case, Error};

/// Keeps the programs of the last CRD.
#[derive(Default)]
pub struct CrdSubject {
    definition: Case,
    programs: HashMap<(String, bool), Program>,
    scratch: Scratch,
}

impl CrdSubject {
    /// What dv says about a case.
    pub fn answer(&mut self, case: &Case) -> Answer {
        if (&case.ty, &case.options) != (&self.definition.ty, &self.definition.options) {
            (self.definition, self.programs) = (case.clone(), HashMap::new());
        }
        let program = self.programs.entry((case.subresource.clone(), case.old.is_some()));
        let program = program.or_insert_with(|| compile(case).expect("the schema is structural"));
        let old = case.old.as_ref().map(|old| input(&old.0));
        match on_both_paths(program, &mut self.scratch, input(&case.object.0), old) {
            Err(error) => Answer::Undecodable(error.to_string()),
            Ok(verdict) => match verdict.unchecked.into_iter().next() {
                Some(reason) => Answer::Unchecked(reason),
                None => Answer::Errors(verdict.violations.into_iter().map(error).collect()),
            },
        }
    }
}

fn input(bytes: &[u8]) -> Input<'_> {
    if bytes.starts_with(b"{") { Input::Json(bytes) } else { Input::Cbor(bytes) }
}

/// The minor version that a case names, if any.
fn minor(case: &Case) -> Option<u32> {
    case.options.keys().find_map(|option| option.strip_prefix("1.")?.parse().ok())
}

/// The program for a case.
pub fn compile(case: &Case) -> Result<Program> {
    let has = |option| case.options.contains_key(option);
    let scale = json!({
        "specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a", "labelSelectorPath": ".status.b",
    });
    let crd = json!({
        "metadata": { "name": "ks.a.b" },
        "spec": {
            "group": "a.b",
            "names": { "kind": "K" },
            "preserveUnknownFields": has("legacy"),
            "versions": [{
                "name": "v1",
                "schema": { "openAPIV3Schema": serde_json::from_str::<Value>(&case.ty)? },
                "subresources": {
                    "status": has("status").then(|| json!({})),
                    "scale": has("scale").then_some(scale),
                },
            }],
        },
    });
    let config = CrdConfig {
        operation: if case.old.is_some() { Operation::Update } else { Operation::Create },
        arrival: match &*case.subresource {
            _ if has("stored") => Arrival::Storage,
            "" => Arrival::Request,
            _ => Arrival::StatusRequest,
        },
        minor: minor(case).unwrap_or(CrdConfig::default().minor),
        max_violations: usize::MAX,
        ..CrdConfig::default()
    };
    Ok(Crd::from_json(crd.to_string().as_bytes())?.compile("v1", &config)?)
}

/// Whether dv's answer is upstream's. `None` if dv leaves a CEL rule unchecked, or if no server would
/// have accepted the CRD.
///
/// Errors agree in number, path and type. They agree in their words too, unless those come from a Go
/// library's own errors or from the status subresource, whose messages leave out `status`.
/// dv has the words of the default release only.
pub fn is_right(case: &Case, actual: &Answer, expected: &Answer) -> Option<bool> {
    let says = |words| expected.errors().iter().any(|error| error.body.contains(words));
    // Go's libraries word their own errors, and which of two in an object Go finds first is random.
    let raised = says("evaluating rule") || says("did not match a supported");
    // A message may show a list that is made from a map, whose order is random too.
    let lists_map = case.ty.contains("messageExpression") && case.ty.contains("(key,");
    let is_abridged = actual.errors().iter().any(|error| error.body.contains(" more bytes"));
    let comparable = |errors: &[Error]| {
        let is_worded_freely = |Error { field, .. }: &Error| {
            raised
                || minor(case).is_some()
                || lists_map
                || is_abridged
                || !case.subresource.is_empty()
                || field.starts_with('.')
                || field.ends_with("metadata")
        };
        let essence = |error: &Error| {
            let body = if is_worded_freely(error) { "" } else { &error.body };
            let ty = match &*error.ty {
                // `dv-kubernetes` gives these types of 1.38 after a program has run.
                "FieldValueTooShort" | "FieldValueTooFew" => "FieldValueInvalid",
                ty => ty,
            };
            [&error.field, ty, body].map(str::to_owned)
        };
        let mut errors: Vec<_> = errors.iter().map(essence).collect();
        errors.sort();
        errors
    };
    Some(match (actual, expected) {
        _ if says("rule compile error") => return None,
        (Answer::Unchecked(why), _) if why.contains("CEL rule") => return None,
        (Answer::Unchecked(why), _) if repeats_flags(why) => return None,
        (Answer::Unchecked(_), _) => says("but pattern is invalid"),
        // Before 1.37, an owner's missing field has another path and type, and lets the rules run.
        (Answer::Errors(actual), Answer::Errors(expected))
            if minor(case).is_some_and(|minor| minor < 37) && blames_owner(actual) =>
        {
            blames_owner(expected)
        }
        (Answer::Errors(actual), Answer::Errors(expected)) => {
            comparable(actual) == comparable(expected)
        }
        // The server refuses malformed metadata while it decodes, and dv when it validates.
        (Answer::Errors(actual), _) => {
            let is_meta = |error: &Error| {
                ["metadata", "kind", "apiVersion"].iter().any(|name| error.field.ends_with(name))
            };
            actual.iter().any(is_meta)
        }
        (Answer::Undecodable(_), expected) => matches!(expected, Answer::Undecodable(_)),
    })
}

fn blames_owner(errors: &[Error]) -> bool {
    errors.iter().any(|error| error.field.contains("metadata.ownerReferences"))
}

/// Go lets a repetition reach back past flags, as in `a(?i)*`. dv leaves such a pattern unchecked.
fn repeats_flags(text: &str) -> bool {
    let mut after_flags =
        ["(?i)", "(?m)", "(?s)"].into_iter().flat_map(|it| text.split(it).skip(1));
    after_flags.any(|rest| rest.starts_with(['*', '+', '?', '{']))
}
