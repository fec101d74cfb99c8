//! The options of an audit of files, which are also its flags.

use std::path::PathBuf;

/// How to read files.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct FileOptions {
    /// Skip the files and folders that match this .gitignore pattern (repeatable)
    #[arg(long, value_name = "PATTERN", conflicts_with = "snapshot", help_heading = "Files")]
    pub exclude: Vec<String>,
    /// The type of documents that do not name their kind, such as Depot or pkg.v1.Depot
    #[arg(long = "type", value_name = "NAME", conflicts_with = "snapshot", help_heading = "Files")]
    pub type_name: Option<String>,
    /// Validate as updates of the objects in this file or folder
    #[arg(long, value_name = "PATH", conflicts_with = "snapshot", help_heading = "Files")]
    pub old: Option<PathBuf>,
    /// Validate as requests to a subresource, such as /status
    #[arg(long, value_name = "PATH", conflicts_with = "snapshot", help_heading = "Files")]
    pub subresource: Option<String>,
}
