//! One kind and version, compiled for one sort of request: the server's steps, in its order.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock};

use bumpalo::Bump;
use dv_compiler::ir::Language;
use dv_compiler::{Config, Families, Rules};
use dv_engine::handle::Any;
use dv_engine::{Handle, Input, Lifecycle, Operation, Program, RuleSource, Value, Violation};

use crate::common::lifecycle;
use crate::judgement::{Consequence, Judgement, Objection, Unreadable};
use crate::kind::{Kind, Write};
use crate::language::{Binding, Build, Context, Defaults, Node, Rewrite, Rows, Scope, Statement};
use crate::settings::Settings;
use crate::{groups, unknown_fields};

/// The rule behind a fault that the server finds while it prepares an object.
static PREPARATION: LazyLock<Arc<RuleSource>> = LazyLock::new(|| {
    let text = "the server can fill in what it owns".into();
    Arc::new(RuleSource { check: "server", text, ..RuleSource::default() })
});

/// What the server is asked to do with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// To create it.
    Create,
    /// To replace an old object with it.
    Update,
    /// To replace an old object's status with its own.
    Status,
    /// To create a stored object again, as a restore does, and then to write its status back.
    Restore,
}

impl Request {
    pub(crate) const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Status, Self::Restore];

    pub(crate) fn is_update(self) -> bool {
        matches!(self, Self::Update | Self::Status)
    }
}

pub(crate) struct Plan {
    /// It decodes the kind, and runs its tags and the checks that all metadata gets.
    pub(crate) program: Program,
    pub(crate) steps: Steps,
    enforce: Lifecycle,
    is_strict: bool,
}

pub(crate) struct Steps {
    defaults: Defaults,
    prepare: Rewrite,
    rules: Rows,
    /// What the server demands of any new object, once the kind's own rules have passed it.
    fallback: Rows,
    checks_metadata: bool,
    /// For a restore: the status, and the rules for writing it back.
    status: Option<(Handle, Rows)>,
    warnings: Rows,
    /// The names that the tables use, if they were asked for.
    pub(crate) bindings: Vec<Binding>,
}

/// What a plan is for.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'s> {
    pub(crate) rules: &'s Rules,
    pub(crate) settings: &'s Settings,
    pub(crate) kind: &'static Kind,
    pub(crate) version: &'s str,
    pub(crate) type_name: &'s str,
}

impl Plan {
    pub(crate) fn new(
        subject: Subject<'_>,
        request: Request,
        notes_bindings: bool,
    ) -> Result<Self, String> {
        let Subject { rules, settings, kind, version, type_name } = subject;
        let write = match request {
            Request::Status => kind.status.ok_or(format!("{} has no /status", kind.name))?,
            _ => kind.write,
        };
        let config = Config {
            operation: if request.is_update() { Operation::Update } else { Operation::Create },
            subresource: if request == Request::Status { "/status" } else { "/" }.into(),
            options: settings.gates.clone(),
            defaults: true,
            families: Families { tags: true, metadata: true, list_keys: settings.gives_advice },
            ..Config::default()
        };
        let program =
            rules.compile(type_name, &config).map_err(|errors| errors.to_string())?.program;
        let root = program.root().message().ok_or(format!("{type_name} is no struct"))?;
        let (program, steps) = program.rebind(|messages| {
            let build = Build {
                settings,
                version,
                messages: RefCell::new(messages),
                is_update: Cell::new(request.is_update()),
                is_stored: request == Request::Restore,
                check: Cell::new("server"),
                checks_metadata: Cell::new(request.is_update()),
                bindings: notes_bindings.then(RefCell::default),
            };
            let steps = Steps::new(Scope::new(&build, root), kind, write);
            (build.messages.take(), steps)
        });
        let is_strict = settings.is_strict && request != Request::Restore;
        Ok(Self { program, steps, enforce: settings.enforced(Language::Go), is_strict })
    }

