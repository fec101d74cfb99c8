//! Compiles rules in `build.rs`, so that a server carries a pack and links no source parser.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use crate::pack::ir::Pack;
use crate::{Diagnostic, Diagnostics, Rules, Severity};

/// The rules that earlier calls of this build script have read.
static BUILT: Mutex<Option<Pack>> = Mutex::new(None);

/// Reads and checks the rules at `source`, and writes their pack for [`include_pack!`](crate::include_pack).
///
/// Call it from a build script, once for each source: a call [adds](Pack::add_source) to the pack of
/// the calls before it. Cargo runs the script again when `source`, or anything it imports, changes.
///
/// A bad tag is an error, and so is a misspelt or ignored one: returned from `main`, it fails the
/// build and shows the line.
pub fn build_pack(source: impl AsRef<Path>) -> Result<(), Diagnostics> {
    let source = source.as_ref();
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut pack, mut consulted) = (built.clone().unwrap_or_default(), vec![source.to_owned()]);
    let added = pack.add_source_noting(source, &mut consulted);
    for path in BTreeSet::from_iter(consulted) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    added?;
    let rules = Rules::new(pack);
    let diagnostics = rules.diagnostics();
    if diagnostics.iter().any(|found| found.severity != Severity::Note) {
        return Err(diagnostics);
    }
    let folder = env::var_os("OUT_DIR")
        .ok_or_else(|| Diagnostic::general("OUT_DIR is not set").help("call this from build.rs"))?;
    let path = Path::new(&folder).join("dv-pack.json");
    fs::write(&path, rules.pack().to_json()).map_err(|error| Diagnostic::in_file(&path, error))?;
    *built = Some(rules.pack().clone());
    Ok(())
}

/// The [`Pack`](crate::Pack) that [`build_pack`](crate::build_pack) wrote in this crate's build script.
#[macro_export]
macro_rules! include_pack {
    () => {
        $crate::Pack::from_json(include_str!(concat!(env!("OUT_DIR"), "/dv-pack.json")))
            .expect("the build script wrote this pack")
    };
}
