//! The custom rules of Kubernetes' own types.

use dv_engine::{Fault, Instant, ViolationKind};

use super::Call;

const RESERVED_DOMAINS: [&str; 2] = ["k8s.io", "kubernetes.io"];

pub(super) fn find(name: &str) -> Option<fn(&mut Call<'_, '_>)> {
    Some(match name {
        "k8s.io/apimachinery/pkg/apis/meta/v1.Condition.LastTransitionTime" => time_is_set,
        "k8s.io/api/core/v1.EvictionResponder.Priority" => priority_is_free,
        "k8s.io/api/core/v1.EvictionResponder.Name"
        | "k8s.io/api/lifecycle/v1alpha1.EvictionRequestSpec.Requester" => domain_is_free,
        "k8s.io/api/core/v1.SecurityProfileOCI.Ref" => image_is_pinned,
        "k8s.io/api/core/v1.SecurityProfileOCIBase.LocalhostProfile" => path_descends,
        _ => return None,
    })
}

fn time_is_set(call: &mut Call<'_, '_>) {
    if call.new.as_time().is_none_or(|time| time == Instant::ZERO) {
        call.report(Fault::new(ViolationKind::Required, ""));
    }
}

fn priority_is_free(call: &mut Call<'_, '_>) {
    if let Some(0..1000) = call.new.as_int() {
        call.invalid("priorities 0-999 are reserved for responders with *.k8s.io suffix");
    }
}

fn domain_is_free(call: &mut Call<'_, '_>) {
    let Some(name) = call.new.as_str() else { return };
    let domain = name.split('/').next().unwrap_or_default().trim().trim_end_matches('.');
    let is_within = |reserved: &str| {
        // From the end, so that nothing is allocated. Go lowercases one code point to one.
        let mut lower = domain.chars().rev().filter_map(|c| c.to_lowercase().next());
        reserved.chars().rev().all(|c| lower.next() == Some(c))
            && lower.next().is_none_or(|c| c == '.')
    };
    if RESERVED_DOMAINS.into_iter().any(is_within) {
        call.invalid("domain names *.k8s.io, *.kubernetes.io are reserved");
    }
}

/// The tags on its presence and its length speak for themselves.
fn image_is_pinned(call: &mut Call<'_, '_>) {
    let reference = call.new.as_str().filter(|it| (1..=1024).contains(&it.chars().count()));
    if reference.is_some_and(|it| !crate::compile::images::is_pinned(&it)) {
        call.invalid("must be REGISTRY/REPOSITORY@DIGEST, with no tag");
    }
}

fn path_descends(call: &mut Call<'_, '_>) {
    let Some(path) = call.new.as_str().filter(|it| it.chars().count() <= 4096) else { return };
    if path.is_empty() {
        call.report(Fault::new(ViolationKind::Required, "must not be empty"));
    } else if path.starts_with('/') || path.split('/').any(|step| step == "..") {
        call.invalid("must be a relative path without '..'");
    }
}
