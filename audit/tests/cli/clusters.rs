//! `--cluster` against a mock on loopback, for what a healthy server does not do on demand.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

const CONTROLLERS: &str = "/api/v1/replicationcontrollers";

/// `dv-audit`, cut off from every cluster and proxy that the environment names.
pub(crate) fn command(folder: &Folder, kubeconfig: &Path, args: &str) -> Command {
    let mut command = folder.command(args);
    command.env_clear().env("HOME", folder.path("")).env("KUBECONFIG", kubeconfig);
    command
}

pub(crate) fn kubeconfig(cluster: Value, user: Value) -> String {
    let context = json!({"name": "test", "context": {"cluster": "test", "user": "test"}});
    let (cluster, user) =
        (json!({"name": "test", "cluster": cluster}), json!({"name": "test", "user": user}));
    json!({"current-context": "test", "contexts": [context], "clusters": [cluster], "users": [user]}).to_string()
}

#[derive(Clone)]
struct Request {
    /// The path and the query.
    target: String,
    token: String,
    at: Instant,
}

impl Request {
    fn parameter(&self, name: &str) -> Option<usize> {
        let mut parameters = self.target.split(['?', '&']).filter_map(|it| it.split_once('='));
        parameters.find(|(own, _)| *own == name).map(|(_, value)| value.parse().unwrap())
    }
}

/// The status line's end with any more headers, and the body.
type Answer = (&'static str, Value);

struct Mock {
    folder: Folder,
    server: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// Serves ReplicationControllers and Secrets. `answer` gets each request for a list, and the
    /// number of earlier ones for that resource.
    fn start(answer: impl Fn(&Request, usize) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(line) = head.first() else { continue };
                let target =
                    line.strip_prefix("GET ").expect("only reads").split(' ').next().unwrap();
                let token =
                    head.iter().find_map(|line| line.strip_prefix("authorization: Bearer "));
                let request = Request {
                    target: target.into(),
                    token: token.unwrap_or("").into(),
                    at: Instant::now(),
                };
                let path = target.split('?').next().unwrap();
                let earlier =
                    log.lock().unwrap().iter().filter(|it| it.target.starts_with(path)).count();
                log.lock().unwrap().push(request.clone());
                let (status, body) = discovery(path, &request.token)
                    .map_or_else(|| answer(&request, earlier), |it| ("200 OK", it));
                let body = body.to_string();
                let length = body.len();
                // The client hangs up on a page that is too large.
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
                );
            }
        });
        Self { folder: Folder::new(), server, requests }.with_user(json!({"token": CANARY}))
    }

    fn with_user(self, user: Value) -> Self {
        let config = kubeconfig(json!({"server": self.server}), user);
        Self { folder: self.folder.and("kubeconfig", config), ..self }
    }

    fn run(&self, args: &str) -> Run {
        let run = Run::of(&mut command(&self.folder, &self.folder.path("kubeconfig"), args));
        assert!(!run.stdout.contains(CANARY) && !run.stderr.contains(CANARY), "{run:?}");
        run
    }

    fn audit(&self, args: &str) -> Run {
        self.run(&format!("--cluster --checks tag -o jsonl {args}"))
    }

    fn lists(&self) -> Vec<Request> {
        let requests = self.requests.lock().unwrap();
        requests.iter().filter(|it| it.target.contains('?')).cloned().collect()
    }
}

fn discovery(path: &str, token: &str) -> Option<Value> {
    let resource = |name, kind, verbs: &[&str]| json!({"resource": name, "responseKind": {"kind": kind}, "scope": "Namespaced", "verbs": verbs});
    let resources = [
        resource("replicationcontrollers", "ReplicationController", &["list", "watch"]),
        resource("secrets", "Secret", &["list", "watch"]),
        resource("componentstatuses", "ComponentStatus", &["get", "list"]),
    ];
    Some(match path {
        "/version" => json!({"gitVersion": "v1.36.4"}),
        "/api" => json!({"items": [{"versions": [{"version": "v1", "resources": resources}]}]}),
        "/apis" if token == "sees-metrics" => json!({"items": [{
            "metadata": {"name": "metrics.k8s.io"},
            "versions": [{"version": "v1beta1", "freshness": "Stale"}],
        }]}),
        "/apis" => json!({"items": []}),
        _ => return None,
    })
}

/// Some of five invalid controllers. A token is the number of those that came before.
fn page(request: &Request, size: usize) -> Answer {
    let start = request.parameter("continue").unwrap_or(0);
    let end = 5.min(start + size.min(request.parameter("limit").unwrap()));
    let item = |n: usize| json!({"metadata": {"name": n.to_string(), "namespace": "shop"}, "spec": {"replicas": -1}});
    let token = if end < 5 { end.to_string() } else { String::new() };
    (
        "200 OK",
        json!({"metadata": {"continue": token}, "items": (start..end).map(item).collect::<Value>()}),
    )
}

const ONLY: &str = "--kind ReplicationController";
const ALL_FIVE: [&str; 5] = ["0", "1", "2", "3", "4"];

