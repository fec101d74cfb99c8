//! Scalars at the edges of what the server's rules allow.

use std::sync::LazyLock;

use serde_json::Value;

use crate::Choices;
use crate::generate::Special;

/// A line of `words.txt`: parts of field names, and values that such fields find interesting.
struct Topic {
    names: Vec<&'static str>,
    words: Vec<String>,
}

static TOPICS: LazyLock<Vec<Topic>> = LazyLock::new(|| {
    let mut topics: Vec<Topic> = Vec::new();
    for line in include_str!("words.txt").lines().filter(|line| !line.starts_with('#')) {
        match (line.strip_prefix("  "), topics.last_mut()) {
            (Some(words), Some(topic)) => {
                topic.words.extend(
                    words.split(" | ").map(|word| word.replace("\\n", "\n").replace('␣', " ")),
                );
            }
            _ if line.is_empty() => {}
            _ => topics.push(Topic { names: line.split(' ').collect(), words: Vec::new() }),
        }
    }
    topics
});

/// A word from a topic that names the field, or the end of its name.
fn word(field: &str, choices: &mut Choices<'_>) -> Option<&'static str> {
    let field = field.to_ascii_lowercase();
    let is_named =
        |name: &&str| field.ends_with(name) || field.trim_end_matches('s').ends_with(name);
    let topics: Vec<_> = TOPICS.iter().filter(|topic| topic.names.iter().any(is_named)).collect();
    let topic = *choices.any(&topics)?;
    choices.any(&topic.words).map(|word| &**word)
}

fn word_of(topic: &str, choices: &mut Choices<'_>) -> &'static str {
    let topic = TOPICS
        .iter()
        .find(|candidate| candidate.names[0] == topic)
        .expect("words.txt has the topic");
    &topic.words[choices.below(topic.words.len())]
}

pub(super) fn text(field: &str, limits: &[i64], choices: &mut Choices<'_>) -> String {
    match choices.below(16) {
        8..=12 if matches!(field, "expression" | "rule") => cel_tokens(choices),
        0 | 1 => String::new(),
        2 | 3 => "a".repeat(length(limits, choices)),
        4..=12 if let Some(word) = word(field, choices) => word.into(),
        13 => bent(word(field, choices).unwrap_or("web"), choices),
        _ => word_of("@any", choices).into(),
    }
}

/// Operands and operators in turn, now and then with a piece that is out of place.
fn cel_tokens(choices: &mut Choices<'_>) -> String {
    const OPERANDS: &str = r#"a|.a|a.b|a.?b|a.`b-c`|a[0]|a[?0]|f()|f(a, 1)|a.f(b)|has(a.b)|(a)|[]|[,]|[?a, 1,]|{}|{?1: 2,}|T{}|.a.T{b: 1, ?c: 2}|1|0x1F|1u|1.5|.5|1e3|-1|--a|!!a|null|true|''|"\x41\101\u0041\n"|r'\'|b'\xff'|br"\"|'''a'b'''"#;
    const OPERATORS: &str = "+|-|*|/|%| in |==|!=|<|<=|>|>=|&&|?a:|//\n+";
    const STRAYS: &str = r#"(|)|[|]|{|}|,|.|?|:|!|-|=|&|'|"|\|`|0x|e|u|r|b| |é|$|'\q'|'\8'|'\u12'"#;
    let mut text = String::new();
    for turn in 0..=2 * choices.below(3) {
        let mut add = |pieces: &str, choices: &mut Choices<'_>| {
            text += choices.pick(&Vec::from_iter(pieces.split('|')));
        };
        add(if turn % 2 == 0 { OPERANDS } else { OPERATORS }, choices);
        if choices.one_in(5) {
            add(STRAYS, choices);
        }
    }
    text
}

/// A key for a map.
pub(super) fn key(field: &str, choices: &mut Choices<'_>) -> String {
    text(if field == "resource" { field } else { "key" }, &[], choices)
}

/// A near miss of a good text.
pub(super) fn bent(text: &str, choices: &mut Choices<'_>) -> String {
    const BEFORE: &[&str] = &[
        "-",
        "/",
        " ",
        "../",
        "..",
        "*.",
        "0",
        "a.",
        "A",
        "example.com/",
        "kubernetes.io/",
        "requests.",
        "x-",
    ];
    const AFTER: &[&str] = &[
        "-", ".", "/", " ", "/..", "/a", "_", "2", "x", ".a", "\n", "*", "%", ":", "é", "=", "?a",
        "#a",
    ];
    let at = text.floor_char_boundary(choices.below(text.len() + 1));
    let (head, tail) = text.split_at(at);
    match choices.below(12) {
        0 => text.to_uppercase(),
        1 => text.to_lowercase(),
        2 | 3 => [choices.pick(BEFORE), text].concat(),
        4..=6 => [text, choices.pick(AFTER)].concat(),
        7 => [head, choices.pick(AFTER), tail].concat(),
        8 => choices.pick(&[head, tail]).into(),
        9 => text.repeat(2),
        _ => {
            let padding = "a".repeat(length(&[], choices).saturating_sub(text.len()));
            if choices.one_in(2) {
                [head, &padding, tail].concat()
            } else {
                [text, &padding].concat()
            }
        }
    }
}

pub(super) fn bent_bytes(mut bytes: Vec<u8>, choices: &mut Choices<'_>) -> Vec<u8> {
    match String::from_utf8(bytes.clone()) {
        // Another letter leaves the PEM well formed, and damages the DER within.
        Ok(text) if text.starts_with("-----BEGIN ") && choices.one_in(2) => {
            let at = choices.below(bytes.len());
            bytes[at] = choices.pick(b"ABCEIQgw/");
            bytes
        }
        Ok(text) => bent(&text, choices).into(),
        Err(_) => {
            let at = choices.below(bytes.len());
            bytes[at] ^= 1 << choices.below(8);
            bytes
        }
    }
}

/// A limit on length, or one more.
fn length(limits: &[i64], choices: &mut Choices<'_>) -> usize {
    const USUAL: &[usize] =
        &[15, 32, 52, 57, 63, 63, 63, 64, 104, 128, 192, 252, 253, 253, 256, 316, 512, 1024, 4096];
    const HUGE: &[usize] = &[5 << 10, 10 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20];
    let limit = match choices.any(limits).and_then(|&limit| usize::try_from(limit).ok()) {
        Some(limit) if limit <= 1 << 20 && choices.one_in(2) => limit,
        _ if choices.one_in(12) => choices.pick(HUGE),
        _ => choices.pick(USUAL),
    };
    limit + usize::from(!choices.one_in(3))
}

/// A limit on the number of items, or one more, but not so many that the request grows huge.
pub(super) fn count(limits: &[i64], item_size: usize, choices: &mut Choices<'_>) -> usize {
    const USUAL: &[usize] =
        &[2, 3, 4, 8, 10, 16, 20, 32, 32, 48, 64, 64, 100, 128, 255, 256, 512, 1000];
    let limit = match choices.any(limits).and_then(|&limit| usize::try_from(limit).ok()) {
        Some(limit) if choices.one_in(2) => limit,
        _ => choices.pick(USUAL),
    };
    (limit + usize::from(!choices.one_in(3))).min(1 + (1 << 17) / item_size)
}

pub(super) fn integer(limits: &[i64], choices: &mut Choices<'_>) -> i128 {
    const SMALL: &[i128] = &[0, 0, -1, -1, 1, 1, 2, 3, 5, 10];
    const EDGES: &[i128] = &[
        30,
        60,
        100,
        255,
        0o777,
        0o1777,
        600,
        1000,
        1800,
        3600,
        10_000,
        20_000,
        30_080,
        65_535,
        86_400,
        100_000,
        7_862_400,
        10_000_000,
        1_000_000_000,
        2_000_000_000,
        (1 << 31) - 1,
        1 << 32,
        i64::MAX as i128,
        -(1 << 31),
    ];
    match choices.any(limits) {
        Some(&limit) if choices.one_in(2) => i128::from(limit) + choices.pick(&[0, 1, -1]),
        _ if choices.one_in(2) => choices.pick(EDGES) + choices.pick(&[0, 1, 1, -1]),
        _ => choices.pick(SMALL),
    }
}

pub(super) fn special(special: Special, choices: &mut Choices<'_>) -> Value {
    match special {
        Special::Time => word_of("@time", choices).into(),
        Special::MicroTime => word_of("@time", choices).replace('Z', ".000000Z").into(),
        Special::Duration => choices.pick(&["0s", "1m", "-1s"]).into(),
        Special::Quantity => word_of("@quantity", choices).into(),
        Special::IntOrString if choices.one_in(2) => word_of("@percent", choices).into(),
        Special::IntOrString => {
            (integer(&[], choices).clamp(i32::MIN.into(), i32::MAX.into()) as i64).into()
        }
        Special::Json if choices.one_in(12) => {
            Value::from_iter([("a", "a".repeat(length(&[10 << 10], choices)))])
        }
        _ => serde_json::from_str(word_of("@json", choices)).expect("words.txt holds JSON"),
    }
}

/// Annotations that some rule reads, with right and wrong values.
pub(super) const ANNOTATIONS: &[(&str, &[&str])] = &[
    ("kubernetes.io/config.mirror", &["abc", "def"]),
    ("controller.kubernetes.io/pod-deletion-cost", &["0", "-5", "+1", "01", "x", "2147483648", ""]),
    ("seccomp.security.alpha.kubernetes.io/pod", SECCOMP),
    ("container.seccomp.security.alpha.kubernetes.io/app", SECCOMP),
    ("container.apparmor.security.beta.kubernetes.io/app", APPARMOR),
    ("container.apparmor.security.beta.kubernetes.io/absent", APPARMOR),
    (
        "scheduler.alpha.kubernetes.io/tolerations",
        &["[]", "x", r#"[{"key":"-"}]"#, r#"[{"operator":"Exists"}]"#],
    ),
    (
        "scheduler.alpha.kubernetes.io/taints",
        &["[]", "x", r#"[{"key":"a"}]"#, r#"[{"key":"a","effect":"NoExecute"}]"#],
    ),
    (
        "scheduler.alpha.kubernetes.io/preferAvoidPods",
        &[
            "{}",
            "x",
            r#"{"preferAvoidPods":[{}]}"#,
            r#"{"preferAvoidPods":[{"podSignature":{"podController":{"controller":false}}}]}"#,
        ],
    ),
    (
        "service.beta.kubernetes.io/load-balancer-source-ranges",
        &["10.0.0.0/8", "10.0.0.1/8, x", "", " "],
    ),
    ("service.kubernetes.io/topology-mode", &["Auto", "Disabled"]),
    ("service.kubernetes.io/topology-aware-hints", &["Auto", "auto"]),
    ("volume.beta.kubernetes.io/storage-class", &["fast", "slow", ""]),
    ("volume.beta.kubernetes.io/mount-options", &["ro"]),
    ("kubernetes.io/service-account.name", &["web", ""]),
    ("kubernetes.io/ingress.class", &["nginx", "other", ""]),
    ("api-approved.kubernetes.io", &["https://example.com/pull/2", "unapproved", "x", ""]),
    ("deprecated.daemonset.template.generation", &["0", "1", "-1", "x"]),
    ("deprecated.deployment.rollback.to", &["1", "-1", "x"]),
    ("flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares", &[""]),
    (
        "autoscaling.alpha.kubernetes.io/metrics",
        &[
            "[]",
            "x",
            r#"[{"type":"Pods"}]"#,
            r#"[{"type":"External","external":{"metricName":"a"}}]"#,
        ],
    ),
    (
        "autoscaling.alpha.kubernetes.io/behavior",
        &["{}", "x", r#"{"ScaleUp":{"Policies":[{"Type":"Pods"}]}}"#],
    ),
];

const SECCOMP: &[&str] = &[
    "runtime/default",
    "docker/default",
    "unconfined",
    "localhost/app.json",
    "localhost/../a",
    "localhost//a",
    "x",
    "",
];
const APPARMOR: &[&str] = &[
    "runtime/default",
    "unconfined",
    "localhost/app",
    "localhost/other",
    "localhost/",
    "localhost/ a",
    "x",
    "",
];
