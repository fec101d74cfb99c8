//! How a definition's resources are converted between its versions.

use crate::common::webhooks::{client_config, has_only_unknown_versions};
use crate::groups::certificates::ca_bundles::has_certificate;
use crate::language::{Cond, Edits, Invalid, Literal, Table};

pub(super) fn defaults(e: &Edits<'_>) {
    e.when(e.is("strategy", "Webhook"), |e| {
        // Only `v1` has this struct, and it is the same to the server whether it is absent or empty.
        e.default("webhook", Literal::Json("{}"));
        e.default("conversionReviewVersions", Literal::Json(r#"["v1beta1"]"#));
    });
}

/// The rules of the spec on its `conversion`.
pub(super) fn rules(t: &Table<'_>, was_established: &Cond) {
    let preserves = t.is("preserveUnknownFields", true);
    t.field("conversion").rules(|t| {
        let (config, bundle, versions) = match t.version() {
            "v1beta1" => {
                ("webhookClientConfig", "webhookClientConfig.caBundle", "conversionReviewVersions")
            }
            _ => (
                "webhook.clientConfig",
                "webhook.clientConfig.caBundle",
                "webhook.conversionReviewVersions",
            ),
        };
        let is_webhook = t.is("strategy", "Webhook");
        let had_unknown = t.any_old(versions, "are unknown", has_only_unknown_versions);
        let had_faulty_bundle = t.any_old(bundle, "has no certificate", |it| !has_certificate(it));
        t.field("strategy")
            .refuse(Invalid, "must be None while spec.preserveUnknownFields is true")
            .when(preserves & !t.is("strategy", "None"))
            .required()
            .one_of(["None", "Webhook"]);
        t.fields([config, versions], |f| f.forbidden().unless(&is_webhook));
        t.stop_if(!is_webhook);
        t.field(config).required().rules(client_config);
        t.field(versions).review_versions(&had_unknown);
        // Until a definition is established, its bundle may wait for a controller to fill it in.
        t.field(bundle)
            .optional()
            .only_if(was_established & t.changed(bundle))
            .holds("must have a certificate in PEM", has_certificate)
            .unless(had_faulty_bundle);
    });
}
