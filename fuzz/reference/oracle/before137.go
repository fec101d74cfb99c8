//go:build before137

package oracle

import "k8s.io/apimachinery/pkg/util/validation/field"

// Lifecycle is always "stable" here. These releases are asked only about custom resources, whose
// errors have no marks.
func Lifecycle(*field.Error) string { return "stable" }

func shortCircuits(*field.Error) bool { return false }
