//! The rules of each type in running order, for explaining and comparing them.

use std::collections::BTreeMap;
use std::sync::Arc;

use dv_engine::{Lifecycle, RuleSource};

use crate::compile::lower::{Analysis, ValueRules, Via, cohorts};

/// What runs on a value of one type, in order.
pub type Outline<'p> = Vec<Entry<'p>>;

/// A rule, or a descent into another type's rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'p> {
    /// The path from the type's value, such as `.ports[*].name`. Empty for the value itself, for the
    /// keys of its map and for a struct that it inlines.
    pub path: String,
    /// What happens there.
    pub action: Action<'p>,
}

/// What an [`Entry`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action<'p> {
    /// A tag is checked.
    Rule {
        /// The whole tag line.
        source: Arc<RuleSource>,
        /// The mark that its errors get, which for merged rules may be another line's.
        lifecycle: Lifecycle,
        /// If it fires, the rules after it in its cohort do not run.
        gate: bool,
        /// It reports nothing.
        silent: bool,
    },
    /// The rules of the type with this full name run.
    Enter(&'p str),
}

/// The rules of `layers`, those of later ones after those of earlier ones.
pub(crate) fn of<'p>(layers: &[Analysis<'p>]) -> BTreeMap<&'p str, Outline<'p>> {
    let mut outlines = BTreeMap::new();
    for (&name, rules) in layers.iter().flat_map(|layer| &layer.types) {
        let entries = outlines.entry(name).or_default();
        list(entries, "", &rules.own);
        for (member, value) in &rules.fields {
            let dot = if member.json().is_empty() { "" } else { "." };
            list(entries, &format!("{dot}{}", member.json()), value);
        }
    }
    outlines
}

fn list<'p>(entries: &mut Outline<'p>, path: &str, value: &ValueRules<'p>) {
    let mut previous = None;
    for check in cohorts(&value.checks).concat() {
        // `forbidden` is two checks, of which the second is silent.
        for part in
            check.parts.iter().filter(|part| previous.replace(&part.source) != Some(&part.source))
        {
            let (source, lifecycle) = (part.source.clone(), part.mark.unwrap_or_default());
            let action = Action::Rule { source, lifecycle, gate: check.gate, silent: check.silent };
            entries.push(Entry { path: format!("{path}{}", part.below), action });
        }
    }
    for descent in &value.descents {
        let below = if descent.via == Via::Values { "[*]" } else { "" };
        let entry =
            Entry { path: format!("{path}{below}"), action: Action::Enter(descent.into.name) };
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
}
