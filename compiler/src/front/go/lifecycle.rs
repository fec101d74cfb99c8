//! Reads when a kind is deprecated from its `APILifecycle` methods, as the API server does.
//!
//! All but a few of them are generated, and each only returns a literal.

use super::modules::Modules;
use crate::Diagnostic;
use crate::front::{list_folder, read_text};
use crate::pack::ir::Deprecation;

/// What `release` warns of in the type with this full name, if anything.
pub(super) fn deprecation(
    modules: &Modules,
    type_name: &str,
    release: &str,
) -> Result<Option<Deprecation>, Diagnostic> {
    let (package, name) = type_name.rsplit_once('.').unwrap_or_default();
    let Some(folder) = modules.find(package) else { return Ok(None) };
    let mut source = String::new();
    for file in list_folder(&folder)? {
        if file.to_string_lossy().ends_with("lifecycle.go") {
            source += &read_text(&file)?;
        }
    }
    Ok(in_source(&source, name, release))
}

fn in_source(source: &str, name: &str, release: &str) -> Option<Deprecation> {
    let returned = |method: &str| {
        let (_, body) = source.split_once(&format!(" *{name}) APILifecycle{method}()"))?;
        body.split_once("return ")?.1.lines().next()
    };
    let release_in = |method| Some(returned(method)?.replace(", ", ".")).filter(|it| it != "0.0");
    let numbers = |release: &str| Vec::from_iter(release.split('.').flat_map(str::parse::<u32>));
    let since = release_in("Deprecated").filter(|since| numbers(since) <= numbers(release))?;
    let replacement = returned("Replacement").and_then(|literal| {
        let member = |name| literal.split_once(&format!("{name}: \""))?.1.split('"').next();
        let api_version = [member("Group")?, member("Version")?].join("/");
        Some((api_version.trim_start_matches('/').to_owned(), member("Kind")?.to_owned()))
    });
    Some(Deprecation { since, removal: release_in("Removed"), replacement })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
func (in *BigWidget) APILifecycleDeprecated() (major, minor int) {
	return 1, 2
}
func (in *Widget) APILifecycleDeprecated() (major, minor int) {
	return 1, 10
}
func (in *Widget) APILifecycleReplacement() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "", Version: "v2", Kind: "Gadget"}
}
func (in *Widget) APILifecycleRemoved() (major, minor int) {
	return 1, 13
}
"#;

    #[test]
    fn a_kind_is_deprecated_from_the_release_that_its_method_names() {
        assert_eq!(in_source(SOURCE, "Widget", "1.9"), None);
        assert_eq!(in_source(SOURCE, "Gadget", "1.10"), None);
        let (removal, replacement) = (Some("1.13".into()), Some(("v2".into(), "Gadget".into())));
        let expected = Deprecation { since: "1.10".into(), removal, replacement };
        assert_eq!(in_source(SOURCE, "Widget", "1.10"), Some(expected));
    }
}
