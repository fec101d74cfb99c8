//! One kind and version, compiled for one sort of request: the server's steps, in its order.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock};

use bumpalo::Bump;
use dv_compiler::ir::Language;
use dv_compiler::{Config, Families, Rules};
use dv_engine::handle::Any;
use dv_engine::{
    Handle, Input, Operation, Program, Reader, RuleSource, Value, Verdict, Violation, ViolationKind,
};

use crate::common::lifecycle;
use crate::judgement::{Judgement, Objection, Unreadable};
use crate::kind::{Kind, Write};
use crate::language::{Build, ByType, Context, NameWatcher, Node, Rewrite, Rows, Scope, Table};
use crate::request::Request;
use crate::settings::{Settings, SetupError};
use crate::{groups, long_quantities, lost_fields, tags, unknown_fields};

/// The rule behind a fault that the server finds while it prepares an object.
static PREPARATION: LazyLock<Arc<RuleSource>> = LazyLock::new(|| {
    let text = "the server can fill in what it owns".into();
    Arc::new(RuleSource { check: "server", text, ..RuleSource::default() })
});

/// The server rewrites these before it validates, and drops them if they are malformed.
const MANAGED_FIELDS: (&str, &str) =
    ("k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta", "managedFields");

pub(crate) struct Plan {
    /// It decodes the kind, and runs its tags and the checks that all metadata gets.
    pub(crate) program: Program,
    steps: Steps,
    settings: Arc<Settings>,
    is_strict: bool,
    is_stored: bool,
}

struct Steps {
    defaults: ByType,
    prepare: Rewrite,
    rules: Rows,
    rule_count: usize,
    /// What the server demands of any new object, once the kind's own rules have passed it.
    fallback: (Handle, Rows),
    checks_metadata: bool,
    stops_at_metadata: bool,
    /// One of the steps from here on has something to do.
    has_extras: bool,
    consumed: Option<Rewrite>,
    /// For a restore: the status, and the rules for writing it back.
    status: Option<(Handle, Rows)>,
    warnings: Rows,
    /// For a stored object: reports the fields that the release does not have.
    lost: ByType,
}

/// What a plan is for.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'s> {
    pub(crate) rules: &'s Rules,
    pub(crate) settings: &'s Arc<Settings>,
    pub(crate) kind: &'static Kind,
    pub(crate) version: &'s str,
    pub(crate) type_name: &'s str,
}

/// A judgement, and what decides whether more must be asked.
pub(crate) struct Outcome<'a> {
    /// Most objects have none, and are spared the moving of an empty one.
    pub(crate) flaws: Option<Box<Judgement<'a>>>,
    reader: Reader<'a>,
    new: &'a Value<'a>,
    pub(crate) old: &'a Value<'a>,
    /// See [`Context::may_hide_faults`].
    pub(crate) may_hide_faults: bool,
    /// One of the two objects has members that are no fields.
    has_unknown: bool,
}

impl<'a> Outcome<'a> {
    /// Whether the JSON of both objects is sure to have this `apiVersion` and `kind`.
    pub(crate) fn confirms(&self, [api_version, kind]: [&[u8]; 2]) -> bool {
        let is_named = |object: &Value<'a>| {
            let text = |field| self.reader.view(*object).get(field).as_bytes();
            text("apiVersion") == Some(api_version) && text("kind") == Some(kind)
        };
        // In another case of letters, a member is no field, and still names the type.
        !self.has_unknown && is_named(self.new) && (self.old.is_nil() || is_named(self.old))
    }
    #[inline(always)]
    pub(crate) fn judgement(self) -> Judgement<'a> {
        self.flaws.map_or_else(|| Judgement::of_valid(self.reader.validated(*self.new)), |it| *it)
    }
}

