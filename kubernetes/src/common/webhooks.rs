//! How the server reaches a webhook, whether for admission or for conversion.

use dv_compiler::crd::syntax::Url;

use super::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use crate::language::{Cond, Edits, Format, Invalid, Node, Required, Row, Table};

const SERVICE_PATH: Format = Format::new("empty, or DNS names that each follow a '/'", |path| {
    let are_names = |it: &str| it.split('/').all(|segment| DNS_SUBDOMAIN.admits(segment));
    matches!(path, "" | "/")
        || path.strip_prefix('/').is_some_and(|it| are_names(it.strip_suffix('/').unwrap_or(it)))
});

/// The defaults of a `ServiceReference`.
pub(crate) fn default_port(e: &Edits<'_>) {
    e.default("port", 443);
}

/// A `WebhookClientConfig`.
pub(crate) fn client_config(t: &Table<'_>) {
    t.here()
        .refuse(Required, "must have exactly one of url and service")
        .when(t.several("{url,service}") | !t.has("{url,service}"));
    t.then();
    t.field("url").optional().rule("must be an https URL with only a host and a path", url);
    t.field("service").rules(|t| {
        // The server reports each of these two at the other.
        t.field("name").required().reported_at("namespace").because("must come with a name");
        t.field("namespace").required().reported_at("name").because("must come with a namespace");
        t.field("port").range(1, 65535);
        t.field("path").format(SERVICE_PATH);
    });
}

fn url(field: &Node<'_, '_>) {
    // The value is not shown, since it may hold a password or a token.
    let hidden = || field.holding(crate::language::Value::Nil);
    match Url::parse(field.text()) {
        None => field.required("must be a URL, such as 'https://example.com/path'"),
        Some(url) if !url.scheme.eq_ignore_ascii_case(b"https") || url.host.is_empty() => {
            hidden().invalid("must start with 'https://' and a host");
        }
        Some(url) if url.has_user || !url.query.is_empty() || !url.fragment.is_empty() => {
            hidden().invalid("must have no user, query or fragment");
        }
        Some(_) => {}
    }
}

/// Whether a list of review versions has some, but none that the server can send.
pub(crate) fn has_only_unknown_versions(versions: &Node<'_, '_>) -> bool {
    versions.is_set() && !versions.each().any(|it| matches!(it.text(), "v1" | "v1beta1"))
}

impl Row<'_, '_> {
    /// The versions of the review that a webhook understands.
    #[track_caller]
    pub(crate) fn review_versions(self, tolerates_unknown: &Cond) -> Self {
        self.required()
            .holds("must include v1 or v1beta1", |it| !has_only_unknown_versions(it))
            .unless(tolerates_unknown)
            .each()
            .unique()
            .reported_as(Invalid)
            .then()
            .format(DNS_1035_LABEL)
    }
}
