//! Collects options and custom rules, and finds every mistake in them before the first request.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use dv_engine::Lifecycle;

use super::{Gates, Shared, Validator};
use crate::custom::Function;
use crate::ir::Pack;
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
}

impl ValidatorBuilder {
    pub(super) fn new(pack: Pack) -> Self {
        let (config, gates, customs) = Default::default();
        Self { pack, config, gates, enforce: None, customs }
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
        let Self { pack, mut config, gates, enforce, customs } = self;
        let rules = Rules::new(pack);
        let tagged = rules.custom_names()?;
        let (mut errors, mut given) = (Vec::new(), BTreeSet::new());
        for (ty, field, rule) in customs {
            match full_name(rules.pack(), &ty, field.as_deref()) {
                Ok(name) if !tagged.contains(&name) => errors.push(
                    Diagnostic::general(format!("the custom rule for {name} would never run"))
                        .help("tag it with `+k8s:customValidation`, or remove the rule"),
                ),
                Ok(name) if !given.insert(name.clone()) => {
                    errors.push(
                        Diagnostic::general(format!("{name} has two custom rules"))
                            .help("combine them"),
                    );
                }
                Ok(name) => config.customs.insert(name, rule),
                Err(error) => errors.push(error),
            }
        }
        let missing = tagged.iter().filter(|name| config.customs.find(name).is_none());
        errors.extend(missing.map(|name| missing_custom(name)));
        Diagnostics::from(errors).into_result()?;
        Ok(Validator(Arc::new(Shared { rules, config, gates, enforce })))
    }
}

impl fmt::Debug for ValidatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValidatorBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

/// The name under which [`Customs`](crate::Customs) knows a type or field.
fn full_name(pack: &Pack, ty: &str, field: Option<&str>) -> Result<String, Diagnostic> {
    let ty = pack.find_type(ty)?;
    let (Some(name), fields) = (field, &pack.types[ty].fields) else { return Ok(ty.to_owned()) };
    match fields.iter().find(|field| field.json == name || field.name == name) {
        Some(field) => Ok(format!("{ty}.{}", field.name)),
        None => Err(Diagnostic {
            help: closest(name, fields.iter().map(|field| &field.json[..]))
                .map(|name| format!("did you mean `{name}`?")),
            ..Diagnostic::general(format!("{ty} has no field `{name}`"))
        }),
    }
}

pub(super) fn missing_custom(name: &str) -> Diagnostic {
    Diagnostic::general(format!("{name} is tagged `+k8s:customValidation`, but has no custom rule"))
        .help("register one with `custom_type` or `custom_field`")
}
