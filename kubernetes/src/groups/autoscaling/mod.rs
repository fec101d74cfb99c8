//! HorizontalPodAutoscalers.

mod annotations;

use super::core::resource_names::CONTAINER_RESOURCE_NAME;
use crate::common::formats::{DNS_LABEL, PATH_SEGMENT};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Cond, Edits, Forbidden, Format, Invalid, Literal, Table};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::namespaced(
        "autoscaling",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
    )
    .prepare(prepare)
    .rules(autoscaler)
    .consumed(annotations::drop_read)
    .status(|e| e.keep("spec"), status)],
    defaults: &[
        ("autoscaling.HorizontalPodAutoscaler", annotations::drop_unread),
        ("autoscaling.HorizontalPodAutoscalerSpec", spec_defaults),
        ("autoscaling.HorizontalPodAutoscalerBehavior", behavior_defaults),
    ],
};

/// Each type of metric and its field. Of several fields, the server checks only the first.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

const SELECT_POLICIES: [&str; 3] = ["Max", "Min", "Disabled"];
const POLICY_TYPES: [&str; 2] = ["Pods", "Percent"];
const MAX_WINDOW_SECONDS: i64 = 3600;
const MAX_PERIOD_SECONDS: i64 = 1800;

const API_VERSION: Format = Format::new("a version, or a group and a version", |text| {
    text.split_once('/').is_none_or(|(_, version)| !version.contains('/'))
});

const GROUPED_API_VERSION: Format =
    Format::new("a group and a version, such as 'apps/v1'", |text| {
        API_VERSION.admits(text) && text.contains('/') && !text.starts_with('/')
    });

fn spec_defaults(e: &Edits<'_>) {
    let cpu = r#"[{"type": "Resource", "resource":
        {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}]"#;
    e.default("minReplicas", 1);
    e.default("metrics", Literal::Json(cpu));
}

fn behavior_defaults(e: &Edits<'_>) {
    let up = r#"[{"type": "Pods", "value": 4, "periodSeconds": 15},
        {"type": "Percent", "value": 100, "periodSeconds": 15}]"#;
    let down = r#"[{"type": "Percent", "value": 100, "periodSeconds": 15}]"#;
    for (direction, default) in [("scaleUp", up), ("scaleDown", down)] {
        e.default(direction, Literal::Json("{}"));
        e.within(direction, |e| {
            // A list that is given empty stays so, and is refused.
            let policies = e.handle("policies");
            let is_absent = e.test("policies is absent", move |it| it.get(policies).is_nil());
            e.when(is_absent, |e| e.set("policies", Literal::Json(default)));
            e.default("selectPolicy", "Max");
        });
    }
    e.default("scaleUp.stabilizationWindowSeconds", 0);
}

fn prepare(e: &Edits<'_>) {
    e.keep("status");
    e.gated("HPAConfigurableTolerance", &["spec.behavior.{scaleUp,scaleDown}.tolerance"]);
    e.when(e.enabled("HPAGeneration"), |e| {
        e.generation(e.changed("spec") | annotations::change_spec(e))
    });
}

fn autoscaler(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec").rules(spec);
    t.when(t.version() == "v1", annotations::spec);
}

fn spec(t: &Table<'_>) {
    let min = t.int("minReplicas");
    let may_be_zero = t.was("minReplicas", 0) | t.enabled("HPAScaleToZero");
    t.field("minReplicas").min(0).then().min(1).unless(may_be_zero);
    t.field("maxReplicas").required().when(t.since(36)).positive();
    t.field("maxReplicas").positive().unless(t.since(36));
    t.field("maxReplicas").holds("must be at least minReplicas", move |it| it.int() >= it.get(min));
    t.field("targetCPUUtilizationPercentage").positive();
    t.field("scaleTargetRef").rules(scale_target);

    let was_malformed = had_malformed_object(t);
    let needs_no_pod = t.is_one_of("metrics[].type", ["Object", "External"]);
    t.field("metrics[]").rules(|t| metric(t, &was_malformed));
    t.field("metrics")
        .refuse(Forbidden, "must have an Object or External metric when minReplicas is 0")
        .when(t.is("minReplicas", 0) & !needs_no_pod);
    t.fields(["behavior.scaleUp", "behavior.scaleDown"], |f| f.rules(scaling_rules));
}

fn scale_target(t: &Table<'_>) {
    reference(t);
    t.stop_if(t.unchanged("apiVersion") & t.unchanged("kind"));
    t.field("apiVersion")
        .format(API_VERSION)
        .then()
        .format(GROUPED_API_VERSION)
        .unless(t.is("kind", "ReplicationController"));
}

fn reference(t: &Table<'_>) {
    t.fields(["kind", "name"], |f| f.required().format(PATH_SEGMENT));
}

fn had_malformed_object(t: &Table<'_>) -> Cond {
    let type_ = t.text("metrics[].type");
    t.any_old("metrics[].object.describedObject.apiVersion", "is malformed", move |it| {
        it.get(type_) == "Object" && !API_VERSION.fits(it)
    })
}

fn metric(t: &Table<'_>, tolerates_version: &Cond) {
    let has_several = t.several("{object,external,pods,resource,containerResource}");
    t.field("type").one_of(SOURCES.map(|(type_, _)| type_)).required();
    let mut has_earlier = Cond::from(false);
    for (type_, field) in SOURCES {
        t.field(field).only_if(t.is("type", type_)).required();
        t.field(field).forbidden().when(!t.is("type", type_) & &has_several);
        t.field(field).only_if(!&has_earlier).rules(|t| source(t, type_, tolerates_version));
        has_earlier = has_earlier | t.has(field);
    }
}

/// The struct of one type of metric. A row applies to those types that have its field.
fn source(t: &Table<'_>, type_: &str, tolerates_version: &Cond) {
    t.field("metric.name").required().format(PATH_SEGMENT);
    t.field("name").required().only_if(type_ != "Resource").format(CONTAINER_RESOURCE_NAME);
    t.field("container").required().format(DNS_LABEL);
    t.field("describedObject").rules(|t| {
        reference(t);
        t.field("apiVersion").format(API_VERSION).unless(tolerates_version);
    });
    t.field("target").rules(|t| target(t, type_));
}

fn target(t: &Table<'_>, source: &str) {
    let types = ["Utilization", "Value", "AverageValue"];
    t.field("type").one_of(types).reported_as(Invalid).required();
    t.fields(["value", "averageValue", "averageUtilization"], |f| f.positive());
    let (usual, other) = match source {
        "Pods" => return drop(t.field("averageValue").required()),
        "Object" | "External" => ("averageValue", "value"),
        _ => ("averageUtilization", "averageValue"),
    };
    t.field(usual).required().unless(t.has(other));
    t.field(other).forbidden().when(t.has(usual) & (source != "Object"));
}

fn scaling_rules(t: &Table<'_>) {
    t.field("stabilizationWindowSeconds").range(0, MAX_WINDOW_SECONDS);
    t.field("selectPolicy").one_of(SELECT_POLICIES);
    t.field("tolerance").min(0);
    t.field("policies").required().each().rules(|t| {
        t.field("type").one_of(POLICY_TYPES);
        t.field("value").positive();
        t.field("periodSeconds").range(1, MAX_PERIOD_SECONDS);
    });
}

fn status(t: &Table<'_>) {
    t.finalizer_names();
    t.field("status").rules(|t| {
        t.fields(["currentReplicas", "desiredReplicas"], |f| f.min(0));
        t.field("conditions[].observedGeneration").min(0);
    });
    t.when(t.version() == "v1" && t.since(37), annotations::status);
}
