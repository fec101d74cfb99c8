//! What an audit has to say about one object.

/// A family of rules that can be selected on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Check {
    /// The `+k8s:` validation tags
    Tag,
}
