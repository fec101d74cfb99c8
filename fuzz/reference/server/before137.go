//go:build before137

package main

import "k8s.io/apimachinery/pkg/util/validation/field"

var newerProviders []provider

// validate checks a call's prepared objects again.
func (c *call) validate() field.ErrorList {
	if c.old == nil {
		return c.store.CreateStrategy.Validate(c.ctx, c.object)
	}
	return c.store.UpdateStrategy.ValidateUpdate(c.ctx, c.object, c.old)
}
