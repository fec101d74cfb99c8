//! Turns Go declarations, and all that they reach, into the IR.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::literal::struct_tag;
use super::package::{FileScope, Package};
use super::roots::missing_package;
use super::syntax::{Field, MAX_DEPTH, Name, TypeDecl, TypeExpr};
use super::universe::{Referent, Universe, full_name};
use crate::Diagnostic;
use crate::front::builtin;
use crate::front::comment::Comment;
use crate::pack::ir::{
    Constant, FieldDef, FieldDefault, Pack, Position, TagLine, Type, TypeDef, TypeName,
};

pub(super) struct Converter<'a, 'u> {
    universe: &'u Universe<'a>,
    /// The import paths of validation's inputs.
    inputs: &'u BTreeSet<&'a str>,
    pub(super) types: BTreeMap<TypeName, TypeDef>,
    pub(super) errors: Vec<Diagnostic>,
    seen: HashSet<TypeName>,
    pending: Vec<(FileScope<'a>, &'a TypeDecl)>,
    /// The packages that declare the converted types.
    homes: BTreeSet<&'a str>,
    /// How many aliases the current field or typedef has gone through. Each can double its size.
    aliases: usize,
    /// The newest release, once an import has turned out to be missing.
    fallback: Option<Pack>,
}

/// From 1.38, `FieldsV1` keeps its text unexported, and encodes it by hand as it was encoded before.
fn hidden_field(type_name: &str) -> Option<FieldDef> {
    const RAW: &str = r#"{"name":"Raw","json":"-","number":1,"type":{"list":"uint8"}}"#;
    let is_fields_v1 = type_name == "k8s.io/apimachinery/pkg/apis/meta/v1.FieldsV1";
    is_fields_v1.then(|| serde_json::from_str(RAW).expect("the constant is a field"))
}

impl<'a, 'u> Converter<'a, 'u> {
    pub(super) fn new(universe: &'u Universe<'a>, inputs: &'u BTreeSet<&'a str>) -> Self {
        let (types, errors, seen, pending, homes) = Default::default();
        Self { universe, inputs, types, errors, seen, pending, homes, aliases: 0, fallback: None }
    }

    /// Converts a type and everything that it reaches.
    pub(super) fn convert(&mut self, scope: FileScope<'a>, decl: &'a TypeDecl) -> &mut TypeDef {
        let name = self.request(scope, decl);
        while let Some((scope, decl)) = self.pending.pop() {
            self.homes.insert(&scope.package.path);
            let def = self.definition(scope, decl);
            self.types.insert(full_name(scope, decl), def);
        }
        self.types.entry(name).or_default()
    }

    fn request(&mut self, scope: FileScope<'a>, decl: &'a TypeDecl) -> TypeName {
        let name = full_name(scope, decl);
        if self.seen.insert(name.clone()) {
            self.pending.push((scope, decl));
        }
        name
    }

    fn empty_definition(&self, scope: FileScope<'a>) -> TypeDef {
        let path = scope.package.path.as_str();
        let imported = !self.inputs.contains(path);
        // These stand for the `--readonly-pkg` flags that a generator script would pass.
        let read_only = self.universe.modules.owns(path)
            || ["k8s.io/api/", "k8s.io/apimachinery/"]
                .iter()
                .any(|module| path.starts_with(module));
        TypeDef {
            file: scope.file.name.clone(),
            package: Some(scope.package.name())
                .filter(|&name| path.rsplit('/').next() != Some(name))
                .map(str::to_owned),
            imported,
            foreign: imported && !read_only,
            nolint: scope.package.header.has("k8s:validation-gen-nolint"),
            ..TypeDef::default()
        }
    }

    fn definition(&mut self, scope: FileScope<'a>, decl: &'a TypeDecl) -> TypeDef {
        let mut def =
            TypeDef { at: decl.at, tags: decl.comment.tags(), ..self.empty_definition(scope) };
        def.tags.extend(scope.package.header.allowances());
        def.nolint |= decl.comment.has("k8s:validation-gen-nolint");
        match decl.directives.subresources(&scope.package.header, &def.file) {
            Ok(paths) => def.subresources = paths,
            Err(error) => self.errors.push(error),
        }

        // `type B A` takes A's structure, but not the tags on A itself.
        let (mut home, mut expr) = (scope, &decl.ty);
        for _ in 0..MAX_DEPTH {
            let TypeExpr::Name(name) = expr else { break };
            let Some(Referent::Declared(next, target)) = self.universe.resolve(home, name) else {
                break;
            };
            (home, expr) = (next, &target.ty);
        }
        let owner = full_name(scope, decl);
        if let TypeExpr::Struct(_, fields) = expr {
            def.fields = self.fields(home, fields, &owner, 0);
            if def.fields.is_empty() {
                def.fields.extend(hidden_field(&owner));
            }
            relocate(&mut def, &home.file.name);
            return def;
        }
        self.aliases = 0;
        match self.ty(home, expr, &format!("{owner}_Elem"), 0) {
            Type::Named(target) => match self.types.get(&target).filter(|other| other.imported) {
                Some(other) => {
                    (def.fields, def.underlying) = (other.fields.clone(), other.underlying.clone());
                    relocate(&mut def, &other.file);
                }
                None => {
                    self.error(scope, decl.at, format!("type {} is defined as itself", decl.name))
                }
            },
            underlying => def.underlying = Some(underlying),
        }
        def
    }

