package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation/path"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
)

var administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup}}

// call is a request as the handlers pass it to a storage.
type call struct {
	ctx         context.Context
	info        *apirequest.RequestInfo
	resource    *resource
	store       *registry.Store
	object, old runtime.Object
}

func metaOf(object runtime.Object) metav1.Object { return object.(metav1.Object) }

// route does the work of handlers.CreateResource and handlers.UpdateResource. If the request ends
// there, it says why in the answer and returns nil.
func route(r *request, a *answer) *call {
	served, object, err := decode(r.object)
	if err == nil && r.operation == updateStatus && served.status == nil {
		err = errNotServed
	}
	if err != nil {
		a.refuse(err)
		return nil
	}
	meta := metaOf(object)
	served.place(meta)
	dropRepeatedOwners(meta)
	c := &call{resource: served, store: served.store, object: object, info: &apirequest.RequestInfo{
		IsResourceRequest: true, Verb: "create", APIGroup: served.kind.Group, APIVersion: served.kind.Version,
		Resource: served.plural, Namespace: meta.GetNamespace(),
	}}
	if r.operation == create {
		rest.WipeObjectMetaSystemFields(meta)
		if meta.GetName() == "" && meta.GetGenerateName() != "" {
			meta.SetName(c.store.CreateStrategy.GenerateName(meta.GetGenerateName()))
		}
	} else if err := c.replace(r); err != nil {
		a.outcome, a.reason = impossible, err.Error()
		return nil
	}
	c.ctx = apirequest.WithNamespace(context.Background(), c.info.Namespace)
	c.ctx = apirequest.WithRequestInfo(apirequest.WithUser(c.ctx, administrator), c.info)
	c.ctx = warning.WithWarningRecorder(c.ctx, a)
	return c
}

// replace makes the call an update of the request's old object.
func (c *call) replace(r *request) (err error) {
	served, old, err := decode(r.old)
	if err != nil {
		return fmt.Errorf("the old object is unreadable: %w", err)
	}
	meta, oldMeta := metaOf(c.object), metaOf(old)
	served.place(oldMeta)
	name, namespace := oldMeta.GetName(), oldMeta.GetNamespace()
	if reflect.TypeOf(old) != reflect.TypeOf(c.object) || meta.GetName() != name || meta.GetNamespace() != namespace {
		return errors.New("the old object is another object")
	}
	if name == "" || len(path.IsValidPathSegmentName(name))+len(path.IsValidPathSegmentName(namespace)) > 0 {
		return errors.New("the old object has no URL")
	}
	meta.SetResourceVersion("1")
	oldMeta.SetResourceVersion("1")
	c.old, c.info.Verb, c.info.Name = old, "update", name
	if r.operation == updateStatus {
		c.store, c.info.Subresource = c.resource.status, "status"
	}
	return nil
}

// place gives an object the namespace that kubectl would send it to.
func (r *resource) place(meta metav1.Object) {
	if r.store.NamespaceScoped() {
		meta.SetNamespace(cmp.Or(meta.GetNamespace(), metav1.NamespaceDefault))
	} else {
		meta.SetNamespace("")
	}
}

func dropRepeatedOwners(meta metav1.Object) {
	var owners []metav1.OwnerReference
	for _, owner := range meta.GetOwnerReferences() {
		if !slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return reflect.DeepEqual(owner, other) }) {
			owners = append(owners, owner)
		}
	}
	meta.SetOwnerReferences(owners)
}

// send hands the call to its storage, which prepares c.object in place.
func (c *call) send() error {
	cluster.reset(c.old)
	if c.old == nil {
		_, err := c.store.Create(c.ctx, c.object, nil, &metav1.CreateOptions{})
		return err
	}
	keep := func(_ context.Context, object, _ runtime.Object) (runtime.Object, error) {
		c.object = object
		return object, nil
	}
	_, _, err := c.store.Update(c.ctx, c.info.Name, rest.DefaultUpdatedObjectInfo(c.object, keep), nil, nil, false, &metav1.UpdateOptions{})
	return err
}

func judge(r *request, withOrigins bool) (a answer) {
	// A server answers a panic with an internal error. In an update, the usual cause is an old object
	// that breaks what every release has guaranteed.
	defer func() {
		if cause := recover(); cause != nil && r.operation == create {
			a.refuse(fmt.Errorf("panic: %v", cause))
		} else if cause != nil {
			a = answer{outcome: impossible, reason: fmt.Sprint("panic: ", cause)}
		}
	}()
	if c := route(r, &a); c != nil {
		a.refuse(c.send())
		if withOrigins && len(a.causes) > 0 {
			a.addOrigins(c.validate())
		}
	}
	return a
}

// addOrigins restores what a Status does not carry.
func (a *answer) addOrigins(errs field.ErrorList) {
	for i, c := range a.causes {
		for _, err := range errs {
			if err.Field == c.path && err.ErrorBody() == c.message {
				a.causes[i].origin = err.Origin
			}
		}
	}
}

// runStrategy is the speed peer: decoding, defaults, conversion and the strategy, with no storage
// but the step in which a Service's storage completes it.
func runStrategy(r *request) {
	c := route(r, &answer{})
	if c == nil {
		return
	}
	cluster.reset(c.old)
	if c.old == nil {
		rest.FillObjectMetaSystemFields(metaOf(c.object))
		if c.store.BeginCreate != nil {
			_, _ = c.store.BeginCreate(c.ctx, c.object, &metav1.CreateOptions{})
		}
		_ = rest.BeforeCreate(c.store.CreateStrategy, c.ctx, c.object)
		return
	}
	if c.store.BeginUpdate != nil {
		_, _ = c.store.BeginUpdate(c.ctx, c.object, c.old, &metav1.UpdateOptions{})
	}
	_ = rest.BeforeUpdate(c.store.UpdateStrategy, c.ctx, c.object, c.old)
}
