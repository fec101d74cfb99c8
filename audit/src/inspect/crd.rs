//! CRDs are stored as `v1beta1`, which no server has accepted since 1.22. To be of use for a
//! restore, they are printed as `v1`.

use super::tree::Node;

pub(super) const STORED: (&str, &str) =
    ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition");

/// What `v1beta1` keeps in `spec` if all versions share it, and its name in each version of `v1`.
const SHARED: [(&str, &str); 4] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
    ("selectableFields", "selectableFields"),
];

pub(super) fn to_v1(crd: &mut Node) {
    crd.set("apiVersion", Node::Text("apiextensions.k8s.io/v1".to_owned()));
    let Some(spec) = crd.get("spec") else { return };
    spec.take("version");
    match spec.take("preserveUnknownFields") {
        Some(Node::Literal(text)) if text == "false" => {}
        _ => spec.set("preserveUnknownFields", Node::Literal("true".to_owned())),
    }
    if let Some(conversion) = spec.get("conversion") {
        let names = [
            ("webhookClientConfig", "clientConfig"),
            ("conversionReviewVersions", "conversionReviewVersions"),
        ];
        let moved = names
            .into_iter()
            .filter_map(|(old, new)| Some((new.to_owned(), conversion.take(old)?)));
        let webhook: std::collections::BTreeMap<_, _> = moved.collect();
        if !webhook.is_empty() {
            conversion.set("webhook", Node::Map(webhook));
        }
    }
    let shared: Vec<_> =
        SHARED.iter().filter_map(|&(old, new)| Some((new, spec.take(old)?))).collect();
    for version in spec.items("versions") {
        shared.iter().for_each(|(name, value)| version.set(name, value.clone()));
        for column in version.items("additionalPrinterColumns") {
            column.take("JSONPath").into_iter().for_each(|path| column.set("jsonPath", path));
        }
    }
}