impl Plan {
    /// `inspect` is shown the kind's table once that is complete.
    pub(crate) fn new(
        subject: Subject<'_>,
        request: Request,
        watcher: NameWatcher<'_>,
        inspect: impl FnOnce(&Table<'_>),
    ) -> Result<Self, SetupError> {
        let Subject { rules, settings, kind, version, type_name } = subject;
        let write = kind.status.filter(|_| request == Request::Status).unwrap_or(kind.write);
        // A server runs a type's tags on `/status` only once the type says that it has one.
        let has_status =
            |it: &dv_compiler::ir::TypeDef| it.subresources.iter().any(|it| it == "/status");
        let tags =
            request != Request::Status || rules.pack().types.get(type_name).is_some_and(has_status);
        let config = Config {
            operation: if request.is_update() { Operation::Update } else { Operation::Create },
            subresource: if request == Request::Status { "/status" } else { "/" }.into(),
            options: settings.given_gates.clone(),
            defaults: true,
            ignored_fields: &[MANAGED_FIELDS],
            families: Families { tags, metadata: true, list_keys: settings.gives_advice },
            max_violations: crate::MAX_VIOLATIONS,
            ..Config::default()
        };
        let program = tags::usable(type_name, rules.compile(type_name, &config))?;
        let root = program.root().message();
        let root = root.ok_or_else(|| SetupError(format!("{type_name} is no struct")))?;
        let (program, steps) = program.rebind(|messages| {
            let build = Build {
                settings,
                version,
                messages: RefCell::new(messages),
                marks: RefCell::default(),
                is_update: Cell::new(request.is_update()),
                is_stored: matches!(request, Request::Stored | Request::Backup),
                check: Cell::new("server"),
                checks_metadata: Cell::new(request.is_update()),
                restricts_name: Cell::new(false),
                stops_at_metadata: Cell::new(false),
                watcher,
            };
            let steps = Steps::new(Scope::new(&build, root), kind, write, request, inspect);
            (build.messages.take(), steps)
        });
        let is_strict = settings.is_strict && request.is_from_a_client();
        Ok(Self {
            program,
            steps,
            settings: settings.clone(),
            is_strict,
            is_stored: request == Request::Stored,
        })
    }

    /// Decodes an object, as the server does on its way in or out of the store.
    #[inline(always)]
    fn read<'a>(
        &'a self,
        cx: &Context<'a>,
        input: Input<'a>,
    ) -> Result<(&'a Value<'a>, bool), Unreadable> {
        let (value, has_unknown) = cx.reader.scan_noting_unknown(self.program.root(), input)?;
        if long_quantities::are_in(cx.reader, value) {
            cx.lose_digits();
        }
        let value = self.steps.defaults.apply(cx, value);
        match cx.faults.get() {
            0 => Ok((value, has_unknown)),
            _ => Err(Unreadable::Unconvertible(cx.findings().violations.swap_remove(0).into())),
        }
    }

