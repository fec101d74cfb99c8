//! A server of one release: how it is set up, and which kinds it has.

use std::sync::{Arc, OnceLock};

use ahash::AHashMap;
use dv_compiler::crd::Crd;
use dv_compiler::{Families, Object, Rules, builtin};
use dv_engine::{Input, Lifecycle, Scratch};

use crate::custom::{CustomKind, CustomOptions};
use crate::endpoint::Endpoint;
use crate::route::{Route, VersionWarning};
use crate::settings::{Settings, SetupError};
use crate::tags::TaggedType;

/// An API server without a cluster. It is `Send + Sync`, and compiles a kind when it first meets it.
pub struct Server {
    rules: Rules,
    settings: Arc<Settings>,
    /// For each of the rules' kinds.
    built_in: Box<[OnceLock<Option<BuiltIn>>]>,
    crds: Vec<Arc<Crd>>,
    /// By kind, each `apiVersion` that a CRD defines.
    custom: AHashMap<String, Vec<(String, CustomKind)>>,
}

pub(crate) struct BuiltIn {
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) is_served: bool,
}

/// Setting up.
impl Server {
    /// A server of a built-in release, such as `1.37`, started with no flags.
    pub fn release(version: &str) -> Result<Self, SetupError> {
        let known = || builtin::releases().collect::<Vec<_>>().join(", ");
        let unknown =
            || SetupError(format!("Kubernetes {version:?} is not built in; there are {}", known()));
        Ok(Self::new(builtin::rules(version).ok_or_else(unknown)?))
    }

    /// A server of the release in `rules`, which also runs their overlays.
    pub fn new(rules: Rules) -> Self {
        Self::start(Settings::of(&rules), rules, Vec::new())
    }

    fn start(settings: Settings, rules: Rules, crds: Vec<Arc<Crd>>) -> Self {
        let built_in = rules.kinds().iter().map(|_| OnceLock::new()).collect();
        let options = CustomOptions {
            minor: settings.minor,
            checks_metadata: true,
            is_strict: settings.is_strict,
            is_incoming: false,
        };
        let mut custom = AHashMap::<_, Vec<_>>::new();
        // As with `kubectl apply`, the last CRD of a name counts.
        for (crd, version) in
            crds.iter().rev().flat_map(|crd| crd.versions.iter().map(move |it| (crd, &it.name)))
        {
            let kind = CustomKind::new(crd.clone(), version, options);
            custom
                .entry(crd.kind.clone())
                .or_default()
                .push((format!("{}/{version}", crd.group), kind));
        }
        Self { rules, settings: Arc::new(settings), built_in, crds, custom }
    }

    /// What has been compiled depends on the settings, so a change to those starts afresh.
    fn restart<E>(self, change: impl FnOnce(&mut Settings) -> Result<(), E>) -> Result<Self, E> {
        let mut settings = Settings::clone(&self.settings);
        change(&mut settings)?;
        Ok(Self::start(settings, self.rules, self.crds))
    }

    fn with(self, change: impl FnOnce(&mut Settings)) -> Self {
        let Ok(server) = self.restart(|settings| {
            change(settings);
            Ok::<_, std::convert::Infallible>(())
        });
        server
    }

    /// As kube-apiserver's `--feature-gates`. They are also the options of the user's own tags.
    pub fn with_feature_gates<S: AsRef<str>>(
        self,
        gates: impl IntoIterator<Item = (S, bool)>,
    ) -> Result<Self, SetupError> {
        self.restart(|settings| {
            gates.into_iter().try_for_each(|(gate, is_on)| settings.set_gate(gate.as_ref(), is_on))
        })
    }

    /// As kube-apiserver's `--runtime-config`, such as `api/beta=true,batch/v1/cronjobs=false`.
    pub fn with_runtime_config(self, entries: &str) -> Result<Self, SetupError> {
        self.restart(|settings| settings.configure_runtime(entries))
    }

    /// Installs CustomResourceDefinitions. They are not themselves judged: [`create`](Self::create) does that.
    pub fn with_crds<'o>(
        mut self,
        crds: impl IntoIterator<Item = Object<'o>>,
    ) -> Result<Self, SetupError> {
        let mut scratch = Scratch::default();
        for crd in crds {
            let read = match crd.input(scratch.reset()) {
                Ok(Input::Json(json)) => Crd::from_json(json).map_err(|error| error.to_string()),
                Ok(_) => Err("it is not JSON".to_owned()),
                Err(error) => Err(error.to_string()),
            };
            self.crds.push(
                read.map_err(|why| SetupError(format!("a CRD cannot be read: {why}")))?.into(),
            );
        }
        Ok(self.with(|_| {}))
    }

    /// Drops unknown fields, as the server does for a client that does not ask it to refuse them.
    #[must_use]
    pub fn allowing_unknown_fields(self) -> Self {
        self.with(|settings| settings.is_strict = false)
    }

    /// Has [`Endpoint::judge`] also find what the server accepts with a warning, what server-side
    /// apply cannot merge, and templates from which no Pod can be made.
    #[must_use]
    pub fn with_advice(self) -> Self {
        self.with(|settings| settings.gives_advice = true)
    }

    /// Has tags refuse an object from this maturity upward, in place of what the gates choose.
    #[must_use]
    pub fn enforcing(self, least_mature: Lifecycle) -> Self {
        self.with(|settings| settings.enforce = Some(least_mature))
    }
}

/// For tools that report more than yes or no.
impl Server {
    /// Its types and their tags.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The minor version of the release, such as 37.
    pub fn minor(&self) -> u32 {
        self.settings.minor
    }

    /// Whether it serves a kind in a version, CRDs aside.
    pub fn route(&self, api_version: &str, kind: &str) -> Route {
        Route::of(self.rules.kinds(), &self.settings, api_version, kind)
    }

    /// Its warning about a built-in kind, if that is deprecated in this version.
    pub fn version_warning(&self, api_version: &str, kind: &str) -> Option<VersionWarning> {
        VersionWarning::of(self.rules.kinds(), self.rules.kind(api_version, kind)?)
    }

    /// A built-in kind, if dv has its rules in this version.
    pub fn endpoint(&self, api_version: &str, kind: &str) -> Option<&Arc<Endpoint>> {
        self.built_in([api_version, kind].map(str::as_bytes)).map(|it| &it.endpoint)
    }

    /// The type with a full name, to be judged by some families of rules alone.
    pub fn tagged_type(
        &self,
        name: &str,
        families: Families,
        subresource: &str,
    ) -> Option<TaggedType> {
        TaggedType::new((&self.rules, &self.settings), name, families, subresource)
    }

    #[inline(always)]
    pub(crate) fn built_in(&self, [api_version, kind]: [&[u8]; 2]) -> Option<&BuiltIn> {
        let index = self.rules.kind_index(api_version, kind)?;
        let open = || {
            let known = &self.rules.kinds()[index];
            Some(BuiltIn {
                endpoint: Endpoint::new(&self.rules, &self.settings, known)?.into(),
                is_served: self.route(&known.api_version, &known.kind) == Route::Served,
            })
        };
        self.built_in[index].get_or_init(open).as_ref()
    }

    pub(crate) fn custom(&self, api_version: &str, kind: &str) -> Option<&CustomKind> {
        self.custom.get(kind)?.iter().find(|(own, _)| own == api_version).map(|(_, kind)| kind)
    }
}
