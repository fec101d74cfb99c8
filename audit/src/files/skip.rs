//! Why a file is not read as manifests, and the user's own patterns for that.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Serialize;

use crate::error::Error;

/// The files and folders that were skipped for one reason.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// Why.
    pub reason: SkipReason,
    /// How many. A folder that was not entered counts once.
    pub paths: u64,
    /// The first of them.
    pub example: String,
}

/// Why a file or folder was skipped. Those that may hide an object come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// A Helm chart's template, values or description.
    Chart,
    /// A kustomization, or a patch or other input that one names.
    Kustomize,
    /// Encrypted with SOPS.
    Sops,
    /// An archive in a folder or in another archive.
    Archive,
    /// YAML or JSON in which no document is meant for an API server.
    OtherTool,
    /// It matches `--exclude`.
    Excluded,
    /// A `.gitignore` or `.ignore` file lists it.
    Ignored,
    /// Its name starts with a dot.
    Hidden,
    /// It is not a regular file with a manifest's extension.
    OtherType,
    /// A link to what is read anyway, or Velero's second copy of an object.
    Duplicate,
}

impl SkipReason {
    /// Completes "12 files ...".
    pub fn description(self) -> &'static str {
        match self {
            Self::Chart => "of Helm charts",
            Self::Kustomize => "of Kustomize",
            Self::Sops => "encrypted with SOPS",
            Self::Archive => "in archive form",
            Self::OtherTool => "of other tools",
            Self::Excluded => "excluded",
            Self::Ignored => "listed in .gitignore or .ignore",
            Self::Hidden => "hidden",
            Self::OtherType => "of other types",
            Self::Duplicate => "duplicated",
        }
    }

    /// What would get their objects checked.
    pub fn remedy(self) -> Option<&'static str> {
        match self {
            Self::Chart => Some("helm template CHART | dv-audit -"),
            Self::Kustomize => Some("kustomize build FOLDER | dv-audit -"),
            Self::Sops => Some("sops decrypt FILE | dv-audit -"),
            Self::Archive => Some("dv-audit ARCHIVE"),
            _ => None,
        }
    }
}

/// The patterns of `--exclude`.
pub(super) struct Exclusions(Gitignore);

impl Default for Exclusions {
    fn default() -> Self {
        Self(Gitignore::empty())
    }
}

impl Exclusions {
    pub(super) fn new(patterns: &[String]) -> Result<Self, Error> {
        let refusal = |error: ignore::Error| Error::Usage(format!("--exclude: {error}"));
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            builder.add_line(None, pattern).map_err(refusal)?;
        }
        builder.build().map(Self).map_err(refusal)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether they name `path`, or a folder that it lies in.
    pub(super) fn cover(&self, path: &Path, is_folder: bool) -> bool {
        if self.is_empty() {
            return false;
        }
        let named = path.ancestors().take_while(|it| it.file_name().is_some()).enumerate();
        let mut verdicts = named.map(|(up, it)| self.0.matched(it, is_folder || up > 0));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
