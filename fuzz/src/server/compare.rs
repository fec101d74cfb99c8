//! What it takes for dv's verdict to agree with upstream's.

use anyhow::Result;

use super::paths::{self, Rewrites};
use super::{Fault, Verdict};

/// Parts of upstream's messages for faults that lie outside dv's verdict.
const OUTSIDE: &[&str] = &[
    // The type and cost checks of CEL.
    "compilation failed",
    "must evaluate to",
    "rule compiler initialization error",
    "exceeds cost limit",
    "cost exceeds budget",
    "cost total for entire OpenAPIv3 schema exceeds budget",
    "contributed to estimated rule",
    // The clock.
    "must be set to within 5 minutes of kube-apiserver's current time",
    "must be set to the present time",
    "cannot be set to the past time",
    "must complete within 10 years",
    "must stay Active because the responder is in progress",
];

/// Parts of messages that bring a fault back inside: CEL that does not parse.
const INSIDE: &[&str] = &["Syntax error"];

/// Why dv has no verdict on a CRD whose default meets a rule that fails upstream's type check.
const UNEVALUATED: &str = "could not be evaluated on its default";

impl Verdict {
    /// Upstream's verdict without what dv does not claim to know.
    pub fn within_reach(self) -> Self {
        let mentions =
            |fault: &Fault, parts: &[&str]| parts.iter().any(|part| fault.message.contains(part));
        let is_outside = |fault: &Fault| mentions(fault, OUTSIDE) && !mentions(fault, INSIDE);
        match self {
            Self::Faults(mut faults) if faults.iter().any(is_outside) => {
                // A rule that fails its type check also counts as one that does not read `oldSelf`.
                let untyped = faults.iter().filter(|fault| is_outside(fault));
                let follow: Vec<_> = untyped
                    .filter_map(|fault| {
                        Some(format!("{}.optionalOldSelf", fault.path.strip_suffix(".rule")?))
                    })
                    .collect();
                faults.retain(|fault| !is_outside(fault) && !follow.contains(&fault.path));
                Self::AtLeast(faults)
            }
            verdict => verdict,
        }
    }
}

/// A fault that only one side reports.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// Whether it is upstream's. If not, it is dv's.
    pub is_missing: bool,
    /// The fault, at the path where dv reports it or should.
    pub fault: Fault,
}

impl Difference {
    /// What differences with one cause share: the type, and the path without indexes and keys.
    pub fn signature(&self) -> String {
        let side = if self.is_missing { "missing" } else { "extra" };
        format!(
            "{side} {} {}",
            self.fault.ty.trim_start_matches("FieldValue"),
            blanked(&self.fault.path)
        )
    }
}

pub(super) fn blanked(path: &str) -> String {
    let mut pieces = path.split('[');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.rsplit_once(']').map_or("", |(_, after)| after));
    let blanked = std::iter::once(first).chain(rest).collect::<Vec<_>>().join("[]");
    super::case::abridged(&blanked)
}

/// Compares verdicts, and the sets of their faults' types and paths. Messages are each side's own.
pub struct Comparison(Rewrites);

impl Comparison {
    /// Reads the path rewrites.
    pub fn new() -> Result<Self> {
        Rewrites::load().map(Self)
    }

    /// For two of upstream's answers, whose paths need no rewriting.
    pub fn literal() -> Self {
        Self(Rewrites::default())
    }

    /// Whether one side accepts what the other refuses, or dv has no verdict.
    pub fn is_verdict_wrong(expected: &Verdict, actual: &Verdict) -> bool {
        match (expected, actual) {
            (Verdict::None(_), _) => false,
            (Verdict::AtLeast(_), Verdict::None(reason)) if reason.contains(UNEVALUATED) => false,
            (_, Verdict::None(_)) => true,
            (Verdict::AtLeast(faults), _) if faults.is_empty() => false,
            _ => expected.is_refusal() != actual.is_refusal(),
        }
    }

    /// The differences; there is at least one if the verdict is wrong.
    pub fn differences(&self, kind: &str, expected: &Verdict, actual: &Verdict) -> Vec<Difference> {
        let whole = |is_missing, ty: &str, message: &String| {
            let fault = Fault { ty: ty.into(), message: message.clone(), ..Fault::default() };
            vec![Difference { is_missing, fault }]
        };
        match (expected, actual) {
            (Verdict::None(_), _) => vec![],
            (Verdict::AtLeast(_), Verdict::None(reason)) if reason.contains(UNEVALUATED) => vec![],
            (_, Verdict::None(reason)) => whole(false, "NoVerdict", reason),
            (Verdict::Refused(_), _) if actual.is_refusal() => vec![],
            (Verdict::Refused(reason), _) => whole(true, "Refusal", reason),
            (_, Verdict::Refused(reason)) => whole(false, "Refusal", reason),
            // dv stops at its limit, so only what it does list can be compared.
            (_, Verdict::AtLeast(listed)) => {
                let all = self.of_faults(kind, expected, listed);
                all.into_iter().filter(|it| !it.is_missing).collect()
            }
            _ => self.of_faults(kind, expected, actual.faults()),
        }
    }

    fn of_faults(&self, kind: &str, expected: &Verdict, actual: &[Fault]) -> Vec<Difference> {
        let mut is_expected = vec![matches!(expected, Verdict::AtLeast(_)); actual.len()];
        let mut differences = Vec::new();
        for fault in expected.faults() {
            let (places, mut is_found) = (self.0.apply(kind, fault), false);
            for (other, is_expected) in actual.iter().zip(&mut is_expected) {
                if other.ty == fault.ty
                    && places.iter().any(|place| paths::fits(place, &other.path))
                {
                    (is_found, *is_expected) = (true, true);
                }
            }
            // Recorded answers may hold this consequence of a type error without its cause.
            let may_follow =
                matches!(expected, Verdict::AtLeast(_)) && fault.path.ends_with(".optionalOldSelf");
            if !is_found && !may_follow {
                let fault = Fault { path: paths::spelled(&places.join(" | ")), ..fault.clone() };
                differences.push(Difference { is_missing: true, fault });
            }
        }
        let extra = actual.iter().zip(is_expected).filter(|(_, is_expected)| !is_expected);
        differences
            .extend(extra.map(|(fault, _)| Difference { is_missing: false, fault: fault.clone() }));
        differences
    }
}
