//! `matchLabelKeys` and `mismatchLabelKeys`, by which a new Pod's own labels join its selectors.

use super::placement::in_terms;
use crate::common::formats::LABEL_KEY;
use crate::language::{Cond, Draft, Edits, Row, Scope, Table};

/// Adds a term to the selectors of a Pod, or a template, for each label that they ask for.
pub(super) fn merge(e: &Edits<'_>) {
    let labels = e.handle("metadata.labels");
    let add_terms = |e: &Edits<'_>, keys: &'static str, operator_name: &'static str| {
        let (terms, term) =
            ("labelSelector.matchExpressions", e.scope("labelSelector.matchExpressions[]"));
        let (key, operator, values) =
            (term.handle("key"), term.text("operator"), term.handle("values"));
        let (is_asked, keys, terms) =
            (e.has(keys) & e.has("labelSelector"), e.handle(keys), e.handle(terms));
        e.when(is_asked, |e| {
            e.edit(move |holder| {
                let given = **holder;
                let added = given.items(keys).filter_map(|asked| {
                    let value = given.get(labels).get(*asked.value)?;
                    let mut term = Draft::of(asked.holding(given.cx.reader.empty(key.owner())));
                    term.set(key, *asked.value);
                    term.set_text(operator, operator_name);
                    term.set_list(values, [value]);
                    Some(*term.value)
                });
                holder.set_list(terms, given.get(terms).items().iter().copied().chain(added));
            });
        });
    };
    for path in in_terms!("spec.", "") {
        e.within(path, |e| {
            add_terms(e, "matchLabelKeys", "In");
            add_terms(e, "mismatchLabelKeys", "NotIn");
        });
    }
    if merges_spread(e) {
        e.within("spec.topologySpreadConstraints[]", |e| add_terms(e, "matchLabelKeys", "In"));
    }
}

fn merges_spread(scope: &Scope<'_>) -> bool {
    scope.enabled("MatchLabelKeysInPodTopologySpread")
        && scope.enabled("MatchLabelKeysInPodTopologySpreadSelectorMerge")
}

/// The keys of a `PodAffinityTerm`.
pub(super) fn of_term(t: &Table<'_>) {
    merged(t);
    t.field("mismatchLabelKeys").with(|row| keys(row, t));
    let (wanted, unwanted) = (t.handle("matchLabelKeys"), t.handle("mismatchLabelKeys"));
    t.field("mismatchLabelKeys").optional().rule("no key is to match and to mismatch", move |it| {
        let mut keys = it.new_set();
        keys.extend(it.items(unwanted).map(|key| key.bytes()));
        for key in it.items(wanted).filter(|key| keys.contains(key.bytes())) {
            key.invalid("must not be in mismatchLabelKeys too");
        }
    });
}

/// The keys of a `TopologySpreadConstraint`. An old Pod that breaks the rules in force was made
/// under the other ones, and stays under those.
pub(super) fn of_spread(t: &Table<'_>, spec: Scope<'_>) {
    let broke = |rules: fn(&Table<'_>)| {
        let rows = t.table(rules);
        spec.any_old("topologySpreadConstraints[]", "has faulty keys", move |constraint| {
            constraint.would_fail(|it| rows.run(it))
        })
    };
    let is_merged = match t.enabled("MatchLabelKeysInPodTopologySpread") {
        true if merges_spread(t) => !broke(merged),
        true => broke(unmerged),
        false => Cond::from(false),
    };
    t.when(t.has("matchLabelKeys") & &is_merged, merged);
    t.when(t.has("matchLabelKeys") & !is_merged, unmerged);
}

#[track_caller]
fn keys<'t, 'b>(list: Row<'t, 'b>, holder: &Scope<'_>) -> Row<'t, 'b> {
    list.forbidden().unless(holder.has("labelSelector")).then().each().format(LABEL_KEY)
}

/// The selector may have each key once, since the server puts it there.
fn merged(t: &Table<'_>) {
    t.field("matchLabelKeys").with(|row| keys(row, t));
    not_repeated(t);
}

pub(super) fn not_repeated(t: &Table<'_>) {
    selected_at_most(t, 1);
}

fn unmerged(t: &Table<'_>) {
    t.field("matchLabelKeys").forbidden().unless(t.has("labelSelector")).each().format(LABEL_KEY);
    selected_at_most(t, 0);
}

fn selected_at_most(t: &Table<'_>, times: usize) {
    let (labels, terms) =
        (t.handle("labelSelector.matchLabels"), t.handle("labelSelector.matchExpressions"));
    let key = t.text("labelSelector.matchExpressions[].key");
    t.field("matchLabelKeys").optional().rule(
        "labelSelector does not name the keys itself",
        move |keys| {
            let mut uses = keys.new_map();
            let labelled = keys.items(labels).map(|label| label.key());
            for key in labelled.chain(keys.items(terms).map(|term| term.get(key))) {
                *uses.or_insert_with(key, || 0) += 1;
            }
            for key in keys.each().rev() {
                if uses.get(key.text()) > Some(&times) {
                    key.invalid("must not be in labelSelector too");
                }
                // Where it merges, the server reports a repeated key only at its last place.
                if times > 0 {
                    uses.insert(key.text(), 0);
                }
            }
        },
    );
}
