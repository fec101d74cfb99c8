package main

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
)

// resource is a kind that can be stored, in a version that can be served.
type resource struct {
	kind          schema.GroupVersionKind
	plural        string
	store, status *registry.Store
	// gates must all be on for it to be served.
	gates []featuregate.Feature
}

func (r *resource) isEnabled() bool {
	return !slices.ContainsFunc(r.gates, func(gate featuregate.Feature) bool {
		return !utilfeature.DefaultFeatureGate.Enabled(gate)
	})
}

// resources finds what each provider serves with every gate on, and what it stops serving when one
// of the gates that it asked about is off.
var resources = sync.OnceValue(func() map[schema.GroupVersionKind]*resource {
	gates := utilfeature.DefaultFeatureGate
	defer func() { utilfeature.DefaultFeatureGate = gates }()
	found := map[schema.GroupVersionKind]*resource{}
	for _, p := range providers {
		spy := &gateSpy{FeatureGate: gates}
		utilfeature.DefaultFeatureGate = spy
		all := resourcesOf(p)
		for _, gate := range spy.asked {
			spy.off = gate
			rest := resourcesOf(p)
			for kind, r := range all {
				if rest[kind] == nil {
					r.gates = append(r.gates, gate)
				}
			}
		}
		for kind, r := range all {
			found[kind] = r
			stopClocks(r.store, r.status)
		}
	}
	return found
})

// stopClocks sets the clocks of strategies to the time of the seeds, so that no answer changes.
func stopClocks(stores ...*registry.Store) {
	stopped := clocktesting.NewFakePassiveClock(time.Date(2024, time.January, 2, 3, 4, 5, 0, time.UTC))
	for _, store := range stores {
		if store == nil {
			continue
		}
		strategy := reflect.Indirect(reflect.ValueOf(store.UpdateStrategy))
		if field := strategy.FieldByName("clock"); field.CanAddr() && field.Type() == reflect.TypeFor[clock.PassiveClock]() {
			*(*clock.PassiveClock)(field.Addr().UnsafePointer()) = stopped
		}
	}
}

// gateSpy says that every gate but one is on.
type gateSpy struct {
	featuregate.FeatureGate
	off   featuregate.Feature
	asked []featuregate.Feature
}

func (s *gateSpy) Enabled(gate featuregate.Feature) bool {
	// Every storage asks about these, for deletions and encodings.
	if gate == "AllowUnsafeMalformedObjectDeletion" || gate == "CBORServingAndStorage" {
		return false
	}
	if !slices.Contains(s.asked, gate) {
		s.asked = append(s.asked, gate)
	}
	return gate != s.off
}

func resourcesOf(p provider) map[schema.GroupVersionKind]*resource {
	found := map[schema.GroupVersionKind]*resource{}
	for version, storages := range storagesOf(p) {
		for plural, storage := range storages {
			store := storeOf(reflect.ValueOf(storage))
			if store == nil || strings.Contains(plural, "/") {
				continue
			}
			kind := schema.GroupVersionKind{Group: p.GroupName(), Version: version, Kind: reflect.TypeOf(store.New()).Elem().Name()}
			if scheme.Recognizes(kind) && !isRemoved(kind) {
				found[kind] = &resource{kind: kind, plural: plural, store: store, status: storeOf(reflect.ValueOf(storages[plural+"/status"]))}
			}
		}
	}
	return found
}

// storeOf finds the generic store inside a storage. What is wrapped around it only authorizes.
func storeOf(storage reflect.Value) *registry.Store {
	switch storage.Kind() {
	case reflect.Pointer, reflect.Interface:
		if storage.Type() == reflect.TypeFor[*registry.Store]() {
			return (*registry.Store)(storage.UnsafePointer())
		}
		return storeOf(storage.Elem())
	case reflect.Struct:
		if storage.NumField() > 0 {
			return storeOf(storage.Field(0))
		}
	}
	return nil
}
