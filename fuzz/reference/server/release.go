package main

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	baseversion "k8s.io/component-base/version"
	"k8s.io/kubernetes/pkg/controlplane"
	"k8s.io/kubernetes/pkg/kubeapiserver"

	"dv/reference/oracle"
)

type kindFacts struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Type       string `json:"type"`
	Removed    bool   `json:"removed"`
	// Stored says that this version can be served and has storage. The rest is set only if so.
	Stored     bool   `json:"stored"`
	Plural     string `json:"plural,omitempty"`
	Namespaced bool   `json:"namespaced"`
	Status     bool   `json:"status"`
	// VersionOnByDefault says that it needs no --runtime-config.
	VersionOnByDefault bool                  `json:"versionOnByDefault"`
	Gates              []featuregate.Feature `json:"gates,omitempty"`
	ServedByDefault    bool                  `json:"servedByDefault"`
	StorageVersion     string                `json:"storageVersion,omitempty"`
}

type gateFacts struct {
	Default  bool                  `json:"default"`
	Locked   bool                  `json:"locked"`
	Stage    string                `json:"stage"`
	Requires []featuregate.Feature `json:"requires,omitempty"`
}

func describeRelease() any {
	return map[string]any{"release": baseversion.DefaultKubeBinaryVersion, "gates": knownGates, "kinds": describeKinds()}
}

var knownGates = func() map[string]gateFacts {
	registry := utilfeature.DefaultMutableFeatureGate
	var requires map[featuregate.Feature][]featuregate.Feature
	if newer, ok := registry.(interface {
		Dependencies() map[featuregate.Feature][]featuregate.Feature
	}); ok {
		requires = newer.Dependencies()
	}
	gates := map[string]gateFacts{}
	for name, spec := range registry.GetAll() {
		if name != "AllAlpha" && name != "AllBeta" && spec.PreRelease != featuregate.PreAlpha {
			gates[string(name)] = gateFacts{spec.Default, spec.LockToDefault, cmp.Or(string(spec.PreRelease), "GA"), requires[name]}
		}
	}
	return gates
}()

// setGates gives every other gate its default.
func setGates(changed map[string]bool) error {
	gates := map[string]bool{}
	for name, gate := range knownGates {
		gates[name] = gate.Default
	}
	maps.Copy(gates, changed)
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(gates)
}

// describeKinds lists the versioned kinds that have object metadata: no lists and no options.
func describeKinds() (kinds []kindFacts) {
	for kind, goType := range scheme.AllKnownTypes() {
		if _, ok := reflect.New(goType).Interface().(metav1.Object); !ok || kind.Version == runtime.APIVersionInternal {
			continue
		}
		facts := kindFacts{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Type: oracle.TypeName(goType), Removed: isRemoved(kind)}
		if r := resources()[kind]; r != nil {
			facts.Stored, facts.Plural, facts.Gates = true, r.plural, r.gates
			facts.Namespaced, facts.Status = r.store.NamespaceScoped(), r.status != nil
			facts.VersionOnByDefault = r.isVersionOnByDefault()
			facts.ServedByDefault = facts.VersionOnByDefault && r.isEnabled()
			facts.StorageVersion = r.storageVersion().String()
		}
		kinds = append(kinds, facts)
	}
	slices.SortFunc(kinds, func(a, b kindFacts) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

// isDelegated says whether one of the two servers that kube-apiserver embeds serves the resource.
func (r *resource) isDelegated() bool {
	return r.kind.Group == "apiextensions.k8s.io" || r.kind.Group == "apiregistration.k8s.io"
}

func (r *resource) isVersionOnByDefault() bool {
	return r.isDelegated() || controlplane.DefaultAPIResourceConfigSource().ResourceEnabled(r.kind.GroupVersion().WithResource(r.plural))
}

func (r *resource) storageVersion() schema.GroupVersion {
	// Both embedded servers still write their first version.
	if r.isDelegated() {
		return schema.GroupVersion{Group: r.kind.Group, Version: "v1beta1"}
	}
	config := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(compatibility.DefaultBuildEffectiveVersion())
	stored := r.store.DefaultQualifiedResource
	for _, override := range config.ResourceEncodingOverrides {
		if override.GroupResource() == stored {
			return override.GroupVersion()
		}
	}
	return must(config.DefaultResourceEncoding.BackwardCompatibileStorageEncodingFor(stored, r.store.New()))
}

func isRemoved(kind schema.GroupVersionKind) bool {
	return oracle.IsRemoved(kind, must(scheme.New(kind)))
}
