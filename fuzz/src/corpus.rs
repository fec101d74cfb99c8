//! Upstream's recorded answers in `corpus/`: how they are read, and how they are made.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dv_compiler::ir::{Language, Pack};
use serde::{Deserialize, Serialize};

use crate::choices::each;
use crate::reference::Reference;
use crate::{Answer, Case, Choices, Encoding, Manner, Suite, repository, schemas, seeded_bytes};

const CASES: &str = "cases.jsonl";
/// The bytes of choices that the cases of a folder are picked from.
const EFFORT: usize = 1 << 21;
/// Cases that only a long list could show are left to the differential runs.
const LARGEST: usize = 1000;

/// A line of a `cases.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    /// What the case shows. Recording keeps the cases that have a name, and draws the others anew.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The question.
    #[serde(flatten)]
    pub case: Case,
    /// Upstream's answer; `None` until it is recorded.
    pub answer: Option<Answer>,
}

/// The folder of the cases for built-in kinds.
pub fn builtin_folder() -> PathBuf {
    repository().join("corpus/builtin")
}

/// The folders that each hold a Go or proto package and its cases.
pub fn schema_folders() -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(repository().join("corpus/tags"))?;
    let folders: BTreeSet<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    Ok(folders.into_iter().collect())
}

/// The cases in a folder.
pub fn read(folder: &Path) -> Result<Vec<Recorded>> {
    let path = folder.join(CASES);
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let lines = serde_json::Deserializer::from_str(&text).into_iter();
    lines.collect::<Result<_, _>>().with_context(|| format!("cannot parse {}", path.display()))
}

/// Asks upstream every case in `corpus/`, and writes its answers there.
pub fn record() -> Result<()> {
    let folders = schema_folders()?;
    let mut reference = schemas::generate("corpus", &folders)?;
    for folder in &folders {
        record_folder(folder, &Pack::from_source(folder)?, &mut reference)?;
    }
    crate::crds::record()?;
    record_folder(&builtin_folder(), &dv_compiler::builtin::newest(), &mut Reference::builtin()?)
}

fn record_folder(folder: &Path, pack: &Pack, reference: &mut Reference) -> Result<()> {
    rewrite(folder, telling_cases(pack, reference)?, reference)
}

/// Writes a folder's named cases and the `drawn` ones, each with upstream's answer.
pub(crate) fn rewrite(folder: &Path, drawn: Vec<Case>, reference: &mut Reference) -> Result<()> {
    let mut lines = if folder.join(CASES).exists() { read(folder)? } else { Vec::new() };
    lines.retain(|line| !line.name.is_empty());
    lines.extend(drawn.into_iter().map(|case| Recorded {
        name: String::new(),
        case,
        answer: None,
    }));
    let answers = reference.ask(&lines.iter().map(|line| line.case.clone()).collect::<Vec<_>>())?;
    let mut text = String::new();
    for (line, answer) in lines.iter_mut().zip(answers) {
        line.answer = Some(answer);
        text += &(serde_json::to_string(line)? + "\n");
    }
    println!("{} cases in {}", lines.len(), folder.file_name().unwrap_or_default().display());
    Ok(fs::write(folder.join(CASES), text)?)
}

/// Out of many drawn cases, the smallest that shows each behaviour.
fn telling_cases(pack: &Pack, reference: &mut Reference) -> Result<Vec<Case>> {
    // Upstream has no protobuf decoder for plain Go types.
    let is_plain_go =
        pack.release.is_none() && pack.types.values().all(|def| def.language == Language::Go);
    let encoding = if is_plain_go { Encoding::Json } else { Encoding::Protobuf };
    let (suite, bytes) = (Suite::new(pack), seeded_bytes(0, EFFORT));
    let cases = each(&bytes, |choices| {
        suite.draw(Manner::Portable, choices).encode(encoding, &mut Choices::new(&[]))
    });
    let creates: Vec<_> = cases.iter().map(|case| Case { old: None, ..case.clone() }).collect();

    let mut smallest = BTreeMap::new();
    for (at, (answer, on_create)) in
        reference.ask(&cases)?.iter().zip(reference.ask(&creates)?).enumerate()
    {
        let case = &cases[at];
        let size = case.object.0.len()
            + case.old.as_ref().map_or(0, |old| 8 + old.0.len())
            + 16 * answer.errors().len();
        for behaviour in behaviours(case, answer, &on_create, pack.release.is_some()) {
            let best = smallest.entry(behaviour).or_insert((size, at));
            *best = (size, at).min(*best);
        }
    }
    let mut seen = BTreeSet::new();
    Ok(smallest
        .into_values()
        .filter(|&(size, at)| size < LARGEST && seen.insert(at))
        .map(|(_, at)| cases[at].clone())
        .collect())
}

/// Names what a case shows: each error, each error that an update tolerates, and what passes.
/// A release repeats its types in many kinds and versions, so there only the field's name counts.
fn behaviours(case: &Case, answer: &Answer, on_create: &Answer, is_release: bool) -> Vec<String> {
    let ty = if is_release { "" } else { &case.ty };
    let name = |outcome: &str, error: &crate::Error| {
        let steps =
            error.field.split('[').map(|step| step.split_once(']').map_or(step, |(_, rest)| rest));
        let path = steps.collect::<Vec<_>>().join("[]");
        let path = if is_release { path.rsplit('.').next().unwrap_or_default() } else { &path };
        let ending: String = error
            .body
            .rsplit(['"', '}'])
            .next()
            .unwrap_or_default()
            .chars()
            .filter(char::is_ascii_alphabetic)
            .take(60)
            .collect();
        format!("{ty} {path} {} {} {} {ending} {outcome}", error.ty, error.origin, error.lifecycle)
    };
    let mut behaviours: Vec<_> = answer.errors().iter().map(|error| name("", error)).collect();
    if !is_release {
        let tolerated = on_create.errors().iter().filter(|error| !answer.errors().contains(error));
        behaviours.extend(
            tolerated
                .filter(|_| case.old.as_ref() != Some(&case.object))
                .map(|error| name("tolerated", error)),
        );
        // Each length brings other values, and so the passing side of each limit.
        let (new, old) = (case.object.0.len(), case.old.as_ref().map_or(0, |old| old.0.len()));
        let passes = answer.errors().is_empty()
            && new.max(old) < 60
            && case.old.as_ref() != Some(&case.object);
        behaviours.extend(passes.then(|| {
            format!("{ty} passes {} {:?}", new / 4, case.old.as_ref().map(|_| old.cmp(&new)))
        }));
    }
    behaviours
}
