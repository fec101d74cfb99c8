#!/usr/bin/env bash
# Builds the server oracle of any Kubernetes release: fuzz/reference/build-server.sh 1.35.12
# With `crds` as a second argument, it builds the oracle for custom resources instead.
# The program and a Go module that requires the release go to target/reference/1.35/.
# If the release needs a newer Go than the one that is installed, name one in GOTOOLCHAIN.
set -euo pipefail
version=${1:?name a release, such as 1.35.12}
program=${2:-server}
minor=$(cut -d. -f2 <<<"$version")
reference=$(cd "$(dirname "$0")" && pwd)
module=$reference/../../target/reference/1.$minor
rm -rf "$module"/{go.mod,go.sum,server,crds,oracle}
mkdir -p "$module"
cd "$module"

go mod init dv/reference 2>/dev/null
go mod edit -require "k8s.io/kubernetes@v$version"
go mod download k8s.io/kubernetes
kubernetes=$(go env GOMODCACHE)/k8s.io/kubernetes@v$version
for staged in $(awk '/=> \.\/staging/ { print $1 }' "$kubernetes/go.mod"); do
  go mod edit -replace "$staged=$staged@v0.${version#1.}"
done

cp -r "$reference/$program" "$reference/oracle" .
tags=$(for later in $(seq $((minor + 1)) 50); do printf 'before1%d,' "$later"; done)
go build -mod=mod -tags "${tags%,}" -o "$program-oracle" "./$program"
echo "$PWD/$program-oracle"
