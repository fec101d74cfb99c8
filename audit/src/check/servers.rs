//! The API servers that an audit asks: the target's, the baseline's, and those of the releases between.

use dv_compiler::{Rules, builtin};
use dv_kubernetes::Server;

use crate::error::Error;
use crate::finding::Check;
use crate::options::{Audit, Options};

pub(super) struct Servers {
    pub(super) target: Server,
    pub(super) baseline: Option<Server>,
    /// The steps of an upgrade after the baseline and before the target, oldest first.
    pub(super) between: Vec<Server>,
}

impl Servers {
    pub(super) fn new(audit: &Audit<'_>) -> Result<Self, Error> {
        let Audit { rules, options, .. } = audit;
        let baseline = audit.baseline.map(|(_, rules)| rules);
        // A gate may have come or gone between the two, but one that neither has is a slip.
        let is_baselines = |gate: &(String, bool)| {
            !rules.heading().options.contains_key(&gate.0)
                && baseline.is_some_and(|it| {
                    Server::new(it.clone()).with_feature_gates([gate.clone()]).is_ok()
                })
        };
        let gates = options.feature_gates.iter().filter(|gate| !is_baselines(gate)).cloned();
        let target = start(rules, options).with_feature_gates(gates);
        let target =
            target.and_then(|server| server.with_runtime_config(&options.runtime_config.join(",")));
        let release = |rules: &Rules| {
            builtin::releases().position(|it| Some(it) == rules.heading().release.as_deref())
        };
        let steps =
            baseline.and_then(release).zip(release(rules)).map_or(0..0, |(from, to)| from + 1..to);
        let between =
            builtin::releases().take(steps.end).skip(steps.start).filter_map(builtin::rules);
        Ok(Self {
            target: target.map_err(|error| Error::Usage(error.to_string()))?,
            baseline: baseline.map(|rules| start_earlier(rules, options)),
            between: between.map(|rules| start_earlier(&rules, options)).collect(),
        })
    }
}

fn start(rules: &Rules, options: &Options) -> Server {
    let mut server = Server::new(rules.clone());
    if [Check::Server, Check::Deprecation, Check::ListKey]
        .into_iter()
        .any(|check| options.runs(check))
    {
        server = server.with_advice();
    }
    if options.allow_unknown_fields {
        server = server.allowing_unknown_fields();
    }
    options.enforce.into_iter().fold(server, Server::enforcing)
}

/// The flags are meant for the target, so an earlier release takes those that it can.
fn start_earlier(rules: &Rules, options: &Options) -> Server {
    let bare = || Server::new(rules.clone());
    let gates = options
        .feature_gates
        .iter()
        .filter(|&gate| bare().with_feature_gates([gate.clone()]).is_ok());
    let entries =
        options.runtime_config.iter().filter(|entry| bare().with_runtime_config(entry).is_ok());
    let entries = entries.cloned().collect::<Vec<_>>().join(",");
    let server = start(rules, options).with_feature_gates(gates.cloned());
    server.and_then(|server| server.with_runtime_config(&entries)).unwrap_or_else(|_| bare())
}
