//! `rules diff`: how two rule sets differ, type by type, with no objects at hand.
//!
//! Only what can change the verdict on an existing object is listed. A new type, or a new optional
//! field, rejects nothing that was written before it.

use std::collections::{BTreeMap, BTreeSet};

use dv_compiler::ir::{Pack, TypeDef};
use dv_compiler::outline::{Action, Outline};
use dv_compiler::syntax::{self, Payload, Tag};
use dv_compiler::{Rules, printable};
use dv_engine::Lifecycle;

use super::explain::json_name;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Tightened,
    Promoted,
    Loosened,
    Demoted,
}

impl Verdict {
    fn tightened_if(is_tighter: bool) -> Self {
        if is_tighter { Self::Tightened } else { Self::Loosened }
    }

    fn name(self) -> &'static str {
        ["tightened", "promoted", "loosened", "demoted"][self as usize]
    }
}

/// Each change, by verdict and then by where it is.
type Changes = BTreeSet<(Verdict, String, String)>;

/// A rule, taken apart so that it can be recognised after a change.
struct Rule<'a> {
    path: &'a str,
    /// The tags that say what it checks, without the last one's value.
    check: String,
    value: String,
    /// The options that it depends on, and the value that each must have.
    conditions: Vec<(String, bool)>,
    lifecycle: Lifecycle,
    /// It excuses a value from other rules, as `optional` does.
    excuses: bool,
}

