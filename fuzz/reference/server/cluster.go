package main

import (
	"context"
	"net"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
)

// cluster is all the state that a request can see.
var cluster memory

// memory stands for etcd. It holds the old object of one request, and keeps nothing that is written.
type memory struct {
	storage.Interface
	old       runtime.Object
	nodePorts map[int]bool
}

// reset starts a request. A server's repair loop reserves the ports of a stored Service of any type.
func (m *memory) reset(old runtime.Object) {
	m.old, m.nodePorts = old, map[int]bool{}
	if service, ok := old.(*core.Service); ok {
		m.nodePorts[int(service.Spec.HealthCheckNodePort)] = true
		for _, port := range service.Spec.Ports {
			m.nodePorts[int(port.NodePort)] = true
		}
	}
}

func (m *memory) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	// The decorator's parameters change from release to release, and none of them is needed.
	var open generic.StorageDecorator
	results := []reflect.Value{reflect.ValueOf(m), reflect.ValueOf(factory.DestroyFunc(func() {})), reflect.Zero(reflect.TypeFor[error]())}
	reflect.ValueOf(&open).Elem().Set(reflect.MakeFunc(reflect.TypeOf(open), func([]reflect.Value) []reflect.Value { return results }))
	return generic.RESTOptions{StorageConfig: &storagebackend.ConfigForResource{}, Decorator: open, ResourcePrefix: resource.Resource}, nil
}

func (*memory) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }

func (*memory) ReadinessCheck() error { return nil }

func (*memory) Create(context.Context, string, runtime.Object, runtime.Object, uint64) error {
	return nil
}

func (m *memory) GuaranteedUpdate(_ context.Context, key string, _ runtime.Object, _ bool,
	preconditions *storage.Preconditions, try storage.UpdateFunc, _ runtime.Object) error {
	if err := preconditions.Check(key, m.old); err != nil {
		return err
	}
	_, _, err := try(m.old, storage.ResponseMeta{ResourceVersion: 1})
	return err
}

// Delete is called by an update that removes the last finalizer.
func (*memory) Delete(context.Context, string, runtime.Object, *storage.Preconditions,
	storage.ValidateObjectFunc, runtime.Object, storage.DeleteOptions) error {
	return nil
}

// addresses grants every address that is asked for.
type addresses struct {
	ipallocator.Interface
	next string
}

func (addresses) Allocate(net.IP) error           { return nil }
func (addresses) Release(net.IP) error            { return nil }
func (a addresses) AllocateNext() (net.IP, error) { return net.ParseIP(a.next), nil }

// ports grants every other node port, but like any cluster only once to a request.
type ports struct{ portallocator.Interface }

func (ports) Release(int) error { return nil }

func (ports) Allocate(port int) error {
	if cluster.nodePorts[port] {
		return portallocator.ErrAllocated
	}
	cluster.nodePorts[port] = true
	return nil
}

// AllocateNext starts from a port that no case asks for.
func (p ports) AllocateNext() (int, error) {
	port := 31717
	for p.Allocate(port) != nil {
		port++
	}
	return port, nil
}

// namespaces all exist, and allow their claims to ask for admin access.
type namespaces struct {
	corev1client.NamespaceInterface
}

func (namespaces) Get(context.Context, string, metav1.GetOptions) (*corev1.Namespace, error) {
	labels := map[string]string{"resource.kubernetes.io/admin-access": "true"}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: labels}}, nil
}
