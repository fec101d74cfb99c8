//! A set of types and their tags, from which programs are compiled one kind at a time.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dv_engine::lowering::{BlockId, Names, is_same_name, step};
use dv_engine::{Fault, Operation, Program, RuleSource, ViolationKind};

use crate::compile::analysis::{near_tags, oversized};
use crate::compile::families::{list_keys, metadata};
use crate::compile::lower::{Analysis, Lowering, Reporting};
use crate::compile::outline::{self, Outline};
use crate::compile::tags::Layer;
use crate::pack::ir::{Kind, Language, Pack, Type};
use crate::pack::resolve::{Named, Ty};
use crate::{Customs, Diagnostic, Diagnostics};

/// Which families of rules a program runs. It decodes the whole object whichever are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Families {
    /// The `+k8s:` tags.
    pub tags: bool,
    /// apimachinery's checks of labels, annotations, owner references and finalizers.
    pub metadata: bool,
    /// Repeated keys under a plain `+listType` marker.
    pub list_keys: bool,
}

/// What a program is specialised to.
#[derive(Clone, Debug)]
pub struct Config {
    /// Create or update.
    pub operation: Operation,
    /// The path being written, such as `/status`; `/` for the object itself.
    pub subresource: String,
    /// Values for `ifEnabled` and `ifDisabled`, on top of the pack's defaults.
    pub options: BTreeMap<String, bool>,
    /// Unset fields read as their defaults, as they do once the API server has decoded them.
    pub defaults: bool,
    /// The rules of [output-only](crate::pack::ir::FieldDef::output_only) fields are left out.
    pub skip_output_only: bool,
    /// Fields whose own tags are left out, each as its type's full name and its name in JSON.
    pub ignored_fields: &'static [(&'static str, &'static str)],
    /// The families of rules to run.
    pub families: Families,
    /// The functions for `customValidation`.
    pub customs: Customs,
    /// How many violations of each lifecycle to keep for one object.
    pub max_violations: usize,
}

/// What upstream's generated code does: a create of the object itself, tags only, no defaults.
impl Default for Config {
    fn default() -> Self {
        Self {
            operation: Operation::Create,
            subresource: "/".into(),
            options: BTreeMap::new(),
            defaults: false,
            skip_output_only: false,
            ignored_fields: &[],
            families: Families { tags: true, metadata: false, list_keys: false },
            customs: Customs::default(),
            max_violations: Program::DEFAULT_LIMIT,
        }
    }
}

/// A program, and what it lacks.
#[derive(Debug)]
pub struct Compiled {
    /// The program.
    pub program: Program,
    /// The options that its rules name but nobody gave. Such a rule reports an Internal error.
    pub undefined_options: Vec<String>,
    /// The `customValidation` tags with no function. An object that reaches one is unchecked.
    pub missing_customs: Vec<String>,
}

/// Types and their tags. Making one is cheap: a kind's tags are read when it is compiled.
/// A clone shares the pack.
#[derive(Clone, Debug)]
pub struct Rules {
    /// Without its types, if those are `deferred`.
    heading: Arc<Pack>,
    deferred: Option<Arc<dyn DeferredTypes>>,
    /// The names of the pack's kinds.
    names: Arc<Names>,
    /// For the first kind of each name, the indices of all its versions.
    versions: Arc<[Vec<usize>]>,
}

/// The types of a pack, which are read only when they are needed. Reading all the types of a
/// Kubernetes release takes longer than the rest of checking one manifest.
pub(crate) trait DeferredTypes:
    std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe
{
    fn whole(&self) -> &Pack;

    /// A pack that has at least this type and those that it refers to.
    fn including(&self, type_name: &str) -> Cow<'_, Pack>;
}

impl Rules {
    /// The rules of a pack.
    pub fn new(pack: Pack) -> Self {
        Self::deferring(pack, None)
    }

    pub(crate) fn deferring(pack: Pack, deferred: Option<Arc<dyn DeferredTypes>>) -> Self {
        let names: Names = pack.kinds.iter().map(|kind| &kind.kind).collect();
        let mut versions = vec![Vec::new(); pack.kinds.len()];
        for (index, kind) in pack.kinds.iter().enumerate().rev() {
            versions[names.position(kind.kind.as_bytes()).unwrap_or(index)].push(index);
        }
        Self { heading: pack.into(), deferred, names: names.into(), versions: versions.into() }
    }

    /// The pack.
    pub fn pack(&self) -> &Pack {
        self.deferred.as_ref().map_or(&self.heading, |types| types.whole())
    }

    /// The pack, perhaps without its types. For a built-in release this is far quicker to get.
    pub fn heading(&self) -> &Pack {
        &self.heading
    }

    /// The pack's kinds.
    pub fn kinds(&self) -> &[Kind] {
        &self.heading.kinds
    }

    /// The language of the type with this full name, if it is defined.
    pub fn language(&self, type_name: &str) -> Option<Language> {
        let is_release_kind =
            self.deferred.is_some() && self.kinds().iter().any(|kind| kind.ty == type_name);
        if is_release_kind {
            Some(Language::Go)
        } else {
            Some(self.pack().types.get(type_name)?.language)
        }
    }

    /// The registration of an `apiVersion` and `kind`.
    #[inline]
    pub fn kind(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.kind_index(api_version.as_bytes(), kind.as_bytes())
            .map(|index| &self.heading.kinds[index])
    }

