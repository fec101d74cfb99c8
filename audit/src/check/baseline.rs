//! Compares an object's findings with those that earlier rules have for it.

use ahash::AHashMap;
use dv_engine::ViolationKind;

use crate::finding::{Breach, Check, Consequence, Finding};

/// What makes a fault the same one under two sets of rules.
type Identity<'b> = (Option<(Check, &'b str)>, ViolationKind, &'b str);

fn identity(breach: &Breach) -> Identity<'_> {
    // Kubernetes moves its own rules from code into tags, which changes nothing for an object.
    let is_kubernetes = breach.check == Check::Server
        || breach.check == Check::Tag && breach.rule.file.starts_with("k8s.io/");
    ((!is_kubernetes).then_some((breach.check, &*breach.origin)), breach.kind, &breach.field)
}

/// For each of `findings`, whether `earlier` has the same fault with a consequence at least as bad.
pub(super) fn known<'f>(findings: &'f [Finding], earlier: &'f [Finding]) -> Vec<bool> {
    let mut unmatched: AHashMap<_, Vec<Consequence>> = AHashMap::new();
    for (finding, breach) in earlier.iter().filter_map(|it| Some((it, it.breach()?))) {
        unmatched.entry(identity(breach)).or_default().push(finding.consequence);
    }
    let is_known = |finding: &'f Finding| {
        let consequences = unmatched.get_mut(&identity(finding.breach()?))?;
        let as_bad = consequences.iter().position(|&before| before <= finding.consequence)?;
        Some(consequences.swap_remove(as_bad))
    };
    findings.iter().map(is_known).map(|before| before.is_some()).collect()
}
