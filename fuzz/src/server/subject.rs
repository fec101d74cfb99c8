//! dv's side of the comparison.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result};
use dv_compiler::{Rules, builtin};
use dv_engine::Envelope;
use dv_kubernetes::{Object, Refusal, Server, Violation};

use super::{Case, Fault, Gates, Operation, Verdict};
use crate::Encoded;

/// Enough that the default gates, and every gate, outlast the random sets between them.
const SERVERS_KEPT: usize = 8;

/// dv, as one release of the server.
pub struct Subject {
    rules: Rules,
    /// The most recently used comes first.
    servers: Vec<(Gates, Server)>,
}

impl Subject {
    /// Stands for a release such as `1.37`, with every version served.
    pub fn new(release: &str) -> Result<Self> {
        let pack =
            builtin::release(release).with_context(|| format!("dv has no pack for {release}"))?;
        Ok(Self { rules: Rules::new(pack), servers: Vec::new() })
    }

    fn server(&mut self, gates: &Gates) -> Result<&Server> {
        match self.servers.iter().position(|(known, _)| known == gates) {
            Some(at) => self.servers[..=at].rotate_right(1),
            None => {
                // The oracle does not ask for strict decoding, and a script may name a field that
                // only another version of its kind has.
                let server = Server::new(self.rules.clone())
                    .allowing_unknown_fields()
                    .with_feature_gates(gates.clone())?
                    .with_runtime_config("api/all=true")?;
                self.servers.insert(0, (gates.clone(), server));
                self.servers.truncate(SERVERS_KEPT);
            }
        }
        Ok(&self.servers[0].1)
    }

    /// dv's verdict on a case.
    pub fn judge(&mut self, gates: &Gates, case: &Case) -> Result<Verdict> {
        let server = self.server(gates)?;
        let answer = catch_unwind(AssertUnwindSafe(|| match case.operation {
            Operation::Create => server.create(object(&case.object)),
            Operation::Update => server.update(object(&case.object), object(&case.old)),
            Operation::Status => server.update_status(object(&case.object), object(&case.old)),
        }));
        Ok(match answer {
            Ok(Ok(())) => Verdict::Faults(Vec::new()),
            Ok(Err(Refusal::Invalid(invalid))) => {
                let listed = if invalid.violations.is_truncated() {
                    Verdict::AtLeast
                } else {
                    Verdict::Faults
                };
                listed(invalid.violations.into_iter().map(fault).collect())
            }
            Ok(Err(Refusal::Unchecked(reason))) => Verdict::None(reason),
            Ok(Err(refusal)) => Verdict::Refused(refusal.to_string()),
            Err(_) => Verdict::None("dv panicked".into()),
        })
    }
}

fn object(Encoded(bytes): &Encoded) -> Object<'_> {
    if bytes.starts_with(Envelope::MAGIC) { Object::protobuf(bytes) } else { Object::json(bytes) }
}

fn fault(violation: Violation) -> Fault {
    Fault {
        message: violation.body(),
        ty: violation.kind.name().into(),
        origin: violation.origin.into(),
        path: violation.field,
    }
}
