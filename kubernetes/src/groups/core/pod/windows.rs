//! What depends on a Pod's operating system, and the options for Windows.

use super::{each_container, in_containers};
use crate::common::formats::{DNS_SUBDOMAIN, is_made_of};
use crate::language::{Forbidden, Format, Table};

const USER_NAME: Format =
    Format::new("a Windows user, after an optional domain and '\\'", |text| {
        let (domain, user) =
            text.split_once('\\').map_or((None, text), |(it, user)| (Some(it), user));
        !text.contains(|c: char| c.is_ascii_control())
            && domain.is_none_or(|it| it.len() < 256 && (is_net_bios_name(it) || is_dns_name(it)))
            && user.len() <= 104
            && !user.trim_matches(['.', ' ']).is_empty()
            && !user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c))
    });

fn is_net_bios_name(name: &str) -> bool {
    (1..=15).contains(&name.chars().count())
        && !name.starts_with('.')
        && !name.contains(|c| r#"/:*?"<>|"#.contains(c))
}

fn is_dns_name(name: &str) -> bool {
    name.split('.').all(|it| it.len() <= 63 && is_made_of(it, b"-") && it.trim_matches('-') == it)
}

pub(super) fn options(t: &Table<'_>) {
    t.field("gmsaCredentialSpecName").format(DNS_SUBDOMAIN);
    t.field("gmsaCredentialSpec")
        .holds("must have from 1 byte to 64 KiB", |it| (1..=64 << 10).contains(&it.bytes().len()));
    t.field("runAsUserName").format(USER_NAME);
}

pub(super) fn of_pod(t: &Table<'_>) {
    t.when(t.has("os"), |t| {
        t.field("os.name").required().one_of(["linux", "windows"]).reported_at_parent();
        t.when(t.is("os.name", "linux"), on_linux);
        t.when(t.is("os.name", "windows"), on_windows);
    });
    host_processes(t);
}

fn on_linux(t: &Table<'_>) {
    let no_options = |t: &Table<'_>| {
        t.field("securityContext.windowsOptions").forbidden().because("must not be set on Linux");
    };
    no_options(t);
    each_container(t, no_options);
}

fn on_windows(t: &Table<'_>) {
    let why = "must not be set on Windows";
    let unset = |t: &Table<'_>, fields: &[&'static str]| {
        t.fields(fields.iter().copied(), |f| f.forbidden().because(why));
    };
    let no_swap = |t: &Table<'_>| {
        t.field("resources.limits[]")
            .holds(why, |limit| !limit.has_key("swap"))
            .when(t.since(38))
            .reported_as(Forbidden);
    };
    let of_both =
        ["appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"];
    unset(t, &["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"]);
    no_swap(t);
    t.field("securityContext").rules(|t| {
        unset(t, &of_both);
        unset(t, &["fsGroup", "fsGroupChangePolicy", "sysctls"]);
        unset(t, &["supplementalGroupsPolicy", "seLinuxChangePolicy"]);
        t.field("supplementalGroups").absent().because(why);
    });
    each_container(t, |t| {
        no_swap(t);
        t.field("securityContext").rules(|t| {
            unset(t, &of_both);
            unset(t, &["capabilities", "readOnlyRootFilesystem", "procMount"]);
            unset(t, &["privileged", "allowPrivilegeEscalation"]);
        });
        if t.since(38) {
            unset(t, &["hostCgroupNamespace", "securityContext.cgroupOptions"]);
        }
    });
}

fn host_processes(t: &Table<'_>) {
    let of_pod = "securityContext.windowsOptions.hostProcess";
    let of_containers = in_containers!("securityContext.windowsOptions.hostProcess");
    let is_used = t.has(of_pod) | t.has(of_containers);
    let (default, choices, network) =
        (t.flag(of_pod), t.select(of_containers), t.flag("hostNetwork"));
    let lists = ["containers", "initContainers", "ephemeralContainers"].map(|list| t.handle(list));
    let words = "no container is a host process, or all are and use the Node's network";
    t.here().only_if(is_used).rule(words, move |spec| {
        let all: usize = lists.iter().map(|&list| spec.get(list).count()).sum();
        let (mut chosen, mut silent) = (0, all);
        choices.for_each(spec, |choice| {
            (chosen, silent) = (chosen + usize::from(choice.flag()), silent - 1);
            if spec.opt(default).is_some_and(|default| default != choice.flag()) {
                choice.invalid("must be the same as the Pod's");
            }
        });
        let processes = chosen + if spec.get(default) { silent } else { 0 };
        if processes > 0 && processes < all {
            spec.invalid("must have only host processes, or none");
        }
        if processes > 0 && !spec.get(network) {
            spec.at(network).invalid("must be true for host processes");
        }
    });
}
