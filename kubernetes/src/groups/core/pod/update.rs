//! What an update may change in a Pod's spec.

use crate::language::{Edits, Forbidden, Invalid, Table};

pub(super) fn rules(t: &Table<'_>) {
    let deadline = "activeDeadlineSeconds";
    for list in ["containers", "initContainers"] {
        t.field(list)
            .holds("must not gain or lose a container", |it| it.count() == it.old().count())
            .reported_as(Forbidden);
        t.then();
    }
    t.field(deadline)
        .holds("must not grow", |it| it.old_value.is_nil() || it.int() <= it.old().int());
    t.then();
    t.stop_if(t.any(deadline, "is out of range", |it| !(0..=i32::MAX.into()).contains(&it.int())));
    t.field(deadline).required().when(t.had(deadline)).reported_as(Invalid);
    tolerations(t);
    scheduling_gates(t);
    t.when(t.had("schedulingGates"), narrowed_placement);

    let undo_allowed = t.rewrite(|e| {
        e.keep("{containers,initContainers}[].image");
        e.keep("{activeDeadlineSeconds,schedulingGates,tolerations}");
        e.when(e.had("schedulingGates"), |e| {
            e.keep("nodeSelector");
            e.when(e.changed("affinity.nodeAffinity"), keep_node_affinity);
        });
    });
    t.rule("only images, the deadline, tolerations and scheduling gates change", move |spec| {
        if undo_allowed.apply(*spec).is_changed() {
            spec.forbidden(
                "must not change, apart from images, the deadline, tolerations and gates",
            );
        }
    });
}

/// Undoes a change of a `PodSpec`'s affinity that concerns only Nodes.
pub(crate) fn keep_node_affinity(e: &Edits<'_>) {
    let is_rest_unchanged =
        e.unchanged("affinity.podAffinity") & e.unchanged("affinity.podAntiAffinity");
    e.when(is_rest_unchanged, |e| e.keep("affinity"));
}

fn tolerations(t: &Table<'_>) {
    let fields =
        ["key", "operator", "value", "effect"].map(|it| t.scope("tolerations[]").bytes(it));
    t.field("tolerations")
        .holds("must keep each toleration, apart from its tolerationSeconds", move |list| {
            let mut kept = list.new_set();
            kept.extend(list.each().map(|it| fields.map(|field| it.get(field))));
            list.old().each().all(|it| kept.contains(&fields.map(|field| it.get(field))))
        })
        .reported_as(Forbidden);
}

fn scheduling_gates(t: &Table<'_>) {
    let name = t.bytes("schedulingGates[].name");
    t.field("schedulingGates").optional().rule("no scheduling gate is added", move |gates| {
        let mut known = gates.new_set();
        known.extend(gates.old().each().map(|gate| gate.get(name)));
        for gate in gates.each().rev().filter(|gate| known.insert(gate.get(name))) {
            gate.at(name).forbidden("must not be added to an existing Pod");
        }
    });
}

/// While a Pod is gated, the choice of its Nodes may become narrower.
fn narrowed_placement(t: &Table<'_>) {
    t.field("nodeSelector").holds("must keep each label", |labels| {
        labels.old().each().all(|old| !labels.entry(old.key()).is_changed())
    });
    let path =
        "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
    let term = t.scope(
        "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[]",
    );
    let (terms, lists) =
        (t.handle(path), ["matchExpressions", "matchFields"].map(|it| term.handle(it)));
    t.here().only_if(t.had(path)).rule(
        "required Node affinity only gains requirements",
        move |spec| {
            let terms = spec.at(terms);
            if terms.count() != terms.old().count() {
                return terms.invalid("must not gain or lose a term");
            }
            for term in terms.each().filter(|term| term.is_changed()) {
                let extends = |&list| {
                    let (new, old) = (term.at(list), term.at(list).old());
                    new.count() >= old.count()
                        && new.each().take(old.count()).all(|it| !it.is_changed())
                };
                // An empty term matches no Node, so a first requirement would widen it.
                if !lists.iter().any(|&list| term.old().has(list)) || !lists.iter().all(extends) {
                    term.invalid("must only gain requirements, after those that it had");
                }
            }
        },
    );
}