    #[inline(always)]
    pub(crate) fn judge<'a>(
        &'a self,
        arena: &'a Bump,
        new: Input<'a>,
        old: Option<Input<'a>>,
    ) -> Result<Outcome<'a>, Unreadable> {
        let cx = &Context::new(self.program.reader(arena), matches!(new, Input::Json(_)));
        let (given, has_unknown) = self.read(cx, new)?;
        let (old, had_unknown) = match old {
            Some(old) => self.read(cx, old).map_err(in_old_object)?,
            None => (&Value::Nil, false),
        };
        let mut outcome = self.run(cx, given, old);
        outcome.has_unknown = has_unknown || had_unknown;
        if has_unknown && (self.is_strict || self.is_stored) {
            let valid = || Judgement::of_valid(cx.reader.validated(*given)).into();
            self.add_unknown_fields(outcome.flaws.get_or_insert_with(valid), cx, new);
        }
        Ok(outcome)
    }

    #[cold]
    fn add_unknown_fields<'a>(
        &'a self,
        judgement: &mut Judgement<'a>,
        cx: &Context<'a>,
        new: Input<'a>,
    ) {
        let found = unknown_fields::find(cx.reader, self.program.root(), new).into_iter();
        let violations = found.filter_map(|field| match self.is_stored {
            true => field.holds_something.then(|| lost_fields::violation(field.path)),
            false => Some(field.violation()),
        });
        let weigh = |violation| Objection {
            consequence: self.settings.consequence(&violation, Language::Go),
            violation,
        };
        judgement.objections.splice(..0, violations.map(weigh));
    }

    /// Judges an update that leaves the object as it is, as one that adds a label does.
    pub(crate) fn judge_unchanged<'a>(
        &'a self,
        arena: &'a Bump,
        object: Input<'a>,
    ) -> Result<Judgement<'a>, Unreadable> {
        let cx = &Context::new(self.program.reader(arena), matches!(object, Input::Json(_)));
        let (object, _) = self.read(cx, object)?;
        Ok(self.run(cx, object, object).judgement())
    }

    #[inline(always)]
    fn run<'a>(
        &'a self,
        cx: &Context<'a>,
        given: &'a Value<'a>,
        old: &'a Value<'a>,
    ) -> Outcome<'a> {
        let (steps, reader) = (&self.steps, cx.reader);
        let (new, edited_old) = steps.prepare.apply_to_root(cx, (given, old));
        let prepared = Node::root(cx, new, edited_old);
        let is_prepared = cx.faults.get() == 0;
        match is_prepared {
            true => steps.rules.run(&prepared),
            false => cx.attribute(0, &PREPARATION),
        }
        let is_clean = cx.faults.get() == 0;

        let tagged = if steps.has_extras { self.run_extras(given, &prepared) } else { new };
        let mut verdict = self.program.objections(reader, tagged, old);
        let mut has_stopped_at_metadata = false;
        if let Some(Verdict { violations, .. }) = verdict.as_deref_mut() {
            violations.retain(|_| is_prepared);
            has_stopped_at_metadata =
                steps.checks_metadata && violations.iter().any(|it| it.rule.check == "metadata");
        }
        if is_clean && !has_stopped_at_metadata {
            let (metadata, rules) = &steps.fallback;
            rules.run_at(&prepared, metadata);
        }
        let flaws = match verdict {
            None if cx.is_clean() => None,
            _ => Some(self.gather(cx, given, verdict, is_clean || steps.checks_metadata)),
        };
        let may_hide_faults = cx.may_hide_faults.get();
        Outcome { flaws, reader, new: given, old, may_hide_faults, has_unknown: false }
    }

    /// Takes the steps that few plans of a server have, and gives the object that the tags see.
    #[inline(never)]
    fn run_extras<'a>(&self, given: &'a Value<'a>, prepared: &Node<'_, 'a>) -> &'a Value<'a> {
        let (steps, cx, mut tagged) = (&self.steps, prepared.cx, prepared.value);
        if let Some(consumed) = &steps.consumed {
            tagged = consumed.apply_to_root(cx, (tagged, prepared.old_value)).0;
        }
        if let Some((status, rules)) = &steps.status {
            rules.run(&Node::root(cx, given, given));
            tagged =
                cx.reader.arena().alloc(cx.reader.with(*tagged, status, *status.scanned(given)));
        }
        steps.warnings.run(prepared);
        steps.lost.apply(cx, given);
        tagged
    }

    /// Puts together what the tables and the program have found.
    #[cold]
    fn gather<'a>(
        &self,
        cx: &Context<'a>,
        given: &Value<'a>,
        verdict: Option<Box<Verdict<'a>>>,
        reaches_metadata: bool,
    ) -> Box<Judgement<'a>> {
        let object = cx.reader.validated(*given);
        let mut verdict = verdict.map_or(Verdict::of_valid(object), |it| Verdict { object, ..*it });
        if self.settings.minor < 37 {
            // These releases call a blank field of an owner reference invalid.
            let of_metadata =
                verdict.violations.iter_mut().filter(|it| it.rule.check == "metadata");
            of_metadata
                .filter(|it| it.kind == ViolationKind::Required)
                .for_each(|it| it.kind = ViolationKind::Invalid);
        }

        if cx.faults.get() > 0 && !cx.findings().has_lost_digits {
            let mut violations = std::mem::take(&mut cx.findings().violations);
            verdict.truncated |= cx.faults.get() > violations.len();
            // The server checks some things twice, and a stored object meets two requests.
            let mut seen = ahash::AHashSet::with_capacity(violations.len());
            let is_first = |it| seen.insert(sameness(it));
            let mut is_first = Vec::from_iter(violations.iter().map(is_first)).into_iter();
            violations.retain(|_| is_first.next() == Some(true));
            let ends_the_rules = |it: &Violation| {
                it.rule.check == "metadata" && !it.field.starts_with("metadata.finalizers")
            };
            if self.steps.stops_at_metadata && verdict.violations.iter().any(ends_the_rules) {
                violations.retain(|it| it.field.starts_with("metadata"));
            }
            let is_reached = |it: &Violation| reaches_metadata || it.rule.check != "metadata";
            violations.extend(verdict.violations.drain(..).filter(is_reached));
            verdict.violations = violations;
        }
        verdict.unchecked.append(&mut cx.findings().unchecked);
        Judgement::of(verdict, |it| self.settings.consequence(it, Language::Go)).into()
    }

    pub(crate) fn rule_count(&self) -> usize {
        self.steps.rule_count
    }
}

