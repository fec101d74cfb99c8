//! The front door for servers: rules are checked once at start-up, then shared by every request.

mod builder;
mod error;
mod gates;
#[cfg(feature = "migration")]
mod migration_policy;
mod object;
mod typed;

use std::sync::Arc;

use dv_engine::{Lifecycle, Operation};

pub use builder::ValidatorBuilder;
pub use error::{Error, Violations};
pub use gates::Gates;
pub use object::Object;
#[cfg(feature = "migration")]
pub(crate) use typed::Findings;
pub use typed::TypeValidator;

use crate::pack::ir::Pack;
use crate::{Config, Diagnostic, Diagnostics, Rules};

/// Rules that are known to be complete: every tag compiles and every custom rule is there.
///
/// It is `Send + Sync`, and a clone shares everything.
#[derive(Clone, Debug)]
pub struct Validator(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    rules: Rules,
    config: Config,
    gates: Gates,
    enforce: Option<Lifecycle>,
}

impl Validator {
    /// A validator with no options and no custom rules.
    pub fn new(pack: Pack) -> Result<Self, Diagnostics> {
        Self::builder(pack).build()
    }

    /// Starts a validator that needs options, custom rules or another policy.
    pub fn builder(pack: Pack) -> ValidatorBuilder {
        ValidatorBuilder::new(pack)
    }

    /// The types and tags that it was built from.
    pub fn pack(&self) -> &Pack {
        self.0.rules.pack()
    }

    /// The tags that are misspelt or have no effect. They do not stop a validator from being built,
    /// so log them at start-up unless [`build_pack`](crate::build_pack) has refused them already.
    pub fn warnings(&self) -> Diagnostics {
        self.0.rules.diagnostics()
    }

    /// Compiles the rules of one type, such as `Depot`, `pkg.v1.Depot` or `apps/v1.Deployment`.
    ///
    /// This takes up to a few milliseconds, so do it at start-up and keep the result.
    pub fn for_type(&self, name: &str) -> Result<TypeValidator, Diagnostics> {
        self.for_subresource(name, "/")
    }

    /// Compiles the rules of a type as a client sends it, which leaves out those of
    /// [output-only](ValidatorBuilder::output_only) fields. The gRPC layer validates with these.
    pub fn for_request(&self, name: &str) -> Result<TypeValidator, Diagnostics> {
        self.compile(name, &Config { skip_output_only: true, ..self.0.config.clone() })
    }

    /// Compiles the rules of a type for writes to a subresource, such as `/status`.
    pub fn for_subresource(
        &self,
        name: &str,
        subresource: &str,
    ) -> Result<TypeValidator, Diagnostics> {
        let subresource = format!("/{}", subresource.trim_start_matches('/'));
        self.compile(name, &Config { subresource, ..self.0.config.clone() })
    }

    fn compile(&self, name: &str, config: &Config) -> Result<TypeValidator, Diagnostics> {
        let Shared { rules, gates, enforce, .. } = &*self.0;
        let name = rules.pack().find_type(name)?;
        let compile = |operation| {
            let config = Config { operation, ..config.clone() };
            let compiled = rules.compile(name, &config)?;
            let options = compiled.undefined_options.iter().map(|option| {
                Diagnostic::general(format!(
                    "{name} depends on the option `{option}`, which is not given"
                ))
                .help(format!("call `.option({option:?}, true)` or `false` on the builder"))
            });
            let customs = compiled
                .missing_customs
                .iter()
                .map(|name| builder::missing_custom(rules.pack(), name));
            Diagnostics::from(options.chain(customs).collect::<Vec<_>>()).into_result()?;
            Ok::<_, Diagnostics>(compiled.program)
        };
        let language = rules.pack().types[name].language;
        let programs = Arc::new(typed::Programs {
            create: compile(Operation::Create)?,
            update: compile(Operation::Update)?,
            enforce: enforce.unwrap_or(gates.least_mature_enforced(language)),
            #[cfg(feature = "migration")]
            migration: migration_policy::MigrationPolicy::new(
                name,
                &config.subresource,
                *gates,
                *enforce,
            ),
        });
        Ok(TypeValidator { programs, path_prefix: None })
    }
}