pub(super) fn diff(old: &Rules, new: &Rules) -> String {
    let (packs, outlines) = ([old.pack(), new.pack()], [old.outline(), new.outline()]);
    let mut changes = Changes::new();
    let names: BTreeSet<_> = outlines.iter().flat_map(BTreeMap::keys).copied().collect();
    for name in names {
        let [Some(old_def), Some(new_def)] = packs.map(|pack| pack.types.get(name)) else {
            continue;
        };
        let entries =
            outlines.each_ref().map(|outline| outline.get(name).map_or(&[][..], Vec::as_slice));
        let mut report = |verdict, path: &str, what| {
            _ = changes.insert((verdict, format!("{name}{path}"), what))
        };
        let [before, after] =
            entries.map(|entries| entries.iter().filter_map(Rule::of).collect::<Vec<_>>());
        let [before, after] = [before, after].map(without_implied);
        compare_enums([old_def, new_def], [&before, &after], &mut report);
        let (before, after) =
            (on_shared_fields(before, new_def, false), on_shared_fields(after, old_def, true));
        compare_rules(packs, before, after, &mut report);

        // Rules also come and go with the way to them: a root, or an `opaqueType` on a field.
        let has_rules_in_both = |name| {
            outlines.iter().all(|outline: &BTreeMap<_, Outline<'_>>| outline.contains_key(name))
        };
        if old_def.root != new_def.root && has_rules_in_both(name) {
            let what = if new_def.root { "is now validated" } else { "is no longer validated" };
            report(Verdict::tightened_if(new_def.root), "", what.to_owned());
        }
        for (is_new, other_def, [own, other]) in
            [(true, old_def, [entries[1], entries[0]]), (false, new_def, entries)]
        {
            for entry in own
                .iter()
                .filter(|entry| !other.contains(entry) && has_field(other_def, &entry.path))
            {
                if let Action::Enter(inner) = entry.action
                    && has_rules_in_both(inner)
                {
                    let what = format!(
                        "{} the rules of {inner}",
                        if is_new { "now runs" } else { "no longer runs" }
                    );
                    report(Verdict::tightened_if(is_new), &entry.path, what);
                }
            }
        }
    }
    compare_kinds(packs, &mut changes);
    render(&changes)
}

impl<'a> Rule<'a> {
    fn of(entry: &'a dv_compiler::outline::Entry<'_>) -> Option<Self> {
        let Action::Rule { source, lifecycle, .. } = &entry.action else { return None };
        let (mut check, mut conditions) = (Vec::new(), Vec::new());
        let chain = syntax::parse(&source.text).ok()?;
        for tag in &chain {
            match tag.name.as_str() {
                "k8s:alpha" | "k8s:beta" => {}
                "k8s:ifEnabled" | "k8s:ifDisabled" => {
                    conditions.push((tag.arg("")?.to_owned(), tag.name == "k8s:ifEnabled"));
                }
                _ => check.push(spelled(tag)),
            }
        }
        let last = chain.last()?;
        let value = if last.payload == Payload::None {
            String::new()
        } else {
            format!("={}", last.value())
        };
        let excuses = last.name == "k8s:optional"
            && matches!(entry.action, Action::Rule { silent: true, .. });
        Some(Self {
            path: &entry.path,
            check: check.join("="),
            value,
            conditions,
            lifecycle: *lifecycle,
            excuses,
        })
    }

    /// Whether it runs with the pack's default options. An option without a default might be either.
    fn is_on(&self, pack: &Pack) -> bool {
        self.conditions
            .iter()
            .all(|(option, wanted)| pack.options.get(option).is_none_or(|value| value == wanted))
    }

    /// Its value, signed so that a greater one is stricter, if it is a bound.
    fn strictness(&self) -> Option<i128> {
        let (name, bound) =
            (self.check.rsplit("+k8s:").next()?, self.value.get(1..)?.parse::<i128>().ok()?);
        name.starts_with("min").then_some(bound).or(name.starts_with("max").then_some(-bound))
    }

    fn text(&self) -> String {
        let condition = |(option, wanted): &(String, bool)| {
            format!("+k8s:if{}({option})=", if *wanted { "Enabled" } else { "Disabled" })
        };
        self.conditions.iter().map(condition).collect::<String>() + &self.check + &self.value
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

/// A field is forbidden in each mode that it does not name, so saying that changes nothing.
fn without_implied(mut rules: Vec<Rule<'_>>) -> Vec<Rule<'_>> {
    let is_modal = |rule: &Rule<'_>| rule.check.starts_with("+k8s:ifMode");
    let forbids = |rule: &Rule<'_>| is_modal(rule) && rule.check.ends_with("=+k8s:forbidden");
    let modal: BTreeSet<_> =
        rules.iter().filter(|r| is_modal(r) && !forbids(r)).map(|r| r.path).collect();
    rules.retain(|rule| !forbids(rule) || !modal.contains(rule.path));
    rules
}

fn first_field(path: &str) -> Option<&str> {
    path.strip_prefix('.')?.split(['.', '[']).next()
}

fn has_field(def: &TypeDef, path: &str) -> bool {
    first_field(path).is_none_or(|name| def.fields.iter().any(|field| json_name(field) == name))
}

/// Drops the rules of fields that the `other` definition lacks, unless the field is new and an
/// object cannot leave it out.
fn on_shared_fields<'a>(mut rules: Vec<Rule<'a>>, other: &TypeDef, is_new: bool) -> Vec<Rule<'a>> {
    let is_presence = |rule: &&Rule<'_>| rule.excuses || rule.check == "+k8s:forbidden";
    let optional: BTreeSet<_> =
        rules.iter().filter(is_presence).map(|rule| first_field(rule.path)).collect();
    rules.retain(|rule| {
        has_field(other, rule.path) || is_new && !optional.contains(&first_field(rule.path))
    });
    rules
}

fn compare_rules(
    [old_pack, new_pack]: [&Pack; 2],
    mut before: Vec<Rule<'_>>,
    mut after: Vec<Rule<'_>>,
    report: &mut impl FnMut(Verdict, &str, String),
) {
    // `optional` matters only beside a rule that it excuses from, on both sides.
    let guarded = [&before, &after].map(|rules| {
        rules.iter().filter(|rule| !rule.excuses).map(|rule| rule.path).collect::<BTreeSet<_>>()
    });
    let matters =
        |rule: &Rule<'_>| !rule.excuses || guarded.iter().all(|paths| paths.contains(rule.path));

    let likenesses: [fn(&Rule<'_>, &Rule<'_>) -> bool; 3] = [
        |a, b| a.value == b.value && a.conditions == b.conditions,
        |a, b| a.value == b.value,
        |a, b| a.conditions == b.conditions && a.strictness().and(b.strictness()).is_some(),
    ];
    for alike in likenesses {
        after.retain(|new| {
            let same = |old: &Rule<'_>| {
                (old.path, &old.check, old.excuses) == (new.path, &new.check, new.excuses)
                    && alike(old, new)
            };
            let Some(old) = before.iter().position(same).map(|index| before.remove(index)) else {
                return true;
            };
            let (was_on, is_on) = (old.is_on(old_pack), new.is_on(new_pack));
            let rewritten = format!("{} -> {}", old.text(), new.text());
            if old.value != new.value {
                report(
                    Verdict::tightened_if(new.strictness() > old.strictness()),
                    new.path,
                    rewritten,
                );
            } else if old.conditions != new.conditions && matters(new) {
                let runs_more = (is_on, old.conditions.len()) > (was_on, new.conditions.len());
                report(Verdict::tightened_if(runs_more != new.excuses), new.path, rewritten);
            } else if was_on != is_on && matters(new) {
                let what = format!(
                    "{} now {} by default",
                    new.text(),
                    if is_on { "runs" } else { "does not run" }
                );
                report(Verdict::tightened_if(is_on != new.excuses), new.path, what);
            }
            if old.lifecycle != new.lifecycle && !new.excuses {
                let verdict = if new.lifecycle > old.lifecycle {
                    Verdict::Promoted
                } else {
                    Verdict::Demoted
                };
                report(
                    verdict,
                    new.path,
                    format!(
                        "{} ({} -> {})",
                        new.text(),
                        old.lifecycle.name(),
                        new.lifecycle.name()
                    ),
                );
            }
            false
        });
    }
    for (rules, is_added) in [(before, false), (after, true)] {
        for rule in rules.iter().filter(|rule| matters(rule)) {
            let what = format!(
                "{} {} ({})",
                if is_added { "added" } else { "removed" },
                rule.text(),
                rule.lifecycle.name()
            );
            report(Verdict::tightened_if(is_added != rule.excuses), rule.path, what);
        }
    }
}

fn compare_enums(
    defs: [&TypeDef; 2],
    rules: [&[Rule<'_>]; 2],
    report: &mut impl FnMut(Verdict, &str, String),
) {
    if !rules.iter().all(|rules| rules.iter().any(|rule| rule.check == "+k8s:enum")) {
        return;
    }
    // For each value, the tags that exclude it.
    let [before, after] = defs.map(|def| {
        let mut values = BTreeMap::<&str, BTreeSet<&str>>::new();
        for constant in &def.constants {
            values
                .entry(&constant.value)
                .or_default()
                .extend(constant.tags.iter().map(|tag| tag.text.as_str()));
        }
        values
    });
    for value in before.keys().chain(after.keys()) {
        match (before.get(value), after.get(value)) {
            (Some(_), None) => {
                report(Verdict::Tightened, "", format!("no longer allows {value:?}"))
            }
            (None, Some(_)) => report(Verdict::Loosened, "", format!("now allows {value:?}")),
            (Some(old), Some(new)) => {
                new.difference(old).for_each(|tag| {
                    report(Verdict::Tightened, "", format!("added {tag} on {value:?}"))
                });
                old.difference(new).for_each(|tag| {
                    report(Verdict::Loosened, "", format!("removed {tag} on {value:?}"))
                });
            }
            (None, None) => {}
        }
    }
}

fn compare_kinds([old, new]: [&Pack; 2], changes: &mut Changes) {
    let kept: BTreeMap<_, _> =
        new.kinds.iter().map(|kind| ((&kind.api_version, &kind.kind), kind)).collect();
    for kind in &old.kinds {
        let what = match kept.get(&(&kind.api_version, &kind.kind)) {
            None => "can no longer be decoded".to_owned(),
            Some(now) if now.removed && !kind.removed => "is no longer served".to_owned(),
            Some(now) if now.ty != kind.ty => {
                format!("is now {}, whose rules are not compared", now.ty)
            }
            Some(_) => continue,
        };
        changes.insert((Verdict::Tightened, format!("{} {}", kind.api_version, kind.kind), what));
    }
}

fn render(changes: &Changes) -> String {
    let changes: Vec<_> = changes.iter().collect();
    let (mut text, mut counts) = (String::new(), Vec::new());
    for group in changes.chunk_by(|a, b| a.0 == b.0) {
        let verdict = group[0].0.name();
        counts.push(format!("{} {verdict}", group.len()));
        for (_, place, what) in group {
            text += &format!("{verdict:9}  {}  {}\n", printable(place), printable(what));
        }
    }
    if counts.is_empty() {
        "No rule differs.\n".to_owned()
    } else {
        format!("{text}\n{}\n", counts.join(", "))
    }
}