    fn error(&mut self, scope: FileScope<'a>, at: Position, message: String) {
        self.errors.push(Diagnostic::error(&scope.file.name, at, message));
    }

    fn fields(
        &mut self,
        scope: FileScope<'a>,
        fields: &'a [Field],
        owner: &str,
        depth: usize,
    ) -> Vec<FieldDef> {
        let universe = self.universe;
        let embeds_standard = |field: &Field| {
            matches!(&field.ty, TypeExpr::Name(name)
                if field.embedded && matches!(universe.resolve(scope, name), Some(Referent::Standard)))
        };
        let kept = fields.iter().filter(|field| !embeds_standard(field));
        kept.map(|field| self.field(scope, field, owner, depth)).collect()
    }

    fn field(
        &mut self,
        scope: FileScope<'a>,
        field: &'a Field,
        owner: &str,
        depth: usize,
    ) -> FieldDef {
        let json = struct_tag(&field.struct_tag, "json").unwrap_or_default();
        let has_option = |option| json.split(',').skip(1).any(|given| given == option);
        let protobuf = struct_tag(&field.struct_tag, "protobuf").unwrap_or_default();
        let mut protobuf = protobuf.split(',');
        self.aliases = 0;
        let ty = self.ty(scope, &field.ty, &format!("{owner}_{}", field.name), depth);
        FieldDef {
            name: field.name.clone(),
            json: json.split(',').next().unwrap_or_default().to_owned(),
            ty: with_encoding(ty, protobuf.next().unwrap_or_default()),
            number: protobuf.next().and_then(|number| number.parse().ok()).unwrap_or(0),
            at: field.at,
            json_alias: String::new(),
            embedded: field.embedded,
            omit_empty: has_option("omitempty"),
            omit_zero: has_option("omitzero"),
            oneof: String::new(),
            output_only: false,
            documented: field.comment.prose,
            tags: field.comment.tags(),
            default: field
                .comment
                .json_default()
                .or_else(|| self.referenced_default(scope, &field.comment)),
        }
    }

    /// The value of `+default=ref(Const)` or `+default=ref(import/path.Const)`.
    fn referenced_default(&self, scope: FileScope<'a>, comment: &Comment) -> Option<FieldDefault> {
        let reference = comment.default_text()?.strip_prefix("ref(")?.strip_suffix(')')?;
        let (package, name) = match reference.rsplit_once('.') {
            Some((path, name)) => (self.universe.package(path)?, name),
            None => (scope.package, reference),
        };
        let value = self.universe.constant(package, name, 0)?.value?;
        Some(FieldDefault { value: value.into(), when: None, with: None })
    }

    /// Converts a type expression. A struct written in place is given the name `anonymous`.
    fn ty(
        &mut self,
        scope: FileScope<'a>,
        expr: &'a TypeExpr,
        anonymous: &str,
        depth: usize,
    ) -> Type {
        let mut inner = |expr| Box::new(self.ty(scope, expr, anonymous, depth + 1));
        match expr {
            TypeExpr::Name(name) => self.named(scope, name, depth),
            TypeExpr::Pointer(target) => Type::Pointer(inner(target)),
            TypeExpr::Slice(element) => Type::List(inner(element)),
            TypeExpr::Map(key, value) => Type::Map(inner(key), inner(value)),
            TypeExpr::Interface => Type::Any,
            TypeExpr::Unsupported(what) => Type::Unsupported((*what).to_owned()),
            TypeExpr::Struct(at, fields) => {
                if self.seen.insert(anonymous.to_owned()) {
                    let fields = self.fields(scope, fields, anonymous, depth + 1);
                    let def = TypeDef { at: *at, fields, ..self.empty_definition(scope) };
                    self.types.insert(anonymous.to_owned(), def);
                }
                Type::Named(anonymous.to_owned())
            }
        }
    }

