//! Collects options and custom rules, and finds every mistake in them before the first request.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use dv_engine::Lifecycle;

use super::{Gates, Shared, Validator};
use crate::custom::Function;
use crate::ir::Pack;
use crate::resolve::{Member, Named};
use crate::suggest::closest;
use crate::{Call, Config, Diagnostic, Diagnostics, Rules};

/// Configures a [`Validator`].
#[must_use]
pub struct ValidatorBuilder {
    pack: Pack,
    config: Config,
    gates: Gates,
    enforce: Option<Lifecycle>,
    /// By the names of the type and field as they were given.
    customs: Vec<(String, Option<String>, Arc<Function>)>,
    output_only: Vec<(String, String)>,
}

impl ValidatorBuilder {
    pub(super) fn new(pack: Pack) -> Self {
        let (config, gates, customs, output_only) = Default::default();
        Self { pack, config, gates, enforce: None, customs, output_only }
    }

    /// Sets an option for `ifEnabled` and `ifDisabled`, or one of the [`Gates`].
    pub fn option(mut self, name: &str, value: bool) -> Self {
        self.gates.set(name, value);
        self.config.options.insert(name.to_owned(), value);
        self
    }

    /// Sets the least mature rules that reject a request, in place of [what the gates say](Gates::least_mature_enforced).
    pub fn enforce(mut self, least_mature: Lifecycle) -> Self {
        self.enforce = Some(least_mature);
        self
    }

    /// Has unset fields read as their defaults. Like upstream's generated code, a validator otherwise
    /// assumes that defaulting has already run.
    pub fn apply_defaults(mut self) -> Self {
        self.config.defaults = true;
        self
    }

    /// Keeps at most this many violations of each lifecycle for one object. The default is 1,000.
    pub fn max_violations(mut self, limit: usize) -> Self {
        self.config.max_violations = limit;
        self
    }

    /// Marks a field as one that the server sets, as `(google.api.field_behavior) = OUTPUT_ONLY` does.
    ///
    /// The gRPC layer and [`Validator::for_request`] then run no rule on it, so a handler must clear
    /// or overwrite what the client sent. [`Validator::for_type`] still runs them all.
    pub fn output_only(mut self, ty: &str, field: &str) -> Self {
        self.output_only.push((ty.to_owned(), field.to_owned()));
        self
    }

    /// Implements the `+k8s:customValidation` on a type.
    pub fn custom_type(
        mut self,
        ty: &str,
        rule: impl Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        self.customs.push((ty.to_owned(), None, Arc::new(rule)));
        self
    }

    /// Implements the `+k8s:customValidation` on a field, which goes by its JSON, proto or Go name.
    pub fn custom_field(
        mut self,
        ty: &str,
        field: &str,
        rule: impl Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        self.customs.push((ty.to_owned(), Some(field.to_owned()), Arc::new(rule)));
        self
    }

    /// Checks the tags, and that custom rules and `customValidation` tags match one to one.
    pub fn build(self) -> Result<Validator, Diagnostics> {
        let Self { mut pack, mut config, gates, enforce, customs, output_only } = self;
        let (mut errors, mut given) = (Vec::new(), BTreeSet::new());
        for (ty, field) in output_only {
            errors.extend(mark_output_only(&mut pack, &ty, &field).err());
        }
        let rules = Rules::new(pack);
        let tagged = rules.custom_names()?;
        let shown = |key: &str| declared_name(rules.pack(), key);
        for (ty, field, rule) in customs {
            match full_name(rules.pack(), &ty, field.as_deref()) {
                Ok(name) if !tagged.contains(&name) => errors.push(
                    Diagnostic::general(format!(
                        "the custom rule for {} would never run",
                        shown(&name)
                    ))
                    .help("tag it with `+k8s:customValidation`, or remove the rule"),
                ),
                Ok(name) if !given.insert(name.clone()) => {
                    errors.push(
                        Diagnostic::general(format!("{} has two custom rules", shown(&name)))
                            .help("combine them"),
                    );
                }
                Ok(name) => config.customs.insert(name, rule),
                Err(error) => errors.push(error),
            }
        }
        let missing = tagged.iter().filter(|name| config.customs.find(name).is_none());
        errors.extend(missing.map(|name| missing_custom(rules.pack(), name)));
        Diagnostics::from(errors).into_result()?;
        Ok(Validator(Arc::new(Shared { rules, config, gates, enforce })))
    }
}

impl fmt::Debug for ValidatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValidatorBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

fn mark_output_only(pack: &mut Pack, ty: &str, field: &str) -> Result<(), Diagnostic> {
    let member = find_field(pack, ty, field)?;
    let (owner, index) = (member.owner.name.to_owned(), member.index);
    pack.types.entry(owner).and_modify(|def| def.fields[index].output_only = true);
    Ok(())
}

/// The name under which [`Customs`](crate::Customs) knows a type or field.
fn full_name(pack: &Pack, ty: &str, field: Option<&str>) -> Result<String, Diagnostic> {
    let Some(field) = field else { return pack.find_type(ty).map(str::to_owned) };
    find_field(pack, ty, field).map(|member| format!("{}.{}", member.owner.name, member.def.name))
}

/// The field that has this JSON, proto or Go name.
fn find_field<'p>(pack: &'p Pack, ty: &str, field: &str) -> Result<Member<'p>, Diagnostic> {
    let name = pack.find_type(ty)?;
    let owner = Named { name, def: &pack.types[name] };
    let is_called = |Member { def, .. }: &Member<'_>| {
        !field.is_empty() && [&def.json, &def.json_alias, &def.name].iter().any(|own| *own == field)
    };
    owner.members().find(is_called).ok_or_else(|| Diagnostic {
        help: closest(field, owner.members().map(Member::json))
            .map(|similar| format!("did you mean `{similar}`?")),
        ..Diagnostic::general(format!("{name} has no field `{field}`"))
    })
}

/// A [`full_name`] as its author would write it, which for `.proto` is without Go's field name.
fn declared_name(pack: &Pack, full_name: &str) -> String {
    let field = full_name.rsplit_once('.').filter(|_| !pack.types.contains_key(full_name));
    match field.and_then(|(ty, field)| find_field(pack, ty, field).ok()) {
        Some(member) => format!("{}.{}", member.owner.name, member.declared_name()),
        None => full_name.to_owned(),
    }
}

pub(super) fn missing_custom(pack: &Pack, full_name: &str) -> Diagnostic {
    let name = declared_name(pack, full_name);
    Diagnostic::general(format!("{name} is tagged `+k8s:customValidation`, but has no custom rule"))
        .help("register one with `custom_type` or `custom_field`")
}
