//! Makes of a stored object what the API server would serve: with its type, its defaults and its
//! `resourceVersion`, none of which need be in the stored bytes.

use ahash::AHashMap;
use dv_compiler::crd::Crd;
use dv_compiler::{Config, Families};
use dv_engine::Schema;
use dv_engine::lowering::GraphBuilder;
use dv_engine::schema::{Dialect, Shape};
use dv_engine::{Input, Operation, Program, Scratch, TypeMeta};
use dv_kubernetes::{Judgement, Refusal, Request, Server, Submission, Unreadable};

use super::crd;
use super::tree::Node;
use crate::snapshot::{Opened, Row, Servers};

pub(super) struct Decoder<'a> {
    server: &'a Server,
    servers: &'a Servers<'a>,
    /// By the name of their type. The one without a name reads any JSON or CBOR.
    programs: AHashMap<&'a str, Program>,
    scratch: Scratch,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(server: &'a Server, servers: &'a Servers<'a>) -> Self {
        let (schema, graph) =
            (Schema::new(Vec::new(), Dialect::Kubernetes), GraphBuilder::default());
        let any = Program::new(schema, Shape::Any, graph.finish(), Vec::new(), Operation::Create);
        Self { server, servers, programs: [("", any)].into(), scratch: Scratch::default() }
    }

    pub(super) fn object(&mut self, row: &Row<'_>, opened: &Opened<'_>) -> Result<Node, String> {
        let TypeMeta { api_version, kind } = &opened.type_meta;
        let mut object = Node::parse(&self.json(row, opened)?)?;
        object.set("apiVersion", Node::Text(api_version.to_string()));
        object.set("kind", Node::Text(kind.to_string()));
        if let Some(metadata) = object.get("metadata") {
            metadata.set("resourceVersion", Node::Text(row.revision.to_string()));
        }
        match (&**api_version, &**kind) {
            crd::STORED => crd::to_v1(&mut object),
            // Protobuf holds no type for them, and the server's conversion to `v1` puts it back.
            ("apps/v1", "StatefulSet") => {
                for claim in
                    object.get("spec").into_iter().flat_map(|it| it.items("volumeClaimTemplates"))
                {
                    claim.set("apiVersion", Node::Text("v1".to_owned()));
                    claim.set("kind", Node::Text("PersistentVolumeClaim".to_owned()));
                }
            }
            _ => {}
        }
        Ok(object)
    }

    /// Fails if the server would decode the object, and still could not read it.
    pub(super) fn convert(&mut self, opened: &Opened<'_>) -> Result<(), String> {
        match self.judge(opened) {
            Some(Err(Refusal::Unreadable(why @ Unreadable::Unconvertible(_)))) => {
                Err(why.to_string())
            }
            _ => Ok(()),
        }
    }

    /// `None` unless the object is of a built-in kind.
    fn judge<'s>(&'s mut self, opened: &Opened<'s>) -> Option<Result<Judgement<'s>, Refusal>> {
        let endpoint =
            self.server.endpoint(&opened.type_meta.api_version, &opened.type_meta.kind)?;
        let submission = Submission { request: Request::Stored, new: opened.input, old: None };
        Some(endpoint.judge(self.scratch.reset(), submission))
    }

    fn json(&mut self, row: &Row<'_>, opened: &Opened<'_>) -> Result<String, String> {
        let TypeMeta { api_version, kind } = &opened.type_meta;
        if let Some(Ok(judgement)) = self.judge(opened) {
            return Ok(judgement.object.view().to_json());
        }
        // What the server would not take is still printed, as long as it decodes.
        let rules = self.server.rules();
        let type_name = match (rules.kind(api_version, kind), opened.input) {
            (Some(known), _) => &*known.ty,
            (None, Input::Protobuf(_)) => {
                return Err(format!(
                    "no rules define {kind} of {api_version} (pass --kubernetes or --rules)"
                ));
            }
            (None, _) => "",
        };
        let version = api_version.rsplit('/').next().unwrap_or_default();
        // Where the CRD cannot be applied, the object is printed as it is stored.
        if let Some(json) = self.crd_of(row).and_then(|crd| crd.read_stored(version, opened.input))
        {
            return Ok(json);
        }
        if !self.programs.contains_key(type_name) {
            let families = Families { tags: false, metadata: false, list_keys: false };
            let config = Config { families, defaults: true, ..Config::default() };
            let compiled = rules.compile(type_name, &config);
            let compiled =
                compiled.map_err(|_| format!("the type {type_name} does not compile"))?;
            self.programs.insert(type_name, compiled.program);
        }
        let verdict = self.programs[type_name].validate(&mut self.scratch, opened.input, None);
        let verdict = verdict.map_err(|error| error.shifted(opened.offset).to_string())?;
        Ok(verdict.object.view().to_json())
    }

    fn crd_of(&self, row: &Row<'_>) -> Option<Crd> {
        let definition = self.servers.crd_of(self.servers.key(row.key)?)?;
        let mut plaintext = Vec::new();
        match self.servers.open_anyway(definition, &mut plaintext).ok()?.input {
            Input::Json(json) => Crd::from_json(json).ok(),
            _ => None,
        }
    }
}
