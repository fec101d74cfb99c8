#!/usr/bin/env bash
# Builds the pack of a Kubernetes release: compiler/packs/build.sh 1.37.3
# It needs Go, because only the release's own code knows its kinds and feature gates.
set -euo pipefail
version=${1:?name a release, such as 1.37.3}
packs=$(cd "$(dirname "$0")" && pwd)
reference=$packs/../../fuzz/reference
module=$(mktemp -d)
trap 'rm -rf "$module"' EXIT
cd "$module"

go mod init dv/reference
go mod edit -require "k8s.io/kubernetes@v$version"
go mod download k8s.io/kubernetes
kubernetes=$(go env GOMODCACHE)/k8s.io/kubernetes@v$version
for staged in $(awk '/=> \.\/staging/ { print $1 }' "$kubernetes/go.mod"); do
  go mod edit -replace "$staged=$staged@v0.${version#1.}"
done

# The rest of the reference compiles only against the release that it pins.
cp "$reference/release.go" .
mkdir oracle
cat >oracle/name.go <<GO
package oracle

import "reflect"

func TypeName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }
GO
cat >main.go <<GO
package main

import (
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	apiregistration "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
$(grep '_ "k8s.io/kubernetes/pkg/apis/.*/install"' "$kubernetes/pkg/controlplane/import_known_versions.go")
)

var scheme = legacyscheme.Scheme

func main() {
	apiextensions.Install(scheme)
	apiregistration.Install(scheme)
	if err := printRelease(); err != nil {
		panic(err)
	}
}
GO
go run -mod=mod . >facts.json

cd "$packs"
cargo run --quiet --package dv-audit -- \
  rules build "$module" --release "$module/facts.json" --output "${version%.*}.json"
{ grep -v "^${version%.*}\." versions.txt || true; echo "$version"; } | sort -V >"$module/versions.txt"
cp "$module/versions.txt" .
