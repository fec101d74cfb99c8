//! A container's probes and lifecycle hooks.

use crate::common::formats::{PORT_NAME, is_made_of};
use crate::language::{
    Cond, Format, IntOrText, Invalid, NotSupported, Required, Row, Scope, Table,
};

pub(super) const FIELDS: [&str; 4] =
    ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];

const HEADER_NAME: Format = Format::new("letters, digits and '-'", |name| is_made_of(name, b"-"));

const LINUX_SIGNAL: Format = Format::new("a signal of Linux, such as SIGTERM", |signal| {
    const NAMED: &str = "ABRT ALRM BUS CHLD CLD CONT FPE HUP ILL INT IO IOT KILL PIPE POLL PROF \
        PWR QUIT SEGV STKFLT STOP SYS TERM TRAP TSTP TTIN TTOU URG USR1 USR2 VTALRM WINCH XCPU \
        XFSZ RTMIN RTMAX";
    let is_offset = |base, max| {
        let digits = signal.strip_prefix(base).filter(|it: &&str| !it.starts_with(['0', '+']));
        digits.and_then(|it| it.parse::<u8>().ok()).is_some_and(|offset| offset <= max)
    };
    NAMED.split(' ').any(|name| signal.strip_prefix("SIG") == Some(name))
        || is_offset("SIGRTMIN+", 15)
        || is_offset("SIGRTMAX-", 14)
});

pub(super) fn rules(t: &Table<'_>, spec: Scope<'_>) {
    t.fields(["livenessProbe", "startupProbe"], |f| {
        f.rules(|t| {
            probe(t);
            t.field("successThreshold").range(1, 1);
            t.field("terminationGracePeriodSeconds").positive();
        })
    });
    t.field("readinessProbe").rules(|t| {
        probe(t);
        t.field("successThreshold").min(0);
        t.field("terminationGracePeriodSeconds").forbidden().reported_as(Invalid);
    });
    t.field("lifecycle").rules(|t| {
        t.fields(["postStart", "preStop"], |f| f.rules(|t| hook(t, spec)));
        t.field("stopSignal").forbidden().unless(spec.has("os"));
        t.field("stopSignal").one_of(["SIGKILL", "SIGTERM"]).when(spec.is("os.name", "windows"));
        t.field("stopSignal")
            .format(LINUX_SIGNAL)
            .when(spec.is("os.name", "linux"))
            .reported_as(NotSupported);
    });
}

fn probe(t: &Table<'_>) {
    actions(t, "{httpGet,exec,tcpSocket,grpc}");
    t.field("grpc").with(alone(t.has("{exec,httpGet,tcpSocket}"))).rules(|t| {
        t.field("port").range(1, 65535);
        t.field("mode").one_of(["Plaintext", "TLS"]);
    });
    t.fields(["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"], |f| {
        f.min(0)
    });
}

fn hook(t: &Table<'_>, spec: Scope<'_>) {
    let (seconds, grace) = (t.int("sleep.seconds"), spec.int("terminationGracePeriodSeconds"));
    actions(t, "{exec,httpGet,tcpSocket,sleep}");
    t.field("sleep")
        .with(alone(t.has("{exec,httpGet,tcpSocket}")))
        .holds("must last from 0 seconds to the Pod's terminationGracePeriodSeconds", move |it| {
            (0..=it.get(grace)).contains(&it.get(seconds))
        });
}

/// The actions that both probes and hooks can have. One of `all` is set.
fn actions(t: &Table<'_>, all: &'static str) {
    t.here().only_if(!t.has(all)).refuse(Required, "must have an action, such as exec or httpGet");
    t.field("exec.command").required();
    t.field("httpGet").with(alone(t.has("exec"))).rules(http_get);
    t.field("tcpSocket").with(alone(t.has("{exec,httpGet}"))).field("port").with(port);
}

/// The server checks the first action that is set, and refuses the others.
fn alone<'t, 'b: 't>(has_earlier: Cond) -> impl FnOnce(Row<'t, 'b>) -> Row<'t, 'b> {
    |action| action.forbidden().when(has_earlier).because("must be the only action").then()
}

fn http_get(t: &Table<'_>) {
    t.field("port").with(port);
    t.field("scheme").one_of(["HTTP", "HTTPS"]);
    t.field("httpHeaders[].name").format(HEADER_NAME).reported_at_list();
    t.field("protocol").one_of(["HTTP1", "HTTP2"]);
    t.when(t.is("protocol", "HTTP2"), |t| {
        t.field("protocol")
            .refuse(Invalid, "must not be HTTP2 unless the scheme is HTTP")
            .unless(t.is("scheme", "HTTP"));
        t.then();
        t.field("host").forbidden().reported_as(Invalid).because("must not be set for HTTP2");
    });
}

fn port<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.holds("must be from 1 to 65535, or the name of a port", |port| match port.int_or_text() {
        IntOrText::Int(number) => (1..=65535).contains(&number),
        IntOrText::Text(name) => PORT_NAME.admits(name),
    })
}
