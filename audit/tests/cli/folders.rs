//! Folders and whole repositories: what is read, and what is skipped and counted.

use std::fs;

use crate::support::*;

const BAD: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {labels: {a: not valid}, name: bad}\n";
const GOOD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n";

/// Each reason for skipping, with its count.
pub(crate) fn skipped(run: &Run) -> Vec<String> {
    let all = run.summary()["skipped"].as_array().cloned().unwrap_or_default();
    all.iter().map(|one| row(one, "reason paths")).collect()
}

#[test]
fn folders_are_read_in_order_without_hidden_or_other_files() {
    let bad = controller("a", -1).to_string();
    let folder = Folder::with("m/z.json", &bad)
        .and("m/a/b.YML", &bad)
        .and("m/.git/c.json", &bad)
        .and("m/README.md", &bad)
        .and("m/empty.yaml", "");
    assert_eq!(folder.audit("m").rows("violation", "source index"), ["m/a/b.YML 0", "m/z.json 0"]);
    assert_eq!(
        folder.audit("m/z.json missing.yaml").fails_with("missing.yaml").records("violation").len(),
        1
    );
    folder.audit("m/empty.yaml").fails_with("no object");
    Folder::new().audit(".").fails_with("no object");
}

#[test]
#[cfg(unix)]
fn a_dangling_link_matters_only_if_it_would_be_read() {
    let folder = Folder::with("m/a.json", controller("a", 1).to_string());
    let link = |target, name| std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    link("nowhere", "m/.#a.json");
    link(".", "m/again");
    assert_eq!(folder.audit("m").exits(0).summary()["keys"], 1);
    link("nowhere", "m/b.json");
    folder.audit("m").fails_with("m/b.json");
}

#[test]
fn compressed_manifests_are_read_whatever_their_names() {
    let folder = Folder::with("m/a.yaml.gz", gzip(BAD.as_bytes()))
        .and("m/b.yaml", gzip(BAD.as_bytes()))
        .and("m/c.yaml", BAD)
        .and("m/d.YAML.zst", zstd::encode_all(BAD.as_bytes(), 1).unwrap())
        .and("m/e.log.gz", gzip(BAD.as_bytes()));
    let run = folder.audit("m").exits(1);
    assert_eq!(
        run.rows("violation", "source"),
        ["m/a.yaml.gz", "m/b.yaml", "m/c.yaml", "m/d.YAML.zst"]
    );
    assert_eq!(skipped(&run), ["other-type 1"]);
}

#[test]
#[cfg(unix)]
fn folders_that_link_to_one_another_are_read_once_under_their_own_names() {
    let folder = (0..12).fold(Folder::with("outside/a.yaml", BAD), |all, n| {
        all.and(&format!("m/{n:x}/a.yaml"), BAD)
    });
    let link = |target: String, name: String| {
        std::os::unix::fs::symlink(target, folder.path(&name)).unwrap()
    };
    for (from, to) in (0..144).map(|n| (n / 12, n % 12)) {
        link(format!("../{to:x}"), format!("m/{from:x}/to-{to}"));
    }
    link("../outside".into(), "m/out".into());
    let run = folder.audit("m").exits(1);
    let expected = (0..12).map(|n| format!("m/{n:x}/a.yaml")).chain(["m/out/a.yaml".into()]);
    assert_eq!(run.rows("violation", "source"), Vec::from_iter(expected));
    assert_eq!(skipped(&run), ["duplicate 144"]);
}

