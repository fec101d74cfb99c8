//! Which types are validated, and which kinds they serve.

use super::package::{FileScope, Package};
use super::syntax::{Field, MAX_DEPTH, TypeDecl, TypeExpr, is_exported};
use super::universe::{Referent, Universe, full_name};
use crate::Diagnostic;
use crate::front::comment::is_validation_tag;
use crate::pack::ir::{Kind, TagLine};

pub(super) const META_V1: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";

/// A package of types, and the filters that pick roots from it.
pub(super) struct Selection<'a> {
    pub(super) types: &'a Package,
    /// The package that asks for validation, which may be another.
    pub(super) requester: &'a Package,
    filters: Vec<Filter<'a>>,
}

enum Filter<'a> {
    All,
    Structs,
    WithField(&'a str),
    WithSuffix(&'a str),
}

impl<'a> Selection<'a> {
    /// What the `validation-gen` tags of `package` ask for, if it has any.
    pub(super) fn tagged(
        universe: &Universe<'a>,
        package: &'a Package,
    ) -> Result<Option<Self>, Diagnostic> {
        if !package.header.has("k8s:validation-gen") {
            return Ok(None);
        }
        let mut filters = Vec::new();
        for (tag, value) in package.header.values("k8s:validation-gen") {
            filters.push(match value.split_once('=') {
                None if value == "false" => continue,
                None if value == "*" => Filter::All,
                // The spelling up to 1.36.
                None if is_exported(value) => Filter::WithField(value),
                Some(("TypesWithField", field)) if !field.is_empty() => Filter::WithField(field),
                Some(("TypesWithSuffix", end)) if !end.is_empty() => Filter::WithSuffix(end),
                _ => {
                    return Err(error(tag, format!("`{value}` does not select types"))
                        .help("write *, TypesWithField=NAME, TypesWithSuffix=TEXT or false"));
                }
            });
        }
        let types = match package.header.values("k8s:validation-gen-input").next() {
            Some((tag, path)) => universe
                .package(path)
                .ok_or_else(|| missing_package(error(tag, String::new()), path))?,
            None => package,
        };
        Ok(Some(Self { types, requester: package, filters }))
    }

    /// Every exported struct of a package that says nothing about generation.
    pub(super) fn untagged(package: &'a Package) -> Self {
        Self { types: package, requester: package, filters: vec![Filter::Structs] }
    }

    pub(super) fn is_off(&self) -> bool {
        self.filters.is_empty()
    }

    /// Whether the generated code is registered with a scheme, and so runs in the API server.
    pub(super) fn is_registered(&self) -> bool {
        self.requester
            .header
            .values("k8s:validation-gen-scheme-registry")
            .all(|(_, name)| name != "nil")
    }

    pub(super) fn picks(
        &self,
        universe: &Universe<'a>,
        scope: FileScope<'a>,
        decl: &'a TypeDecl,
    ) -> bool {
        let says = |choice| decl.directives.values("k8s:validation-gen").any(|(_, v)| v == choice);
        if self.is_off() || decl.alias || !is_exported(&decl.name) || says("false") {
            return false;
        }
        let fields = struct_fields(universe, scope, decl);
        let matches = |filter: &Filter<'_>| match *filter {
            Filter::All => true,
            Filter::Structs => fields.is_some(),
            Filter::WithField(name) => {
                fields.is_some_and(|(_, all)| all.iter().any(|f| f.name == name))
            }
            Filter::WithSuffix(suffix) => decl.name.ends_with(suffix),
        };
        says("true") || !embeds(universe, fields, "ListMeta") && self.filters.iter().any(matches)
    }
}

/// Completes a diagnostic about an import that cannot be found.
pub(super) fn missing_package(at: Diagnostic, path: &str) -> Diagnostic {
    Diagnostic { message: format!("cannot find the Go package {path}"), ..at }
        .help("require its module in go.mod and run `go mod download`, or vendor it")
}

fn error(tag: &TagLine, message: String) -> Diagnostic {
    Diagnostic::error(tag.file.as_deref().unwrap_or_default(), tag.at, message)
        .spanning(tag.text.len())
}

/// Whether any type or field of the package has a validation tag.
pub(super) fn has_tags(package: &Package) -> bool {
    package.types().any(|(_, decl)| {
        let fields = if let TypeExpr::Struct(_, fields) = &decl.ty { &fields[..] } else { &[] };
        let comments = fields.iter().map(|field| &field.comment).chain([&decl.comment]);
        comments.flat_map(|comment| &comment.markers).any(|tag| is_validation_tag(&tag.text))
    })
}

/// The package's objects, if it says which API group it belongs to.
pub(super) fn kinds<'a>(universe: &Universe<'a>, package: &'a Package) -> Vec<Kind> {
    let Some(api_version) = api_version(universe, package) else { return Vec::new() };
    let objects = package.types().filter(|&(scope, decl)| {
        let fields = struct_fields(universe, scope, decl);
        !decl.alias
            && is_exported(&decl.name)
            && embeds(universe, fields, "TypeMeta")
            && embeds(universe, fields, "ObjectMeta")
    });
    let kind = |(scope, decl): (_, &TypeDecl)| Kind {
        api_version: api_version.clone(),
        kind: decl.name.clone(),
        ty: full_name(scope, decl),
        ..Kind::default()
    };
    objects.map(kind).collect()
}

fn api_version<'a>(universe: &Universe<'a>, package: &'a Package) -> Option<String> {
    let registered = package.scopes().find_map(|scope| {
        let (group, version) = scope.file.group_version.as_ref()?;
        universe.evaluate(scope, group, 0).value.zip(universe.evaluate(scope, version, 0).value)
    });
    let (group, version) = registered.or_else(|| {
        let marked = package.header.values("groupName").next().map(|(_, group)| group.to_owned());
        let group = marked.or_else(|| universe.constant(package, "GroupName", 0)?.value)?;
        Some((group, package.name().to_owned()))
    })?;
    Some(if group.is_empty() { version } else { format!("{group}/{version}") })
}

type StructFields<'a> = Option<(FileScope<'a>, &'a [Field])>;

fn struct_fields<'a>(
    universe: &Universe<'a>,
    mut scope: FileScope<'a>,
    mut decl: &'a TypeDecl,
) -> StructFields<'a> {
    for _ in 0..MAX_DEPTH {
        match &decl.ty {
            TypeExpr::Struct(_, fields) => return Some((scope, fields)),
            TypeExpr::Name(name) => match universe.resolve(scope, name)? {
                Referent::Declared(home, target) => (scope, decl) = (home, target),
                _ => break,
            },
            _ => break,
        }
    }
    None
}

fn embeds<'a>(universe: &Universe<'a>, fields: StructFields<'a>, meta_type: &str) -> bool {
    let Some((scope, fields)) = fields else { return false };
    fields.iter().filter(|field| field.embedded && field.name == meta_type).any(|field| {
        matches!(&field.ty, TypeExpr::Name(name)
            if universe.type_name(scope, name) == Some(format!("{META_V1}.{meta_type}")))
    })
}
