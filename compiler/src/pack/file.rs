//! The pack file, and how packs combine.
//!
//! A pack file is one JSON object with a line for each option, kind and type, so that a change to
//! the rules reads well in a diff. The same pack always gives the same bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Diagnostic;
use crate::pack::ir::{Kind, Pack, Position, Type, TypeDef};
use crate::pack::suggest::closest;

/// Raised whenever an older dv would misread a newer file.
const FORMAT: u32 = 1;

impl Pack {
    /// Reads a pack file's text.
    pub fn from_json(text: &str) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let malformed = |error: serde_json::Error| {
            let at = Position(error.line() as u32, error.column() as u32);
            Diagnostic::error("", at, format!("not a rule pack: {error}"))
        };
        let Header { format } = serde_json::from_str(text).map_err(malformed)?;
        if format != FORMAT {
            let message =
                format!("the pack has format {format}, and this dv reads format {FORMAT}");
            return Err(
                Diagnostic::general(message).help("build it again with `dv-audit rules build`")
            );
        }
        let pack: Self = serde_json::from_str(text).map_err(malformed)?;
        pack.check_names()
            .map_err(|cause| Diagnostic::general(format!("damaged pack: {cause}")))?;
        Ok(pack)
    }

    /// Writes a pack file's text.
    pub fn to_json(&self) -> String {
        fn json(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("the IR has only string keys")
        }
        fn members(map: &BTreeMap<String, impl Serialize>) -> String {
            let lines = map.iter().map(|(key, value)| format!("\n{}:{}", json(key), json(value)));
            lines.collect::<Vec<_>>().join(",")
        }
        let kinds: Vec<_> = self.kinds.iter().map(|kind| format!("\n{}", json(kind))).collect();
        format!(
            "{{\"format\":{FORMAT},\"release\":{},\n\"options\":{{{}}},\n\"locked\":{},\n\"methods\":{{{}}},\n\"kinds\":[{}],\n\"types\":{{{}}}}}\n",
            json(&self.release),
            members(&self.options),
            json(&self.locked),
            members(&self.methods),
            kinds.join(","),
            members(&self.types),
        )
    }

    /// Whether it holds this Kubernetes release or a later one.
    pub(crate) fn is_since(&self, release: &str) -> bool {
        self.release.as_deref().is_some_and(|own| (own.len(), own) >= (release.len(), release))
    }

    /// Adds the rules of `later`. A kind or type that it defines again replaces the earlier one,
    /// unless `later` has that type only because it imports it. If `later` holds a release, that
    /// takes the place of the earlier one.
    pub fn merge(&mut self, later: Self) {
        let is_release = later.release.is_some();
        if is_release {
            (self.release, self.locked) = (later.release, later.locked);
            self.kinds.retain(|kind| !kind.ty.starts_with("k8s.io/"));
        }
        self.options.extend(later.options);
        self.methods.extend(later.methods);
        self.warnings.extend(later.warnings);
        let kinds = std::mem::take(&mut self.kinds).into_iter().chain(later.kinds);
        let mut by_name = BTreeMap::new();
        for kind in kinds {
            let earlier = by_name.entry((kind.api_version.clone(), kind.kind.clone()));
            // Sources do not say which versions a release serves.
            earlier.and_modify(|old: &mut Kind| old.ty.clone_from(&kind.ty)).or_insert(kind);
        }
        self.kinds = by_name.into_values().collect();
        for (name, mut def) in later.types {
            match self.types.get(&name) {
                Some(_) if def.imported => continue,
                Some(earlier) if !is_release => inherit(&mut def, earlier),
                _ => {}
            }
            self.types.insert(name, def);
        }
    }

    /// The full name of the one type that ends in `name`, such as `Depot` or `apps/v1.Deployment`.
    ///
    /// Types from the user's own sources are preferred to Kubernetes' and to imported ones.
    pub fn find_type(&self, name: &str) -> Result<&str, Diagnostic> {
        if let Some((full, _)) = self.types.get_key_value(name) {
            return Ok(full);
        }
        let names = || self.types.keys().map(String::as_str);
        let ends_in_name =
            |full: &&str| full.strip_suffix(name).is_some_and(|r| r.ends_with(['.', '/']));
        let is_own = |full: &&str| !full.starts_with("k8s.io/") && !self.types[*full].imported;
        let mut found: Vec<_> = names().filter(ends_in_name).collect();
        if found.iter().any(is_own) {
            found.retain(is_own);
        }
        match found[..] {
            [only] => Ok(only),
            [] => {
                let parts = name.matches(['.', '/']).count();
                let similar = closest(
                    name,
                    names().map(|full| {
                        full.rmatch_indices(['.', '/'])
                            .nth(parts)
                            .map_or(full, |(at, _)| &full[at + 1..])
                    }),
                );
                let help = similar.map(|similar| format!("did you mean `{similar}`?"));
                Err(Diagnostic {
                    help,
                    ..Diagnostic::general(format!("no type is called `{name}`"))
                })
            }
            _ => Err(Diagnostic::general(format!("several types are called `{name}`"))
                .help(format!("choose one of {}", found.join(", ")))),
        }
    }

    /// The types called `names`, and all that they refer to.
    pub fn reachable<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> BTreeMap<&str, &TypeDef> {
        let mut found = BTreeMap::new();
        let mut pending: Vec<_> =
            names.into_iter().filter_map(|n| self.types.get_key_value(n)).collect();
        while let Some((name, def)) = pending.pop() {
            if found.insert(name.as_str(), def).is_none() {
                pending.extend(
                    references(def).into_iter().filter_map(|n| self.types.get_key_value(n)),
                );
            }
        }
        found
    }

    fn check_names(&self) -> Result<(), String> {
        let is_renaming = |def: &TypeDef| matches!(def.underlying, Some(Type::Named(_)));
        if let Some((name, _)) = self.types.iter().find(|(_, def)| is_renaming(def)) {
            return Err(format!("type {name} stands for another named type"));
        }
        let of_kinds =
            self.kinds.iter().map(|kind| &kind.ty).chain(self.methods.values()).map(String::as_str);
        let mut names = of_kinds.chain(self.types.values().flat_map(references));
        let undefined = names.find(|name| !self.types.contains_key(*name));
        undefined.map_or(Ok(()), |name| Err(format!("type {name} is used but not defined")))
    }
}

/// Keeps what a copy of `k8s.io/api` cannot say, because `k8s.io/kubernetes` decides it: whether
/// a type is validated, and its hand-written defaults.
fn inherit(def: &mut TypeDef, earlier: &TypeDef) {
    def.root |= earlier.root;
    let hand_written = earlier.fields.iter().filter(|old| {
        old.default.is_some() && !old.tags.iter().any(|tag| tag.text.starts_with("+default"))
    });
    for old in hand_written {
        if let Some(new) =
            def.fields.iter_mut().find(|new| (&new.name, &new.ty) == (&old.name, &old.ty))
        {
            new.default = new.default.take().or_else(|| old.default.clone());
        }
    }
}

/// The names of the types that `def` mentions.
pub(crate) fn references(def: &TypeDef) -> Vec<&str> {
    let mut pending: Vec<_> =
        def.fields.iter().map(|field| &field.ty).chain(&def.underlying).collect();
    let mut names = Vec::new();
    while let Some(ty) = pending.pop() {
        match ty {
            Type::Named(name) => names.push(name.as_str()),
            Type::Pointer(inner) | Type::List(inner) => pending.push(inner),
            Type::Map(key, value) => pending.extend([&**key, &**value]),
            _ => {}
        }
    }
    names
}
