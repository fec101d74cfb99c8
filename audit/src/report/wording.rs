//! The sentences that the text and HTML reports share.

use crate::files::Skipped;
use crate::finding::{Check, Consequence, Finding};
use crate::policy::{FailOn, Waiver};
use crate::snapshot::Checksum;
use crate::summary::{Summary, Verdict};

/// What the verdict does not cover.
pub(super) fn scope(summary: &Summary) -> String {
    if summary.checks.is_empty() {
        return "Outside this audit: admission, the allocation of addresses and ports, and type and cost checks of CEL.".into();
    }
    let checks = list(summary.checks.iter().copied().map(Check::name).map(String::from));
    format!("Only --checks {checks} ran, so the server's own answer may differ.")
}

/// `a, b and c`.
pub(super) fn list(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    match &items[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A finding in full, for the formats that do not group findings.
pub(super) fn message(finding: &Finding) -> String {
    let mut message = finding.problem.to_string();
    message.extend(finding.since.as_ref().map(|release| format!(" (from {release} on)")));
    message.extend(finding.waiver().map(|reason| format!(" (waived: {reason})")));
    message
}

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
        known.filter(|c| c.id.consequence.blocks() == blocking).map(|c| c.own_findings()).sum()
    };
    let mut rest = String::new();
    rest.extend(summary.kubernetes.as_ref().map(|release| format!(" for Kubernetes {release}")));
    rest.extend(summary.candidate.as_ref().map(|it| format!(" (release candidate {it})")));
    rest +=
        &format!(": {}, {}", count(findings(true), "blocker"), count(findings(false), "warning"));
    rest.extend(summary.baseline.as_ref().map(|baseline| format!(" new since {baseline}")));
    let waived = summary.waived.as_ref().map(|waived| waived.findings).filter(|&n| n > 0);
    rest.extend(waived.map(|n| format!("; {} waived", number(n))));
    if summary.fail_on == FailOn::Warning && findings(false) > 0 {
        rest += "; warnings fail this run";
    }
    (word, rest)
}

/// `48,211 keys: 46,901 checked, 1,310 unchecked; revision 88123401, checksum ok`.
pub(super) fn accounting(summary: &Summary) -> String {
    let counts = &summary.counts;
    let noun = match (&summary.cluster, &summary.snapshot) {
        (Some(_), _) => "object",
        (None, Some(_)) => "key",
        (None, None) => "document",
    };
    let mut line = format!("{}: {} checked", count(summary.keys, noun), number(counts.checked));
    for (n, word) in [
        (counts.undecodable, "undecodable"),
        (counts.unchecked, "unchecked"),
        (counts.filtered, "left out by filters"),
        (counts.foreign, "of other etcd clients"),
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
    let unused = summary.waived.iter().flat_map(|waived| &waived.unused).map(unused_waiver);
    skipped
        .into_iter()
        .chain(unpaired)
        .chain(skipped_files(summary))
        .chain(releases)
        .chain(unused)
        .collect()
}

fn unused_waiver(Waiver { object, path, rule, field, .. }: &Waiver) -> String {
    let parts = [("at", field), ("for", object), ("in", path)].into_iter();
    let parts = parts.filter_map(|(word, part)| Some(format!(" {word} {}", part.as_ref()?)));
    format!("Unused waiver: {rule}{}", parts.collect::<String>())
}

/// A sentence for each sort of file whose objects could be checked another way, and one for the rest.
fn skipped_files(summary: &Summary) -> Vec<String> {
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
