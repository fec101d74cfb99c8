//! dv's side of a comparison.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use dv_compiler::ir::Pack;
use dv_compiler::{Compiled, Config, Customs, Diagnostics, Families, Rules};
use dv_engine::{
    BadValue, DecodeError, Envelope, Fault, Input, Operation, Program, Scratch, TypeMeta, Verdict,
    Violation,
};

use crate::{Answer, Case, Error};

/// Answers cases with the rules of a pack.
pub struct Subject {
    rules: Rules,
    customs: Customs,
    programs: HashMap<Specialisation, Result<Compiled, Diagnostics>>,
    scratch: Scratch,
}

/// A type, its subresource, options and operation, and whether defaults and `metadata` apply.
type Specialisation = (String, String, BTreeMap<String, bool>, Operation, [bool; 2]);

impl Subject {
    /// Compiles the pack's types as cases ask for them.
    pub fn new(pack: Pack) -> Self {
        Self {
            customs: test_customs(&pack),
            rules: Rules::new(pack),
            programs: HashMap::new(),
            scratch: Scratch::default(),
        }
    }

    /// What dv says about a case.
    pub fn answer(&mut self, case: &Case) -> Answer {
        self.judge(case).unwrap_or_else(|error| match error.kind().is_limit() {
            true => Answer::Unchecked(error.to_string()),
            false => Answer::Undecodable(error.to_string()),
        })
    }

    fn judge(&mut self, case: &Case) -> Result<Answer, DecodeError> {
        let new = input(&case.object.0)?;
        let old = case.old.as_ref().map(|old| input(&old.0)).transpose()?;
        // Like the API server, go by what a stored object claims to be.
        let ty = if self.rules.pack().release.is_some() {
            let TypeMeta { api_version, kind } = open(&case.object.0)?.0;
            match self.rules.kind(&api_version, &kind) {
                Some(kind) => &kind.ty,
                None => return Ok(Answer::Undecodable(format!("no kind {kind} in {api_version}"))),
            }
        } else {
            &case.ty
        };
        let operation = if old.is_some() { Operation::Update } else { Operation::Create };
        let key = (
            ty.clone(),
            case.subresource.clone(),
            case.options.clone(),
            operation,
            [case.defaults, case.metadata],
        );
        let compiled = self.programs.entry(key).or_insert_with(|| {
            let config = Config {
                operation,
                subresource: format!("/{}", case.subresource.trim_start_matches('/')),
                options: case.options.clone(),
                defaults: case.defaults,
                skip_output_only: false,
                ignored_fields: &[],
                families: Families {
                    tags: !case.metadata,
                    metadata: case.metadata,
                    list_keys: false,
                },
                customs: self.customs.clone(),
                max_violations: usize::MAX,
            };
            self.rules.compile(ty, &config)
        });
        let verdict = match compiled {
            Ok(compiled) => on_both_paths(&compiled.program, &mut self.scratch, new, old)?,
            Err(diagnostics) => return Ok(Answer::Unchecked(diagnostics.to_string())),
        };
        Ok(match verdict.unchecked.into_iter().next() {
            Some(reason) => Answer::Unchecked(reason),
            None => Answer::Errors(verdict.violations.into_iter().map(error).collect()),
        })
    }
}

/// A program's verdict. If a proof has passed the object, the rules must find nothing in it either.
///
/// # Panics
///
/// If they do, which no answer from upstream could excuse.
pub(crate) fn on_both_paths<'a>(
    program: &'a Program,
    scratch: &'a mut Scratch,
    new: Input<'a>,
    old: Option<Input<'a>>,
) -> Result<Verdict<'a>, DecodeError> {
    let arena = scratch.reset();
    let verdict = program.validate_in(arena, new, old)?;
    if verdict.object.is_proven() {
        let found = program.diagnose(arena, new, old).map(|it| (it.violations, it.unchecked));
        assert!(
            found.as_ref().is_ok_and(|it| it.0.is_empty() && it.1.is_empty()),
            "a proof passed {new:?}, but the rules say {found:?}"
        );
    }
    Ok(verdict)
}

/// The kind and the contents of a stored value.
#[inline(always)]
pub fn open(stored: &[u8]) -> Result<(TypeMeta<'_>, Input<'_>), DecodeError> {
    if stored.starts_with(Envelope::MAGIC) {
        Envelope::parse(stored)
            .map(|envelope| (envelope.type_meta(), Input::Protobuf(envelope.object)))
    } else {
        Ok((TypeMeta::of_json(stored)?, Input::Json(stored)))
    }
}

/// The contents alone, for types that need not even be JSON objects.
fn input(stored: &[u8]) -> Result<Input<'_>, DecodeError> {
    if stored.starts_with(Envelope::MAGIC) { Ok(open(stored)?.1) } else { Ok(Input::Json(stored)) }
}

pub(crate) fn error(violation: Violation) -> Error {
    Error {
        body: violation.body(),
        ty: violation.kind.name().into(),
        origin: violation.origin.into(),
        lifecycle: violation.lifecycle.name().into(),
        short_circuit: violation.short_circuit,
        field: violation.field,
    }
}

/// The custom rules of validation-gen's own tests, each of which fails with its function's name.
fn test_customs(pack: &Pack) -> Customs {
    let mut customs = Customs::default();
    for (ty, def) in &pack.types {
        let Some((_, short)) = ty.split_once("/output_tests/tags/customvalidation.") else {
            continue;
        };
        let fields = def.fields.iter().map(|field| format!(".{}", field.name));
        for suffix in fields.chain([String::new()]) {
            let function = format!("ValidateCustom_{short}{}", suffix.replace('.', "_"));
            customs.insert(
                format!("{ty}{suffix}"),
                Arc::new(move |call| call.report(Fault::invalid(BadValue::null(), &function))),
            );
        }
    }
    customs
}
