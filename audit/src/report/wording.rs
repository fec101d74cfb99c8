//! The sentences that the text and HTML reports share.

use crate::files::Skipped;
use crate::finding::{Check, Consequence};
use crate::snapshot::Checksum;
use crate::summary::{Cause, Summary, Verdict};

pub(super) const SCOPE: &str =
    "Kubernetes' hand-written rules and admission webhooks are outside this audit.";

/// `48,211`.
pub(super) fn number(n: u64) -> String {
    match n {
        0..1000 => n.to_string(),
        _ => format!("{},{:03}", number(n / 1000), n % 1000),
    }
}

/// `1 Ingress`, `2 Ingresses`.
pub(super) fn count(n: u64, noun: &str) -> String {
    let is_vowel = |c| "aeiou".contains(c);
    let (stem, ending) = match noun.strip_suffix('y') {
        _ if n == 1 || noun == "Endpoints" => (noun, ""),
        Some(stem) if !stem.ends_with(is_vowel) => (stem, "ies"),
        _ if noun.ends_with(['s', 'x']) || noun.ends_with("ch") || noun.ends_with("sh") => {
            (noun, "es")
        }
        _ => (noun, "s"),
    };
    format!("{} {stem}{ending}", number(n))
}

/// `NOT READY`, and ` for Kubernetes 1.37: 2 blockers, 1 warning`.
pub(super) fn headline(summary: &Summary) -> (&'static str, String) {
    let word = match summary.verdict() {
        Verdict::Untrusted => "NO VERDICT",
        Verdict::Blocked => "NOT READY",
        Verdict::Incomplete => "NOT FULLY CHECKED",
        Verdict::Ready => "READY",
    };
    let findings = |blocking: bool| {
        let known = summary.causes.iter().filter(|c| c.id.consequence != Consequence::Unknown);
        known.filter(|c| c.id.consequence.blocks() == blocking).map(|c| c.findings).sum()
    };
    let target = summary.kubernetes.as_ref().map(|release| format!(" for Kubernetes {release}"));
    let since = summary.baseline.as_ref().map(|baseline| format!(" new since {baseline}"));
    let (blockers, warnings) =
        (count(findings(true), "blocker"), count(findings(false), "warning"));
    (
        word,
        format!(
            "{}: {blockers}, {warnings}{}",
            target.unwrap_or_default(),
            since.unwrap_or_default()
        ),
    )
}

/// `48,211 keys: 46,901 checked, 1,310 unchecked; revision 88123401, checksum ok`.
pub(super) fn accounting(summary: &Summary) -> String {
    let counts = &summary.counts;
    let noun = if summary.snapshot.is_some() { "key" } else { "document" };
    let mut line = format!("{}: {} checked", count(summary.keys, noun), number(counts.checked));
    for (n, word) in [
        (counts.undecodable, "undecodable"),
        (counts.unchecked, "unchecked"),
        (counts.filtered, "filtered"),
        (counts.foreign, "foreign"),
    ] {
        line.extend((n > 0).then(|| format!(", {} {word}", number(n))));
    }
    line.extend(
        summary.history.map(|history| format!("; {} replayed", count(history.replayed, "update"))),
    );
    line.extend(summary.revision.map(|revision| format!("; revision {revision}")));
    line.extend(summary.checksum.map(|checksum| match checksum {
        Checksum::Ok => ", checksum ok",
        Checksum::Wrong => ", checksum WRONG",
        Checksum::Absent => ", no checksum",
    }));
    line
}

/// What fails: for stored objects later, and for files as soon as they are sent.
pub(super) fn heading(consequence: Consequence, summary: &Summary) -> &'static str {
    match (consequence, summary.snapshot.is_some()) {
        (Consequence::Reads, true) => "Blocks reads",
        (Consequence::Reads, false) => "Cannot be loaded",
        (Consequence::Updates, _) => "Blocks creation and every update",
        (Consequence::Edits, true) => "Blocks re-creation and edits to the field",
        (Consequence::Edits, false) => "Blocks creation and edits to the field",
        (Consequence::Data, _) => "Loses data",
        (Consequence::Pods, _) => "Blocks new Pods",
        (Consequence::Apply, _) => "Breaks server-side apply",
        (Consequence::None, _) => "Blocks nothing yet",
        (Consequence::Unknown, _) => "Not checked",
    }
}

/// `3 ResourceSlices break +k8s:maxItems=128`.
pub(super) fn describe(cause: &Cause, summary: &Summary) -> String {
    let Cause { id, objects, .. } = cause;
    let kind = if id.kind.is_empty() { "object" } else { &id.kind };
    let noun = if id.update { &format!("{kind} update") } else { kind };
    let (subject, text) = (count(*objects, noun), &id.text);
    match id.check {
        Some(Check::StoredVersion) => format!("{subject}: {text}"),
        Some(Check::Metadata) => format!("{subject} failed the check for {text}"),
        Some(_) => format!("{subject} break{} {text}", if *objects == 1 { "s" } else { "" }),
        None if id.consequence == Consequence::Unknown => {
            let remedy = cause.remedy.map(|remedy| format!(" ({remedy})"));
            format!("{subject}: {text}{}", remedy.unwrap_or_default())
        }
        None if summary.snapshot.is_some() => {
            format!("{subject} cannot be decoded, so listing that resource fails")
        }
        None => format!("{subject} cannot be decoded"),
    }
}

/// What to do about the causes under one heading.
pub(super) fn next_step(consequence: Consequence, summary: &Summary) -> Option<&'static str> {
    Some(match (consequence, summary.snapshot.is_some()) {
        (Consequence::Reads, true) => {
            "supply a missing encryption key, rewrite old versions, and repair or delete damage with etcdctl"
        }
        (Consequence::Updates | Consequence::Edits, true) => {
            "correct each field at its source, before the upgrade or restore"
        }
        (Consequence::Apply, _) => "remove the repeated items",
        _ => return None,
    })
}

/// What else the reader should know was left out.
pub(super) fn caveats(summary: &Summary) -> Vec<String> {
    let skipped = summary.history.map(|history| history.skipped).filter(|&n| n > 0);
    let skipped = skipped.map(|n| {
        format!(
            "{} not replayed: a revision cannot be checked, or has another version",
            count(n, "update")
        )
    });
    let unpaired = summary.unpaired.filter(|&n| n > 0);
    let unpaired =
        unpaired.map(|n| format!("{} with no old object, checked as new", count(n, "document")));
    let releases = summary.releases.sentences(summary);
    skipped.into_iter().chain(unpaired).chain(skipped_files(summary)).chain(releases).collect()
}

/// A sentence for each sort of file whose objects could be checked another way, and one for the rest.
pub(super) fn skipped_files(summary: &Summary) -> Vec<String> {
    let (mut sentences, mut others) = (Vec::new(), Vec::new());
    for Skipped { reason, paths, example } in &summary.skipped {
        let what = reason.description();
        match reason.remedy() {
            Some(remedy) => sentences.push(format!(
                "Skipped {} {what}, such as {example}; to check the objects, run `{remedy}`",
                count(*paths, "file")
            )),
            None => others.push(format!("{} {what}", number(*paths))),
        }
    }
    sentences.extend(
        (!others.is_empty()).then(|| format!("Skipped files and folders: {}", others.join(", "))),
    );
    sentences
}
