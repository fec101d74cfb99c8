package main

import (
	"reflect"

	crdinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	crd "k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/client-go/discovery"
	apiserviceinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	apiservice "k8s.io/kube-aggregator/pkg/registry/apiservice/etcd"
	api "k8s.io/kubernetes/pkg/apis/core"
	admissionregistration "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	apiserverinternal "k8s.io/kubernetes/pkg/registry/apiserverinternal/rest"
	apps "k8s.io/kubernetes/pkg/registry/apps/rest"
	autoscaling "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	batch "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificates "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordination "k8s.io/kubernetes/pkg/registry/coordination/rest"
	endpoints "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	limitrange "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	node "k8s.io/kubernetes/pkg/registry/core/node/storage"
	volume "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	claim "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	pod "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	podtemplate "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	controller "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	core "k8s.io/kubernetes/pkg/registry/core/rest"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	service "k8s.io/kubernetes/pkg/registry/core/service/storage"
	endpointslice "k8s.io/kubernetes/pkg/registry/discovery/rest"
	events "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrol "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	networking "k8s.io/kubernetes/pkg/registry/networking/rest"
	runtimeclass "k8s.io/kubernetes/pkg/registry/node/rest"
	policy "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbac "k8s.io/kubernetes/pkg/registry/rbac/rest"
	devices "k8s.io/kubernetes/pkg/registry/resource/rest"
	scheduling "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storage "k8s.io/kubernetes/pkg/registry/storage/rest"
	storagemigration "k8s.io/kubernetes/pkg/registry/storagemigration/rest"
)

func init() {
	crdinstall.Install(scheme)
	apiserviceinstall.Install(scheme)
}

// provider makes the storages of an API group.
type provider interface {
	GroupName() string
	NewRESTStorage(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (server.APIGroupInfo, error)
}

var providers = append([]provider{
	&admissionregistration.RESTStorageProvider{},
	&apiserverinternal.StorageProvider{},
	&apps.StorageProvider{},
	&autoscaling.RESTStorageProvider{},
	&batch.RESTStorageProvider{},
	&certificates.RESTStorageProvider{},
	&coordination.RESTStorageProvider{},
	&core.GenericConfig{},
	&devices.RESTStorageProvider{},
	&endpointslice.StorageProvider{},
	&events.RESTStorageProvider{},
	&flowcontrol.RESTStorageProvider{},
	&networking.RESTStorageProvider{},
	&policy.RESTStorageProvider{},
	&rbac.RESTStorageProvider{},
	&runtimeclass.RESTStorageProvider{},
	&scheduling.RESTStorageProvider{},
	&storage.RESTStorageProvider{},
	&storagemigration.RESTStorageProvider{},
	// Upstream's own providers for these need etcd or a whole server.
	&constructors{"apiextensions.k8s.io", map[string][]any{"customresourcedefinitions": {crd.NewREST, crd.NewStatusREST}}},
	&constructors{"apiregistration.k8s.io", map[string][]any{"apiservices": {apiservice.NewREST, apiservice.NewStatusREST}}},
	&constructors{"", map[string][]any{
		"endpoints":              {endpoints.NewREST},
		"limitranges":            {limitrange.NewREST},
		"nodes":                  {node.NewStorage},
		"persistentvolumeclaims": {claim.NewREST},
		"persistentvolumes":      {volume.NewREST},
		"pods":                   {pod.NewStorage},
		"podtemplates":           {podtemplate.NewREST},
		"replicationcontrollers": {controller.NewStorage},
		"services":               {service.NewREST},
	}},
}, newerProviders...)

// supplies are what providers and constructors may ask for. Their fields and parameters change from
// release to release, so each gets the first supply of its type, or else its zero.
var supplies = []any{
	scheme,
	authorizerfactory.NewAlwaysAllowAuthorizer(),
	&discovery.DiscoveryClient{},
	&cluster,
	namespaces{},
	ports{},
	api.IPv4Protocol,
	map[api.IPFamily]ipallocator.Interface{
		api.IPv4Protocol: addresses{next: "10.96.7.17"},
		api.IPv6Protocol: addresses{next: "fd00:10:96::717"},
	},
}

func supply(wanted reflect.Type, supplies []any) reflect.Value {
	for _, candidate := range supplies {
		if reflect.TypeOf(candidate).AssignableTo(wanted) {
			return reflect.ValueOf(candidate)
		}
	}
	return reflect.Zero(wanted)
}

// storagesOf gives a provider's storages by version and path.
func storagesOf(p provider) map[string]map[string]rest.Storage {
	for _, field := range reflect.ValueOf(p).Elem().Fields() {
		if field.CanSet() {
			field.Set(supply(field.Type(), supplies))
		}
	}
	everything := serverstorage.NewResourceConfig()
	everything.EnableVersions(scheme.PrioritizedVersionsAllGroups()...)
	return must(p.NewRESTStorage(everything, &cluster)).VersionedResourcesStorageMap
}

// constructors provides version v1 of a group from the functions that make each resource's storages.
type constructors struct {
	group    string
	byPlural map[string][]any
}

func (c *constructors) GroupName() string { return c.group }

func (c *constructors) NewRESTStorage(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (server.APIGroupInfo, error) {
	storages := map[string]rest.Storage{}
	for plural, functions := range c.byPlural {
		var made []any
		for _, function := range functions {
			made = append(made, construct(reflect.ValueOf(function), append(made, supplies...))...)
		}
		for _, result := range made {
			if err, failed := result.(error); failed {
				return server.APIGroupInfo{}, err
			} else if path, ok := pathsByType[reflect.TypeOf(result).Elem().Name()]; ok {
				storages[plural+path] = result.(rest.Storage)
			}
		}
	}
	return server.APIGroupInfo{VersionedResourcesStorageMap: map[string]map[string]rest.Storage{"v1": storages}}, nil
}

var pathsByType = map[string]string{"REST": "", "StatusREST": "/status"}

// construct calls a function and returns its results, with any bundle of storages taken apart.
func construct(function reflect.Value, supplies []any) (results []any) {
	var arguments []reflect.Value
	for parameter := range function.Type().Ins() {
		arguments = append(arguments, supply(parameter, supplies))
	}
	for _, result := range function.Call(arguments) {
		if result.IsZero() {
			continue
		}
		switch result.Interface().(type) {
		case rest.Storage, error:
			results = append(results, result.Interface())
		default:
			for _, field := range reflect.Indirect(result).Fields() {
				if field.Kind() == reflect.Pointer && !field.IsNil() {
					results = append(results, field.Interface())
				}
			}
		}
	}
	return results
}
