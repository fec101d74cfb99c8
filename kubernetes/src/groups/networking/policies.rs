//! NetworkPolicies.

use crate::common::addresses::Network;
use crate::common::formats::PORT_NAME;
use crate::common::labels::{lenient_selector, selector};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::language::{Cond, Edits, Forbidden, IntOrText, Literal, Required, Table};

pub(super) fn default_types(e: &Edits<'_>) {
    e.when(e.has("spec.egress"), |e| {
        e.default("spec.policyTypes", Literal::Json(r#"["Ingress", "Egress"]"#));
    });
    e.default("spec.policyTypes", Literal::Json(r#"["Ingress"]"#));
}

pub(super) fn policy(t: &Table<'_>) {
    // Until 1.36 an update also met all the rules of a create, which left no network excused.
    if t.is_create() || !t.since(36) {
        t.metadata(SUBDOMAIN_NAMES)
    } else {
        t.finalizer_names()
    }
    t.field("spec").rules(|t| {
        let strict = t.scope("podSelector").table(selector);
        let had_faulty_selector =
            t.any_old("podSelector", "is invalid", move |it| it.would_fail(|it| strict.run(it)));
        let was_there = t.among_old("{ingress,egress}[].{from,to}[].ipBlock.cidr")
            | t.among_old("{ingress,egress}[].{from,to}[].ipBlock.except[]");
        let blocks = "{ingress,egress}[].{from,to}[].ipBlock";
        let cidr = t.scope("ingress[].from[].ipBlock").handle("cidr");
        let had_empty = t.any_old(blocks, "has no cidr", move |it| !it.has(cidr));
        let was_there = (was_there | Cond::is_empty_text() & had_empty) & t.since(36);
        t.field("podSelector").rules(|t| lenient_selector(t, &had_faulty_selector));
        t.fields(["ingress[].ports[]", "egress[].ports[]"], |f| f.rules(port));
        t.fields(["ingress[].from[]", "egress[].to[]"], |f| {
            f.rules(|t| peer(t, &had_faulty_selector, &was_there))
        });
        t.field("policyTypes").count(0, 2).then().each().one_of(["Ingress", "Egress"]);
    });
}

fn port(t: &Table<'_>) {
    let port = t.int_or_text("port");
    t.field("protocol").one_of(["TCP", "UDP", "SCTP"]);
    t.field("port").holds("must be from 1 to 65535, or a port's name", |it| {
        match it.int_or_text() {
            IntOrText::Int(number) => (1..=65535).contains(&number),
            IntOrText::Text(name) => PORT_NAME.admits(name),
        }
    });
    t.field("endPort").range(1, 65535).then().holds(
        "must come with a port that is a number, and no greater",
        move |end| matches!(end.opt(port), Some(IntOrText::Int(start)) if start <= end.int()),
    );
}

fn peer(t: &Table<'_>, tolerates_values: &Cond, was_there: &Cond) {
    t.fields(["podSelector", "namespaceSelector"], |f| {
        f.rules(|t| lenient_selector(t, tolerates_values))
    });
    t.field("ipBlock").rules(|t| ip_block(t, was_there));
    t.here()
        .refuse(Required, "must have a podSelector, a namespaceSelector or an ipBlock")
        .unless(t.has("{podSelector,namespaceSelector,ipBlock}"))
        .refuse(Forbidden, "must not have a selector beside an ipBlock")
        .when(t.has("ipBlock") & t.has("{podSelector,namespaceSelector}"));
}

fn ip_block(t: &Table<'_>, was_there: &Cond) {
    let cidr = t.bytes("cidr");
    t.field("cidr").required().format(t.legacy_cidr()).unless(was_there);
    t.field("except")
        .optional()
        .only_if(t.test("cidr is a network", move |it| Network::parse(it.get(cidr)).is_some()))
        .each()
        .format(t.legacy_cidr())
        .unless(was_there)
        .holds("must be a smaller network within cidr", move |it| {
            is_within(it.bytes(), it.get(cidr)).unwrap_or(true)
        });
}

/// Prefixes are compared as they are written, so that of a mapped IPv4 network counts 96 more.
fn is_within(inner: &[u8], outer: &[u8]) -> Option<bool> {
    let (inner, outer) = (Network::as_written(inner)?, Network::as_written(outer)?);
    let start = inner.unmapped().masked().address;
    Some(outer.unmapped().contains(start) && outer.prefix < inner.prefix)
}

pub(super) fn warnings(t: &Table<'_>) {
    t.fields(["spec.ingress[].from[].ipBlock", "spec.egress[].to[].ipBlock"], |f| {
        f.rules(|t| t.fields(["cidr", "except[]"], |f| f.standard_cidr()))
    });
}
