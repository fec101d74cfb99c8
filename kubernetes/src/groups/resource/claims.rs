//! What ResourceClaims and their templates ask for.

use super::parts::{capacity_request, expression, opaque, qualified_name, selectors, toleration};
use crate::common::embedded_json;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::groups::core::volumes::template_metadata;
use crate::language::{
    Cond, Edits, Handle, Invalid, Literal, Node, Required, Row, Scope, Table, Text, Value,
};

/// How much of a list a reference is looked for in. It is far more than a valid claim has, and
/// keeps the time for an invalid one from growing with the square of its size.
const SEARCH_LIMIT: usize = 4096;

/// In v1beta1, a request holds these fields itself. Later versions have them in `exactly`.
const EXACT_FIELDS: [&str; 8] = [
    "deviceClassName",
    "selectors",
    "allocationMode",
    "count",
    "adminAccess",
    "tolerations",
    "capacity",
    "derivedAttributes",
];

fn is_flat(scope: &Scope<'_>) -> bool {
    scope.version() == "v1beta1"
}

/// The path from a `DeviceClaim` to a field of each request for one class, in this version.
macro_rules! in_requests {
    ($scope:expr, $from:literal, $field:literal) => {
        match $scope.version() {
            "v1beta1" => concat!($from, "requests[].", $field),
            _ => concat!($from, "requests[].exactly.", $field),
        }
    };
}
pub(super) use in_requests;

pub(super) fn count_defaults(e: &Edits<'_>) {
    e.default("allocationMode", "ExactCount");
    e.when(e.is("allocationMode", "ExactCount"), |e| e.default("count", 1));
}

pub(super) fn flat_request_defaults(e: &Edits<'_>) {
    e.when(is_flat(e), |e| {
        let fields = EXACT_FIELDS.map(|field| e.handle(field));
        let is_given = move |it: &Node<'_, '_>, field| {
            it.has(field) || matches!(it.get(field), Value::List(_))
        };
        let is_exact = e.test("it is exact", move |it| fields.iter().any(|&at| is_given(it, at)));
        e.when(e.has("deviceClassName"), count_defaults);
        // An empty list marks the request as exact, even if its only field is dropped later.
        e.when(!e.has("deviceClassName") & is_exact, |e| {
            e.default("selectors", Literal::Json("[]"));
        });
    });
}

pub(super) fn prepare_claim(e: &Edits<'_>) {
    e.keep("status");
    // In 1.34, a feature that the status uses counts as in use in the spec.
    let old_status = |path| e.had(path) & !e.since(35);
    let had_admin = old_status("status.allocation.devices.results[].adminAccess");
    let had_shares = old_status("status.allocation.devices.results[].{shareID,consumedCapacity}")
        | old_status("status.devices[].shareID");
    e.within("spec.devices", |e| prepare_devices(e, &had_admin, &had_shares));
}

pub(super) fn prepare_template(e: &Edits<'_>) {
    e.within("spec.spec.devices", |e| prepare_devices(e, &false.into(), &false.into()));
}

fn prepare_devices(e: &Edits<'_>, had_admin: &Cond, had_shares: &Cond) {
    let capacities = [
        in_requests!(e, "", "capacity"),
        "requests[].firstAvailable[].capacity",
        "constraints[].distinctAttribute",
    ];
    let tolerations =
        [in_requests!(e, "", "tolerations"), "requests[].firstAvailable[].tolerations"];
    let derived =
        [in_requests!(e, "", "derivedAttributes"), "requests[].firstAvailable[].derivedAttributes"];
    e.gated("DRAPrioritizedList", &["requests[].firstAvailable"]);
    e.gated("DRADerivedAttributes", &derived);
    e.when(e.since(35), |e| e.gated("DRADeviceTaints", &tolerations));
    e.when(!had_admin, |e| e.gated("DRAAdminAccess", &[in_requests!(e, "", "adminAccess")]));
    let may_share = had_shares | e.enabled("DRAConsumableCapacity");
    let may_share = capacities.iter().fold(may_share, |others, path| others | e.had(path));
    e.drop_unless(may_share, &capacities[..if e.since(35) { 3 } else { 2 }]);
    e.when(e.is_update() && e.since(38), |e| e.within("config[].opaque", keep_parameters));
}

