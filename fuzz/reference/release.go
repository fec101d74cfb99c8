package main

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	baseversion "k8s.io/component-base/version"
	_ "k8s.io/kubernetes/pkg/features"

	"dv/reference/oracle"
)

type storedKind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Type       string `json:"type"`
	Removed    bool   `json:"removed"`
}

// printRelease prints the facts of a built-in pack that the API's sources do not state.
func printRelease() error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	return out.Encode(map[string]any{
		"release": baseversion.DefaultKubeBinaryVersion,
		"options": gateDefaults(),
		"kinds":   storedKinds(),
	})
}

func gateDefaults() map[string]bool {
	gates := map[string]bool{}
	for name := range utilfeature.DefaultMutableFeatureGate.GetAll() {
		if name != "AllAlpha" && name != "AllBeta" {
			gates[string(name)] = utilfeature.DefaultFeatureGate.Enabled(name)
		}
	}
	return gates
}

// storedKinds lists the versioned kinds that have object metadata: no lists and no options.
func storedKinds() []storedKind {
	var kinds []storedKind
	for gvk, goType := range scheme.AllKnownTypes() {
		object := reflect.New(goType).Interface()
		if _, ok := object.(metav1.Object); ok && gvk.Version != runtime.APIVersionInternal {
			kinds = append(kinds, storedKind{gvk.GroupVersion().String(), gvk.Kind, oracle.TypeName(goType), oracle.IsRemoved(gvk, object)})
		}
	}
	slices.SortFunc(kinds, func(a, b storedKind) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}
