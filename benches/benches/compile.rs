//! Compiles all of `k8s.io/api` with dv and with validation-gen, from the same sources.
//!
//! dv's time ends with validators that can run. validation-gen's ends with Go source, which still
//! has to be built.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use dv_benches::{median, print_table, race};
use dv_compiler::{Config, Operation, Pack, Rules};
use dv_fuzz::{reference, schemas};

const ROUNDS: usize = 3;
/// As in Kubernetes' `hack/update-codegen.sh`.
const READ_ONLY: &str = "--readonly-pkg=k8s.io/apimachinery/pkg/api/resource,k8s.io/apimachinery/pkg/runtime,\
    k8s.io/apimachinery/pkg/types,k8s.io/apimachinery/pkg/util/intstr,time";

fn main() -> Result<()> {
    let module = schemas::module("api")?;
    let packages = module.join("packages");
    let requests = requesting_packages()?;
    for (number, folder) in requests.iter().enumerate() {
        write_stand_in(folder, &packages.join(format!("p{number}")))?;
    }

    let mut generator = Command::new(reference::validation_gen()?);
    generator.current_dir(&module).args([READ_ONLY, "./packages/..."]);
    let (mut ours, mut theirs, mut roots) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        theirs.extend(race(std::array::from_mut(&mut generator), 1)?.map(Duration::from_secs_f64));
        let start = Instant::now();
        roots = compile(&packages)?;
        ours.push(start.elapsed());
    }
    let (ours, theirs) = (median(ours), median(theirs));
    let row = |name: &str, time| {
        vec![name.into(), format!("{time:.2?}"), format!("{:.1}x", theirs.div_duration_f64(time))]
    };
    let title = format!("{} packages, {roots} roots", requests.len());
    print_table(&[&title, "Time", "Faster"], &[row("validation-gen", theirs), row("dv", ours)]);
    Ok(())
}

/// Reads the sources and compiles each root for updates, which keep every rule.
fn compile(packages: &Path) -> Result<usize> {
    let rules = Rules::new(Pack::from_source(packages)?);
    let config = Config { operation: Operation::Update, ..Config::default() };
    let roots = rules.pack().types.iter().filter(|(_, def)| def.root);
    Ok(roots.map(|(name, _)| rules.compile(name, &config)).collect::<Result<Vec<_>, _>>()?.len())
}

/// The packages whose `doc.go` asks for the validators of an API package.
fn requesting_packages() -> Result<Vec<PathBuf>> {
    let mut folders =
        vec![reference::module_folder("k8s.io/apimachinery")?.join("pkg/apis/meta/v1/validation")];
    for group in fs::read_dir(reference::module_folder("k8s.io/kubernetes")?.join("pkg/apis"))? {
        for version in fs::read_dir(group?.path()).into_iter().flatten() {
            folders.push(version?.path());
        }
    }
    folders.retain(|folder| folder.join("zz_generated.validations.go").exists());
    folders.sort();
    Ok(folders)
}

/// Writes a package with the tags of `original` and empty custom validators. The generator writes
/// beside its inputs, so it cannot be pointed at the module cache.
fn write_stand_in(original: &Path, folder: &Path) -> Result<()> {
    let lines_of = |file: &str, start: &str| {
        let text = fs::read_to_string(original.join(file)).unwrap_or_default();
        text.lines().filter(|line| line.starts_with(start)).map(str::to_owned).collect::<Vec<_>>()
    };
    let mut source = lines_of("doc.go", "// +k8s:validation-gen").join("\n") + "\npackage api\n";
    let custom = lines_of("validation.go", "func ValidateCustom_");
    if !custom.is_empty() {
        writeln!(
            source,
            "import (\"context\"; \"k8s.io/apimachinery/pkg/api/operation\"; \"k8s.io/apimachinery/pkg/util/validation/field\")"
        )?;
    }
    if custom.concat().contains("metav1.") {
        writeln!(source, "import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"")?;
    }
    for signature in custom {
        writeln!(source, "{signature} return nil }}")?;
    }
    fs::create_dir_all(folder)?;
    Ok(fs::write(folder.join("doc.go"), source)?)
}
