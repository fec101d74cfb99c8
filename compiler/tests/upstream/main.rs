//! dv against upstream, without Go: recorded answers, and the laws that upstream obeys.

mod crds;
mod laws;
mod replay;

use std::path::PathBuf;

use dv_compiler::builtin;
use dv_compiler::ir::Pack;
use dv_fuzz::corpus;

/// Each folder of cases in `corpus/`, with the types that its cases are about.
fn corpus_packs() -> Vec<(PathBuf, Pack)> {
    let schemas = corpus::schema_folders().unwrap().into_iter().map(|folder| {
        let pack = Pack::from_source(&folder).unwrap();
        (folder, pack)
    });
    schemas.chain([(corpus::builtin_folder(), builtin::newest())]).collect()
}
