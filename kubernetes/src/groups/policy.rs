//! PodDisruptionBudgets.

use crate::common::labels::{Matcher, lenient_selector};
use crate::common::meta::condition;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Invalid, Node, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::namespaced("policy", "PodDisruptionBudget", "poddisruptionbudgets")
        .prepare(prepare)
        .rules(|t| _ = t.field("spec").rules(spec))
        .status(|e| e.keep("spec"), |t| _ = t.field("status").rules(status))
        .former_versions(&["v1beta1"])],
    defaults: &[("policy.PodDisruptionBudgetSpec", |e| e.when(!e.since(37), strip_marker))],
};

/// The key of the term by which the server keeps the meaning that an empty selector had in v1beta1.
const MARKER: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";

fn prepare(e: &Edits<'_>) {
    e.spec_and_status();
    e.within("spec", |e| e.when(!e.unchanged("selector") & e.since(37), strip_marker));
}

/// Clients cannot use the marker in a term of their own.
fn strip_marker(e: &Edits<'_>) {
    e.within("selector", |e| {
        let (terms, key) = (e.handle("matchExpressions"), e.text("matchExpressions[].key"));
        e.when(e.is("matchExpressions[].key", MARKER), |e| {
            e.edit(move |selector| {
                let before: Node<'_, '_> = **selector;
                let kept = before.items(terms).filter(|term| term.get(key) != MARKER);
                selector.set_list(terms, kept.map(|term| *term.value));
            });
        });
    });
}

fn spec(t: &Table<'_>) {
    let matcher = Matcher::new(t.scope("selector"));
    let was_malformed = t.any_old("selector", "is malformed", move |it| !matcher.is_usable(it));
    t.here()
        .refuse(Invalid, "must not have both minAvailable and maxUnavailable")
        .when(t.several("{minAvailable,maxUnavailable}"));
    t.fields(["minAvailable", "maxUnavailable"], |f| f.pods().at_most_all());
    t.field("selector").rules(|t| lenient_selector(t, &was_malformed));
    t.field("unhealthyPodEvictionPolicy").one_of(["IfHealthyBudget", "AlwaysAllow"]);
}

fn status(t: &Table<'_>) {
    let counts = ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"];
    t.fields(counts, |f| f.min(0));
    t.field("conditions[]").rules(condition);
}
