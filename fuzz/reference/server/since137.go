//go:build !before137

package main

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	lifecycle "k8s.io/kubernetes/pkg/registry/lifecycle/rest"
)

var newerProviders = []provider{&lifecycle.RESTStorageProvider{}}

// validate checks a call's prepared objects again.
func (c *call) validate() field.ErrorList {
	if c.old == nil {
		return rest.ValidateCreate(c.ctx, c.object, c.store.CreateStrategy)
	}
	return rest.ValidateUpdate(c.ctx, c.object, c.old, c.store.UpdateStrategy)
}
