//! A client of the testbed's server. One run of curl sends many requests over one connection.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::Result;
use dv_testbed::Cluster;
use serde_json::Value;

use super::Name;
use crate::reference::output_of;

pub(super) struct Api<'a> {
    cluster: &'a Cluster,
    /// Each group's preferred version comes first.
    resources: Vec<Resource>,
}

pub(super) struct Resource {
    api_version: String,
    kind: String,
    plural: String,
    pub(super) is_namespaced: bool,
    pub(super) has_status: bool,
}

pub(super) struct Request {
    pub(super) method: &'static str,
    pub(super) path: String,
    pub(super) body: Value,
}

/// Every object that a server lists.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) objects: BTreeMap<Name, Value>,
    /// Why a kind could not be listed.
    pub(super) refusals: BTreeMap<String, String>,
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The server's words, if this answer is a refusal.
pub(super) fn refusal(answer: &Value) -> Option<&str> {
    (answer["status"] == "Failure" || answer.is_null()).then(|| text(&answer["message"]))
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" })
}

impl Resource {
    /// Where the object is created.
    pub(super) fn collection(&self, object: &Value) -> String {
        let (root, plural) = (root(&self.api_version), &self.plural);
        match object["metadata"]["namespace"].as_str() {
            Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}"),
            None => format!("{root}/{plural}"),
        }
    }

    /// Where the object is. Some kinds take nearly any name.
    pub(super) fn location(&self, object: &Value) -> String {
        let name = text(&object["metadata"]["name"]).bytes();
        name.fold(self.collection(object) + "/", |path, byte| path + &format!("%{byte:02X}"))
    }
}

impl<'a> Api<'a> {
    pub(super) fn discover(cluster: &'a Cluster) -> Result<Self> {
        let mut api = Self { cluster, resources: Vec::new() };
        let groups = api.get(["/apis".to_owned()])?.remove(0);
        let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
        let versions = ["v1"].into_iter().chain(versions.map(|it| text(&it["groupVersion"])));
        for version in api.get(versions.map(root))? {
            let all = items(&version["resources"]);
            for resource in all.iter().filter(|it| items(&it["verbs"]).contains(&"watch".into())) {
                let plural = text(&resource["name"]);
                api.resources.push(Resource {
                    api_version: text(&version["groupVersion"]).to_owned(),
                    kind: text(&resource["kind"]).to_owned(),
                    plural: plural.to_owned(),
                    is_namespaced: resource["namespaced"] == true,
                    has_status: all.iter().any(|it| it["name"] == format!("{plural}/status")),
                });
            }
        }
        Ok(api)
    }

    pub(super) fn resource_of(&self, object: &Value) -> Option<&Resource> {
        let is_its =
            |it: &&Resource| object["apiVersion"] == it.api_version && object["kind"] == it.kind;
        self.resources.iter().find(is_its)
    }

    /// Lists each kind in the first version that has it.
    pub(super) fn list(&self) -> Result<Listing> {
        let by_kind = BTreeMap::from_iter(self.resources.iter().rev().map(|it| (&it.kind, it)));
        let lists = self.get(by_kind.values().map(|it| it.collection(&Value::Null)))?;
        let mut listing = Listing::default();
        for (Resource { api_version, kind, .. }, list) in by_kind.into_values().zip(lists) {
            listing.refusals.extend(refusal(&list).map(|why| (kind.clone(), why.to_owned())));
            for mut object in items(&list["items"]).iter().cloned() {
                (object["apiVersion"], object["kind"]) = ((**api_version).into(), (**kind).into());
                let [namespace, name] = ["namespace", "name"].map(|it| &object["metadata"][it]);
                listing.objects.insert([kind, text(namespace), text(name)].map(Into::into), object);
            }
        }
        Ok(listing)
    }

    fn get(&self, paths: impl IntoIterator<Item = String>) -> Result<Vec<Value>> {
        self.send(paths.into_iter().map(|path| Request { method: "GET", path, body: Value::Null }))
    }

    /// The answer to each request, or null if the server dropped the connection.
    pub(super) fn send(&self, requests: impl IntoIterator<Item = Request>) -> Result<Vec<Value>> {
        let [_, server, certificate, token] = self.cluster.access();
        let (folder, mut config, mut count) = (tempfile::tempdir()?, String::new(), 0);
        for Request { method, path, body } in requests {
            writeln!(config, "request {method}\nurl {server}{path}\noutput {count}.answer")?;
            writeln!(config, "cacert {certificate:?}\noauth2-bearer {token}\nnoproxy *")?;
            if !body.is_null() {
                let media = if method == "PATCH" { "merge-patch+json" } else { "json" };
                writeln!(config, "header Content-Type:application/{media}\ndata-binary @{count}")?;
                fs::write(folder.path().join(count.to_string()), body.to_string())?;
            }
            config += "next\n";
            count += 1;
        }
        // curl's status is that of the last request, so that is one which tells if the server lives.
        writeln!(config, "url {server}/livez\ncacert {certificate:?}\nnoproxy *")?;
        fs::write(folder.path().join("config"), config)?;
        output_of(Command::new("curl").current_dir(&folder).args(["-qsS", "--config", "config"]))?;
        let answer = |number| {
            let bytes = fs::read(folder.path().join(format!("{number}.answer")));
            serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
        };
        Ok((0..count).map(answer).collect())
    }
}
