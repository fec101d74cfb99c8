//! Collects options and custom rules, and finds every mistake in them before the first request.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use dv_engine::Lifecycle;

use super::{Gates, Shared, Validator};
use crate::compile::custom::{Binder, binding_nothing};
use crate::compile::lower::Lowering;
use crate::pack::ir::Pack;
use crate::pack::resolve::{Member, Named, Ty};
use crate::pack::suggest::closest;
use crate::{Call, Config, Diagnostic, Diagnostics, Fields, Rules};

/// Configures a [`Validator`].
#[must_use]
pub struct ValidatorBuilder {
    pack: Pack,
    config: Config,
    gates: Gates,
    enforce: Option<Lifecycle>,
    customs: Vec<CustomRule>,
    /// Pairs of a type and a field, by the names that were given.
    output_only: Vec<(String, String)>,
}

/// A custom rule, with the names of its type and field as they were given.
struct CustomRule {
    ty: String,
    field: Option<String>,
    binder: Arc<Binder>,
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

    /// Implements the `+k8s:customValidation` on a type, with a rule that reads fields by name.
    pub fn custom_type(
        self,
        ty: &str,
        rule: impl Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        self.custom(ty, None, binding_nothing(Arc::new(rule)))
    }

    /// Implements the `+k8s:customValidation` on a field, which goes by its JSON, proto or Go name.
    pub fn custom_field(
        self,
        ty: &str,
        field: &str,
        rule: impl Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        self.custom(ty, Some(field), binding_nothing(Arc::new(rule)))
    }

