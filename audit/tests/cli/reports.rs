//! The report formats, and the rest of what the command prints.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const HOSTILE: &str =
    "</script><!--<script><img src=x onerror=\"document.title='owned'\">\u{1b}[2J\u{9b}[x](y){0}";

#[test]
fn json_holds_the_records_of_jsonl() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let mut lines: Vec<Value> = folder
        .audit("--snapshot etcd.db")
        .stdout
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let document: Value = folder.run("--snapshot etcd.db -o json").stdout.parse().unwrap();
    assert_eq!(document["summary"], lines.pop().unwrap());
    assert_eq!(document["records"], Value::Array(lines));
}

#[test]
fn the_text_report_fits_a_screen_and_obeys_no_color() {
    let folder = Folder::with("etcd.db", snapshot("planted"));
    let plain = folder.run("--snapshot etcd.db").stdout;
    assert!(
        plain.starts_with("NOT READY for Kubernetes 1.37") && plain.lines().count() <= 60,
        "{plain}"
    );
    let forced = || {
        let mut command = folder.command("--snapshot etcd.db");
        command.env("CLICOLOR_FORCE", "1");
        command
    };
    assert!(Run::of(&mut forced()).stdout.contains('\u{1b}'));
    assert_eq!(Run::of(forced().env("NO_COLOR", "1")).stdout, plain);
}

#[test]
fn names_cannot_control_a_terminal() {
    let folder = Folder::with("a.json", controller(HOSTILE, 1).to_string());
    for format in FORMATS {
        let run = folder.run(&format!("a.json --show-values -o {format}")).exits(1);
        assert!(run.stdout.contains("onerror") && !run.stdout.contains(['\u{1b}', '\u{9b}']));
        assert!(format == "text" || !run.stdout.contains("</script><!--"));
    }
    assert_eq!(folder.audit("a.json").records("violation")[0]["name"], HOSTILE);
    assert!(!Folder::new().run("--snapshot \u{1b}[2J").stderr.contains('\u{1b}'));
}

#[test]
fn sarif_points_at_file_and_line_and_lists_its_rules() {
    let folder = Folder::with("m/my app.json", format!("{:#}", controller("a", -1)))
        .and("m/z.json", controller(HOSTILE, 1).to_string());
    let sarif: Value = folder.run("m -o sarif").exits(1).stdout.parse().unwrap();
    let (run, first) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(row(first, "ruleId level"), "tag/minimum error");
    let place = &first["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "m/my%20app.json");
    assert_eq!(place["region"]["startLine"], 9);
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.iter().any(|rule| rule["id"] == first["ruleId"]));
    // GitHub requires these three, and cuts them at 1,024 characters.
    for (rule, member) in rules
        .iter()
        .flat_map(|rule| ["shortDescription", "fullDescription", "help"].map(|it| (rule, it)))
    {
        assert!((10..=1024).contains(&rule[member]["text"].as_str().unwrap().len()), "{rule}");
    }
    assert!(run["results"][1]["message"]["text"].as_str().unwrap().contains(r"\[x\](y){{0}}"));
}

#[test]
fn junit_counts_its_cases_and_escapes_names() {
    let widget = r#"{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"<a&\"b>"}}"#;
    let folder =
        Folder::with("in", format!("{}{}{widget}", controller("a", -1), controller("b", 1)));
    let xml = folder.run("in -o junit").exits(1).stdout;
    assert!(xml.contains(r#"tests="3" failures="1" errors="0" skipped="1""#), "{xml}");
    let tags = ["<testcase ", "</testcase>", "<failure type=\"tag/minimum\"", "<skipped "];
    assert_eq!(tags.map(|tag| xml.matches(tag).count()), [3, 3, 1, 1]);
    assert!(xml.contains("Widget &lt;a&amp;&quot;b&gt; unchecked"), "{xml}");
    assert!(
        folder.run("in -n none -o junit").exits(2).stdout.contains("<error message=\"no object")
    );
}

#[test]
fn help_completions_and_the_man_page_know_the_flags() {
    let folder = Folder::new();
    for args in ["--help", "completions bash", "completions zsh", "completions fish", "man"] {
        assert!(folder.run(args).exits(0).stdout.replace('\\', "").contains("encryption-config"));
    }
    folder.run("a.yaml --history").fails_with("--history");
}

/// Drives the page as a reader would, and leaves what it saw in the title.
const BROWSE: &str = r#"<script>
const seen = [];
const look = () => seen.push(`${$("range").textContent} (${$("findings").tBodies[0].rows.length})`);
const type = (id, value) => { $(id).value = value; $(id).dispatchEvent(new Event("input")); look(); };
look();
$("next").click();
look();
type("search", "c99998");
type("search", "onerror");
seen.push($("findings").textContent.includes("<img src=x"), document.images.length, $("word").textContent);
type("kind", "ReplicationController");
$("data").remove();
document.title = seen.join("|");
</script>"#;

#[test]
#[ignore = "needs chromium"]
fn the_page_stays_usable_with_markup_and_100_000_findings() {
    let objects =
        (0..99_999).map(|n| controller(&format!("c{n}"), -1)).chain([controller(HOSTILE, 1)]);
    let folder =
        Folder::with("all.json", objects.map(|object| format!("{object}\n")).collect::<String>());
    let page = folder.run("all.json --checks tag -o html").exits(1).stdout;
    let folder = folder.and("report.html", page + BROWSE);
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args(["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    // Chromium refuses to start its sandbox as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let dom = Run::of(chromium.arg(folder.path("report.html"))).exits(0).stdout;
    let seen =
        dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).unwrap().0;
    let one = "1–1 of 1 (1)";
    assert_eq!(
        seen,
        format!(
            "1–100 of 100,000 (100)|101–200 of 100,000 (100)|{one}|{one}|true|0|NOT READY|{one}"
        )
    );
}