impl Steps {
    fn new(
        root: Scope<'_>,
        kind: &'static Kind,
        write: Write,
        request: Request,
        inspect: impl FnOnce(&Table<'_>),
    ) -> Self {
        let build = root.build;
        let prepare = root.rewrite(|e| {
            if request == Request::Backup {
                e.clear("status");
                e.clear("metadata.{generateName,generation,ownerReferences}");
            }
            if e.is_restore() {
                (kind.restore)(e);
            }
            lifecycle::prepare(e, kind.is_namespaced, write.prepare);
        });
        // A status that is cleared can only fail to decode. A stored one has rules of its own.
        let unread = prepare.always_clears("status").filter(|_| request != Request::Stored);
        let defaults = ByType::new(build, unread, |type_name, e| {
            groups::defaults(type_name).into_iter().for_each(|state| state(e));
            e.take_defaults_from_pack();
        });
        let lost = match request {
            Request::Stored => lost_fields::sweep(build, &format!("1.{}", build.settings.minor)),
            _ => ByType::default(),
        };
        let mut rule_count = 0;
        let rules = root.table(|t| {
            lifecycle::update_rules(t);
            t.group(write.rules);
            rule_count = t.rule_count();
            inspect(t);
        });
        let (checks_metadata, stops_at_metadata) =
            (build.checks_metadata.get(), build.stops_at_metadata.get());
        let fallback =
            (root.handle("metadata"), root.scope("metadata").table(lifecycle::fallback_rules));
        build.check.set("deprecation");
        let warnings = root.table(|t| {
            t.when(
                build.settings.gives_advice
                    && request != Request::Replay
                    && request != Request::Status,
                kind.warnings,
            )
        });
        build.check.set("server");
        let status = kind.status.filter(|_| request == Request::Stored).map(|status| {
            build.is_update.set(true);
            (root.bind::<Any>("status"), root.table(status.rules))
        });
        let consumed = kind.consumed.map(|edits| root.rewrite(edits));
        unread.into_iter().for_each(|status| build.leave_unread(status));
        Self {
            defaults,
            lost,
            prepare,
            rules,
            rule_count,
            fallback,
            checks_metadata,
            stops_at_metadata,
            has_extras: consumed.is_some()
                || build.settings.gives_advice
                || request == Request::Stored,
            consumed,
            status,
            warnings,
        }
    }
}

fn sameness(it: &Violation) -> (ViolationKind, &str, &str, Option<&str>) {
    (it.kind, &it.field, &it.detail, it.value.text())
}

fn in_old_object(error: Unreadable) -> Unreadable {
    match error {
        Unreadable::Undecodable(error) => error.in_old_object().into(),
        other => other,
    }
}
