//! Conventions for `.proto` APIs, where tags are all the validation there is.

use super::finding::{Findings, Lint};
use super::{Chain, field_warning, find, name};
use crate::pack::ir::{FieldDef, Pack, Type, TypeDef};
use crate::{Diagnostic, Severity};

pub(super) fn check(pack: &Pack, owner: &TypeDef, findings: &mut Findings<'_>) {
    for finding in Chain::all(owner, &owner.tags).iter().filter_map(dated_prefix) {
        findings.add(Lint::Since, &owner.tags, finding);
    }
    for def in &owner.fields {
        let chains = Chain::all(owner, &def.tags);
        for finding in chains.iter().filter_map(dated_prefix) {
            findings.add(Lint::Since, &def.tags, finding);
        }
        FieldLinter { pack, owner, def, chains: &chains, findings }.check();
    }
}

/// The prefixes only acknowledge an unstable tag here, so they name no release.
fn dated_prefix(chain: &Chain<'_>) -> Option<Diagnostic> {
    let tag = &chain.tags[0];
    (matches!(name(tag), "alpha" | "beta") && tag.arg("since") != Some("0.0"))
        .then(|| chain.warning(tag, format!("`+{}` should have `since: \"0.0\"`", tag.name)))
}

/// Holds one field to the conventions.
struct FieldLinter<'a, 'f> {
    pack: &'a Pack,
    owner: &'a TypeDef,
    def: &'a FieldDef,
    chains: &'a [Chain<'a>],
    findings: &'a mut Findings<'f>,
}

impl FieldLinter<'_, '_> {
    fn check(&mut self) {
        if !self.def.oneof.is_empty() {
            return self.report(
                Lint::Oneof,
                "is in a oneof, which validation never enters",
                "use `optional` fields tagged `+k8s:unionMember`, which are the same on the wire",
            );
        }
        self.need(
            Lint::Presence,
            &[],
            &["required", "optional", "forbidden"],
            "does not say whether it may be unset",
            "add `+k8s:required` or `+k8s:optional`",
        );
        match &self.def.ty {
            Type::List(element) if **element == Type::Uint8 => {}
            Type::List(element) => {
                self.need(
                    Lint::Unbounded,
                    &[],
                    &["maxItems"],
                    "can have any number of items",
                    "add `+k8s:maxItems`",
                );
                self.need(
                    Lint::ListType,
                    &[],
                    &["listType"],
                    "has no list type",
                    "add `+k8s:listType=atomic`, `set` or `map`",
                );
                self.bounds(element, &["eachVal"], "has items that are ");
                self.list_keys(element);
            }
            Type::Map(key, value) => {
                self.need(
                    Lint::Unbounded,
                    &[],
                    &["maxProperties"],
                    "can have any number of entries",
                    "add `+k8s:maxProperties`",
                );
                self.bounds(key, &["eachKey"], "has keys that are ");
                self.bounds(value, &["eachVal"], "has values that are ");
            }
            ty => self.bounds(ty, &[], "is "),
        }
        self.union_member();
        let uses = |wanted| self.chains.iter().any(|chain| name(chain.innermost()) == wanted);
        let (custom, opaque) = (uses("customValidation"), uses("opaqueType"));
        if custom && !self.def.documented {
            self.report(
                Lint::UndocumentedCustom,
                "has a custom rule that nothing explains",
                "say in its comment what the rule checks",
            );
        }
        if opaque {
            self.advise(Lint::Opaque, "hides the rules of its type", "keep `+k8s:opaqueType` rare");
        }
    }

    fn has(&self, route: &[&str], names: &[&str]) -> bool {
        find(self.chains, route, names).is_some()
    }

    fn need(&mut self, lint: Lint, route: &[&str], names: &[&str], problem: &str, help: &str) {
        if !self.has(route, names) {
            self.report(lint, problem, help);
        }
    }

    fn report(&mut self, lint: Lint, problem: &str, help: &str) {
        let finding = field_warning(self.owner, self.def, problem).help(help);
        self.findings.add(lint, &self.def.tags, finding);
    }

    fn advise(&mut self, lint: Lint, problem: &str, help: &str) {
        let finding = field_warning(self.owner, self.def, problem).help(help);
        self.findings.add(lint, &self.def.tags, Diagnostic { severity: Severity::Note, ..finding });
    }

    fn bounds(&mut self, ty: &Type, route: &[&str], subject: &str) {
        let wrapper = route.first().map(|name| format!("+k8s:{name}=")).unwrap_or_default();
        let problem = format!("{subject}unbounded");
        match ty {
            Type::Pointer(inner) => self.bounds(inner, route, subject),
            Type::String => {
                let help = format!("add `{wrapper}+k8s:format` or `{wrapper}+k8s:maxLength`");
                self.need(
                    Lint::Unbounded,
                    route,
                    &["format", "maxLength", "maxBytes"],
                    &problem,
                    &help,
                );
            }
            Type::Bool if route.is_empty() => {
                self.advise(Lint::Bool, "is a bool", "an enum can grow a third state")
            }
            _ if is_integer(ty) && !self.has(route, &["minimum", "maximum"]) => {
                self.advise(
                    Lint::Unbounded,
                    &problem,
                    &format!("add `{wrapper}+k8s:minimum` or `{wrapper}+k8s:maximum`"),
                );
            }
            _ => {}
        }
    }

    fn list_keys(&mut self, element: &Type) {
        let element = if let Type::Pointer(inner) = element { inner } else { element };
        let Type::Named(item) = element else { return };
        let Some(item) = self.pack.types.get(item) else { return };
        let keys = self.chains.iter().map(Chain::innermost).filter(|tag| name(tag) == "listMapKey");
        for key in keys.filter_map(|key| item.fields.iter().find(|field| field.json == key.value()))
        {
            if find(&Chain::all(item, &key.tags), &[], &["required"]).is_none() {
                let finding = field_warning(
                    item,
                    key,
                    &format!("is a key of `{}`, but may be unset", self.def.json),
                );
                self.findings.add(Lint::ListKey, &key.tags, finding.help("add `+k8s:required`"));
            }
        }
    }

    fn union_member(&mut self) {
        let minimum = find(self.chains, &[], &["minimum"]).and_then(|tag| tag.value().parse().ok());
        let ty = &self.def.ty;
        let is_scalar = is_integer(ty) || matches!(ty, Type::Bool | Type::Float32 | Type::Float64);
        if is_scalar
            && minimum.is_none_or(|minimum: i64| minimum <= 0)
            && self.has(&[], &["unionMember", "zeroOrOneOfMember"])
        {
            self.report(
                Lint::UnionZero,
                "is a union member whose zero value counts as unset",
                "declare it with the `optional` keyword",
            );
        }
    }
}

fn is_integer(ty: &Type) -> bool {
    use Type::{
        Fixed32, Fixed64, Int32, Int64, Sfixed32, Sfixed64, Sint32, Sint64, Uint32, Uint64,
    };
    matches!(
        ty,
        Int32 | Int64 | Uint32 | Uint64 | Sint32 | Sint64 | Fixed32 | Fixed64 | Sfixed32 | Sfixed64
    )
}
