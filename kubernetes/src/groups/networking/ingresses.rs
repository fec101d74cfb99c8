//! Ingresses and IngressClasses.

use crate::common::addresses::parse_ip;
use crate::common::formats::{
    DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, DOMAIN_PREFIXED_PATH, PATH_SEGMENT, PORT_NAME,
    WILDCARD_SUBDOMAIN,
};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::language::{Cond, Format, Invalid, Node, Required, Table};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

const HOST: Format =
    Format::of_bytes("a DNS name in lowercase, which may start with '*.'", |host| {
        DNS_SUBDOMAIN.admits_bytes(host) || WILDCARD_SUBDOMAIN.admits_bytes(host)
    });

const NO_ADDRESS: Format =
    Format::of_bytes("a DNS name, not an IP address", |host| parse_ip(host).is_none());

const ROOTED_PATH: Format =
    Format::of_bytes("a path that starts with '/'", |it| it.starts_with(b"/"));

const PLAIN_PATH: Format =
    Format::of_bytes("a path without '//', '%2F' or a segment that is '.' or '..'", |path| {
        !path.array_windows().any(|pair| pair == b"//")
            && !path.array_windows().any(|three| matches!(three, b"%2f" | b"%2F"))
            && !path.split(|&byte| byte == b'/').skip(1).any(|step| matches!(step, b"." | b".."))
    });

pub(super) fn ingress(t: &Table<'_>) {
    let (annotations, class) = (t.handle("metadata.annotations"), t.text("spec.ingressClassName"));
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec").rules(spec);
    t.when(t.has("spec.ingressClassName") & t.is_create(), |t| {
        t.rule("the annotation of the class agrees with ingressClassName", move |ingress| {
            let annotation = ingress.at(annotations).entry(CLASS_ANNOTATION);
            if annotation.is_set() && annotation.text() != ingress.get(class) {
                annotation.invalid("must be the same as spec.ingressClassName");
            }
        });
    });
}

fn spec(t: &Table<'_>) {
    let starts_with_digit = |it: &Node<'_, '_>| DNS_LABEL.fits(it) && !DNS_1035_LABEL.fits(it);
    let had_digit = |path| t.any_old(path, "starts with a digit", starts_with_digit);
    let allows_digit = Cond::from(t.enabled("RelaxedServiceNameValidation"))
        | had_digit("defaultBackend.service.name") & t.since(35)
        | had_digit("rules[].http.paths[].backend.service.name");
    let had_faulty_secret =
        t.any_old("tls[].secretName", "is malformed", |name| !DNS_SUBDOMAIN.fits(name));
    let had_faulty_wildcard = had_faulty_wildcard(t);

    t.here()
        .refuse(Invalid, "must have a defaultBackend or rules")
        .unless(t.has("{defaultBackend,rules}"));
    t.field("ingressClassName").format(DNS_SUBDOMAIN);
    t.field("defaultBackend").rules(|t| backend(t, &allows_digit));
    t.field("rules[]").rules(|t| {
        t.field("host").optional().format(HOST).format(NO_ADDRESS);
        t.stop_if(&had_faulty_wildcard & t.any("host", "has a wildcard", has_wildcard));
        t.field("http.paths").required().each().rules(|t| path(t, &allows_digit));
    });
    t.field("tls[]").rules(|t| {
        t.field("hosts[]").format(HOST);
        t.field("secretName").optional().format(DNS_SUBDOMAIN).unless(&had_faulty_secret);
    });
}

fn has_wildcard(host: &Node<'_, '_>) -> bool {
    host.bytes().contains(&b'*')
}

/// Servers once passed over the paths of a wildcard host, and an Ingress from then keeps that.
fn had_faulty_wildcard(t: &Table<'_>) -> Cond {
    let wildcard_rule = t.scope("rules[]").table(|t| {
        t.stop_if(!(t.any("host", "has a wildcard", has_wildcard) & t.is_update()));
        t.field("http.paths").required().each().rules(|t| path(t, &false.into()));
    });
    t.any_old("rules[]", "has a wildcard and is invalid", move |rule| {
        rule.would_fail(|it| wildcard_rule.run(it))
    })
}

fn path(t: &Table<'_>, allows_digit: &Cond) {
    t.field("pathType").required();
    t.then();
    t.field("pathType").one_of(["Exact", "Prefix", "ImplementationSpecific"]);
    t.field("path")
        .only_if(t.is_one_of("pathType", ["Exact", "Prefix"]))
        .format(ROOTED_PATH)
        .format(PLAIN_PATH);
    t.field("path")
        .only_if(t.is("pathType", "ImplementationSpecific"))
        .optional()
        .format(ROOTED_PATH);
    t.field("backend").rules(|t| backend(t, allows_digit));
}

fn backend(t: &Table<'_>, allows_digit: &Cond) {
    const PORT: &str = "service.port.{name,number}";
    t.here()
        .refuse(Invalid, "must have exactly one of service and resource")
        .when(t.several("{service,resource}") | !t.has("{service,resource}"));
    t.then();
    t.field("resource").rules(reference);
    t.stop_if(!t.has("service"));
    t.field("service.name")
        .required()
        .format(DNS_LABEL)
        .then()
        .format(DNS_1035_LABEL)
        .unless(allows_digit)
        .because("must start with a letter");
    t.here()
        .refuse(Required, "must give the name or the number of the Service's port")
        .unless(t.has(PORT))
        .refuse(Invalid, "must not give both the name and the number of the Service's port")
        .when(t.several(PORT))
        .then()
        .field("service.port")
        .rules(|t| {
            t.field("name").optional().format(PORT_NAME);
            t.field("number").optional().range(1, 65535);
        });
}

fn reference(t: &Table<'_>) {
    t.field("apiGroup").format(DNS_SUBDOMAIN);
    t.fields(["kind", "name"], |f| f.required().format(PATH_SEGMENT));
}

pub(super) fn status(t: &Table<'_>) {
    let was_there = t.among_old("status.loadBalancer.ingress[].ip");
    t.finalizer_names();
    t.field("status.loadBalancer.ingress[]").rules(|t| {
        t.field("ip").optional().format(t.legacy_ip()).unless(&was_there);
        t.field("hostname").optional().format(DNS_SUBDOMAIN).format(NO_ADDRESS);
    });
}

pub(super) fn warnings(t: &Table<'_>) {
    let detail = "is deprecated; use spec.ingressClassName";
    t.forbidden_annotation(CLASS_ANNOTATION, !t.has("spec.ingressClassName"), detail);
}

pub(super) fn class(t: &Table<'_>) {
    t.metadata(SUBDOMAIN_NAMES);
    t.field("spec.controller").immutable().required().max_bytes(250).format(DOMAIN_PREFIXED_PATH);
    t.field("spec.parameters").rules(|t| {
        reference(t);
        t.field("scope").one_of(["Cluster", "Namespace"]);
        t.field("namespace").only_if(t.is("scope", "Namespace")).required().format(DNS_LABEL);
        t.field("namespace").forbidden().when(t.is("scope", "Cluster"));
    });
}
