//! FlowSchemas and PriorityLevelConfigurations.

use dv_engine::Input;
use dv_engine::schema::Shape;

use crate::common::api_names::has_wildcard;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Edits, Forbidden, Format, Invalid, NotSupported, Required, Row, Table};

const NAME: &str = "flowcontrol.apiserver.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::cluster_wide(NAME, "FlowSchema", "flowschemas")
            .prepare(|e| e.spec_and_status())
            .rules(flow_schema)
            .status(prepare_status, status)
            .former_versions(&["v1beta1", "v1beta2", "v1beta3"]),
        Kind::cluster_wide(NAME, "PriorityLevelConfiguration", "prioritylevelconfigurations")
            .prepare(|e| e.spec_and_status())
            .rules(priority_level)
            .status(prepare_status, status),
    ],
    defaults: &[
        ("flowcontrol.FlowSchemaSpec", |e| e.default("matchingPrecedence", 1000)),
        ("flowcontrol.ExemptPriorityLevelConfiguration", |e| {
            e.default("{nominalConcurrencyShares,lendablePercent}", 0);
        }),
        ("flowcontrol.LimitedPriorityLevelConfiguration", |e| {
            e.default("nominalConcurrencyShares", 30);
            e.default("lendablePercent", 0);
        }),
        ("flowcontrol.QueuingConfiguration", |e| {
            e.default("queues", 64);
            e.default("handSize", 8);
            e.default("queueLengthLimit", 50);
        }),
    ],
};

const VERBS: [&str; 9] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];

/// How many bits of a hash there are to deal a flow its hand of queues.
const HASH_BITS: f64 = 60.0;

const ZERO_SHARES_ANNOTATION: &str = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares";

const EXEMPT_SCHEMA: &str = r#"{
  "priorityLevelConfiguration": {"name": "exempt"}, "matchingPrecedence": 1,
  "rules": [{
    "subjects": [{"kind": "Group", "group": {"name": "system:masters"}}],
    "resourceRules": [
      {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true}],
    "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}]}]}"#;

const CATCH_ALL_SCHEMA: &str = r#"{
  "priorityLevelConfiguration": {"name": "catch-all"}, "matchingPrecedence": 10000,
  "distinguisherMethod": {"type": "ByUser"},
  "rules": [{
    "subjects": [
      {"kind": "Group", "group": {"name": "system:unauthenticated"}},
      {"kind": "Group", "group": {"name": "system:authenticated"}}],
    "resourceRules": [
      {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true}],
    "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}]}]}"#;

const CATCH_ALL_LEVEL: &str = r#"{"type": "Limited", "limited": {
  "nominalConcurrencyShares": 5, "lendablePercent": 0, "limitResponse": {"type": "Reject"}}}"#;

const URL_PATTERN: Format = Format::new(
    "a path that starts with '/', without spaces or '//', and with '*' only as a last segment",
    |path| {
        let stem = path.strip_suffix("/*").unwrap_or(path);
        path.starts_with('/') && !path.contains("//") && !stem.contains([' ', '*'])
    },
);

const ACCOUNT_NAME: Format =
    Format::new("'*' or a ServiceAccount's name", |it| it == "*" || DNS_SUBDOMAIN.admits(it));

fn flow_schema(t: &Table<'_>) {
    let is_exempt = t.is("metadata.name", "exempt");
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").rules(|t| {
        t.field("matchingPrecedence")
            .range(1, 10_000)
            .holds("may be 1 only in the FlowSchema named exempt", |it| it.int() != 1)
            .unless(&is_exempt);
        t.field("distinguisherMethod.type").one_of(["ByNamespace", "ByUser"]);
        t.field("priorityLevelConfiguration.name").required().format(DNS_SUBDOMAIN);
        t.field("rules[]").rules(policy_rule);
    });
    fixed_spec(t, "exempt", EXEMPT_SCHEMA);
    fixed_spec(t, "catch-all", CATCH_ALL_SCHEMA);
    status(t);
}

fn policy_rule(t: &Table<'_>) {
    t.field("subjects").required().each().rules(subject);
    t.here()
        .refuse(Required, "must have resourceRules or nonResourceRules")
        .unless(t.has("{resourceRules,nonResourceRules}"));
    t.field("resourceRules[]").rules(|t| {
        t.field("verbs").with(verbs);
        t.fields(["apiGroups", "resources"], |f| f.required().wildcard_alone());
        t.field("namespaces").required().unless(t.has("clusterScope")).wildcard_alone();
        t.field("namespaces").only_if(!t.is("namespaces[]", "*")).each().format(DNS_LABEL);
    });
    t.field("nonResourceRules[]").rules(|t| {
        let urls = "nonResourceURLs";
        t.field("verbs").with(verbs);
        t.field(urls).required().wildcard_alone();
        t.field(urls).only_if(!t.is("nonResourceURLs[]", "*")).each().format(URL_PATTERN);
    });
}

