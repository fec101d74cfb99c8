//! The names of compute resources, and the amounts that each can have.

use dv_compiler::formats::is_extended_resource_name;

use crate::common::formats::LABEL_KEY;
use crate::language::{Format, Row, Value};

/// The resources that are counted in whole objects.
const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
];

pub(crate) const RESOURCE_NAME: Format =
    Format::new("a standard resource, or a name with a domain such as 'example.com/gpu'", |name| {
        (name.contains('/') || name == "storage" || is_quota_resource(name))
            && LABEL_KEY.admits(name)
    });

pub(crate) const CONTAINER_RESOURCE_NAME: Format = Format::new(
    "cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as 'example.com/gpu'",
    |name| match name.contains('/') {
        true if is_native(name) => LABEL_KEY.admits(name),
        true => is_extended(name),
        false => is_compute(name) || is_huge_pages(name) && LABEL_KEY.admits(name),
    },
);

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
}

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether Kubernetes itself defines the resource.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether it is a well-formed name of someone else's resource.
pub(crate) fn is_extended(name: &str) -> bool {
    !is_native(name) && is_extended_resource_name(name.as_bytes())
}

/// Whether a request may be less than the limit.
pub(crate) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

/// Whether it is a name without a domain that a quota may have.
pub(crate) fn is_quota_resource(name: &str) -> bool {
    match name.split_once('.') {
        Some(("requests", rest)) => is_compute(rest) || rest == "storage" || is_huge_pages(rest),
        Some(("limits", rest)) => is_compute(rest),
        _ => is_compute(name) || is_huge_pages(name) || COUNTED.contains(&name),
    }
}

/// Whether an amount in billionths suits the resource, which may come only in whole units.
pub(crate) fn is_whole_enough(name: &str, nanos: i128) -> bool {
    // The server rounds to thousandths first. An amount too large to read has no fraction.
    let is_whole =
        nanos == i128::MAX || nanos.unsigned_abs().div_ceil(1_000_000).is_multiple_of(1000);
    is_whole || !(COUNTED.contains(&name) || is_extended(name))
}

/// Whether a quantity is plainly a whole number whose thousandths fit in 64 bits.
fn is_small_and_whole(amount: &Value<'_>) -> bool {
    let Value::Quantity(text) = amount else { return false };
    let (digits, most) = match text {
        [digits @ .., b'K' | b'M', b'i'] => (digits, 9),
        [digits @ .., b'G', b'i'] => (digits, 6),
        digits => (*digits, 15),
    };
    digits.len() <= most && digits.iter().all(u8::is_ascii_digit)
}

impl Row<'_, '_> {
    /// The key of this entry of a resource list has a format. A fault is reported at the entry.
    #[track_caller]
    pub(crate) fn resource_name(self, format: Format) -> Self {
        self.holds("is no resource that can be named here", move |it| format.admits(it.key()))
    }

    /// This entry of a resource list is an amount that its resource can have.
    #[track_caller]
    pub(crate) fn resource_amount(self) -> Self {
        let overflows = !self.scope().since(38);
        self.min(0).holds("must be a whole number", move |it| {
            if is_small_and_whole(it.value) {
                return true;
            }
            let nanos =
                if overflows { i128::from(it.wrapped_millis()) * 1_000_000 } else { it.nanos() };
            // From 1.38 on, processes are counted as Pods are.
            is_whole_enough(if !overflows && it.has_key("pids") { "pods" } else { it.key() }, nanos)
        })
    }
}
