//! A cluster that starts out with the content of a snapshot, and a way in for other programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Cluster;

/// Stands in for `etcd`: it restores the snapshot beside it as the member that its flags describe.
const SCRIPT: &str = r#"#!/bin/sh
set -e
for flag; do
  case $flag in
    --name=*) name=${flag#*=} ;;
    --data-dir=*) folder=${flag#*=} ;;
    --initial-cluster=*) members=${flag#*=} ;;
  esac
done
etcdctl snapshot restore "${0%/*}/snapshot" --name "$name" --data-dir "$folder" \
  --initial-cluster "$members" --initial-advertise-peer-urls "${members#*=}"
exec etcd "$@"
"#;

impl Cluster {
    /// As [`start`](Self::start), from an uncompressed snapshot whose webhooks and API services,
    /// if it has any, point at loopback.
    pub fn restore(snapshot: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let etcd = folder.path().join("restore");
        std::os::unix::fs::symlink(
            snapshot.canonicalize().unwrap(),
            folder.path().join("snapshot"),
        )
        .unwrap();
        fs::write(&etcd, SCRIPT).unwrap();
        fs::set_permissions(&etcd, fs::Permissions::from_mode(0o755)).unwrap();
        Self::start_with(&etcd, &[])
    }

    /// Writes a kubeconfig for this cluster alone, with the token of a service account.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> std::path::PathBuf {
        let token = self.kubectl(&["create", "token", "--namespace", namespace, account], "");
        let text = format!(
            "current-context: testbed
contexts: [{{name: testbed, context: {{cluster: testbed, user: testbed}}}}]
users: [{{name: testbed, user: {{token: '{}'}}}}]
clusters:
- name: testbed
  cluster: {{server: 'https://127.0.0.1:{}', certificate-authority: certs/apiserver.crt}}
",
            token.trim(),
            self.api_port
        );
        let path = self.folder().join(format!("{namespace}-{account}.kubeconfig"));
        fs::write(&path, text).unwrap();
        path
    }
}
