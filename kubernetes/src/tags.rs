//! A type judged by its tags alone, exactly as upstream's generated code would judge it.
//!
//! This is all that there is for a user's own types. For a built-in kind it is a part of the
//! verdict, and its consequences are only those of the tags.

use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use dv_compiler::ir::{Language, TagLine};
use dv_compiler::{Compiled, Config, Families, Rules};
use dv_engine::{Operation, Program, View, Violation};

use crate::judgement::{Consequence, Judgement, Unreadable};
use crate::refusal::Refusal;
use crate::replay;
use crate::request::{Request, Submission};
use crate::settings::{Settings, SetupError};

/// `rest.BeforeUpdate` copies these from the old object, so a manifest need not repeat them.
const CARRIED_OVER: [&str; 5] =
    ["uid", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"];

/// The tags of one type. Each of its programs is compiled when it is first needed.
pub struct TaggedType {
    rules: Rules,
    settings: Arc<Settings>,
    name: String,
    language: Language,
    /// Its kind, if documents name it by one.
    kind: Option<String>,
    /// For creates. Updates differ in the operation alone.
    config: Config,
    programs: [OnceLock<Result<Program, SetupError>>; 2],
    has_tags: OnceLock<bool>,
}

impl TaggedType {
    pub(crate) fn new(
        (rules, settings): (&Rules, &Arc<Settings>),
        name: &str,
        families: Families,
        subresource: &str,
    ) -> Option<Self> {
        let kind = rules.kinds().iter().find(|kind| kind.ty == name).map(|it| it.kind.clone());
        let (subresource, options) = (subresource.to_owned(), settings.given_gates.clone());
        Some(Self {
            language: rules.language(name)?,
            rules: rules.clone(),
            settings: settings.clone(),
            name: name.to_owned(),
            kind,
            config: Config {
                subresource,
                options,
                defaults: true,
                families,
                max_violations: crate::MAX_VIOLATIONS,
                ..Config::default()
            },
            programs: Default::default(),
            has_tags: OnceLock::new(),
        })
    }

    /// The program for creates or for updates. It fails if the tags do.
    #[inline]
    pub fn program(&self, is_update: bool) -> Result<&Program, SetupError> {
        let compile = || {
            let operation = if is_update { Operation::Update } else { Operation::Create };
            let compiled =
                self.rules.compile(&self.name, &Config { operation, ..self.config.clone() });
            usable(&self.name, compiled)
        };
        self.programs[usize::from(is_update)].get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    /// Whether any tag can fail an object of the type, apart from those of its metadata.
    pub fn has_tags(&self) -> bool {
        let is_own = |line: &TagLine| line.text.starts_with("+k8s:") && !line.text.contains("-gen");
        *self.has_tags.get_or_init(|| {
            let types = self.rules.pack().reachable([&*self.name]).into_iter();
            let mut own =
                types.filter(|(name, _)| !name.starts_with("k8s.io/")).map(|(_, def)| def);
            own.any(|def| {
                def.tags.iter().chain(def.fields.iter().flat_map(|it| &it.tags)).any(is_own)
            })
        })
    }

    /// The programs that have been compiled so far.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().filter_map(|program| program.get()?.as_ref().ok())
    }

    /// Runs the tags on the object as it is given, and the other families that were asked for.
    #[inline]
    pub fn judge<'a>(
        &'a self,
        arena: &'a Bump,
        submission: Submission<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let Submission { request, new, old } = submission;
        let mut verdict =
            self.program(old.is_some())?.validate_in(arena, new, old).map_err(Unreadable::from)?;
        match (request, &self.kind) {
            _ if verdict.violations.is_empty() => {}
            (Request::Replay, Some(kind)) => {
                verdict.violations.retain(|it| !replay::is_unvalidated(it, kind))
            }
            (_, Some(_)) if old.is_some() => {
                verdict.violations.retain(|it| !is_carried_over(it, verdict.object.view()));
            }
            _ => {}
        }
        let mut judgement =
            Judgement::of(verdict, |it| self.settings.consequence(it, self.language));
        // No update skips these checks, so there is no need to ask.
        let metadata =
            judgement.objections.iter_mut().filter(|it| it.violation.rule.check == "metadata");
        metadata.for_each(|objection| objection.consequence = Consequence::Updates);
        Ok(judgement)
    }
}

/// The program, unless its tags are in error or depend on an option that nobody has given.
pub(crate) fn usable(
    type_name: &str,
    compiled: Result<Compiled, dv_compiler::Diagnostics>,
) -> Result<Program, SetupError> {
    let errors = |all: dv_compiler::Diagnostics| {
        all.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    };
    let Compiled { program, undefined_options, .. } =
        compiled.map_err(errors).map_err(SetupError)?;
    match undefined_options.first() {
        None => Ok(program),
        Some(name) => Err(SetupError(format!(
            "the rules of {type_name} depend on the option {name}; \
             pass --feature-gates {name}=true or {name}=false"
        ))),
    }
}

/// Whether a violation comes from a request's leaving out what the server would fill in.
fn is_carried_over(violation: &Violation, new: View<'_>) -> bool {
    replay::metadata_field(violation).filter(|name| CARRIED_OVER.contains(name)).is_some_and(
        |name| matches!(&*new.get("metadata").get(name).to_json(), "null" | "0" | "\"\""),
    )
}
