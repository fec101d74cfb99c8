#!/usr/bin/env bash
# Adds a Kubernetes release to kubernetes.txt, or refreshes it: compiler/packs/build.sh 1.37.3
# It needs Go, because only the release's own code knows its kinds and feature gates.
set -euo pipefail
version=${1:?name a release, such as 1.37.3}
packs=$(cd "$(dirname "$0")" && pwd)
oracle=$("$packs/../../fuzz/reference/build-server.sh" "$version")
module=$(dirname "$oracle")

"$oracle" release >"$module/facts.json"
cargo run --quiet --manifest-path "$packs/../Cargo.toml" --example add_release -- \
  "$packs/kubernetes.txt" "$version" "$module" "$module/facts.json"
echo "Now see what has changed: DV_SERVER_ORACLE=$oracle cargo run --profile quick -p dv-fuzz -- server 500000"
