//! Which of upstream's error sites the recorded cases reach, by Go's own coverage.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Oracle, recorded};
use crate::reference::{go, module_folder, output_of, scratch};
use crate::repository;

const PACKAGES: &[(&str, &str)] = &[
    ("k8s.io/kubernetes", "pkg/apis/.../validation"),
    ("k8s.io/apiextensions-apiserver", "pkg/apis/apiextensions/validation"),
    ("k8s.io/kube-aggregator", "pkg/apis/apiregistration/validation"),
];

/// The functions of the package `field` that make an error.
const CONSTRUCTORS: &[&str] = &[
    "Duplicate",
    "Forbidden",
    "InternalError",
    "Invalid",
    "NotFound",
    "NotSupported",
    "Required",
    "Too",
    "TypeInvalid",
];

/// Lines and columns from 1, and whether the statements between them ran.
type Block = ([usize; 2], [usize; 2], bool);

/// A call that builds a `field.Error`.
struct Site {
    /// The API group and the function, as `unreachable.txt` spells them.
    function: String,
    /// Its place among the function's sites, from 1.
    number: usize,
    line: usize,
    text: String,
    is_reached: bool,
}

/// Replays the recorded cases on an instrumented oracle, and returns each file's blocks.
fn profile() -> Result<BTreeMap<String, Vec<Block>>> {
    let (program, counters) = (scratch()?.join("server-covered"), tempfile::tempdir()?);
    let packages =
        Vec::from_iter(PACKAGES.iter().map(|(module, path)| format!("{module}/{path}"))).join(",");
    // Only a program whose main package is instrumented writes its counters.
    output_of(
        go().args(["build", "-cover", &format!("-coverpkg=./server,{packages}"), "-o"])
            .arg(&program)
            .arg("./server"),
    )?;
    let mut oracle =
        Oracle::start(Command::new(program).arg("serve").env("GOCOVERDIR", counters.path()))?;
    for (batch, _) in recorded::load()? {
        oracle.ask(&batch)?;
    }
    drop(oracle);
    let text = counters.path().join("profile.txt");
    output_of(
        go().args(["tool", "covdata", "textfmt", "-i"]).arg(counters.path()).arg("-o").arg(&text),
    )?;
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for line in std::fs::read_to_string(text)?.lines().skip(1) {
        let (file, numbers) = line.rsplit_once(':').context("a profile's line has no file")?;
        let numbers =
            numbers.split(['.', ',', ' ']).map(str::parse).collect::<Result<Vec<usize>, _>>()?;
        files.entry(file.to_owned()).or_default().push((
            [numbers[0], numbers[1]],
            [numbers[2], numbers[3]],
            numbers[5] > 0,
        ));
    }
    Ok(files)
}

fn sites(group: &str, source: &str, blocks: &[Block]) -> Vec<Site> {
    let (mut sites, mut function, mut number) = (Vec::new(), String::new(), 0);
    for (line, text) in (1..).zip(source.lines()) {
        if let Some(header) = text.strip_prefix("func ") {
            let unbound = header
                .strip_prefix('(')
                .and_then(|rest| rest.split_once(") "))
                .map_or(header, |(_, rest)| rest);
            (function, number) =
                (format!("{group} {}", unbound.split(['(', '[']).next().unwrap_or_default()), 0);
        }
        for (column, _) in
            text.match_indices("field.").filter(|_| !text.trim_start().starts_with("//"))
        {
            if CONSTRUCTORS.iter().any(|name| text[column + "field.".len()..].starts_with(name)) {
                let at = [line, column + 1];
                let block =
                    blocks.iter().filter(|(start, end, _)| (*start..*end).contains(&at)).max();
                let (text, is_reached) =
                    (text[column..].to_owned(), block.is_some_and(|block| block.2));
                number += 1;
                sites.push(Site { function: function.clone(), number, line, text, is_reached });
            }
        }
    }
    sites
}

impl Site {
    /// An entry is a group, a group and a function, or those and the numbers of some sites.
    fn is_named_by(&self, entry: &str) -> bool {
        let mut words = entry.split(' ');
        self.function.split(' ').all(|part| words.next().is_none_or(|word| word == part))
            && (words.clone().count() == 0 || words.any(|word| word.parse() == Ok(self.number)))
    }
}

/// Prints the sites that are missed and the counts. Fails if under 95% of the reachable sites are
/// reached, or if the list of unreachable ones is shown to be wrong.
pub(super) fn report() -> Result<bool> {
    let (files, mut all) = (profile()?, Vec::new());
    for (module, _) in PACKAGES {
        let folder = module_folder(module)?;
        for (file, blocks) in &files {
            if let Some(path) = file.strip_prefix(module).and_then(|path| path.strip_prefix('/'))
                && let ["pkg", "apis", group, "validation", _] = *Vec::from_iter(path.split('/'))
            {
                all.extend(sites(group, &std::fs::read_to_string(folder.join(path))?, blocks));
            }
        }
    }
    let (total, mut is_list_right) = (all.len(), true);
    let (list, mut excused) =
        (std::fs::read_to_string(repository().join("corpus/server/unreachable.txt"))?, Vec::new());
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(entry) = line.strip_prefix("  ") else {
            excused.push((0, line));
            continue;
        };
        let named: Vec<_> = all.extract_if(.., |site| site.is_named_by(entry)).collect();
        if named.is_empty() || named.iter().any(|site| site.is_reached) {
            println!("wrongly listed as unreachable: {entry}");
            is_list_right = false;
        }
        excused.last_mut().context("an entry comes before any reason")?.0 += named.len();
    }
    for Site { function, number, line, text, .. } in all.iter().filter(|site| !site.is_reached) {
        println!(
            "{function} {number} (line {line}): {}",
            text.chars().take(150).collect::<String>()
        );
    }
    excused.iter().for_each(|(count, reason)| println!("{count:4} unreachable: {reason}"));
    let reached = all.iter().filter(|site| site.is_reached).count();
    let share = 100.0 * reached as f64 / all.len() as f64;
    println!(
        "{reached} of {} reachable sites are reached ({share:.1}%), of {total} in all",
        all.len()
    );
    Ok(is_list_right && share >= 95.0)
}