#[test]
fn a_repository_gives_its_manifests_and_counts_the_rest() {
    let kustomization =
        "resources: [app.yaml]\npatches: [{path: ../a/one.yaml}]\npatchesStrategicMerge: [two.yaml]
configMapGenerator: [{name: c, files: [key=three.yaml]}]";
    let folder = [
        ("a/one.yaml", BAD),
        ("b/kustomization.yaml", kustomization),
        ("b/app.yaml", GOOD),
        ("b/one.yaml", GOOD),
        ("b/two.yaml", BAD),
        ("b/three.yaml", BAD),
        ("chart/Chart.yaml", "apiVersion: v2\nname: web\n"),
        ("chart/values-prod.yaml", "kind: Deployment\nmetadata: {}\n"),
        ("chart/templates/deep/map.yaml", "apiVersion: v1\nkind: {{ .Kind }}\n{{- end }}\n"),
        ("chart/crds/a.yaml", GOOD),
        ("chart/charts/redis.tgz", ""),
        ("templates/a.yaml", GOOD),
        ("secret.yaml", "apiVersion: v1\nkind: Secret\ndata:\n  a: ENC[x]\nsops: {}\n"),
        ("package.json", r#"{"name": "web"}"#),
        ("tsconfig.json", "{\n  // A comment: \"x\n  \"a\": [1]\n}\n"),
        ("sizes.json", "[1, 2]"),
        ("play.yaml", "- hosts: all\n---\n- hosts: {{ x }}\n"),
        ("grafana.yaml", "apiVersion: 1\ndatasources: []\n"),
        ("skaffold.yaml", "apiVersion: skaffold/v4beta11\nkind: Config\n"),
        (
            "local.yaml",
            &BAD.replace("name: bad", "annotations: {config.kubernetes.io/local-config: 'true'}"),
        ),
        (".gitignore", "out/\n*.gen.yaml\n"),
        ("out/a.yaml", BAD),
        ("a/x.gen.yaml", BAD),
        ("b/.gitignore", "!y.gen.yaml\n"),
        ("b/y.gen.yaml", GOOD),
        ("README.md", ""),
    ]
    .iter()
    .fold(Folder::new(), |folder, (name, text)| folder.and(name, text));
    let run = folder.audit(".").exits(0);
    assert_eq!(run.summary()["checked"], 5);
    assert_eq!(
        skipped(&run).join(", "),
        "chart 3, kustomize 4, sops 1, archive 1, other-tool 7, ignored 2, hidden 2, other-type 1"
    );
    for format in ["text", "html", "sarif"] {
        let report = folder.run(&format!(". -o {format}")).stdout;
        assert!(
            report.contains("3 files of Helm charts") && report.contains("kustomize build"),
            "{report}"
        );
    }
    folder.audit("chart/templates").fails_with("helm template");
    // What is named is read.
    folder.audit("out").exits(1);
    folder.audit("b/two.yaml").exits(1);
    folder.audit("package.json").exits(3);
    folder
        .and("b/kustomization.yaml", "patches: [")
        .audit(".")
        .fails_with("kustomization.yaml: line 1");
}

#[test]
fn a_near_miss_is_a_fault() {
    for text in [
        GOOD.replace("apiVersion", "apiversion"),
        GOOD.replace("apiVersion", "apiVerison"),
        GOOD.replace("kind", "Kind"),
        GOOD.replace("kind: ConfigMap\n", ""),
        GOOD.replace("v1", "1"),
        GOOD.replace("kind: ", "kind "),
        GOOD.replace('\n', "\0\n"),
        "apiVersion: v1\nkind: List\nitmes: []\n".into(),
        r#"{"apiVersion":"v1","kin"#.into(),
    ] {
        let run = Folder::with("m/a.yaml", GOOD).and("m/b.yaml", &text).audit("m").exits(1);
        assert_eq!(run.rows("undecodable", "source"), ["m/b.yaml"], "{text}");
    }
    // Beside a manifest, no document is another tool's.
    let run =
        Folder::with("m/a.yaml", format!("a: 1\n---\n{GOOD}---\ndata: {{}}\n")).audit("m").exits(3);
    assert_eq!(run.rows("unchecked", "index"), ["0", "2"]);
}

#[test]
fn exclusions_are_patterns_from_here_or_from_the_named_folder() {
    let folder = Folder::with("m/a.yaml", GOOD).and("m/old/deep/b.yaml", BAD);
    for pattern in ["old", "old/", "m/old", "/old", "old/deep", "b.yaml", "**/deep/*.yaml"] {
        for root in ["m", "./m"] {
            let run = folder.audit(&format!("{root} --exclude {pattern}")).exits(0);
            assert_eq!(skipped(&run), ["excluded 1"], "{pattern}");
        }
    }
    folder.audit("m --exclude /deep").exits(1);
    folder.audit("m/a.yaml m/old/deep/b.yaml --exclude old").exits(0);
    folder.audit("m --exclude {a").fails_with("--exclude");
}

#[test]
fn the_report_may_be_written_into_the_folder() {
    let folder = Folder::with("a.yaml", GOOD);
    let report = fs::File::create(folder.path("report.json")).unwrap();
    let status = folder.command(". -o json").stdout(report).status().unwrap();
    assert!(status.success());
    assert_eq!(
        fs::read_to_string(folder.path("report.json")).unwrap().contains("other-tool"),
        cfg!(unix)
    );
}

/// The audit waits on standard input, by which time it has listed the folder and noted its files.
#[test]
fn input_that_changes_while_it_is_read_gives_no_verdict() {
    use std::io::Write;

    for (changed, cause) in [
        ("m/a.yaml", Some("m/a.yaml changed")),
        ("m/b.yaml", Some("m/b.yaml appeared")),
        ("m/audit.log", None),
    ] {
        let folder = Folder::with("m/a.yaml", GOOD);
        let mut audit = folder.command("m -").stdin(std::process::Stdio::piped()).spawn().unwrap();
        let mut input = audit.stdin.take().unwrap();
        // This is more than a pipe holds, so it returns only once the audit is reading it.
        input.write_all(format!("{GOOD}# {}\n", "x".repeat(2 << 20)).as_bytes()).unwrap();
        fs::write(folder.path(changed), BAD).unwrap();
        drop(input);
        let output = audit.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(if cause.is_some() { 2 } else { 0 }));
        assert!(cause.is_none_or(|cause| String::from_utf8_lossy(&output.stderr).contains(cause)));
    }
}

