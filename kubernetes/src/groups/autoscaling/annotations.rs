//! What v1 has no fields for, and carries as JSON in annotations.
//!
//! The server holds that JSON to the rules of v2, and ignores it if it cannot be decoded. Its
//! metrics have a layout of their own, so the tables of v2 do not fit.

use dv_engine::ViolationKind;

use super::{
    API_VERSION, CONTAINER_RESOURCE_NAME, MAX_PERIOD_SECONDS, MAX_WINDOW_SECONDS, POLICY_TYPES,
    SELECT_POLICIES, SOURCES,
};
use crate::common::formats::{DNS_LABEL, PATH_SEGMENT};
use crate::common::loose_json::{Json, decode};
use crate::language::{
    Cond, Edits, Forbidden, Format, Invalid, Node, NotSupported, Required, Table, Value,
};

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const OTHERS: [&str; 3] = [
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "autoscaling.alpha.kubernetes.io/scale-up-tolerance",
    "autoscaling.alpha.kubernetes.io/scale-down-tolerance",
];

/// Takes out the annotations that no rule reads, since they do not count towards the size limit.
pub(super) fn drop_unread(e: &Edits<'_>) {
    let (annotations, is_v1) = (e.handle("metadata.annotations"), e.version() == "v1");
    e.when(e.has("metadata.annotations"), |e| {
        e.edit(move |it| {
            for key in [METRICS, BEHAVIOR, CONDITIONS].into_iter().chain(OTHERS) {
                let is_read = || {
                    let entry = it.at(annotations).entry(key);
                    is_v1 && !OTHERS.contains(&key) && decode(&entry, |_| ()).is_some()
                };
                if it.lookup(annotations, key).is_some() && !is_read() {
                    it.put(annotations, [(key.as_bytes(), Value::Nil)]);
                }
            }
        });
    });
}

/// Nor do the others, once the rules have read them.
pub(super) fn drop_read(e: &Edits<'_>) {
    let annotations = e.handle("metadata.annotations");
    e.when(e.has("metadata.annotations") & (e.version() == "v1"), |e| {
        e.edit(move |it| {
            it.put(
                annotations,
                [METRICS, BEHAVIOR, CONDITIONS].map(|key| (key.as_bytes(), Value::Nil)),
            );
        });
    });
}

/// An update changes the part of the spec that the annotations hold.
pub(super) fn change_spec(e: &Edits<'_>) -> Cond {
    let annotations = e.handle("metadata.annotations");
    e.test("the metrics or the behavior change", move |it| {
        [METRICS, BEHAVIOR].iter().any(|key| it.at(annotations).entry(key).is_changed())
    })
}

/// The faults of one annotation, which count only if all of it can be decoded.
#[derive(Default)]
struct Faults(Vec<(ViolationKind, &'static str)>);

impl Faults {
    fn of<'a>(annotation: &Node<'_, 'a>, rules: impl FnOnce(&mut Self, Json<'a>)) {
        let mut faults = Self::default();
        if decode(annotation, |json| rules(&mut faults, json)).is_some() {
            let place = annotation.holding(Value::Nil);
            faults.0.into_iter().for_each(|(kind, detail)| place.report(kind, detail));
        }
    }

    fn unless(&mut self, is_fine: bool, kind: ViolationKind, detail: &'static str) {
        if !is_fine && !self.0.contains(&(kind, detail)) {
            self.0.push((kind, detail));
        }
    }

    fn name(&mut self, name: Json<'_>, format: Option<Format>) {
        let is_well_formed =
            name.text().is_empty() || format.is_none_or(|it| it.admits(name.text()));
        self.unless(!name.text().is_empty(), Required, "must name all that each metric measures");
        self.unless(is_well_formed, Invalid, "must have well-formed names in each metric");
    }

    /// Targets that must be positive, of which exactly one is given if there is a choice.
    fn targets(&mut self, targets: &[Option<i64>]) {
        let given = targets.iter().flatten().count();
        self.unless(given > 0, Required, "must give each metric a target");
        self.unless(given < 2, Forbidden, "must give each metric only one target");
        self.positive(targets);
    }

    fn positive(&mut self, targets: &[Option<i64>]) {
        let are_positive = targets.iter().flatten().all(|&it| it > 0);
        self.unless(are_positive, Invalid, "must have targets of more than 0");
    }
}

/// The rules on an autoscaler's metrics and behavior.
pub(super) fn spec(t: &Table<'_>) {
    let (annotations, min) = (t.handle("metadata.annotations"), t.int("spec.minReplicas"));
    let (since_36, has_tolerances) = (t.since(36), t.enabled("HPAConfigurableTolerance"));
    t.rule("the metrics in the annotations are valid", move |it| {
        let (annotation, mut needs_pod) = (it.at(annotations).entry(METRICS), true);
        let survey = |annotation: &Node<'_, '_>, test: fn(Json<'_>) -> bool| {
            let is_found = |json: Json<'_>| {
                json.items().for_each(|it| metric(&mut Faults::default(), it, since_36, false));
                json.items().any(test)
            };
            decode(annotation, is_found) == Some(true)
        };
        if annotation.is_set() {
            let was_malformed = survey(&annotation.old(), has_malformed_object);
            Faults::of(&annotation, |faults, json| {
                json.items().for_each(|it| metric(faults, it, since_36, was_malformed));
            });
            needs_pod =
                !survey(&annotation, |it| matches!(it.field("type").text(), "Object" | "External"));
        }
        if it.get(min) == 0 && needs_pod {
            it.at(min).forbidden("must not be 0 without an Object or External metric");
        }
    });
    t.rule("the behavior in the annotations is valid", move |it| {
        let annotation = it.at(annotations).entry(BEHAVIOR);
        let has_tolerance = |json| directions(json).iter().any(|it| it.field("tolerance").is_set());
        let keeps_tolerance =
            has_tolerances || decode(&annotation.old(), has_tolerance) == Some(true);
        Faults::of(&annotation, |faults, json| {
            for rules in directions(json).into_iter().filter(|it| it.is_set()) {
                scaling_rules(faults, rules, keeps_tolerance);
            }
        });
    });
}

