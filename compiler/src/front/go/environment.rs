//! The settings of the `go` command that say where modules are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The folder of the module cache.
pub(super) fn module_cache() -> PathBuf {
    module_cache_given(variable)
}

/// The `go.work` file that governs `folder`, which must be absolute.
pub(super) fn workspace_file(folder: &Path) -> Option<PathBuf> {
    match variable("GOWORK") {
        Some(off) if off == "off" => None,
        Some(path) if path != "auto" => Some(path.into()),
        _ => folder.ancestors().map(|above| above.join("go.work")).find(|path| path.is_file()),
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn module_cache_given(variable: impl Fn(&str) -> Option<OsString>) -> PathBuf {
    let written = settings_file(&variable).and_then(|path| fs::read_to_string(path).ok());
    let setting = |name: &str| {
        let mut lines = written.as_deref().unwrap_or_default().lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        variable(name).or(value.filter(|value| !value.is_empty()).map(OsString::from))
    };
    setting("GOMODCACHE").map(PathBuf::from).unwrap_or_else(|| {
        let gopath = setting("GOPATH").and_then(|paths| env::split_paths(&paths).next());
        gopath.unwrap_or_else(|| env::home_dir().unwrap_or_default().join("go")).join("pkg/mod")
    })
}

/// The file that `go env -w` writes. Variables take precedence over it.
fn settings_file(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    if let Some(path) = variable("GOENV") {
        return (path != "off").then(|| path.into());
    }
    let configuration = match env::consts::OS {
        "windows" => variable("AppData")?.into(),
        "macos" => env::home_dir()?.join("Library/Application Support"),
        _ => variable("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".config")))?,
    };
    Some(configuration.join("go/env"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_overrides_what_go_env_wrote() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = |written: &str, variables: &[(&str, &str)]| {
            fs::write(&file, written).unwrap();
            module_cache_given(|name| match variables.iter().find(|(given, _)| *given == name) {
                Some((_, value)) => Some(value.into()),
                None => (name == "GOENV").then(|| file.path().into()),
            })
        };
        assert_eq!(cache("GOPROXY=off\nGOMODCACHE=/cache\n", &[]), Path::new("/cache"));
        assert_eq!(cache("GOPATH=/path\n", &[]), Path::new("/path/pkg/mod"));
        assert_eq!(cache("GOMODCACHE=/cache\n", &[("GOMODCACHE", "/set")]), Path::new("/set"));
        let off = [("GOENV", "off"), ("GOPATH", "/path")];
        assert_eq!(cache("GOMODCACHE=/cache\n", &off), Path::new("/path/pkg/mod"));
    }
}
