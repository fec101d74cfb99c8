//go:build !before137

package oracle

import "k8s.io/apimachinery/pkg/util/validation/field"

// Lifecycle is an error's mark, as dv spells it.
func Lifecycle(e *field.Error) string {
	if e.IsAlpha() || e.IsBeta() {
		return e.ValidationStabilityLevel.String()
	}
	return "stable"
}

func shortCircuits(e *field.Error) bool { return e.ShortCircuit }
