//! The packages that have been read, and what the names in them refer to.
//!
//! A dependency is read only when a type or constant leads into it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use typed_arena::Arena;

use super::modules::Modules;
use super::package::{FileScope, Package};
use super::syntax::{Expr, MAX_DEPTH, Name, TypeDecl, TypeExpr};
use crate::Diagnostic;
use crate::pack::ir::{Type, TypeName};

/// The longest string constant that is evaluated. Each `+` can double the length.
const MAX_CONSTANT: usize = 1 << 20;

pub(super) struct Universe<'a> {
    pub(super) modules: Modules,
    arena: &'a Arena<Package>,
    packages: RefCell<HashMap<String, Option<&'a Package>>>,
    /// Packages outside any module, which an import can name only by its last elements.
    loose: Vec<&'a Package>,
    /// Evaluated constants by package and name; `None` also while one is being evaluated.
    constants: RefCell<HashMap<(&'a str, &'a str), Option<StringConstant>>>,
}

/// What a type's name refers to.
pub(super) enum Referent<'a> {
    Declared(FileScope<'a>, &'a TypeDecl),
    Basic(Type),
    /// A type from Go's standard library, which is never read.
    Standard,
    /// A type in a package that is not on this machine.
    Missing {
        package: &'a str,
    },
}

#[derive(Clone)]
pub(super) struct StringConstant {
    /// Its named type, unless it is a plain string.
    pub(super) ty: Option<TypeName>,
    /// Its text, or `None` if that comes from somewhere that cannot be read.
    pub(super) value: Option<String>,
}

impl<'a> Universe<'a> {
    pub(super) fn new(modules: Modules, arena: &'a Arena<Package>) -> Self {
        let (packages, constants) = Default::default();
        Self { modules, arena, packages, loose: Vec::new(), constants }
    }

