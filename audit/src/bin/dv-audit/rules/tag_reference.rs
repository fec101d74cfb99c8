//! The reference of tags, written from the registry. `docs/tags.md` is a copy.

use anyhow::anyhow;
use dv_compiler::tags::{self, TagDef};

const INTRODUCTION: &str = "\
# Tags

`dv-audit rules tags` prints this page from the compiler's registry, and `dv-audit rules tags NAME`
prints one entry. [Rules](rules.md) says where tags go and which tags choose the types to validate.

A tag takes a comment line of its own, directly above a type, field or constant. Some take another
tag as their payload, as in `+k8s:eachVal=+k8s:maxLength=63`. Text after `#` is a comment.

Stability is that of the tag itself. `rules lint` wants an alpha or beta tag to stand in a package of
that maturity, or behind a `+k8s:alpha` or `+k8s:beta` prefix.

";

pub(super) fn tag_reference(name: Option<&str>) -> anyhow::Result<String> {
    if let Some(name) = name {
        let bare = name.trim_start_matches('+').trim_start_matches("k8s:");
        let def = tags::ALL.iter().find(|def| def.name.eq_ignore_ascii_case(bare));
        return def
            .map(|def| entry(def))
            .ok_or_else(|| anyhow!("no tag is called {name:?}; `dv-audit rules tags` lists them"));
    }
    let (for_tests, public): (Vec<&TagDef>, Vec<_>) =
        tags::ALL.iter().partition(|def| def.test_only);
    let links: Vec<_> =
        public.iter().map(|def| format!("[{}](#{})", def.name, def.name.to_lowercase())).collect();
    let entries: Vec<_> = public.into_iter().map(entry).collect();
    let for_tests: Vec<_> = for_tests.iter().map(|def| format!("`{}`", def.name)).collect();
    Ok(format!(
        "{INTRODUCTION}{}\n\n{}\n## Tags for upstream's tests\n\nThese exist so that validation-gen's own test packages compile: {}.\n",
        links.join(",\n"),
        entries.join("\n"),
        for_tests.join(", "),
    ))
}

fn entry(def: &TagDef) -> String {
    let scopes: Vec<_> = def.scopes.iter().map(ToString::to_string).collect();
    let (name, example, doc, stability) =
        (def.name, def.example, def.documentation(), def.stability.name());
    format!(
        "## {name}\n\n    {example}\n\n{doc}\n\nStability: {stability}. Applies to {}.\n",
        scopes.join(", ")
    )
}
