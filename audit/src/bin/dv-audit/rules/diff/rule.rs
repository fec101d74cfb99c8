//! Recognises a rule after a change to its bound, its conditions or its lifecycle.

use std::fmt;

use dv_compiler::ir::Pack;
use dv_compiler::outline::Action;
use dv_compiler::syntax::{self, Payload, Tag};
use dv_engine::Lifecycle;

use super::{Change, Verdict};

pub(super) struct Rule {
    /// The tags that say what it checks, without the last one's value.
    check: String,
    value: Option<String>,
    /// The options that it depends on, and the value that each must have.
    conditions: Vec<(String, bool)>,
    /// It runs with its pack's default options, or may if an option has no default.
    is_on: bool,
    lifecycle: Lifecycle,
    /// It excuses a value from other rules, as `optional` does.
    excuses: bool,
}

impl Rule {
    pub(super) fn of(action: &Action<'_>, pack: &Pack) -> Option<Self> {
        let &Action::Rule { ref source, lifecycle, silent, .. } = action else { return None };
        let (mut check, mut conditions) = (Vec::new(), Vec::new());
        let chain = syntax::parse(&source.text).ok()?;
        for tag in &chain {
            match tag.name.as_str() {
                "k8s:alpha" | "k8s:beta" => {}
                "k8s:ifEnabled" => conditions.push((tag.arg("")?.to_owned(), true)),
                "k8s:ifDisabled" => conditions.push((tag.arg("")?.to_owned(), false)),
                _ => check.push(spelled(tag)),
            }
        }
        let last = chain.last()?;
        let holds = |(option, wanted): &(_, _)| {
            pack.options.get(option).is_none_or(|value| value == wanted)
        };
        Some(Self {
            check: check.join("="),
            value: (last.payload != Payload::None).then(|| last.value().to_owned()),
            is_on: conditions.iter().all(holds),
            conditions,
            lifecycle,
            excuses: silent && last.name == "k8s:optional",
        })
    }

    pub(super) fn is_enum(&self) -> bool {
        self.check == "+k8s:enum"
    }

    pub(super) fn rejects(&self) -> bool {
        !self.excuses
    }

    pub(super) fn allows_unset(&self) -> bool {
        self.excuses || self.check == "+k8s:forbidden"
    }

    /// Its value, signed so that a greater one is stricter, if it is a bound.
    fn strictness(&self) -> Option<i128> {
        let (name, bound) =
            (self.check.rsplit("+k8s:").next()?, self.value.as_ref()?.parse::<i128>().ok()?);
        name.starts_with("min").then_some(bound).or(name.starts_with("max").then_some(-bound))
    }

    /// How it differs from what it was, other than in lifecycle.
    fn change_from(&self, old: &Self) -> Option<Change> {
        let (runs_more, what) = if old.value != self.value {
            (self.strictness() > old.strictness(), format!("{old} -> {self}"))
        } else if old.conditions != self.conditions {
            let runs_more = (self.is_on, old.conditions.len()) > (old.is_on, self.conditions.len());
            (runs_more, format!("{old} -> {self}"))
        } else if old.is_on != self.is_on {
            let runs = if self.is_on { "now runs" } else { "no longer runs" };
            (self.is_on, format!("{self} {runs} by default"))
        } else {
            return None;
        };
        Some((Verdict::tightened_if(runs_more != self.excuses), what))
    }

    fn promotion_from(&self, old: &Self) -> Option<Change> {
        let verdict =
            if self.lifecycle > old.lifecycle { Verdict::Promoted } else { Verdict::Demoted };
        let what = format!("{self} ({} -> {})", old.lifecycle.name(), self.lifecycle.name());
        (self.lifecycle != old.lifecycle && self.rejects()).then_some((verdict, what))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (option, wanted) in &self.conditions {
            write!(f, "+k8s:if{}({option})=", if *wanted { "Enabled" } else { "Disabled" })?;
        }
        f.write_str(&self.check)?;
        self.value.iter().try_for_each(|value| write!(f, "={value}"))
    }
}

/// A tag's name and arguments, however they were quoted and spaced.
fn spelled(tag: &Tag) -> String {
    let arguments = tag.args.iter().map(|arg| match arg.name.as_str() {
        "" => arg.value.text.clone(),
        name => format!("{name}: {}", arg.value.text),
    });
    match arguments.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => format!("+{}", tag.name),
        arguments => format!("+{}({arguments})", tag.name),
    }
}

/// Compares the old and new rules of one value. `optional` matters only if the value `is_guarded`
/// by other rules on both sides.
pub(super) fn compare(rules: [Vec<Rule>; 2], is_guarded: bool) -> Vec<Change> {
    let [mut before, mut after] = rules.map(|mut rules| {
        // A field is forbidden in each mode that it does not name, so saying that changes nothing.
        let is_modal = |rule: &Rule| rule.check.starts_with("+k8s:ifMode");
        let forbids = |rule: &Rule| is_modal(rule) && rule.check.ends_with("=+k8s:forbidden");
        let names_a_mode = rules.iter().any(|rule| is_modal(rule) && !forbids(rule));
        rules.retain(|rule| (is_guarded || rule.rejects()) && !(names_a_mode && forbids(rule)));
        rules
    });
    let likenesses: [fn(&Rule, &Rule) -> bool; 3] = [
        |a, b| a.value == b.value && a.conditions == b.conditions,
        |a, b| a.value == b.value,
        |a, b| a.conditions == b.conditions && a.strictness().and(b.strictness()).is_some(),
    ];
    let mut changes = Vec::new();
    for alike in likenesses {
        after.retain(|new| {
            let is_same = |old: &Rule| {
                old.check == new.check && old.excuses == new.excuses && alike(old, new)
            };
            let Some(index) = before.iter().position(is_same) else { return true };
            let old = before.remove(index);
            changes.extend(new.change_from(&old).into_iter().chain(new.promotion_from(&old)));
            false
        });
    }
    for (rules, edit, is_added) in [(before, "removed", false), (after, "added", true)] {
        changes.extend(rules.iter().map(|rule| {
            let what = format!("{edit} {rule} ({})", rule.lifecycle.name());
            (Verdict::tightened_if(is_added != rule.excuses), what)
        }));
    }
    changes
}