fn has_malformed_object(metric: Json<'_>) -> bool {
    let version = metric.field("object").field("target").field("apiVersion");
    metric.field("type").text() == "Object" && !API_VERSION.admits(version.text())
}

fn metric(faults: &mut Faults, metric: Json<'_>, since_36: bool, tolerates_version: bool) {
    let type_ = metric.field("type").text();
    let given = SOURCES.iter().filter(|(_, field)| metric.field(field).is_set());
    let is_known = SOURCES.iter().any(|(known, _)| *known == type_);
    let has_own = given.clone().any(|(known, _)| *known == type_);
    faults.unless(is_known, NotSupported, "must give each metric a known type");
    faults.unless(!type_.is_empty(), Required, "must give each metric a type");
    faults.unless(has_own || !is_known, Required, "must give each metric the source of its type");
    faults.unless(given.clone().count() < 2, Forbidden, "must give each metric only one source");
    for (at, (type_, field)) in given.enumerate() {
        // The later sources are read only for their types.
        let faults = if at == 0 { &mut *faults } else { &mut Faults::default() };
        source(faults, metric.field(field), type_, since_36, tolerates_version);
    }
}

fn source(faults: &mut Faults, it: Json<'_>, type_: &str, since_36: bool, tolerates_version: bool) {
    let sign = |name| it.field(name).sign();
    if type_.ends_with("Resource") {
        let is_container = type_ != "Resource";
        faults.name(it.field("name"), is_container.then_some(CONTAINER_RESOURCE_NAME));
        if is_container {
            faults.name(it.field("container"), Some(DNS_LABEL));
        }
        let utilization = it.field("targetAverageUtilization").int32();
        return faults.targets(&[utilization, sign("targetAverageValue")]);
    }
    faults.name(it.field("metricName"), Some(PATH_SEGMENT));
    it.field(if type_ == "External" { "metricSelector" } else { "selector" }).selector();
    match type_ {
        "External" => faults.targets(&[sign("targetValue"), sign("targetAverageValue")]),
        "Pods" => faults.positive(&[sign("targetAverageValue").or(Some(0))]),
        _ => {
            let (object, average) = (it.field("target"), sign("averageValue"));
            let total = sign("targetValue").or(Some(0));
            let is_ignored = since_36 && average.is_some() && total == Some(0);
            faults.positive(&[total.filter(|_| !is_ignored), average]);
            faults.name(object.field("kind"), Some(PATH_SEGMENT));
            faults.name(object.field("name"), Some(PATH_SEGMENT));
            let is_fine = API_VERSION.admits(object.field("apiVersion").text());
            faults.unless(
                is_fine || tolerates_version,
                Invalid,
                "must have well-formed apiVersions",
            );
        }
    }
}

fn directions(behavior: Json<'_>) -> [Json<'_>; 2] {
    [behavior.field("scaleUp"), behavior.field("scaleDown")]
}

fn scaling_rules(faults: &mut Faults, rules: Json<'_>, keeps_tolerance: bool) {
    let window = rules.field("stabilizationWindowSeconds").int32().unwrap_or(0);
    let (select, policies) = (rules.field("selectPolicy"), rules.field("policies"));
    let is_known = !select.is_set() || SELECT_POLICIES.contains(&select.text());
    let is_negative = rules.field("tolerance").sign() == Some(-1) && keeps_tolerance;
    let is_in_range = (0..=MAX_WINDOW_SECONDS).contains(&window);
    faults.unless(is_in_range, Invalid, "must have stabilization windows of 0 to 3600 seconds");
    faults.unless(is_known, NotSupported, "must have a selectPolicy of Max, Min or Disabled");
    faults.unless(!is_negative, Invalid, "must not have a negative tolerance");
    faults.unless(policies.items().count() > 0, Required, "must have policies for each direction");
    for policy in policies.items() {
        let number = |name| policy.field(name).int32().unwrap_or(0);
        let is_known = POLICY_TYPES.contains(&policy.field("type").text());
        let is_in_range = (1..=MAX_PERIOD_SECONDS).contains(&number("periodSeconds"));
        faults.unless(is_known, NotSupported, "must have policies of type Pods or Percent");
        faults.unless(
            number("value") > 0,
            Invalid,
            "must have policies with values of more than 0",
        );
        faults.unless(is_in_range, Invalid, "must have policies with periods of 1 to 1800 seconds");
    }
}

/// The rule on an autoscaler's conditions.
pub(super) fn status(t: &Table<'_>) {
    let annotations = t.handle("metadata.annotations");
    t.rule("the conditions in the annotations are valid", move |it| {
        Faults::of(&it.at(annotations).entry(CONDITIONS), |faults, json| {
            for condition in json.items() {
                let texts = ["type", "status", "reason", "message", "lastTransitionTime"];
                texts.into_iter().for_each(|name| _ = condition.field(name).text());
                let generation = condition.field("observedGeneration").int64().unwrap_or(0);
                faults.unless(generation >= 0, Invalid, "must not have a negative generation");
            }
        });
    });
}
