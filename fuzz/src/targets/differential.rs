//! The targets that compare dv's answers with upstream's, or with its own in another encoding.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use dv_compiler::builtin;
use dv_compiler::ir::Pack;
use dv_engine::Envelope;

use super::{Target, tag_line};
use crate::choices::each;
use crate::reference::{self, Reference};
use crate::schemas;
use crate::{
    Answer, Case, Choices, Encoding, Manner, Subject, Suite, generate, repository, seeded_bytes,
};

const RANDOM_TYPES: usize = 200;
/// Test packages with rules that upstream does not register: one says `scheme-registry=nil`, and
/// one does not ask for validation, which dv takes as given.
const UNREGISTERED: [&str; 2] = ["/multiple_packages/types.", "/no_generation."];

/// A question for upstream, and perhaps the same question in protobuf, for dv alone.
type Questions = (Case, Option<Case>);

/// Asks dv and `reference` whatever `draw` makes of the bytes, in one batch.
fn against(
    mut reference: Reference,
    mut subject: Subject,
    draw: impl Fn(&mut Choices<'_>) -> Questions + 'static,
) -> Target {
    Box::new(move |bytes, tally| {
        let (cases, twins): (Vec<_>, Vec<_>) = each(bytes, &draw).into_iter().unzip();
        for ((expected, case), twin) in reference.ask(&cases)?.iter().zip(cases).zip(twins) {
            for case in [case].into_iter().chain(twin) {
                let actual = subject.answer(&case);
                tally.compare(case, expected, actual);
            }
        }
        Ok(())
    })
}

fn any_encoding(suite: &Suite, manner: Manner, choices: &mut Choices<'_>) -> Case {
    let encoding = choices.pick(&[Encoding::Protobuf, Encoding::Protobuf, Encoding::Json]);
    suite.draw(manner, choices).encode(encoding, choices)
}

/// Creates and updates of the built-in kinds.
pub(super) fn builtin() -> Result<Target> {
    builtin_against(builtin::newest())
}

/// The same, with dv given `rules` in place of the built-in ones.
pub fn builtin_against(rules: Pack) -> Result<Target> {
    let suite = Suite::new(&builtin::newest());
    Ok(against(Reference::builtin()?, Subject::new(rules), move |choices| {
        let manner = choices.pick(&[Manner::Portable, Manner::Wild]);
        (any_encoding(&suite, manner, choices), None)
    }))
}

/// dv's table of defaults against the server's code. Half of the updates replace an object as the
/// server has defaulted it, as applying a manifest again does.
pub(super) fn defaults() -> Result<Target> {
    let pack = builtin::newest();
    let (suite, mut subject, mut reference) =
        (Suite::new(&pack), Subject::new(pack), Reference::builtin()?);
    Ok(Box::new(move |bytes, tally| {
        let mut cases = each(bytes, |choices| Case {
            defaults: true,
            ..any_encoding(&suite, Manner::Portable, choices)
        });
        let stored = reference.decode(&cases)?;
        for (at, (case, stored)) in cases.iter_mut().zip(stored).enumerate() {
            if String::from_utf8_lossy(&stored.0).contains("timeAdded") {
                // It defaults to the present, so upstream's answer would depend on the clock.
                case.old = None;
            } else if at % 2 == 0 {
                case.old = case.old.as_ref().map(|_| stored);
            }
        }
        for (expected, case) in reference.ask(&cases)?.into_iter().zip(cases) {
            let actual = as_far_as_tabled(&case, subject.answer(&case));
            let expected = as_far_as_tabled(&case, expected);
            tally.compare(case, &expected, actual);
        }
        Ok(())
    }))
}

/// The table has only the defaults that decide a verdict, so quoted values may differ.
fn as_far_as_tabled(case: &Case, mut answer: Answer) -> Answer {
    if let Answer::Errors(errors) = &mut answer {
        errors.iter_mut().for_each(|error| error.body.clear());
        // This default is a copy of other fields, which dv takes to be there.
        errors.retain(|error| {
            !(case.ty.ends_with("v1beta1.StatefulSet") && error.field == "spec.selector")
        });
    }
    answer
}

/// Values that their types cannot hold, and damaged bytes of made-up and of real objects.
pub(super) fn damage() -> Result<Target> {
    let pack = builtin::newest();
    let (suite, options) = (Suite::new(&pack), pack.options.clone());
    let specimens = reference::specimens(&crate::snapshot("cluster")?)?;
    Ok(against(Reference::builtin()?, Subject::new(pack), move |choices| {
        let case = match choices.below(32) {
            0..=11 => return (any_encoding(&suite, Manner::Broken, choices), None),
            12..=30 => Case { old: None, ..any_encoding(&suite, Manner::Wild, choices) },
            _ => {
                let real = &specimens[choices.below(specimens.len())];
                let object = choices.pick(&[&real.protobuf, &real.protobuf, &real.json]).clone();
                Case { ty: real.ty.clone(), object, options: options.clone(), ..Case::default() }
            }
        };
        (damaged(case, choices), None)
    }))
}

fn damaged(mut case: Case, choices: &mut Choices<'_>) -> Case {
    // Without its first bytes a value is left to upstream's YAML decoder, which dv does not follow.
    let start = if case.object.0.starts_with(Envelope::MAGIC) { Envelope::MAGIC.len() } else { 1 };
    let mut bytes = case.object.0.clone();
    generate::damage(&mut bytes, start, choices);
    if long_exponents(&bytes) <= long_exponents(&case.object.0) {
        case.object.0 = bytes;
    }
    case
}

/// Upstream computes ten to the power of a quantity's exponent, which can take hours.
fn long_exponents(bytes: &[u8]) -> usize {
    let is_long = |text: &&[u8]| matches!(text, [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', digits @ ..] if digits.iter().all(u8::is_ascii_digit));
    bytes.windows(6).filter(is_long).count()
}

/// Types that mix tags at random, against the code that validation-gen writes for them.
pub(super) fn random_schemas(seed: u64) -> Result<Target> {
    let source = schemas::random_schema(
        "random",
        RANDOM_TYPES,
        &mut Choices::new(&seeded_bytes(seed, 1 << 18)),
    );
    let folder = reference::scratch()?.join(format!("source-{seed}/random"));
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("doc.go"), source)?;
    go_types(&folder, schemas::generate(&format!("random-{seed}"), std::slice::from_ref(&folder))?)
}

/// validation-gen's own test packages.
pub(super) fn output_tests() -> Result<Target> {
    let (folder, reference) = schemas::output_tests()?;
    go_types(&folder, reference)
}

/// The messages of `corpus/`, against protobuf-go's decoders and equality under validation-gen's code.
pub(super) fn protos() -> Result<Target> {
    let folder = repository().join("corpus/tags/protos");
    let pack = Pack::from_source(&folder)?;
    let suite = Suite::new(&pack);
    Ok(against(schemas::generate("protos", &[folder])?, Subject::new(pack), move |choices| {
        let manner = choices.pick(&[Manner::Portable, Manner::Wild, Manner::Broken]);
        let case = any_encoding(&suite, manner, choices);
        let hurt = choices.one_in(4).then(|| damaged(case.clone(), choices));
        (hurt.filter(|hurt| !may_differ_as_listed(&hurt.object.0)).unwrap_or(case), None)
    }))
}

/// `docs/differences.md` lists two numbers: a varint of over 64 bits, and an `e` with no exponent.
fn may_differ_as_listed(bytes: &[u8]) -> bool {
    let overflows = |varint: &[u8]| varint[..9].iter().all(|&byte| byte >= 0x80) && varint[9] > 1;
    let dangles =
        |text: &[u8]| matches!(text, [b'0'..=b'9', b'e' | b'E', next] if !next.is_ascii_digit());
    bytes.windows(10).any(overflows) || bytes.windows(3).any(dangles)
}

/// The check `metadata`, against the functions of apimachinery that it follows.
pub(super) fn metadata() -> Result<Target> {
    // These fields have no tags, so the generator has to be told what matters in them.
    const HINTS: &[(&str, &str)] = &[
        ("labels", "+k8s:format"),
        ("annotations", "+k8s:format"),
        ("finalizers", "+k8s:format=+k8s:neq=orphan,foregroundDeletion"),
        ("kind", "+k8s:neq=Event"),
        ("apiVersion", "+k8s:neq=v1,/v1,v1/,/,apps/v1,a/b/c"),
        ("controller", "+k8s:optional"),
    ];
    let mut hinted = builtin::newest();
    hinted.kinds.retain(|kind| kind.kind == "Lease");
    for field in hinted.types.values_mut().flat_map(|def| &mut def.fields) {
        let hints = HINTS.iter().filter(|(name, _)| *name == field.json);
        field.tags.extend(hints.map(|&(_, text)| tag_line(text.into())));
    }
    let suite = Suite::new(&hinted);
    Ok(against(Reference::builtin()?, Subject::new(builtin::newest()), move |choices| {
        (Case { metadata: true, ..any_encoding(&suite, Manner::Wild, choices) }, None)
    }))
}

fn go_types(folder: &Path, reference: Reference) -> Result<Target> {
    let pack = Pack::from_source(folder)?;
    let (mut suite, mut subject) = (Suite::new(&pack), Subject::new(pack));
    let registered: BTreeSet<_> = reference.types.iter().map(String::as_str).collect();
    let roots: BTreeSet<_> = suite.types().collect();
    ensure!(registered.is_subset(&roots), "not roots for dv: {:?}", &registered - &roots);
    // Upstream leaves out the roots that have no rules, and those pass every request.
    let silent: Vec<_> = roots
        .difference(&registered)
        .filter(|ty| !UNREGISTERED.iter().any(|package| ty.contains(package)))
        .collect();
    for &ty in &silent {
        let case = Case {
            ty: ty.to_string(),
            object: crate::Encoded(b"null".into()),
            subresource: "/none".into(),
            ..Case::default()
        };
        let answer = subject.answer(&case);
        ensure!(
            answer.agrees_with(&Answer::Errors(Vec::new())),
            "{ty} has no rules upstream, but dv says {answer:?}"
        );
    }
    let packages: BTreeSet<_> =
        registered.iter().filter_map(|ty| Some(ty.rsplit_once('.')?.0)).collect();
    eprintln!(
        "{} types with rules in {} packages, and {} without",
        registered.len(),
        packages.len(),
        silent.len()
    );
    suite.retain(|ty| registered.contains(ty));

    Ok(against(reference, subject, move |choices| {
        let manner = choices.pick(&[Manner::Portable, Manner::Portable, Manner::Wild]);
        let draft = suite.draw(manner, choices);
        // These types have no protobuf decoder upstream.
        let twin = (manner == Manner::Portable && draft.has_protobuf())
            .then(|| draft.encode(Encoding::Protobuf, choices));
        (draft.encode(Encoding::Json, choices), twin)
    }))
}

/// The same request for a built-in kind, in JSON and in protobuf. It needs no Go.
pub(super) fn encodings() -> Target {
    let pack = builtin::newest();
    let (suite, mut subject) = (Suite::new(&pack), Subject::new(pack));
    Box::new(move |bytes, tally| {
        each(bytes, |choices| {
            let draft = suite.draw(Manner::Portable, choices);
            let (json, mut mixed) =
                (draft.encode(Encoding::Json, choices), draft.encode(Encoding::Protobuf, choices));
            if choices.one_in(4) {
                mixed.old.clone_from(&json.old);
            }
            let (expected, actual) = (subject.answer(&json), subject.answer(&mixed));
            tally.compare(mixed, &expected, actual);
        });
        Ok(())
    })
}
