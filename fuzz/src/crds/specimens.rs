//! Real schemas with valid resources, for benchmarks and for counting allocations.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::{Case, Encoded};

/// A line of `specimens.jsonl`.
#[derive(Clone, Debug, Deserialize)]
pub struct Specimen {
    /// The kind of the resources.
    pub kind: String,
    /// The `openAPIV3Schema` of their CRD.
    pub schema: Value,
    objects: Vec<Value>,
}

impl Specimen {
    /// The specimens in a file; by default, those taken from `cluster.db`.
    pub fn read(path: Option<&Path>) -> Result<Vec<Self>> {
        let text = std::fs::read(path.unwrap_or(&super::folder().join("specimens.jsonl")))?;
        Ok(serde_json::Deserializer::from_slice(&text).into_iter().collect::<Result<_, _>>()?)
    }

    /// The same under a schema with no CEL rules.
    pub fn without_rules(&self) -> Self {
        fn strip(schema: &mut Value) {
            if let Some(members) = schema.as_object_mut() {
                members.remove("x-kubernetes-validations");
                members.values_mut().for_each(strip);
            }
        }
        let mut specimen = self.clone();
        strip(&mut specimen.schema);
        specimen
    }

    /// Each resource as a stored one.
    pub fn cases(&self) -> Vec<Case> {
        let case = |object: &Value| Case {
            ty: self.schema.to_string(),
            object: Encoded(object.to_string().into()),
            options: [("stored".to_owned(), true)].into(),
            ..Case::default()
        };
        self.objects.iter().map(case).collect()
    }
}
