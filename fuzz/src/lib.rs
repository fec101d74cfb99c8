//! Differential testing of dv against upstream's own code.
//!
//! A [`Suite`] turns [`Choices`] into [`Case`]s. The Go [`reference`](mod@reference) and dv, the [`Subject`], each
//! give an [`Answer`], and the [`targets`] compare the two. [`corpus`] keeps some of upstream's
//! answers, so that tests can replay them without Go.

mod case;
mod choices;
pub mod corpus;
pub mod crds;
mod generate;
pub mod reference;
pub mod schemas;
pub mod server;
mod subject;
mod suite;
pub mod targets;
#[cfg(feature = "snapshots")]
mod yaml;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use case::{Answer, Case, Encoded, Error, Mismatch};
pub use choices::{Choices, seeded_bytes};
pub use generate::{Encoding, Manner};
pub use subject::{Subject, open};
pub use suite::{Draft, Suite};

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in a workspace")
}

/// Unpacks one of the snapshots in `corpus/`, and returns its path.
pub fn snapshot(name: &str) -> Result<PathBuf> {
    let packed = File::open(repository().join(format!("corpus/snapshots/{name}.db.gz")))?;
    // Another process may be reading an earlier copy.
    let mut copy = tempfile::NamedTempFile::new_in(reference::scratch()?)?;
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut copy)?;
    let path = copy.path().with_file_name(format!("{name}.db"));
    copy.persist(&path)?;
    Ok(path)
}
