//! A Pod's network: its host name, its DNS settings, and what it shares with its Node.

use super::each_container;
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::language::{Forbidden, Format, Table};

const SEARCH_DOMAIN: Format = Format::new("'.' or a DNS name, which may have '_'", |text| {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_part = |part: &str| is_word(part.strip_prefix('_').unwrap_or(part));
    text == "." || name.len() <= 253 && name.split('.').all(is_part)
});

/// Whether it has lowercase letters and digits, with '-' and '_' only between them.
pub(super) fn is_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '-' || c == '_')
}

pub(super) fn rules(t: &Table<'_>) {
    t.fields(["hostname", "subdomain"], |f| f.optional().format(DNS_LABEL));
    t.field("hostnameOverride")
        .format(DNS_SUBDOMAIN)
        .max_bytes(64)
        .forbidden()
        .when(t.is("setHostnameAsFQDN", true) | t.has("hostNetwork"));
    t.field("hostAliases[]").rules(|t| {
        t.field("ip").format(t.legacy_ip());
        t.field("hostnames[]").format(DNS_SUBDOMAIN);
    });

    t.field("dnsPolicy").one_of(["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let needs_servers = t.is("dnsPolicy", "None");
    t.field("dnsConfig").required().when(&needs_servers).rules(|t| {
        t.field("nameservers").required().when(needs_servers);
        t.then();
        t.field("nameservers").count(0, 3).each().format(t.legacy_ip());
        t.field("searches")
            .count(0, 32)
            .holds("must have at most 2048 bytes, with a space between items", |searches| {
                searches.each().map(|it| it.bytes().len() + 1).sum::<usize>() <= 2048 + 1
            })
            .each()
            .format(SEARCH_DOMAIN);
        t.field("options[].name").required().reported_at_parent().because("must have a name");
    });

    let inner = t.int("containers[].ports[].containerPort");
    t.field("containers")
        .only_if(t.has("hostNetwork"))
        .each()
        .field("ports[].hostPort")
        .optional()
        .holds("must equal containerPort when hostNetwork is set", move |it| {
            it.int() == it.get(inner)
        });
    t.when(t.since(38), |t| {
        t.field("podNetwork")
            .forbidden()
            .unless(t.had("podNetwork") | t.enabled("NetworkIsolatedPods"));
        t.field("podNetwork").forbidden().when(t.has("hostNetwork"));
        t.when(t.is("podNetwork", "Isolated"), |t| each_container(t, isolated));
    });
}

fn isolated(t: &Table<'_>) {
    let why = "must not be set when podNetwork is Isolated";
    let offline =
        |t: &Table<'_>| t.fields(["httpGet", "tcpSocket", "grpc"], |f| f.forbidden().because(why));
    t.fields(["livenessProbe", "readinessProbe", "startupProbe"], |f| f.rules(offline));
    t.fields(["lifecycle.postStart", "lifecycle.preStop"], |f| f.rules(offline));
    t.field("ports[].hostPort").max(0).reported_as(Forbidden).because(why);
}
