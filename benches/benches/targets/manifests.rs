//! Audits YAML manifests with dv, with its peers, and with upstream's code.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use dv_benches::{dv_audit, race};
use dv_fuzz::reference;

use crate::Target::{Faster, Within};
use crate::peers::Peers;
use crate::{Figure, inputs};

pub(crate) fn measure() -> Result<Vec<Figure>> {
    let (dv_audit, peers) = (dv_audit()?, Peers::installed()?);
    let [folder, file] = inputs::manifests(50_000)?;
    let deployment = folder.join("0/0.yaml");
    let on = |mut command: Command, input: &Path| {
        command.arg(input);
        command
    };
    let dv = |input| on(Command::new(&dv_audit), input);
    let against = |peer, input, rounds| race(&mut [on(peer, input), dv(input)], rounds);
    let upstream = on(Command::new(reference::program()?), "manifest".as_ref());
    let files = "50,000 YAML files";
    Ok(vec![
        Figure::timed(
            files,
            "kubeconform",
            against(peers.kubeconform(), &folder, 11)?,
            Faster(10.0),
        ),
        Figure::timed(
            files,
            "kubectl-validate",
            against(peers.kubectl_validate(), &folder, 1)?,
            Faster(30.0),
        ),
        Figure::timed(
            "50,000 YAML documents in one file",
            "kubeconform",
            against(peers.kubeconform(), &file, 3)?,
            Faster(10.0),
        ),
        Figure::timed(
            "One Deployment, start-up included",
            "upstream Go",
            against(upstream, &deployment, 21)?,
            Faster(1.0),
        ),
        Figure::timed(
            "The same",
            "`dv-audit --version`",
            race(&mut [dv("--version".as_ref()), dv(&deployment)], 201)?,
            Within(2.0),
        ),
    ])
}