fn verbs<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.required()
        .wildcard_alone()
        .holds(
            "must be '*', or some of get, list, watch, create, update, patch, delete, deletecollection and proxy",
            |verbs| has_wildcard(verbs) || verbs.each().all(|verb| verb.is_among(&VERBS)),
        )
        .reported_as(NotSupported)
}

fn subject(t: &Table<'_>) {
    let kinds = [("User", "user"), ("Group", "group"), ("ServiceAccount", "serviceAccount")];
    t.field("kind").one_of(kinds.map(|(kind, _)| kind));
    t.then();
    for (kind, field) in kinds {
        t.field(field).only_if(t.is("kind", kind)).required().field("name").required();
        t.field(field).forbidden().unless(t.is("kind", kind));
    }
    t.field("serviceAccount").only_if(t.is("kind", "ServiceAccount")).rules(|t| {
        t.field("name").optional().format(ACCOUNT_NAME);
        t.field("namespace").required().format(DNS_LABEL);
    });
}

fn priority_level(t: &Table<'_>) {
    let annotations = t.handle("metadata.annotations");
    let (is_named_exempt, is_exempt) =
        (t.is("metadata.name", "exempt"), t.is("spec.type", "Exempt"));
    t.metadata(SUBDOMAIN_NAMES);
    t.field("metadata.annotations")
        .holds(
            "must not have flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares",
            move |it| it.lookup(annotations, ZERO_SHARES_ANNOTATION).is_none(),
        )
        .reported_as(Forbidden);
    t.field("spec").rules(|t| {
        let is_limited = t.is("type", "Limited");
        t.field("type")
            .refuse(Invalid, "must be Exempt in the level named exempt, and in no other")
            .when(&is_named_exempt & !&is_exempt | !&is_named_exempt & &is_exempt)
            .with(|f| union_type(f, ["Exempt", "Limited"]));
        t.field("exempt").forbidden().when(&is_limited).only_if(&is_exempt).rules(shares);
        t.field("limited")
            .forbidden()
            .when(&is_exempt)
            .only_if(is_limited)
            .required()
            .rules(limited);
        t.here()
            .refuse(Invalid, "must be Exempt and not limited in the level named exempt")
            .when(&is_named_exempt & (!&is_exempt | t.has("limited")));
    });
    fixed_spec(t, "catch-all", CATCH_ALL_LEVEL);
    status(t);
}

/// The field that says which of two others applies.
fn union_type<'t, 'b>(row: Row<'t, 'b>, choices: [&'static str; 2]) -> Row<'t, 'b> {
    let if_unset = if row.scope().since(36) { Required } else { NotSupported };
    row.required().reported_as(if_unset).one_of(choices)
}

fn shares(t: &Table<'_>) {
    t.field("nominalConcurrencyShares").min(0);
    t.field("lendablePercent").range(0, 100);
}

fn limited(t: &Table<'_>) {
    shares(t);
    t.field("borrowingLimitPercent").min(0);
    t.field("limitResponse").rules(|t| {
        t.field("type").with(|f| union_type(f, ["Queue", "Reject"]));
        t.field("queuing").forbidden().when(t.is("type", "Reject"));
        t.field("queuing").only_if(t.is("type", "Queue")).required().rules(queuing);
    });
}

fn queuing(t: &Table<'_>) {
    let queues = t.int("queues");
    t.field("queueLengthLimit").positive();
    t.field("queues").range(1, 10_000_000);
    t.field("handSize")
        .positive()
        .then()
        .holds("must not be more than queues", move |it| it.int() <= it.get(queues))
        .then()
        .holds("must be at most 60 divided by the binary logarithm of queues", move |it| {
            (it.get(queues) as f64).log2() * it.int() as f64 <= HASH_BITS
        });
}

/// The server depends on the object with this name, and so fixes its spec.
fn fixed_spec(t: &Table<'_>, name: &'static str, json: &'static str) {
    let Some(shape) = t.handle("spec").target().map(Shape::Message) else { return };
    t.field("spec").only_if(t.is("metadata.name", name)).holds(
        "must be the one that the server gives the object of this name",
        move |spec| {
            let fixed = spec.cx.reader.scan(&shape, Input::Json(json.as_bytes()));
            fixed.is_ok_and(|fixed| spec.equals(&fixed))
        },
    );
}

fn prepare_status(e: &Edits<'_>) {
    e.status_only();
    e.keep("metadata.{generateName,creationTimestamp,deletionGracePeriodSeconds}");
}

fn status(t: &Table<'_>) {
    t.field("status.conditions[].type").unique().required();
}
