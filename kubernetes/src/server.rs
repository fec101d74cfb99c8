//! The door: a server of one release, which takes requests and accepts or refuses them.

use std::cell::Cell;

use dv_compiler::{Object, Rules, builtin};
use dv_engine::{Envelope, Input, Scratch, TypeMeta};

use crate::endpoint::{Endpoint, Plans};
use crate::groups;
use crate::judgement::Unreadable;
use crate::plan::Request;
use crate::refusal::Refusal;
use crate::settings::{Settings, SetupError};

thread_local! {
    /// Validation never waits, so one scratch serves all the tasks of a thread.
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// An API server without a cluster. It is `Send + Sync`, and compiles a kind when it first meets it.
pub struct Server {
    pub(crate) rules: Rules,
    pub(crate) settings: Settings,
    /// For each of the pack's kinds.
    plans: Box<[Plans]>,
}

impl Server {
    /// A server of a built-in release, such as `1.37`, started with no flags.
    pub fn release(version: &str) -> Result<Self, SetupError> {
        let known = || builtin::releases().collect::<Vec<_>>().join(", ");
        let unknown =
            || SetupError(format!("Kubernetes {version} is not built in; there are {}", known()));
        Ok(Self::new(Rules::new(builtin::release(version).ok_or_else(unknown)?)))
    }

    /// A server of the release in `rules`, which also runs their overlays.
    pub fn new(rules: Rules) -> Self {
        Self::with_settings(Settings::of(rules.pack()), rules)
    }

    /// Plans depend on the settings, so a change to those starts afresh.
    fn with_settings(settings: Settings, rules: Rules) -> Self {
        let plans = rules.pack().kinds.iter().map(|_| Plans::default()).collect();
        Self { rules, settings, plans }
    }

    /// As kube-apiserver's `--feature-gates`.
    pub fn with_feature_gates<S: AsRef<str>>(
        mut self,
        gates: impl IntoIterator<Item = (S, bool)>,
    ) -> Result<Self, SetupError> {
        for (gate, is_on) in gates {
            self.settings.set_gate(self.rules.pack(), gate.as_ref(), is_on)?;
        }
        Ok(Self::with_settings(self.settings, self.rules))
    }

    /// As kube-apiserver's `--runtime-config`, such as `api/beta=true,batch/v1/cronjobs=false`.
    pub fn with_runtime_config(mut self, entries: &str) -> Result<Self, SetupError> {
        self.settings.configure_runtime(self.rules.pack(), entries)?;
        Ok(Self::with_settings(self.settings, self.rules))
    }

    /// Drops unknown fields, as the server does for a client that does not ask it to refuse them.
    #[must_use]
    pub fn allowing_unknown_fields(self) -> Self {
        Self::with_settings(Settings { is_strict: false, ..self.settings }, self.rules)
    }

    /// Also finds what the server accepts with a warning, and what server-side apply cannot merge.
    #[must_use]
    pub fn with_advice(self) -> Self {
        Self::with_settings(Settings { gives_advice: true, ..self.settings }, self.rules)
    }

    /// A built-in kind, if dv has its rules in this version.
    #[inline]
    pub fn endpoint(&self, api_version: &str, kind: &str) -> Option<Endpoint<'_>> {
        let index = self.rules.kind_index(api_version, kind)?;
        let (registration, plans) = (&self.rules.pack().kinds[index], &self.plans[index]);
        let kind = (*plans.kind.get_or_init(|| groups::kind(registration)))?;
        Some(Endpoint { server: self, registration, kind, plans })
    }

    /// What `kubectl create --dry-run=server` would say. Protobuf needs its `k8s\0` envelope.
    pub fn create(&self, object: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Create, object, None)
    }

    /// What the server would say to replacing `old` with `new`.
    pub fn update(&self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Update, new, Some(old))
    }

    /// The same for a write to `/status`.
    pub fn update_status(&self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Status, new, Some(old))
    }

    fn answer(
        &self,
        request: Request,
        new: Object<'_>,
        old: Option<Object<'_>>,
    ) -> Result<(), Refusal> {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        let arena = scratch.reset();
        let answer = (|| {
            let unchecked = |why: &dyn std::fmt::Display| Refusal::Unchecked(why.to_string());
            let (type_meta, new) = open(new.input(arena).map_err(|why| unchecked(&why))?)?;
            let old = old
                .map(|old| open(old.input(arena).map_err(|why| unchecked(&why))?))
                .transpose()?;
            let TypeMeta { api_version, kind } = &type_meta;
            let endpoint = self.endpoint(api_version, kind);
            let endpoint =
                endpoint.ok_or_else(|| unchecked(&format_args!("dv has no rules for {kind}")))?;
            let plan = endpoint.plan(request).map_err(|why| unchecked(&why))?;
            let (mut judgement, _) = plan.judge(arena, new, old.map(|(_, old)| old))?;
            judgement.merge_twins();
            judgement.objections.retain(|it| it.consequence.blocks());
            match (judgement.objections.is_empty(), judgement.unchecked.first()) {
                (false, _) => Err(Refusal::Invalid(
                    judgement.objections.into_iter().map(|it| it.violation).collect(),
                )),
                (true, Some(why)) => Err(unchecked(why)),
                (true, None) => Ok(()),
            }
        })();
        SCRATCH.set(Some(scratch));
        answer
    }
}

/// What a document says that it is, and the object itself.
fn open(input: Input<'_>) -> Result<(TypeMeta<'_>, Input<'_>), Refusal> {
    let opened = match input {
        Input::Protobuf(bytes) => {
            Envelope::parse(bytes).map(|it| (it.type_meta, Input::Protobuf(it.object)))
        }
        Input::Json(bytes) => TypeMeta::of_json(bytes).map(|type_meta| (type_meta, input)),
        Input::Cbor(bytes) => TypeMeta::of_cbor(bytes).map(|type_meta| (type_meta, input)),
    };
    Ok(opened.map_err(Unreadable::from)?)
}