#[test]
fn a_namespace_that_kustomize_will_name_is_no_blocker() {
    let namespace = |name| format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n");
    Folder::with("m/a.yaml", namespace("a_b")).audit("m").exits(1);
    let folder = Folder::with("m/a.yaml", namespace("_"));
    folder.audit("m").exits(3);
    folder.audit("m/a.yaml").exits(1);
}

#[test]
fn a_fault_in_a_value_that_awaits_substitution_is_no_blocker() {
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec:\n  resources:\n    requests:\n      storage: ${SIZE}\n";
    let controller = "apiVersion: v1\nkind: ReplicationController\nmetadata:\n  name: a\nspec:\n  replicas: 1\n  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: b}]}}\n";
    let scripted = controller.replace("name: a", "name: a\n  annotations: {a: 'echo ${A}'}");
    for (text, status) in [
        (claim.to_owned(), 3),
        (controller.replace("replicas: 1", "replicas: ${N:=1}"), 3),
        (controller.replace("name: a", "name: ${APP}-web"), 3),
        (controller.replace("name: a", "name: a\n  labels:\n    a: ${APP}"), 3),
        (scripted.replace("replicas: 1", "replicas: -1"), 1),
        (scripted.replace("replicas: 1", "replicas: many"), 1),
    ] {
        let folder = Folder::with("m/a.yaml", text);
        assert_eq!(folder.audit("m").exits(status).stdout.contains("envsubst"), status == 3);
        folder.audit("m/a.yaml").exits(1);
    }
}

/// Together these files are more than one wave holds, and one is too large for a worker by itself.
#[test]
fn files_that_are_read_as_streams_keep_their_place() {
    let names: Vec<_> = (10..40).map(|number| format!("m/{number}.yaml")).collect();
    let folder = names.iter().enumerate().fold(Folder::new(), |folder, (at, name)| {
        let padding = [0, 900 << 10, 900 << 10][at % 3] + if at == 4 { 1 << 20 } else { 0 };
        folder.and(name, format!("{BAD}---\n#{}\n{BAD}", "x".repeat(padding)))
    });
    let expected: Vec<_> =
        names.iter().flat_map(|it| [0, 1].map(|at| format!("{it} {at}"))).collect();
    for jobs in [1, 4] {
        let run = folder.audit(&format!("m --jobs {jobs}"));
        assert_eq!(run.rows("violation", "source index"), expected);
    }
}
