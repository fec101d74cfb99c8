//! What several kinds of this group hold: names, selectors, taints and opaque parameters.

use crate::common::embedded_json;
use crate::common::formats::{C_IDENTIFIER, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE};
use crate::groups::core::volumes::sources::{DRIVER_NAME, not_empty};
use crate::language::{Cond, Format, Invalid, Node, Required, Row, Scope, Table, TooLong, Value};

const MAX_JSON_BYTES: usize = 10 << 10;
const MAX_EXPRESSION_BYTES: usize = 10 << 10;

/// Reads the name that a row is about: a value, or an entry's key.
pub(super) type NameOf = for<'a> fn(&Node<'_, 'a>) -> &'a str;

const POOL_NAME: Format = Format::new("one or more DNS names, joined by '/'", |name| {
    name.split('/').all(|part| DNS_SUBDOMAIN.admits(part))
});

pub(super) const UUID: Format = Format::new("a UUID in lower case, with its four dashes", |text| {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
});

impl Row<'_, '_> {
    /// A list or a map is not too large. Since 1.35, one that is has no other faults.
    #[track_caller]
    pub(super) fn limited_to(self, max: usize) -> Self {
        let stops = self.scope().since(35);
        if stops { self.max_items(max).then() } else { self.max_items(max) }
    }

    /// No earlier item has the same value in a field. 1.34 reports the field, and not the item.
    #[track_caller]
    pub(super) fn keyed_by(self, key: &'static str) -> Self {
        match self.scope().since(35) {
            true => self.unique_by([key]),
            false => self.rules(|t| _ = t.field(key).unique()),
        }
    }

    /// Adds `cells` for each key of a map. Before 1.36, a fault is reported at the entry.
    pub(super) fn each_name(self, cells: impl FnOnce(Self, NameOf) -> Self) -> Self {
        match self.scope().since(36) {
            true => cells(self.keys(), |it| it.text()),
            false => cells(self.each(), |it| it.key()),
        }
    }
}

pub(super) fn driver_name<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    let stops = row.scope().since(35);
    let row = not_empty(row);
    (if stops { row.then() } else { row }).max_bytes(63).format(DRIVER_NAME)
}

pub(super) fn pool_name<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    not_empty(row).then().max_bytes(253).format(POOL_NAME)
}

/// The domain of an attribute's or a capacity's name, if it has one, and the rest. The server does
/// not look into a name with several slashes.
fn split_name(name: &str) -> Option<(Option<&str>, &str)> {
    let mut slashes = name.bytes().enumerate().filter(|&(_, byte)| byte == b'/');
    let Some((at, _)) = slashes.next() else { return Some((None, name)) };
    slashes.next().is_none().then(|| (Some(&name[..at]), &name[at + 1..]))
}

fn is_short_enough(name: &str) -> bool {
    name.len() <= 32
        || split_name(name)
            .is_none_or(|(domain, id)| id.len() <= 32 && domain.unwrap_or("").len() <= 63)
}

/// Whether the name of an attribute or a capacity is one that 1.37 accepts with a domain.
pub(super) fn is_fully_qualified(name: &str) -> bool {
    let is_fine = |(domain, id): (Option<&str>, &str)| {
        domain.is_some_and(|it| DRIVER_NAME.admits(it)) && C_IDENTIFIER.admits(id)
    };
    is_short_enough(name) && split_name(name).is_none_or(is_fine)
}

/// The name of an attribute or a capacity.
pub(super) fn qualified_name<'t, 'b>(row: Row<'t, 'b>, name: NameOf) -> Row<'t, 'b> {
    let (since_35, since_38) = (row.scope().since(35), row.scope().since(38));
    let is_excused = move |part: &str| part.is_empty() && !since_35;
    row.holds("must have a domain of up to 63 bytes and a name of up to 32", move |it| {
        is_short_enough(name(it))
    })
    .reported_as(TooLong)
    .holds("must be letters, digits and '_', after an optional domain and '/'", move |it| {
        split_name(name(it)).map_or(!since_38, |(domain, id)| {
            domain.is_none_or(|it| DRIVER_NAME.admits(it) || is_excused(it))
                && (C_IDENTIFIER.admits(id) || is_excused(id))
        })
    })
    .holds("must have no empty part", move |it| {
        split_name(name(it)).is_none_or(|(domain, id)| domain != Some("") && !id.is_empty())
    })
    .reported_as(Required)
    .unless(since_35)
}

