package main

import (
	"context"
	"slices"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	apiregistration "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"dv/reference/oracle"

	// The groups of pkg/controlplane, which is four times as much to build.
	_ "k8s.io/kubernetes/pkg/apis/admission/install"
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apiserverinternal/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/authentication/install"
	_ "k8s.io/kubernetes/pkg/apis/authorization/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/extensions/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/imagepolicy/install"
	_ "k8s.io/kubernetes/pkg/apis/lifecycle/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"
)

var (
	scheme  = legacyscheme.Scheme
	decoder = legacyscheme.Codecs.UniversalDeserializer()
)

func init() {
	apiextensions.Install(scheme)
	apiregistration.Install(scheme)
}

// builtin judges the kinds of kube-apiserver, each in the version that it is stored in.
type builtin struct{}

func (builtin) Types() []string {
	var names []string
	for _, kind := range storedKinds() {
		names = append(names, kind.Type)
	}
	return names
}

func (builtin) Decode(c *oracle.Case, data []byte) (any, error) {
	object, _, err := decoder.Decode(data, nil, nil)
	if err == nil && c.Defaults {
		scheme.Default(object)
	}
	return object, err
}

func (builtin) Validate(c *oracle.Case, object, old any) field.ErrorList {
	if c.Metadata {
		return validateMetadata(object.(metav1.Object))
	}
	ctx := context.Background()
	if old == nil {
		return scheme.Validate(ctx, c.Options, object.(runtime.Object), c.Subresources...)
	}
	return scheme.ValidateUpdate(ctx, c.Options, object.(runtime.Object), old.(runtime.Object), c.Subresources...)
}

// validateMetadata is the part of validation.ValidateObjectMeta that is the same for every kind.
func validateMetadata(meta metav1.Object) field.ErrorList {
	path := field.NewPath("metadata")
	return slices.Concat(
		metav1validation.ValidateLabels(meta.GetLabels(), path.Child("labels")),
		validation.ValidateAnnotations(meta.GetAnnotations(), path.Child("annotations")),
		validation.ValidateOwnerReferences(meta.GetOwnerReferences(), path.Child("ownerReferences")),
		validation.ValidateFinalizers(meta.GetFinalizers(), path.Child("finalizers")),
	)
}