    /// Implements the `+k8s:customValidation` on a type, with a rule that reads through handles.
    ///
    /// `bind` takes the handles and returns the rule. It is called by [`build`](Self::build), which
    /// fails on a wrong name or type, and again for each type that is compiled.
    ///
    /// ```
    /// # fn add(builder: dv_compiler::ValidatorBuilder) -> dv_compiler::ValidatorBuilder {
    /// builder.custom_type_with("Dock", |dock| {
    ///     let (opens, closes) = (dock.integer("opens"), dock.integer("closes"));
    ///     move |call| {
    ///         if call.new.read(closes) < call.new.read(opens) {
    ///             call.at(closes).invalid("is before opening");
    ///         }
    ///     }
    /// })
    /// # }
    /// ```
    pub fn custom_type_with<R>(
        self,
        ty: &str,
        bind: impl Fn(&mut Fields<'_>) -> R + Send + Sync + 'static,
    ) -> Self
    where
        R: Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    {
        self.custom(ty, None, Arc::new(move |fields| Arc::new(bind(fields))))
    }

    /// Implements the `+k8s:customValidation` on a field, as [`custom_type_with`](Self::custom_type_with)
    /// does on a type. `bind` gets the fields of its struct or, for a list or a map, of its elements.
    pub fn custom_field_with<R>(
        self,
        ty: &str,
        field: &str,
        bind: impl Fn(&mut Fields<'_>) -> R + Send + Sync + 'static,
    ) -> Self
    where
        R: Fn(&mut Call<'_, '_>) + Send + Sync + 'static,
    {
        self.custom(ty, Some(field), Arc::new(move |fields| Arc::new(bind(fields))))
    }

    fn custom(mut self, ty: &str, field: Option<&str>, binder: Arc<Binder>) -> Self {
        self.customs.push(CustomRule {
            ty: ty.to_owned(),
            field: field.map(str::to_owned),
            binder,
        });
        self
    }

    /// Checks the tags, that custom rules and `customValidation` tags match one to one, and that each
    /// handle fits its field.
    pub fn build(self) -> Result<Validator, Diagnostics> {
        let Self { mut pack, mut config, gates, enforce, customs, output_only } = self;
        let mut errors = Vec::new();
        for (ty, field) in output_only {
            errors.extend(mark_output_only(&mut pack, &ty, &field).err());
        }
        let rules = Rules::new(pack);
        let tagged = rules.custom_names()?;
        for rule in customs {
            errors.extend(
                rule.register(rules.pack(), &tagged, &mut config).err().into_iter().flatten(),
            );
        }
        let missing = tagged.iter().filter(|name| config.customs.find(name).is_none());
        errors.extend(missing.map(|name| missing_custom(rules.pack(), name)));
        Diagnostics::from(errors).into_result()?;
        Ok(Validator(Arc::new(Shared { rules, config, gates, enforce })))
    }
}

impl CustomRule {
    /// Adds the rule to `config`, where `tagged` holds the names that tags call for.
    fn register(
        self,
        pack: &Pack,
        tagged: &BTreeSet<String>,
        config: &mut Config,
    ) -> Result<(), Diagnostics> {
        let owner = find_type(pack, &self.ty)?;
        let owner_type = Ty::named(pack, owner);
        let (name, ty) = match self.field.map(|field| find_field(owner, &field)).transpose()? {
            Some(Member { def, .. }) => {
                (format!("{}.{}", owner.name, def.name), owner_type.resolve(&def.ty))
            }
            None => (owner.name.to_owned(), owner_type),
        };
        let shown = declared_name(pack, &name);
        if !tagged.contains(&name) {
            let error = Diagnostic::general(format!("the custom rule for {shown} would never run"));
            return Err(error
                .help("tag it with `+k8s:customValidation`, or remove the rule")
                .into());
        }
        if config.customs.has(&name) {
            let error = Diagnostic::general(format!("{shown} has two custom rules"));
            return Err(error.help("combine them").into());
        }
        config.customs.insert_binder(name, self.binder.clone());
        let errors = Lowering::new(ty, config, &ty.pack.options)
            .bind_custom(&*self.binder, ty)
            .err()
            .unwrap_or_default();
        let in_context = |error: Diagnostic| Diagnostic {
            message: format!("in the custom rule for {shown}: {}", error.message),
            ..error
        };
        Diagnostics::from(errors.into_iter().map(in_context).collect::<Vec<_>>())
            .into_result()
            .map(drop)
    }
}

impl fmt::Debug for ValidatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValidatorBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

fn mark_output_only(pack: &mut Pack, ty: &str, field: &str) -> Result<(), Diagnostic> {
    let member = find_field(find_type(pack, ty)?, field)?;
    let (owner, index) = (member.owner.name.to_owned(), member.index);
    pack.types.entry(owner).and_modify(|def| def.fields[index].output_only = true);
    Ok(())
}

fn find_type<'p>(pack: &'p Pack, name: &str) -> Result<Named<'p>, Diagnostic> {
    pack.find_type(name).map(|name| Named { name, def: &pack.types[name] })
}

/// The field that has this JSON, proto or Go name.
fn find_field<'p>(owner: Named<'p>, field: &str) -> Result<Member<'p>, Diagnostic> {
    let is_called = |Member { def, .. }: &Member<'_>| {
        !field.is_empty() && [&def.json, &def.json_alias, &def.name].iter().any(|own| *own == field)
    };
    owner.members().find(is_called).ok_or_else(|| Diagnostic {
        help: closest(field, owner.members().map(Member::json))
            .map(|similar| format!("did you mean `{similar}`?")),
        ..Diagnostic::general(format!("{} has no field `{field}`", owner.name))
    })
}

/// The name under which [`Customs`](crate::Customs) knows a type or a field, as its author would
/// write it. A field from `.proto` is known by its Go name, which its author has never seen.
fn declared_name(pack: &Pack, full_name: &str) -> String {
    let field = full_name.rsplit_once('.').filter(|_| !pack.types.contains_key(full_name));
    match field.and_then(|(ty, field)| find_field(Named::find(pack, ty)?, field).ok()) {
        Some(member) => format!("{}.{}", member.owner.name, member.declared_name()),
        None => full_name.to_owned(),
    }
}

pub(super) fn missing_custom(pack: &Pack, full_name: &str) -> Diagnostic {
    let name = declared_name(pack, full_name);
    Diagnostic::general(format!("{name} is tagged `+k8s:customValidation`, but has no custom rule"))
        .help("register one with `custom_type` or `custom_field`")
}
