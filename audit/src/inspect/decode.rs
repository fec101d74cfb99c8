//! Makes of a stored object what the API server would serve: with its type, its defaults and its
//! `resourceVersion`, none of which need be in the stored bytes.

use ahash::AHashMap;
use dv_compiler::crd::Crd;
use dv_compiler::{Config, Families, Rules};
use dv_engine::schema::{Dialect, Schema, Shape};
use dv_engine::{GraphBuilder, Input, Operation, Program, Scratch, TypeMeta};

use super::crd;
use super::tree::Node;
use crate::snapshot::{Opened, Row, Servers};

pub(super) struct Decoder<'a> {
    rules: &'a Rules,
    servers: &'a Servers<'a>,
    /// By the name of their type. The one without a name reads any JSON or CBOR.
    programs: AHashMap<&'a str, Program>,
    scratch: Scratch,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(rules: &'a Rules, servers: &'a Servers<'a>) -> Self {
        let (schema, graph) =
            (Schema::new(Vec::new(), Dialect::Kubernetes), GraphBuilder::default());
        let any = Program::new(schema, Shape::Any, graph.finish(), Vec::new(), Operation::Create);
        Self { rules, servers, programs: [("", any)].into(), scratch: Scratch::default() }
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

    fn json(&mut self, row: &Row<'_>, opened: &Opened<'_>) -> Result<String, String> {
        let TypeMeta { api_version, kind } = &opened.type_meta;
        let type_name = match (self.rules.kind(api_version, kind), opened.input) {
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
            let compiled = self.rules.compile(type_name, &config);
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
