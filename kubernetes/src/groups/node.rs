//! RuntimeClasses.

use dv_engine::Input;
use dv_engine::schema::Shape;

use super::core::resource_names::{CONTAINER_RESOURCE_NAME, is_huge_pages};
use super::core::tolerations::toleration;
use crate::common::formats::DNS_LABEL;
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::kind::{Group, Kind};
use crate::language::{Forbidden, Node, Table, UNIT};

pub(crate) const GROUP: Group = Group {
    kinds: &[Kind::cluster_wide("node.k8s.io", "RuntimeClass", "runtimeclasses")
        .rules(runtime_class)
        .former_versions(&["v1beta1"])],
    defaults: &[],
};

fn runtime_class(t: &Table<'_>) {
    t.generic_metadata(SUBDOMAIN_NAMES);
    t.when(!t.since(38), |t| {
        t.field("handler").immutable().required().when(t.since(36)).format(DNS_LABEL);
        t.field("handler").only_if(!t.has("handler") & !t.since(36)).format(DNS_LABEL);
    });
    t.field("overhead").rules(overhead);
    t.field("scheduling").rules(|t| {
        t.labels("nodeSelector");
        t.field("tolerations[]")
            .unique_by(["key", "operator", "value", "effect"])
            .rules(|t| toleration(t, &false.into()));
    });
}

fn overhead(t: &Table<'_>) {
    let names = |test: fn(&str) -> bool| t.any("podFixed[]", "is named", move |it| test(it.key()));
    t.field("podFixed[]")
        .resource_name(CONTAINER_RESOURCE_NAME)
        .resource_amount()
        .holds("must be a multiple of the page size", fills_pages);
    t.here()
        .refuse(Forbidden, "must have cpu or memory if it has huge pages")
        .when(names(is_huge_pages) & !names(|name| matches!(name, "cpu" | "memory")));
}

fn fills_pages(amount: &Node<'_, '_>) -> bool {
    let Some(size) = amount.key().strip_prefix("hugepages-") else { return true };
    let json = bumpalo::format!(in amount.arena(), "{:?}", size).into_bump_str();
    let size = amount.cx.reader.scan(&Shape::Quantity, Input::Json(json.as_bytes()));
    let size = size.map_or(0, |size| amount.holding(size).nanos());
    let bytes = amount.nanos().unsigned_abs().div_ceil(UNIT as u128);
    size > 0 && size % UNIT == 0 && bytes.is_multiple_of((size / UNIT) as u128)
}