/// The `capacity` that a request asks for.
pub(super) fn capacity_request(t: &Table<'_>) {
    let is_checked = !t.unchanged("capacity.requests") & t.since(38);
    t.field("capacity.requests").only_if(is_checked).each_name(qualified_name);
}

/// The `selectors` of a struct, whose expressions are not read where `is_known` holds.
pub(super) fn selectors(t: &Table<'_>, is_known: &Cond) {
    t.field("selectors").limited_to(32).each().rules(|t| {
        t.field("cel").required().field("expression").only_if(!is_known).with(expression);
    });
}

pub(super) fn expression<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.max_bytes(MAX_EXPRESSION_BYTES).then().expression()
}

/// The `opaque` of a configuration, which may be of any size where `is_known` holds.
pub(super) fn opaque(t: &Table<'_>, is_known: &Cond) {
    t.field("opaque").required().rules(|t| {
        t.field("driver").with(driver_name);
        t.field("parameters").with(|row| json_object(row, is_known));
    });
}

/// A `RawExtension` holds an object, which may be of any size where `is_known` holds.
pub(super) fn json_object<'t, 'b>(row: Row<'t, 'b>, is_known: &Cond) -> Row<'t, 'b> {
    row.holds("must have at most 10 KiB", |it| it.raw_json().len() <= MAX_JSON_BYTES)
        .reported_as(TooLong)
        .unless(is_known)
        .then()
        .rule("embedded JSON is an object", |it| match embedded_json::parse(it, it.raw_json()) {
            Some(Value::Map(_)) => {}
            Some(Value::Nil | Value::Null) => it.required("must be set"),
            _ => it.invalid("must be a JSON object"),
        })
}

fn effects(scope: &Scope<'_>) -> impl Iterator<Item = &'static str> + use<> {
    ["NoSchedule", "NoExecute"].into_iter().chain(scope.since(35).then_some("None"))
}

/// A `DeviceTaint`, which may have any effect where `is_known` holds.
pub(super) fn taint(t: &Table<'_>, is_known: &Cond) {
    t.field("key").format(LABEL_KEY);
    t.field("value").format(LABEL_VALUE);
    t.field("effect").only_if(!is_known).required().one_of(effects(t));
}

pub(super) fn toleration(t: &Table<'_>) {
    t.field("key").optional().format(LABEL_KEY);
    t.field("operator").required().one_of(["Equal", "Exists"]);
    t.field("value").format(LABEL_VALUE).when(t.is("operator", "Equal"));
    t.field("value").forbidden().when(t.is("operator", "Exists")).reported_as(Invalid);
    t.field("effect").optional().one_of(effects(t));
}

/// The conditions that say whether a device could be bound.
pub(super) fn binding_conditions(t: &Table<'_>) {
    const LISTS: [&str; 2] = ["bindingConditions", "bindingFailureConditions"];
    let [successes, failures] = LISTS.map(|list| t.handle(list));
    t.when(t.has("{bindingConditions,bindingFailureConditions}"), |t| {
        t.fields(LISTS, |f| f.limited_to(4).each().format(LABEL_KEY));
        t.fields(LISTS, |f| f.each().unique());
        t.fields(LISTS, |f| {
            f.required().reported_as(Invalid).because("must be set together with its counterpart")
        });
        t.rule("no condition means both success and failure", move |it| {
            let mut good = it.new_set();
            good.extend(it.items(successes).map(|it| it.bytes()));
            for condition in it.items(failures).filter(|it| good.contains(it.bytes())) {
                condition.invalid("must not be in bindingConditions too");
            }
        });
    });
}

pub(super) fn skipped_operations(t: &Table<'_>) {
    let skips = |names: &[&'static str]| t.is_one_of("skipNodeOperations[]", names.iter().copied());
    t.field("skipNodeOperations")
        .optional()
        .refuse(Invalid, "must have NodeUnprepareResources if it has NodePrepareResources")
        .when(skips(&["NodePrepareResources"]) & !skips(&["NodeUnprepareResources", "*"]));
}