#[test]
fn a_resource_that_is_forbidden_or_fails_is_unchecked_by_name() {
    for status in ["403 Forbidden", "500 Internal Server Error\r\nRetry-After: 0", "200 OK"] {
        let mock = Mock::start(move |request, _| match request.target.starts_with(CONTROLLERS) {
            true => page(request, 2),
            false => (status, json!({"kind": "Status", "message": CANARY})),
        });
        let run = mock.audit("").exits(1);
        assert_eq!(run.rows("violation", "name"), ALL_FIVE);
        assert!(run.rows("unchecked", "reason").concat().starts_with("secrets cannot be listed"));
        assert_eq!(row(&run.summary(), "checked unchecked cluster"), "5 1 v1.36.4");
        mock.audit("--kind Secret").exits(3);
    }
}

#[test]
fn an_aggregated_api_that_is_down_is_unchecked_by_name() {
    let mock = Mock::start(|_, _| ("200 OK", json!({"items": null})));
    let run = mock.with_user(json!({"token": "sees-metrics"})).audit("").exits(3);
    assert_eq!(run.rows("unchecked", "apiVersion"), ["metrics.k8s.io/v1beta1"]);
}

#[test]
fn it_waits_as_long_as_the_server_asks() {
    let mock = Mock::start(|request, earlier| match earlier {
        1 => ("429 Too Many Requests\r\nRetry-After: 1", json!({})),
        _ => page(request, 3),
    });
    assert_eq!(mock.audit(ONLY).exits(1).rows("violation", "name"), ALL_FIVE);
    let [_, refused, repeated] = &mock.lists()[..] else { panic!("expected three requests") };
    assert_eq!(refused.target, repeated.target);
    assert!(repeated.at - refused.at >= Duration::from_secs(1));
}

#[test]
fn it_gives_up_on_a_server_that_never_gets_anywhere() {
    let answers = [
        ("429 Too Many Requests\r\nRetry-After: 0", json!({})),
        ("429 Too Many Requests\r\nRetry-After: 86400", json!({})),
        ("410 Gone", json!({})),
        ("410 Gone", json!({"metadata": {"continue": "1"}})),
        ("200 OK", json!({"metadata": {"continue": "1"}, "items": []})),
    ];
    for answer in answers {
        Mock::start(move |_, _| answer.clone()).audit(ONLY).exits(3);
    }
}

#[test]
fn an_expired_page_token_costs_no_object_and_repeats_none() {
    for (status, requests) in [(json!({"metadata": {"continue": "4"}}), 4), (json!({}), 6)] {
        let mock = Mock::start(move |request, earlier| match earlier {
            2 => ("410 Gone", status.clone()),
            _ => page(request, 2),
        });
        assert_eq!(mock.audit(ONLY).exits(1).rows("violation", "name"), ALL_FIVE);
        assert_eq!(mock.lists().len(), requests);
    }
}

#[test]
fn a_page_that_is_too_large_is_asked_for_in_parts() {
    let mock = Mock::start(|request, earlier| match earlier {
        0 => ("200 OK", json!("x".repeat(13 << 20))),
        _ => page(request, 5),
    });
    assert_eq!(mock.audit(ONLY).exits(1).rows("violation", "name"), ALL_FIVE);
    let limits: Vec<_> = mock.lists().iter().filter_map(|it| it.parameter("limit")).collect();
    assert_eq!(limits, [500, 125]);
}

#[test]
fn a_namespace_is_listed_by_itself() {
    let mock = Mock::start(|request, _| page(request, 5));
    mock.audit(&format!("{ONLY} -n shop")).exits(1);
    let targets: Vec<_> = mock.lists().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/api/v1/namespaces/shop/replicationcontrollers?limit=500"]);
}

#[cfg(unix)]
fn plugin(script: &str) -> Value {
    let version = "client.authentication.k8s.io/v1";
    json!({"exec": {"apiVersion": version, "command": "/bin/sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

#[test]
#[cfg(unix)]
fn a_credential_that_expires_is_fetched_again() {
    let script = r#"echo "{\"status\": {\"token\": \"$$\"}}""#;
    let first = std::sync::OnceLock::new();
    let mock = Mock::start(move |request, earlier| {
        let is_first = *first.get_or_init(|| request.token.clone()) == request.token;
        if is_first && earlier > 0 { ("401 Unauthorized", json!({})) } else { page(request, 2) }
    });
    let run = mock.with_user(plugin(script)).audit(ONLY).exits(1);
    assert_eq!(run.rows("violation", "name"), ALL_FIVE);
}

#[test]
#[cfg(unix)]
fn no_error_quotes_a_credential() {
    let mock = || Mock::start(|request, _| page(request, 5));
    mock()
        .with_user(plugin(&format!("echo {CANARY}; exit 3")))
        .audit("")
        .fails_with("/bin/sh ended");
    mock()
        .with_user(plugin(&format!("echo '[{CANARY}'")))
        .audit("")
        .fails_with("no usable credential");
    mock().with_user(json!([CANARY])).audit("").fails_with("kubeconfig is malformed");
    mock().audit("--context other").fails_with("no context other");
}

#[test]
fn nothing_connects_without_the_flag() {
    let mock = Mock::start(|request, _| page(request, 5));
    std::fs::write(mock.folder.path("a.json"), controller("a", -1).to_string()).unwrap();
    mock.run("a.json").exits(1);
    for args in [
        "a.json --context test",
        "--context test",
        "--cluster a.json",
        "--cluster --history",
        "--cluster --old a.json",
    ] {
        mock.run(args).exits(2);
    }
    assert!(mock.requests.lock().unwrap().is_empty());
}