    pub(super) fn insert(&mut self, package: Package) -> &'a Package {
        let package = &*self.arena.alloc(package);
        self.packages.get_mut().insert(package.path.clone(), Some(package));
        if !self.modules.owns(&package.path) {
            self.loose.push(package);
        }
        package
    }

    /// Reads these packages in parallel, ahead of their use.
    pub(super) fn preload(&self, paths: &[&str]) {
        let mut new: Vec<_> = paths.iter().copied().filter(|p| self.loaded(p).is_none()).collect();
        new.sort_unstable();
        new.dedup();
        let modules = &self.modules;
        let read = |path| Some(Package::read(path, &modules.find(path)?, Path::new(path)));
        let packages: Vec<_> = new.par_iter().map(|path| read(path)).collect();
        for (path, package) in new.into_iter().zip(packages) {
            let package = package.map(|package| &*self.arena.alloc(package));
            self.packages
                .borrow_mut()
                .insert(path.to_owned(), package.or_else(|| self.by_suffix(path)));
        }
    }

    fn loaded(&self, path: &str) -> Option<Option<&'a Package>> {
        self.packages.borrow().get(path).copied()
    }

    fn by_suffix(&self, import: &str) -> Option<&'a Package> {
        // Otherwise a local folder called `v1` would stand in for Kubernetes' own packages.
        if import.starts_with("k8s.io/") {
            return None;
        }
        let below_root = |p: &&&Package| {
            p.path.split_once('/').is_some_and(|(_, rest)| Path::new(import).ends_with(rest))
        };
        let candidates =
            self.loose.iter().filter(|p| below_root(p) || Path::new(import).ends_with(&p.path));
        candidates.max_by_key(|package| package.path.len()).copied()
    }

    pub(super) fn package(&self, path: &str) -> Option<&'a Package> {
        self.loaded(path).unwrap_or_else(|| {
            self.preload(&[path]);
            self.loaded(path).flatten()
        })
    }

    /// The problems met in any package that was read.
    pub(super) fn errors(&self) -> Vec<Diagnostic> {
        self.packages.borrow().values().flatten().flat_map(|p| p.errors.clone()).collect()
    }

    /// The folders of the packages that were read, and the manifests that led to them.
    pub(super) fn consulted(&self) -> Vec<PathBuf> {
        let packages = self.packages.borrow();
        let folders = packages.values().flatten().map(|package| &package.folder);
        folders.chain(&self.modules.manifests).cloned().collect()
    }

    /// The import path that `qualifier` stands for.
    fn import(&self, scope: FileScope<'a>, qualifier: &str) -> Option<&'a str> {
        let imports = || scope.file.imports.iter();
        let unnamed = || imports().filter(|import| import.alias.is_none());
        let found = imports()
            .find(|import| import.alias.as_deref() == Some(qualifier))
            .or_else(|| unnamed().find(|import| import.path.rsplit('/').next() == Some(qualifier)))
            .or_else(|| {
                unnamed().find(|i| self.package(&i.path).is_some_and(|p| p.name() == qualifier))
            });
        found.map(|import| import.path.as_str())
    }

    /// Looks `name` up with `find` in the packages that may declare it.
    fn lookup<T>(
        &self,
        scope: FileScope<'a>,
        name: &Name,
        find: impl Fn(&'a Package) -> Option<T>,
    ) -> Option<T> {
        if let Some(qualifier) = &name.qualifier {
            return find(self.package(self.import(scope, qualifier)?)?);
        }
        let dotted = scope.file.imports.iter().filter(|i| i.alias.as_deref() == Some("."));
        find(scope.package).or_else(|| dotted.filter_map(|i| self.package(&i.path)).find_map(&find))
    }

    pub(super) fn resolve(&self, scope: FileScope<'a>, name: &Name) -> Option<Referent<'a>> {
        if let Some((scope, decl)) = self.lookup(scope, name, |p| p.find_type(&name.name)) {
            return Some(Referent::Declared(scope, decl));
        }
        let Some(qualifier) = &name.qualifier else {
            return predeclared(&name.name).map(Referent::Basic);
        };
        let package = self.import(scope, qualifier)?;
        let is_standard = !package.split('/').next()?.contains('.');
        match self.package(package) {
            Some(_) => None,
            None if (package, &*name.name) == ("time", "Duration") => {
                Some(Referent::Basic(Type::Int64))
            }
            None if is_standard => Some(Referent::Standard),
            None => Some(Referent::Missing { package }),
        }
    }

    /// The full name of the defined type that `name` is, through any aliases.
    pub(super) fn type_name(
        &self,
        mut scope: FileScope<'a>,
        mut name: &'a Name,
    ) -> Option<TypeName> {
        for _ in 0..MAX_DEPTH {
            match self.resolve(scope, name)? {
                Referent::Declared(
                    home,
                    TypeDecl { alias: true, ty: TypeExpr::Name(target), .. },
                ) => {
                    (scope, name) = (home, target);
                }
                Referent::Declared(home, decl) => return Some(full_name(home, decl)),
                Referent::Missing { package } => return Some(format!("{package}.{}", name.name)),
                Referent::Basic(_) | Referent::Standard => break,
            }
        }
        None
    }

    /// The constant `name` of `package`, as a string.
    pub(super) fn constant(
        &self,
        package: &'a Package,
        name: &str,
        depth: usize,
    ) -> Option<StringConstant> {
        let (scope, decl) = package.find_constant(name)?;
        let key = (package.path.as_str(), decl.name.as_str());
        if let Some(known) = self.constants.borrow().get(&key) {
            return known.clone();
        }
        self.constants.borrow_mut().insert(key, None);
        let constant = self.evaluate(scope, &decl.value, depth);
        self.constants.borrow_mut().insert(key, Some(constant.clone()));
        Some(constant)
    }

    pub(super) fn evaluate(
        &self,
        scope: FileScope<'a>,
        expr: &'a Expr,
        depth: usize,
    ) -> StringConstant {
        let unknown = StringConstant { ty: None, value: None };
        let inner = |expr| self.evaluate(scope, expr, depth + 1);
        match expr {
            Expr::String(value) => StringConstant { ty: None, value: Some(value.clone()) },
            _ if depth > 2 * MAX_DEPTH => unknown,
            Expr::Name(name) => self
                .lookup(scope, name, |package| self.constant(package, &name.name, depth + 1))
                .unwrap_or(unknown),
            Expr::Convert(ty, value) => {
                StringConstant { ty: self.type_name(scope, ty), ..inner(value) }
            }
            Expr::Concat(left, right) => {
                let (left, right) = (inner(left), inner(right));
                let value = left.value.zip(right.value).map(|(left, right)| left + &right);
                let value = value.filter(|value| value.len() <= MAX_CONSTANT);
                StringConstant { ty: left.ty.or(right.ty), value }
            }
            Expr::Other => unknown,
        }
    }
}

pub(super) fn full_name(scope: FileScope<'_>, decl: &TypeDecl) -> TypeName {
    format!("{}.{}", scope.package.path, decl.name)
}

fn predeclared(name: &str) -> Option<Type> {
    Some(match name {
        "bool" => Type::Bool,
        "string" => Type::String,
        "int8" => Type::Int8,
        "int16" => Type::Int16,
        "int32" | "rune" => Type::Int32,
        "int64" | "int" => Type::Int64,
        "uint8" | "byte" => Type::Uint8,
        "uint16" => Type::Uint16,
        "uint32" => Type::Uint32,
        "uint64" | "uint" | "uintptr" => Type::Uint64,
        "float32" => Type::Float32,
        "float64" => Type::Float64,
        "any" | "error" => Type::Any,
        "complex64" | "complex128" => Type::Unsupported("complex number".to_owned()),
        _ => return None,
    })
}
