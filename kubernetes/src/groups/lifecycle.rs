//! EvictionRequests, and the Evictions in which responders take turns to carry them out.
//!
//! The server also compares a responder's times with its clock, which dv cannot know.

use bumpalo::collections::Vec as BumpVec;

use crate::common::meta::{ANY_NAMES, Names, SUBDOMAIN_NAMES, condition};
use crate::kind::{Group, Kind};
use crate::language::{Cond, Handle, Integer, Map, Node, Rows, Table, Text, Time, Value};

const LIFECYCLE: &str = "lifecycle.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced(LIFECYCLE, "EvictionRequest", "evictionrequests")
            .prepare(|e| e.spec_and_status())
            .rules(|t| t.metadata_named_once(NAMES))
            .status(|e| e.status_only(), conditions),
        Kind::namespaced(LIFECYCLE, "Eviction", "evictions")
            .prepare(|e| e.spec_and_status())
            .rules(|t| t.metadata_named_once(NAMES))
            .status(|e| e.status_only(), eviction_status),
    ],
    defaults: &[],
};

const NAMES: Names = Names { prefix: ANY_NAMES.prefix, ..SUBDOMAIN_NAMES };

const MAX_RESPONDERS: usize = 11;
const BUILT_IN_RESPONDER: &str = "imperative-eviction.k8s.io/evictor";
const OUTCOMES: [&str; 2] = ["TargetEvicted", "Failed"];
const ENDED: &[&str] = &["Interrupted", "Canceled", "Completed"];

fn conditions(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status.conditions[]").rules(condition);
}

fn eviction_status(t: &Table<'_>) {
    conditions(t);
    t.field("status").rules(|t| {
        let (status, rows) = (Status::new(t), t.scope("responders[]").table(progress));
        t.here()
            .holds("must not take back TargetEvicted or Failed", move |it| !status.reverts(it))
            .reported_at("conditions");
        t.rule("the responders take turns, by priority", move |it| status.check_turns(it));
        t.rule("only the active responder reports", move |it| status.check_reports(it, &rows));
    });
}

/// The times that a responder reports.
fn progress(t: &Table<'_>) {
    let start = t.time("startTime");
    let after_start = |path, applies: Cond| {
        t.field(path)
            .only_if(applies)
            .holds("must come with startTime, and not be before it", move |it| {
                it.opt(start).is_some_and(|start| start <= it.time())
            })
            .then()
    };
    t.field("heartbeatTime").required().when(t.had("heartbeatTime"));
    after_start("heartbeatTime", t.changed("heartbeatTime"))
        .holds("must not go back", |it| !it.old().is_set() || it.old().time() <= it.time());
    after_start("expectedCompletionTime", t.changed("expectedCompletionTime"));
    after_start("completionTime", !t.had("completionTime") | t.unchanged("completionTime"));
}

/// The fields of an Eviction's status. A target is a responder's turn, and a report its progress.
#[derive(Clone, Copy)]
struct Status {
    conditions: Handle,
    condition_type: Handle<Text>,
    condition_status: Handle<Text>,
    condition_reason: Handle<Text>,
    targets: Handle,
    target_name: Handle<Text>,
    priority: Handle<Integer>,
    state: Handle<Text>,
    reports: Handle,
    report_name: Handle<Text>,
    start: Handle<Time>,
    completion: Handle<Time>,
}

/// The items of a list by name. Of those with one name, the last counts.
fn by_name<'p, 'a>(list: Node<'p, 'a>, name: Handle<Text>) -> Map<'a, &'a str, Node<'p, 'a>> {
    let mut map = list.new_map();
    map.extend(list.each().map(|it| (it.get(name), it)));
    map
}

/// Whether a list has as many items as another, and each of its names.
fn covers<'a>(list: (Node<'_, 'a>, Handle<Text>), other: (Node<'_, 'a>, Handle<Text>)) -> bool {
    let names = by_name(list.0, list.1);
    list.0.count() == other.0.count()
        && other.0.each().all(|it| names.contains_key(it.get(other.1)))
}

/// A list that is too long or has repeats is left to the tags.
fn is_orderly(list: Node<'_, '_>, name: Handle<Text>) -> bool {
    list.count() <= MAX_RESPONDERS && by_name(list, name).len() == list.count()
}

impl Status {
    fn new(t: &Table<'_>) -> Self {
        Self {
            conditions: t.handle("conditions"),
            condition_type: t.text("conditions[].type"),
            condition_status: t.text("conditions[].status"),
            condition_reason: t.text("conditions[].reason"),
            targets: t.handle("targetResponders"),
            target_name: t.text("targetResponders[].name"),
            priority: t.int("targetResponders[].priority"),
            state: t.text("targetResponders[].state"),
            reports: t.handle("responders"),
            report_name: t.text("responders[].name"),
            start: t.time("responders[].startTime"),
            completion: t.time("responders[].completionTime"),
        }
    }

