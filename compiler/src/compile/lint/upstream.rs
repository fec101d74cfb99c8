//! The three rules of validation-gen's linter.

use ahash::AHashSet;
use dv_engine::Lifecycle;

use super::finding::{Findings, Lint};
use super::{Chain, field_warning, find, is_presence, name};
use crate::Diagnostic;
use crate::compile::analysis::with_holders;
use crate::compile::tags;
use crate::pack::ir::{Language, Pack, Type, TypeDef};
use crate::pack::resolve::Named;
use crate::pack::syntax::Tag;

pub(super) fn check(
    pack: &Pack,
    type_name: &str,
    def: &TypeDef,
    validated: &AHashSet<&str>,
    findings: &mut Findings<'_>,
) {
    let package = package_maturity(type_name, def.language);
    let mut check_chains = |lines, chains: &[Chain<'_>]| {
        for finding in chains.iter().filter_map(inner_prefix) {
            findings.add(Lint::PrefixOrder, lines, finding);
        }
        for finding in chains.iter().filter_map(|chain| immature_tag(chain, package)) {
            findings.add(Lint::Stability, lines, finding);
        }
    };
    check_chains(&def.tags, &Chain::all(def, &def.tags));
    let fields = def.fields.iter().filter(|field| field.oneof.is_empty());
    let fields: Vec<_> = fields.map(|field| (field, Chain::all(def, &field.tags))).collect();
    fields.iter().for_each(|(field, chains)| check_chains(&field.tags, chains));

    for (field, chains) in &fields {
        let is_struct = matches!(&field.ty, Type::Named(name)
            if pack.types.get(name).is_some_and(|def| def.underlying.is_none()));
        let has_presence = chains.iter().flat_map(|chain| &chain.tags).any(is_presence);
        let has_rules =
            validates(chains) || entered(&field.ty, chains).iter().any(|ty| validated.contains(ty));
        if has_rules && !is_struct && !has_presence {
            let finding =
                field_warning(def, field, "is validated, but does not say whether it may be unset");
            let help = "add `+k8s:optional`, `+k8s:required` or `+k8s:forbidden`";
            findings.add(Lint::Presence, &field.tags, finding.help(help));
        }
    }
}

fn prefix(tag: &Tag) -> Option<Lifecycle> {
    [Lifecycle::Alpha, Lifecycle::Beta].into_iter().find(|level| level.name() == name(tag))
}

fn inner_prefix(chain: &Chain<'_>) -> Option<Diagnostic> {
    let tag = chain.tags[1..].iter().find(|tag| prefix(tag).is_some())?;
    let finding = chain.warning(tag, format!("`+{}` must be the outermost tag", tag.name));
    Some(finding.help("move it to the start of the line"))
}

/// The maturity that the last element of the type's package promises.
fn package_maturity(type_name: &str, language: Language) -> Lifecycle {
    let package = type_name.rsplit_once('.').map_or("", |(package, _)| package);
    let last = match language {
        Language::Go => package.rsplit('/').next(),
        // A nested message's name holds its parents', which start with capitals.
        Language::Proto => package.rsplit('.').find(|part| !part.starts_with(char::is_uppercase)),
    };
    let mut levels = [Lifecycle::Alpha, Lifecycle::Beta].into_iter();
    levels.find(|level| last.is_some_and(|last| last.contains(level.name()))).unwrap_or_default()
}

fn immature_tag(chain: &Chain<'_>, package: Lifecycle) -> Option<Diagnostic> {
    let (mut context, rest) = match prefix(&chain.tags[0]) {
        Some(level) => (level, &chain.tags[1..]),
        None => (package, &chain.tags[..]),
    };
    if matches!(name(rest.first()?), "ifEnabled" | "ifDisabled") {
        context = context.min(Lifecycle::Beta);
    }
    let mut known = rest.iter().map_while(|tag| Some((tag, tags::find(&tag.name)?.stability)));
    let (tag, stability) = known.find(|&(_, stability)| stability < context)?;
    let (stability, context) = (stability.name(), context.name());
    let finding = chain.warning(
        tag,
        format!("`+{}` is {stability}, and cannot be part of a {context} rule", tag.name),
    );
    Some(finding.help(format!("start the line with `+k8s:{stability}(since: \"1.37\")=`")))
}

fn validates(chains: &[Chain<'_>]) -> bool {
    chains.iter().any(|chain| !matches!(name(chain.innermost()), "optional" | "opaqueType"))
}

/// The named types whose rules run on a value of type `ty` that has these tags.
fn entered<'p>(ty: &'p Type, chains: &[Chain<'_>]) -> Vec<&'p str> {
    fn named(ty: &Type) -> Option<&str> {
        match ty {
            Type::Named(name) => Some(name),
            Type::Pointer(inner) | Type::List(inner) => named(inner),
            _ => None,
        }
    }
    let open = |route: &[&str]| find(chains, route, &["opaqueType"]).is_none();
    let (key, value) = match ty {
        _ if !open(&[]) => (None, None),
        Type::Map(key, value) => (named(key), named(value)),
        Type::List(element) => (None, named(element)),
        _ => return named(ty).filter(|_| open(&["eachVal"])).into_iter().collect(),
    };
    key.filter(|_| open(&["eachKey"]))
        .into_iter()
        .chain(value.filter(|_| open(&["eachVal"])))
        .collect()
}

/// The types that have rules, or hold one that does. The rules of Kubernetes' types do not count
/// where those are only imported, since the author did not write them.
pub(super) fn validated_types(pack: &Pack) -> AHashSet<&str> {
    let (mut edges, mut with_rules) = (Vec::new(), Vec::new());
    for (type_name, def) in &pack.types {
        if def.imported && (Named { name: type_name, def }).is_kubernetes() {
            continue;
        }
        let mut own = Chain::all(def, &def.tags);
        if find(&own, &[], &["opaqueType"]).is_some() {
            continue;
        }
        own.retain(|chain| chain.innermost().value() != "atomic");
        let mut has_rules = validates(&own);
        let mut held = def.underlying.as_ref().map(|ty| entered(ty, &own)).unwrap_or_default();
        for field in def.fields.iter().filter(|field| field.oneof.is_empty()) {
            let chains = Chain::all(def, &field.tags);
            has_rules |= validates(&chains);
            held.extend(entered(&field.ty, &chains));
        }
        edges.extend(held.into_iter().map(|held| (type_name.as_str(), held)));
        with_rules.extend(has_rules.then_some(type_name.as_str()));
    }
    with_holders(with_rules, edges)
}