    /// Where that registration is among the pack's kinds.
    #[inline(always)]
    pub fn kind_index(&self, api_version: &[u8], kind: &[u8]) -> Option<usize> {
        let versions = &self.versions[self.names.position(kind)?];
        let version = |index: usize| self.heading.kinds[index].api_version.as_bytes();
        #[expect(
            clippy::manual_find,
            reason = "`find` is not inlined, and costs a small object 1%"
        )]
        for &index in versions {
            if is_same_name(version(index), api_version) {
                return Some(index);
            }
        }
        None
    }

    /// Every error and warning in the tags of the pack's roots, of what they hold, and of overlays.
    pub fn diagnostics(&self) -> Diagnostics {
        let (_, mut found) = self.analyse_all();
        found.extend(self.pack().warnings.iter().cloned());
        found.into()
    }

    /// What runs on each type that has rules, in running order, by full name.
    pub fn outline(&self) -> BTreeMap<&str, Outline<'_>> {
        outline::of(&self.analyse_all().0)
    }

    /// The functions that `customValidation` tags call for, unless some tag is in error.
    pub(crate) fn custom_names(&self) -> Result<BTreeSet<String>, Diagnostics> {
        let (layers, found) = self.analyse_all();
        Diagnostics::from(found).into_result()?;
        Ok(layers
            .into_iter()
            .flat_map(|layer| layer.types)
            .flat_map(|(_, rules)| rules.customs)
            .collect())
    }

    fn analyse_all(&self) -> ([Analysis<'_>; 2], Vec<Diagnostic>) {
        let roots = self.pack().types.iter().filter(|(_, def)| def.root).map(|(name, _)| &name[..]);
        let all: Vec<_> = self.pack().types.iter().map(|(name, def)| Named { name, def }).collect();
        let validated = reachable(self.pack(), roots);
        let (layers, mut found) = analyse(self.pack(), &validated, &all);
        found.extend(oversized(self.pack(), &validated));
        (layers, found)
    }

    /// Compiles the type with this full name.
    ///
    /// Of a kind that its package leaves out of validation, no tag runs but those of overlays.
    pub fn compile(&self, type_name: &str, config: &Config) -> Result<Compiled, Diagnostics> {
        let pack = self
            .deferred
            .as_ref()
            .map_or(Cow::Borrowed(&*self.heading), |it| it.including(type_name));
        let pack = &*pack;
        let named = Named::find(pack, type_name)
            .ok_or_else(|| Diagnostic::general(format!("type {type_name} is not defined")))?;
        let (root, types) = (Ty::named(pack, named), reachable(pack, [type_name]));
        let is_validated = named.def.root || !self.kinds().iter().any(|kind| kind.ty == type_name);
        // The built-in releases are tested to be free of errors, so there is no need to look for any.
        let is_sound = self.deferred.is_some();
        let tagged = &match config.families.tags {
            true if is_sound => near_tags(&types),
            true => types.clone(),
            false => Vec::new(),
        };
        let ([mut tags, overlays], mut found) =
            analyse(pack, if is_validated { tagged } else { &[] }, tagged);
        for &(owner, name) in config.ignored_fields {
            if let Some(rules) = tags.types.get_mut(owner) {
                rules.fields.retain(|(member, _)| member.json() != name);
            }
        }
        if !is_sound {
            found.extend(oversized(pack, &types));
        }
        Diagnostics::from(found).into_result()?;
        let mut lowering = Lowering::new(root, config, &self.heading.options);
        let mut passes = Vec::new();
        if serves(named, &config.subresource) {
            passes.extend(lowering.family(&tags));
        } else if tags.types.contains_key(type_name) {
            passes.extend(unserved(&mut lowering, named));
        }
        passes.extend(lowering.family(&overlays));
        if config.families.metadata {
            let check = metadata::lower(&mut lowering, root);
            passes.extend(lowering.graph.block(Vec::new(), check.into_iter().collect()));
        }
        if config.families.list_keys {
            passes.extend(lowering.family(&list_keys::analyse(pack, &types)));
        }
        Ok(lowering.finish(passes))
    }
}

/// The rules written in the source of `validated`, and those that overlays add to `all`.
fn analyse<'p>(
    pack: &'p Pack,
    validated: &[Named<'p>],
    all: &[Named<'p>],
) -> ([Analysis<'p>; 2], Vec<Diagnostic>) {
    let mut found = Vec::new();
    let source = Analysis::of_tags(pack, validated, Layer::Source, &mut found);
    let overlaid =
        if all.iter().flat_map(|named| named.lines()).any(|line| line.overlay) { all } else { &[] };
    ([source, Analysis::of_tags(pack, overlaid, Layer::Overlay, &mut found)], found)
}

fn reachable<'p, 'n>(pack: &'p Pack, names: impl IntoIterator<Item = &'n str>) -> Vec<Named<'p>> {
    pack.reachable(names).into_iter().map(|(name, def)| Named { name, def }).collect()
}

fn serves(named: Named<'_>, subresource: &str) -> bool {
    match &named.def.subresources[..] {
        [] => subresource == "/",
        served => served.iter().any(|served| served == subresource),
    }
}

/// Upstream's answer for a type that has rules, but not for the subresource being written.
fn unserved(lowering: &mut Lowering<'_>, named: Named<'_>) -> Option<BlockId> {
    let subresource = &lowering.config.subresource;
    // Lists and maps are registered by value.
    let by_value = matches!(named.def.underlying, Some(Type::List(_) | Type::Map(..)));
    let go_type = if by_value { "" } else { "*" }.to_owned() + &named.qualified();
    let detail = format!("no validation found for {go_type}, subresource: {subresource}");
    let (text, file) = ("+k8s:supportsSubresource".into(), named.def.file.clone());
    let source = RuleSource { check: "tag", text, file, line: named.def.at.0 }.into();
    let rule = lowering.rule(&Reporting { source, ..Reporting::default() });
    let report =
        step(move |cx, at| cx.report(rule, at, |_| Fault::new(ViolationKind::Internal, &detail)));
    lowering.graph.block(Vec::new(), vec![report])
}
