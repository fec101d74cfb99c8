//! A stored custom resource as the server reads it.

use std::sync::{Arc, OnceLock};

use dv_engine::Schema;
use dv_engine::lowering::{Flow, GraphBuilder, step};
use dv_engine::schema::{Dialect, Shape};
use dv_engine::{Input, Operation, Program, Scratch};

use super::Crd;
use super::prepare::Preparation;

impl Crd {
    /// The JSON of a stored object of this version, pruned and with its defaults. `None` if the CRD
    /// has no usable schema for the version, or the object cannot be decoded.
    pub fn read_stored(&self, version: &str, object: Input<'_>) -> Option<String> {
        let root = self.version(version)?.schema().ok()?;
        let preparation = Preparation { prunes: self.prunes, malformed: None, pruned: None };
        let json = Arc::new(OnceLock::new());
        let (mut graph, written) = (GraphBuilder::default(), json.clone());
        graph.expect_side_effects();
        let pass = graph.single(step(move |cx, at| {
            if let Some(prepared) = preparation.apply(cx, &root, at) {
                written.get_or_init(|| cx.reader.view(prepared).to_json());
            }
            Flow::Continue
        }));
        let schema = Schema::new(Vec::new(), Dialect::Kubernetes);
        let program =
            Program::new(schema, Shape::Any, graph.finish(), vec![pass], Operation::Create);
        program.validate(&mut Scratch::default(), object, None).ok()?;
        json.get().cloned()
    }
}