    /// The status and the reason of the first condition of a type.
    fn outcome<'a>(&self, status: &Node<'_, 'a>, type_: &str) -> Option<(&'a str, &'a str)> {
        let found =
            status.items(self.conditions).find(|it| it.get(self.condition_type) == type_)?;
        Some((found.get(self.condition_status), found.get(self.condition_reason)))
    }

    fn reverts(&self, status: &Node<'_, '_>) -> bool {
        OUTCOMES.into_iter().any(|type_| {
            let new = self.outcome(status, type_);
            status.old().items(self.conditions).any(|old| {
                let old_reason = old.get(self.condition_reason);
                old.get(self.condition_type) == type_
                    && old.get(self.condition_status) == "True"
                    && new.is_none_or(|(state, reason)| state == "False" || reason != old_reason)
            })
        })
    }

    fn is_over(&self, status: &Node<'_, '_>) -> bool {
        let holds = |type_| matches!(self.outcome(status, type_), Some(("True", _)));
        OUTCOMES.into_iter().any(holds) || self.reverts(status)
    }

    /// The targets by falling priority, then by domain from its end, then by the rest of the name.
    fn in_turn<'p, 'a>(&self, targets: Node<'p, 'a>) -> BumpVec<'p, Node<'p, 'a>> {
        let order = |a: &Node<'_, 'a>, b: &Node<'_, 'a>| {
            let [(a_domain, a_rest), (b_domain, b_rest)] = [a, b]
                .map(|it| it.get(self.target_name))
                .map(|it| it.split_once('/').unwrap_or((it, "")));
            let by_priority = match (a.opt(self.priority), b.opt(self.priority)) {
                (Some(a), Some(b)) => (b as i32).wrapping_sub(a as i32).cmp(&0),
                (a, b) => b.cmp(&a),
            };
            by_priority
                .then_with(|| a_domain.rsplit('.').cmp(b_domain.rsplit('.')))
                .then_with(|| a_rest.cmp(b_rest))
        };
        // A difference that overflows spoils the order, so the result depends on how it is sorted.
        // The server sorts a list this short by insertion.
        let mut sorted = BumpVec::new_in(targets.arena());
        for target in targets.each() {
            let before = sorted.iter().rposition(|earlier| order(&target, earlier).is_ge());
            sorted.insert(before.map_or(0, |at| at + 1), target);
        }
        sorted
    }

    fn check_turns(&self, status: &Node<'_, '_>) {
        let (targets, name) = (status.at(self.targets), self.target_name);
        if targets.old().is_set() && !covers((targets, name), (targets.old(), name)) {
            return targets.invalid("must keep the same responders");
        }
        if !is_orderly(targets, name) {
            return;
        }
        let (new, old) = (self.in_turn(targets), self.in_turn(targets.old()));
        let (reports, is_over) =
            (by_name(status.at(self.reports), self.report_name), self.is_over(status));
        let active = old.iter().position(|it| it.get(self.state) == "Active");
        let moves_on = active.is_some_and(|at| new[at].get(self.state) != "Active");
        let next =
            if old.is_empty() { Some(0) } else { active.filter(|_| moves_on).map(|at| at + 1) };
        let is_done =
            old.last().is_some_and(|last| is_over || ENDED.contains(&last.get(self.state)));
        let settled = active.unwrap_or(if is_done { old.len() } else { 0 });
        for (at, target) in new.iter().enumerate() {
            let Some(report) = reports.get(target.get(name)) else {
                target.invalid("must have an item in responders");
                continue;
            };
            self.check_priority(target);
            let state = target.at(self.state);
            let (states, detail): (&[&str], _) = match Some(at) {
                _ if at < settled => (&[old[at].get(self.state)], "must not change after its turn"),
                it if it == active && (moves_on || is_over) => {
                    (ENDED, "must be Interrupted, Canceled or Completed at the end of its turn")
                }
                it if it == active || it == next && !is_over => {
                    (&["Active"], "must be Active in its turn")
                }
                _ => (&["Inactive"], "must be Inactive before its turn"),
            };
            if !states.contains(&state.text()) {
                state.invalid(detail);
            } else if state.bytes() == b"Completed" && !report.has(self.completion) {
                state.invalid("must not be Completed before its responder has a completionTime");
            }
        }
    }

    fn check_priority(&self, target: &Node<'_, '_>) {
        let is_built_in = target.get(self.target_name) == BUILT_IN_RESPONDER;
        let reserved =
            |it: i64| if is_built_in { it >= 0 && it != 100 } else { (0..1000).contains(&it) };
        if target.opt(self.priority).is_some_and(reserved) {
            target
                .at(self.priority)
                .invalid("must be at least 1000, or 100 for the built-in responder");
        }
    }

    fn check_reports(&self, status: &Node<'_, '_>, progress: &Rows) {
        let (reports, targets) = (status.at(self.reports), status.at(self.targets));
        if !covers((reports, self.report_name), (targets, self.target_name)) {
            return reports.invalid("must have the same names as targetResponders");
        }
        if !is_orderly(reports, self.report_name) {
            return;
        }
        let (targets, old) =
            (by_name(targets, self.target_name), by_name(reports.old(), self.report_name));
        for report in reports.each() {
            let name = report.get(self.report_name);
            let report = report.against(old.get(name).map_or(&Value::Nil, |it| it.value));
            let is_active = targets.get(name).is_some_and(|it| it.get(self.state) == "Active");
            if !is_active && old.contains_key(name) && report.is_changed() {
                report.invalid("must not change unless its responder is Active");
                continue;
            }
            if is_active && !report.has(self.start) && !report.old().has(self.start) {
                report.at(self.start).required("must be set for the Active responder");
            }
            progress.run(&report);
        }
    }
}