/// Parameters that are only spelt differently are no change.
fn keep_parameters(e: &Edits<'_>) {
    let is_respelt = e.any("parameters", "means the same as before", embedded_json::is_respelt);
    e.when(e.changed("parameters") & is_respelt, |e| e.keep("parameters"));
}

pub(super) fn claim(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").immutable().with(|spec| same_exactness(spec, "devices.requests[]"));
    t.field("spec.devices").only_if(t.is_create() || !t.since(35)).rules(devices);
}

/// In v1beta1, even an empty list makes a request an exact one, so an update must not bring or take one.
#[track_caller]
fn same_exactness<'t, 'b>(spec: Row<'t, 'b>, requests: &'static str) -> Row<'t, 'b> {
    let scope = spec.scope();
    if !is_flat(&scope) || scope.is_create() {
        return spec;
    }
    let (all, request) = (scope.select(requests), scope.scope(requests));
    let marks = ["deviceClassName", "selectors"].map(|field| request.handle(field));
    let is_exact = move |it: &Node<'_, '_>| it.has(marks[0]) || !it.get(marks[1]).is_nil();
    spec.holds("must not change", move |spec| {
        !all.any(spec, |it| is_exact(it) != is_exact(&it.old()))
    })
}

pub(super) fn template(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").immutable().with(|spec| same_exactness(spec, "spec.devices.requests[]")).rules(
        |t| {
            t.field("metadata").rules(template_metadata);
            t.field("spec.devices").rules(devices);
        },
    );
}

/// Reads the names by which a claim's requests can be referred to.
#[derive(Clone, Copy)]
pub(super) struct Requests {
    list: Handle,
    name: Handle<Text>,
    choices: Handle,
    choice_name: Handle<Text>,
}

impl Requests {
    /// `list` leads to the requests, from a struct above each reference.
    pub(super) fn new(list: Handle, request: Scope<'_>) -> Self {
        let (name, choice_name) = (request.text("name"), request.text("firstAvailable[].name"));
        Self { list, name, choices: request.handle("firstAvailable"), choice_name }
    }

    fn are_named_by(&self, reference: &Node<'_, '_>) -> bool {
        let mut parts = reference.text().split('/');
        let (name, choice) = (parts.next().unwrap_or_default(), parts.next());
        let requests = reference.items(self.list).take(SEARCH_LIMIT);
        requests.rev().find(|it| it.get(self.name) == name).is_some_and(|request| {
            let mut choices = request.items(self.choices).take(SEARCH_LIMIT);
            choice.is_none_or(|choice| choices.any(|it| it.get(self.choice_name) == choice))
        }) && parts.next().is_none()
    }

    pub(super) fn reference<'t, 'b>(self, row: Row<'t, 'b>) -> Row<'t, 'b> {
        row.holds("must name one of the claim's requests, or 'request/subrequest'", move |it| {
            it.text().split('/').all(|part| DNS_LABEL.admits(part)) && self.are_named_by(it)
        })
    }

    /// The `requests` that a constraint or a configuration applies to.
    pub(super) fn references(self, t: &Table<'_>) {
        t.field("requests").limited_to(32).each().unique().with(|row| self.reference(row));
    }
}

/// A `DeviceClaim`.
fn devices(t: &Table<'_>) {
    let requests = Requests::new(t.handle("requests"), t.scope("requests[]"));
    let constraints = Constraints::new(t, requests);
    t.field("requests").limited_to(32).each().keyed_by("name").rules(|t| request(t, constraints));
    t.field("constraints").limited_to(32).each().rules(|t| {
        requests.references(t);
        constraint(t);
    });
    t.field("config").limited_to(32).each().rules(|t| {
        requests.references(t);
        opaque(t, &false.into());
    });
}

