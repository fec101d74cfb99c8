package oracle

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	baseversion "k8s.io/component-base/version"
)

var release = version.MustParse(baseversion.DefaultKubeBinaryVersion)

// IsRemoved says whether the release no longer serves the object's version.
func IsRemoved(gvk schema.GroupVersionKind, object any) bool {
	// These two left pkg/registry before types recorded their lifecycle.
	if gvk.Version == "v1alpha1" && (gvk.Group == "rbac.authorization.k8s.io" || gvk.Group == "node.k8s.io") {
		return true
	}
	lifecycle, ok := object.(interface{ APILifecycleRemoved() (int, int) })
	if !ok {
		return false
	}
	major, minor := lifecycle.APILifecycleRemoved()
	return major != 0 && release.AtLeast(version.MajorMinor(uint(major), uint(minor)))
}