    fn named(&mut self, scope: FileScope<'a>, name: &Name, depth: usize) -> Type {
        let written =
            name.qualifier.as_ref().map_or(name.name.clone(), |q| format!("{q}.{}", name.name));
        let error =
            |message| Diagnostic::error(&scope.file.name, name.at, message).spanning(written.len());
        let failure = match self.universe.resolve(scope, name) {
            Some(Referent::Declared(home, decl)) if !decl.alias => {
                return Type::Named(self.request(home, decl));
            }
            Some(Referent::Declared(home, decl)) if depth.max(self.aliases) <= MAX_DEPTH => {
                self.aliases += 1;
                return self.ty(home, &decl.ty, &full_name(home, decl), depth + 1);
            }
            Some(Referent::Declared(..)) => error(format!(
                "alias {written} is defined as itself, or through more than {MAX_DEPTH} others"
            )),
            Some(Referent::Basic(ty)) => return ty,
            Some(Referent::Standard) => return Type::Any,
            Some(Referent::Missing { package }) => {
                let full = format!("{package}.{}", name.name);
                let fallback = self.fallback.get_or_insert_with(builtin::newest);
                if fallback.types.contains_key(&full) {
                    for (name, def) in fallback.reachable([full.as_str()]) {
                        let imported = || TypeDef { imported: true, ..def.clone() };
                        self.types.entry(name.to_owned()).or_insert_with(imported);
                    }
                    return Type::Named(full);
                }
                missing_package(error(String::new()), package)
            }
            None => error(format!("undefined type {written}")),
        };
        self.errors.push(failure);
        Type::Any
    }

    /// Gives each string type its constants: those of its own package and of the inputs.
    pub(super) fn attach_constants(&mut self) {
        let paths: Vec<_> = self.homes.union(self.inputs).copied().collect();
        for package in paths.into_iter().filter_map(|path| self.universe.package(path)) {
            self.attach_constants_of(package);
        }
    }

    fn attach_constants_of(&mut self, package: &'a Package) {
        let is_input = self.inputs.contains(package.path.as_str());
        for (file, decl) in
            package.files.iter().flat_map(|f| f.constants.iter().map(move |c| (f, c)))
        {
            let Some(constant) = self.universe.constant(package, &decl.name, 0) else { continue };
            let Some(ty) = constant.ty else { continue };
            let is_own = ty.rsplit_once('.').is_some_and(|(home, _)| home == package.path);
            let def = self.types.get_mut(&ty).filter(|def| def.underlying == Some(Type::String));
            let Some(def) = def.filter(|_| is_own || is_input) else { continue };
            if let Some(value) = constant.value {
                let mut tags = decl.comment.tags();
                set_file(&mut tags, &file.name, &def.file);
                def.constants.push(Constant { name: decl.name.clone(), value, tags });
            } else if def.tags.iter().any(|tag| tag.text.contains("+k8s:enum")) {
                let message =
                    format!("cannot work out the value of {}, a member of an enum", decl.name);
                let help = "write it as a string, or make the package that it comes from available";
                self.errors.push(Diagnostic::error(&file.name, decl.at, message).help(help));
            }
        }
    }
}

/// Records that the fields of `def` were written in `file`.
fn relocate(def: &mut TypeDef, file: &str) {
    def.fields.iter_mut().for_each(|field| set_file(&mut field.tags, file, &def.file));
}

fn set_file(tags: &mut [TagLine], file: &str, type_file: &str) {
    if file != type_file {
        tags.iter_mut()
            .filter(|tag| tag.file.is_none())
            .for_each(|tag| tag.file = Some(file.to_owned()));
    }
}

/// Applies the first word of a `protobuf` struct tag. Kubernetes' tags often say `bytes` of a
/// number, or `varint` of a string; its generated code goes by the Go type, and so does this.
fn with_encoding(ty: Type, encoding: &str) -> Type {
    match (ty, encoding) {
        (Type::Pointer(target), _) => Type::Pointer(Box::new(with_encoding(*target, encoding))),
        (Type::List(element), _) => Type::List(Box::new(with_encoding(*element, encoding))),
        (Type::Int32, "zigzag32") => Type::Sint32,
        (Type::Int64, "zigzag64") => Type::Sint64,
        (Type::Int32, "fixed32") => Type::Sfixed32,
        (Type::Int64, "fixed64") => Type::Sfixed64,
        (Type::Uint32, "fixed32") => Type::Fixed32,
        (Type::Uint64, "fixed64") => Type::Fixed64,
        (ty, _) => ty,
    }
}