fn request(t: &Table<'_>, constraints: Constraints) {
    let is_exact = if is_flat(t) {
        let selectors = t.handle("selectors");
        t.has("deviceClassName") | t.test("it is exact", move |it| !it.get(selectors).is_nil())
    } else {
        t.has("exactly")
    };
    let (is_both, is_either) =
        (&is_exact & t.has("firstAvailable"), &is_exact | t.has("firstAvailable"));
    t.field("name").format(DNS_LABEL);
    t.here().only_if(!is_either).refuse(Required, "must ask for a class, or have firstAvailable");
    t.here().only_if(&is_both).refuse(Invalid, "must not ask for a class and have firstAvailable");
    t.stop_if(is_both & t.since(35));
    t.field("firstAvailable").limited_to(8).each().keyed_by("name").rules(|t| {
        t.field("name").format(DNS_LABEL);
        class_request(t, constraints, true);
    });
    let exact = if is_flat(t) { t.here().only_if(is_exact) } else { t.field("exactly") };
    exact.rules(|t| class_request(t, constraints, false));
}

/// What an exact request has in common with a subrequest.
fn class_request(t: &Table<'_>, constraints: Constraints, is_choice: bool) {
    t.field("deviceClassName").required().format(DNS_SUBDOMAIN);
    t.field("allocationMode").one_of(["ExactCount", "All"]);
    t.field("count").positive().when(t.is("allocationMode", "ExactCount"));
    t.field("count").forbidden().when(t.is("allocationMode", "All")).reported_as(Invalid);
    t.field("tolerations[]").rules(toleration);
    selectors(t, &false.into());
    capacity_request(t);
    t.field("derivedAttributes[]").unique_by(["name"]).rules(|t| {
        t.field("name")
            .optional()
            .holds("must be used by a constraint on this request", move |it| {
                constraints.use_attribute(it, is_choice)
            });
        t.field("expression").optional().with(expression);
    });
}

fn constraint(t: &Table<'_>) {
    let attribute = |path| {
        let is_first = !t.has("matchAttribute") | (path == "matchAttribute");
        let is_excused = t.is(path, "") & !t.since(35);
        let row = qualified_name(t.field(path).only_if(is_first), |it| it.text());
        row.holds("must have a domain", |it| it.text().contains('/')).unless(is_excused);
    };
    attribute("matchAttribute");
    attribute("distinctAttribute");
    let place =
        if t.enabled("DRAConsumableCapacity") { t.here() } else { t.field("matchAttribute") };
    place
        .refuse(Required, "must name an attribute")
        .unless(t.has("{matchAttribute,distinctAttribute}"));
}

/// Reads which attributes a claim's constraints compare, and for which requests.
#[derive(Clone, Copy)]
struct Constraints {
    list: Handle,
    matching: Handle<Text>,
    distinct: Handle<Text>,
    targets: Handle,
    requests: Requests,
}

impl Constraints {
    fn new(t: &Table<'_>, requests: Requests) -> Self {
        let (list, it) = (t.handle("constraints"), t.scope("constraints[]"));
        let (matching, distinct) = (it.text("matchAttribute"), it.text("distinctAttribute"));
        Self { list, matching, distinct, targets: it.handle("requests"), requests }
    }

    /// Whether a constraint on the request around `attribute` compares it.
    fn use_attribute(&self, attribute: &Node<'_, '_>, is_choice: bool) -> bool {
        let request = attribute.get(self.requests.name).as_bytes();
        let choice = is_choice.then(|| attribute.get(self.requests.choice_name).as_bytes());
        let is_meant = |target: &[u8]| match target.strip_prefix(request) {
            Some([b'/', rest @ ..]) => Some(rest) == choice,
            rest => target.is_empty() || rest == Some(&[]),
        };
        // A constraint that names no request is on all of them, as is one that names the empty one.
        let targets = (attribute.items(self.list).take(SEARCH_LIMIT))
            .filter(|it| it.opt(self.matching).or(it.opt(self.distinct)) == Some(attribute.text()))
            .flat_map(|it| it.opt(self.targets).map_or(&[Value::Nil][..], Value::items));
        targets.take(SEARCH_LIMIT).any(|it| is_meant(it.as_str().unwrap_or_default()))
    }
}