    /// Decodes an object, as the server does on its way in or out of the store.
    #[inline]
    fn read<'a>(
        &'a self,
        cx: &Context<'a>,
        input: Input<'a>,
    ) -> Result<(&'a Value<'a>, bool), Unreadable> {
        let arena = cx.reader.arena();
        let (value, has_unknown) = cx.reader.scan_noting_unknown(self.program.root(), input)?;
        let value = self.steps.defaults.apply(Node::root(cx, arena.alloc(value), &Value::Nil));
        match cx.faults.get() {
            0 => Ok((arena.alloc(value), has_unknown)),
            _ => Err(Unreadable::Unconvertible(cx.violations.take().swap_remove(0).into())),
        }
    }

    /// Judges a request. The flag says that a field was dropped because of its feature gate.
    #[inline]
    pub(crate) fn judge<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<(Judgement<'a>, bool), Unreadable> {
        let (steps, reader) = (&self.steps, self.program.reader(arena));
        let cx = &Context::new(reader);
        let (given, has_unknown) = self.read(cx, new)?;
        let old = old.map(|old| self.read(cx, old)).transpose().map_err(in_old_object)?;
        let old = old.map_or(&Value::Nil, |(old, _)| old);

        let prepared = steps.prepare.apply(Node::root(cx, given, old));
        let is_prepared = cx.faults.get() == 0;
        match is_prepared {
            true => steps.rules.run(&prepared),
            false => cx.attribute(0, &PREPARATION),
        }
        let is_clean = cx.faults.get() == 0;
        if is_clean {
            steps.fallback.run(&prepared);
        }
        let mut tagged = *prepared.value;
        if let Some((status, rules)) = &steps.status {
            rules.run(&Node::root(cx, given, given));
            tagged = reader.with(tagged, status, *status.scanned(given));
        }
        steps.warnings.run(&prepared);
        let mut verdict = self.program.run(reader, tagged, *old);

        let mut violations = cx.violations.take();
        let truncated = verdict.truncated || cx.faults.get() > violations.len();
        if !(is_clean || is_prepared && steps.checks_metadata) {
            verdict.violations.retain(|violation| violation.rule.check != "metadata");
        }
        if has_unknown && self.is_strict {
            violations.splice(..0, unknown_fields::find(reader, self.program.root(), new));
        }
        let objections = match violations.is_empty() && verdict.violations.is_empty() {
            true => Vec::new(),
            false => violations
                .into_iter()
                .chain(verdict.violations)
                .map(|it| weigh(it, self.enforce))
                .collect(),
        };
        verdict.unchecked.append(&mut cx.unchecked.take());
        let (unchecked, object) = (verdict.unchecked, reader.validated(*given));
        Ok((Judgement { objections, unchecked, truncated, object }, cx.has_dropped.get()))
    }

    pub(crate) fn explain(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        self.steps.rules.explain(&mut statements);
        statements
    }
}

impl Steps {
    fn new(root: Scope<'_>, kind: &'static Kind, write: Write) -> Self {
        let build = root.build;
        let defaults = Defaults::new(build, groups::defaults);
        let prepare = root.rewrite(|e| {
            if e.is_restore() {
                (kind.restore)(e);
            }
            lifecycle::prepare(e, kind.is_namespaced, write.prepare);
        });
        let rules = root.table(|t| {
            lifecycle::update_rules(t);
            t.group(write.rules);
        });
        let checks_metadata = build.checks_metadata.get();
        let fallback = root.table(|t| lifecycle::fallback_rules(t, checks_metadata));
        build.check.set("deprecation");
        let warnings = root.table(|t| t.when(build.settings.gives_advice, kind.warnings));
        build.check.set("server");
        let status = kind.status.filter(|_| build.is_stored).map(|status| {
            build.is_update.set(true);
            (root.bind::<Any>("status"), root.table(status.rules))
        });
        let bindings = build.bindings.as_ref().map(RefCell::take).unwrap_or_default();
        Self { defaults, prepare, rules, fallback, checks_metadata, status, warnings, bindings }
    }
}

/// What a violation means for the request that it was found in.
pub(crate) fn weigh(violation: Violation, enforce: Lifecycle) -> Objection {
    let consequence = match violation.rule.check {
        "list-key" => Consequence::Apply,
        "deprecation" => Consequence::None,
        _ if violation.is_enforced(enforce) => Consequence::Edits,
        _ => Consequence::None,
    };
    Objection { violation, consequence }
}

fn in_old_object(error: Unreadable) -> Unreadable {
    match error {
        Unreadable::Undecodable(error) => error.in_old_object().into(),
        other => other,
    }
}
