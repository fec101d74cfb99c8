//! Reads an EncryptionConfiguration as strictly as the API server does when it starts.
//!
//! A fault is named by its place, since a slip in indentation can turn any text into a secret.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ahash::AHashSet;
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde::Deserialize;

use super::{Configuration, Entry, Key, ciphers};
use crate::error::Error;
use crate::files::{decode_text, yaml};
use crate::limits;

/// The second is a name that the server still takes, from an old slip in its documentation.
const TYPES: [(&str, &str); 2] =
    [("apiserver.config.k8s.io/v1", "EncryptionConfiguration"), ("v1", "EncryptionConfig")];

/// What the server stores for itself, and never encrypts.
const UNSERVED: [&str; 3] =
    ["apiserveripinfo", "serviceipallocations", "servicenodeportallocations"];

/// As Go's `StdEncoding`, which ignores the spare bits of the last character.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document {
    api_version: String,
    kind: String,
    resources: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    resources: Vec<String>,
    providers: Vec<Provider>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    aescbc: Option<Keys>,
    aesgcm: Option<Keys>,
    secretbox: Option<Keys>,
    identity: Option<Identity>,
    kms: Option<Kms>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    keys: Vec<NamedSecret>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedSecret {
    name: String,
    secret: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kms {
    api_version: Option<String>,
    name: String,
    endpoint: String,
    cachesize: Option<i32>,
    timeout: Option<String>,
}

pub(super) fn read(path: &Path) -> Result<Configuration, Error> {
    let mut text = Vec::new();
    let file = File::open(path).map_err(Error::read(path))?.take(limits::OBJECT_BYTES as u64);
    decode_text(file).read_to_end(&mut text).map_err(Error::read(path))?;
    let json = yaml::convert_one(&text)
        .map_err(|error| Error::input(path, format!("line {}: {}", error.line, error.reason)))?;
    let document = serde_json::from_slice::<Document>(&json).ok();
    let document = document.filter(|it| TYPES.contains(&(&it.api_version, &it.kind)));
    let shape = "expected an EncryptionConfiguration of apiserver.config.k8s.io/v1, \
                 with `resources`, their `providers` and no unknown field";
    let rules = document.ok_or_else(|| Error::input(path, shape))?.resources;
    configuration(rules)
        .map_err(|fault| Error::input(path, format!("no API server would start with it: {fault}")))
}

fn configuration(rules: Vec<Rule>) -> Result<Configuration, String> {
    require(!rules.is_empty(), "it lists no resources")?;
    let (mut wildcards, mut kms_names) = (AHashSet::new(), AHashSet::new());
    let entry = |(index, rule): (usize, Rule)| {
        let at = |fault| format!("resources[{index}].{fault}");
        let resources = resources(&rule.resources, &mut wildcards).map_err(at)?;
        require(!rule.providers.is_empty(), "providers is empty").map_err(at)?;
        let mut entry = Entry { resources, keys: Vec::new(), reads_plaintext: false };
        for (index, provider) in rule.providers.into_iter().enumerate() {
            let added = provider.add_to(&mut entry, &mut kms_names);
            added.map_err(|fault| at(format!("providers[{index}]: {fault}")))?;
        }
        Ok(entry)
    };
    rules.into_iter().enumerate().map(entry).collect::<Result<_, _>>().map(Configuration)
}

/// Splits each name into resource and group. `wildcards` has the groups that earlier rules cover.
fn resources(
    names: &[String],
    wildcards: &mut AHashSet<String>,
) -> Result<Vec<(String, String)>, String> {
    require(!names.is_empty(), "resources is empty")?;
    let (mut listed, mut groups) = (AHashSet::new(), AHashSet::new());
    for (index, name) in names.iter().enumerate() {
        let (resource, group) = name.split_once('.').unwrap_or((name, ""));
        let covers_others = match (resource, group) {
            ("*", "*") => index > 0,
            _ => !groups.insert(group) && resource == "*",
        };
        let faults = [
            (*name != name.to_lowercase(), "holds a capital letter"),
            (name == "*", "must be `*.` for the core group, or `*.*` for all"),
            (UNSERVED.contains(&&**name), "cannot be encrypted"),
            (group == "events.k8s.io", "must be written `events`"),
            (group == "extensions", "is in a group that was removed"),
            (group == "*" && resource != "*", "names one resource in every group"),
            (!listed.insert((resource, group)), "is listed twice"),
            (covers_others, "overlaps another name in its list"),
            (wildcards.contains(group) || wildcards.contains("*"), "is masked by an earlier `*`"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(applies, _)| *applies) {
            return Err(format!("resources[{index}] {fault}"));
        }
        wildcards.extend((resource == "*").then(|| group.to_owned()));
    }
    Ok(listed.into_iter().map(|(resource, group)| (resource.into(), group.into())).collect())
}

impl Provider {
    fn add_to(self, entry: &mut Entry, kms_names: &mut AHashSet<String>) -> Result<(), String> {
        let Self { aescbc, aesgcm, secretbox, identity, kms } = self;
        let ciphers = [("aescbc", aescbc), ("aesgcm", aesgcm), ("secretbox", secretbox)];
        let mut ciphers = ciphers.into_iter().filter_map(|(name, keys)| Some((name, keys?.keys)));
        match (ciphers.next(), ciphers.next(), identity, kms) {
            (Some((provider, keys)), None, None, None) => {
                require(!keys.is_empty(), "it has no key")?;
                for key in keys {
                    entry.keys.push(key.into_key(provider)?);
                }
            }
            (None, _, Some(_), None) => entry.reads_plaintext = true,
            (None, _, None, Some(kms)) => kms.verify(kms_names)?,
            _ => return Err("it must hold exactly one provider, such as `identity: {}`".into()),
        }
        Ok(())
    }
}

impl NamedSecret {
    fn into_key(self, provider: &str) -> Result<Key, String> {
        let Self { name, secret } = self;
        require(!name.is_empty(), "a key has no name")?;
        let secret = BASE64.decode(secret.replace(['\r', '\n'], "")).ok();
        let decrypt =
            secret.and_then(|secret| ciphers::cipher(provider, &secret)).ok_or_else(|| {
                let sizes = if provider == "secretbox" { "32" } else { "16, 24 or 32" };
                format!("the secret of {provider} key {name} is not {sizes} bytes in base64")
            })?;
        Ok(Key { prefix: format!("{provider}:v1:{name}:"), decrypt })
    }
}

impl Kms {
    fn verify(self, names: &mut AHashSet<String>) -> Result<(), String> {
        let version = self.api_version.as_deref().unwrap_or_default();
        require(matches!(version, "" | "v1" | "v2"), "apiVersion must be v1 or v2")?;
        require(!self.name.is_empty(), "it has no name")?;
        let scheme = self.endpoint.split_once(':').map(|(scheme, _)| scheme.to_lowercase());
        require(scheme.as_deref() == Some("unix"), "endpoint must start with unix:")?;
        let is_positive = |text: String| dv_engine::parse_duration(text.as_bytes()) > Some(0);
        require(self.timeout.is_none_or(is_positive), "timeout must be a positive duration")?;
        let (has_colon, is_new) = (self.name.contains(':'), names.insert(self.name));
        if version != "v2" {
            return require(self.cachesize != Some(0), "cachesize must not be 0");
        }
        require(self.cachesize.is_none(), "v2 has no cachesize")?;
        require(is_new && !has_colon, "its name must be unique and hold no colon")
    }
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
