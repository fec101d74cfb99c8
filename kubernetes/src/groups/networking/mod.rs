//! The group `networking.k8s.io`.

mod allocations;
mod ingresses;
mod policies;

use crate::kind::{Group, Kind};

const NAME: &str = "networking.k8s.io";

pub(crate) const GROUP: Group = Group {
    kinds: &[
        Kind::namespaced(NAME, "Ingress", "ingresses")
            .prepare(|e| e.spec_and_status())
            .rules(ingresses::ingress)
            .status(|e| e.keep("spec"), ingresses::status)
            .warnings(ingresses::warnings),
        Kind::cluster_wide(NAME, "IngressClass", "ingressclasses")
            .prepare(|e| e.generation(e.changed("spec")))
            .rules(ingresses::class),
        Kind::namespaced(NAME, "NetworkPolicy", "networkpolicies")
            .prepare(|e| e.touchy_generation("spec"))
            .rules(policies::policy)
            .warnings(policies::warnings),
        Kind::cluster_wide(NAME, "IPAddress", "ipaddresses")
            .prepare(allocations::name_by_prefix)
            .rules(allocations::ip_address)
            .former_versions(&["v1beta1"]),
        Kind::cluster_wide(NAME, "ServiceCIDR", "servicecidrs")
            .prepare(allocations::prepare_service_cidr)
            .rules(allocations::service_cidr)
            .status(|e| e.status_only(), |t| t.finalizer_names())
            .former_versions(&["v1beta1"]),
    ],
    defaults: &[
        ("networking.IngressClassParametersReference", |e| e.default("scope", "Cluster")),
        ("networking.NetworkPolicyPort", |e| e.default("protocol", "TCP")),
        ("networking.NetworkPolicy", policies::default_types),
    ],
};
