//! Reads a CRD in either layout: `v1`, or the `v1beta1` that etcd holds.
//!
//! Schemas stay text until a version is compiled, since most CRDs of a cluster have no objects.

use std::sync::{Arc, OnceLock};

use dv_engine::{MAX_DEPTH, Program};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::scale::Scale;
use super::schema::{Node, or_default};
use super::{CrdConfig, CrdError, RuleSupport, passes, validations};

/// A CustomResourceDefinition.
#[derive(Debug)]
#[non_exhaustive]
pub struct Crd {
    /// Its own name, such as `depots.example.com`.
    pub name: String,
    /// The group of its resources.
    pub group: String,
    /// Their kind.
    pub kind: String,
    /// The other names that kubectl takes for them: plural, singular and short.
    pub aliases: Vec<String>,
    /// `spec.versions`.
    pub versions: Vec<CrdVersion>,
    /// `status.storedVersions`.
    pub stored_versions: Vec<String>,
    /// A webhook converts between its versions.
    pub has_conversion_webhook: bool,
    /// False only for a CRD that was created through `v1beta1`.
    pub(super) prunes: bool,
}

/// One version of a [`Crd`].
#[derive(Debug)]
#[non_exhaustive]
pub struct CrdVersion {
    /// Such as `v1`.
    pub name: String,
    /// Requests may use it.
    pub served: bool,
    /// Objects are written to etcd in it.
    pub storage: bool,
    pub(super) subresources: Subresources,
    text: Option<Arc<RawValue>>,
    schema: OnceLock<Result<Arc<Node>, CrdError>>,
    may_refuse_no_change: OnceLock<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Subresources {
    pub(super) status: Option<IgnoredAny>,
    pub(super) scale: Option<Scale>,
}

impl Crd {
    /// Reads a CRD. Its schemas are only checked to be JSON.
    pub fn from_json(json: &[u8]) -> Result<Self, CrdError> {
        let Document { api_version, metadata, spec, status } = serde_json::from_slice(json)?;
        let required = [
            ("metadata.name", &metadata.name),
            ("spec.group", &spec.group),
            ("spec.names.kind", &spec.names.kind),
        ];
        if let Some((field, _)) = required.iter().find(|(_, value)| value.is_empty()) {
            return Err(CrdError(format!("it has no {field}")));
        }
        let mut listed = spec.versions;
        if let (true, Some(name)) = (listed.is_empty(), spec.version) {
            listed.push(Version { name, served: true, storage: true, ..Version::default() });
        }
        let version = |version: Version| CrdVersion {
            name: version.name,
            served: version.served,
            storage: version.storage,
            subresources: version.subresources.or(spec.subresources.clone()).unwrap_or_default(),
            text: version.schema.root.or(spec.validation.root.clone()),
            schema: OnceLock::new(),
            may_refuse_no_change: OnceLock::new(),
        };
        Ok(Self {
            name: metadata.name,
            group: spec.group,
            kind: spec.names.kind,
            aliases: [vec![spec.names.plural, spec.names.singular], spec.names.short_names]
                .concat(),
            versions: listed.into_iter().map(version).collect(),
            stored_versions: status.stored_versions,
            has_conversion_webhook: spec.conversion.strategy == "Webhook",
            prunes: !spec.preserve_unknown_fields.unwrap_or(api_version.ends_with("/v1beta1")),
        })
    }

    /// The version with this name.
    pub fn version(&self, name: &str) -> Option<&CrdVersion> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// Compiles the checks of one version's objects, which may be JSON or CBOR.
    pub fn compile(&self, version: &str, config: &CrdConfig) -> Result<Program, CrdError> {
        let missing = || CrdError(format!("it has no version {version}"));
        passes::compile(self, self.version(version).ok_or_else(missing)?, config)
    }
}

impl CrdVersion {
    /// Whether a rule might refuse an update that changes nothing. Only one that reads `oldSelf`
    /// can, and nearly all of those merely say that a value is immutable.
    pub fn may_refuse_no_change(&self) -> bool {
        let count =
            |phrase: &str| self.text.as_ref().map_or(0, |it| it.get().matches(phrase).count());
        *self.may_refuse_no_change.get_or_init(|| {
            count("oldSelf") > count("\"self == oldSelf\"") + count("\"oldSelf == self\"")
        })
    }

    /// Each of its CEL rules, and whether dv can evaluate it.
    pub fn rules(&self) -> Result<Vec<RuleSupport>, CrdError> {
        Ok(validations::survey(&*self.schema()?))
    }

    pub(super) fn schema(&self) -> Result<Arc<Node>, CrdError> {
        let parse = || {
            let root: Node = match &self.text {
                Some(text) => parse_schema(text.get())?,
                None => Node::default(),
            };
            root.verify(false)?;
            Ok(Arc::new(Node { is_resource: true, ..root }))
        };
        self.schema.get_or_init(parse).clone()
    }
}

/// serde_json's own limit on nesting is lower than the one that we state.
fn parse_schema(json: &str) -> Result<Node, CrdError> {
    if depth(json) > MAX_DEPTH {
        return Err(CrdError(format!("its schema is nested past the limit of {MAX_DEPTH}")));
    }
    let mut deserializer = serde_json::Deserializer::from_str(json);
    deserializer.disable_recursion_limit();
    Ok(Node::deserialize(&mut deserializer)?)
}

/// How deep the objects and arrays of well-formed JSON nest.
fn depth(json: &str) -> u32 {
    let (mut bytes, mut in_string, mut depth, mut deepest) = (json.bytes(), false, 0, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl From<serde_json::Error> for CrdError {
    fn from(error: serde_json::Error) -> Self {
        // The position would be one in JSON that the user never saw.
        let message = error.to_string();
        Self(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    api_version: String,
    metadata: Named,
    spec: Spec,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    group: String,
    names: Names,
    #[serde(deserialize_with = "or_default")]
    versions: Vec<Version>,
    #[serde(deserialize_with = "or_default")]
    conversion: Conversion,
    preserve_unknown_fields: Option<bool>,
    // `v1beta1` keeps here what all versions share.
    version: Option<String>,
    #[serde(deserialize_with = "or_default")]
    validation: Schema,
    subresources: Option<Subresources>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    kind: String,
    #[serde(deserialize_with = "or_default")]
    plural: String,
    #[serde(deserialize_with = "or_default")]
    singular: String,
    #[serde(deserialize_with = "or_default")]
    short_names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    name: String,
    served: bool,
    storage: bool,
    #[serde(deserialize_with = "or_default")]
    schema: Schema,
    subresources: Option<Subresources>,
}

#[derive(Default, Deserialize)]
struct Schema {
    #[serde(rename = "openAPIV3Schema")]
    root: Option<Arc<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conversion {
    strategy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    #[serde(deserialize_with = "or_default")]
    stored_versions: Vec<String>,
}
