// Command crds is the oracle for custom resources: it decodes and validates them with the
// strategies of k8s.io/apiextensions-apiserver.
//
// A case's type is an openAPIV3Schema in JSON. Its options say what else the CRD has (status, scale,
// legacy for spec.preserveUnknownFields), and whether the object is stored rather than sent.
package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	baseversion "k8s.io/component-base/version"
	"k8s.io/utils/ptr"

	"dv/reference/oracle"
)

const skippedRules = "some validation rules were not checked"

var cborMagic = []byte{0xd9, 0xd9, 0xf7}

func main() {
	// The collector's default setting would handicap the peer.
	debug.SetGCPercent(400)
	if err := oracle.Serve(&judge{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// judge keeps the last CRD, since cases come in runs that share one.
type judge struct {
	text       string
	options    map[string]bool
	structural *schema.Structural
	create     rest.RESTCreateStrategy
	update     rest.RESTUpdateStrategy
	status     rest.RESTUpdateStrategy
}

// Types gives the release, such as 1.37, since each case brings its own type.
func (*judge) Types() []string { return []string{baseversion.DefaultKubeBinaryVersion} }

// Decode follows the handler's unstructuredSchemaCoercer and unstructuredDefaulter, which are private.
func (j *judge) Decode(c *oracle.Case, data []byte) (any, error) {
	object, unmarshal := &unstructured.Unstructured{}, json.Unmarshal
	if bytes.HasPrefix(data, cborMagic) {
		unmarshal = direct.Unmarshal
	}
	if err := unmarshal(data, &object.Object); err != nil {
		return nil, err
	}
	if c.Type != j.text || !maps.Equal(c.Options, j.options) {
		j.load(c, object)
	}
	isStored := c.Options["stored"] || c.Old != nil && &data[0] == &c.Old[0]
	kind, version := object.GetKind(), object.GetAPIVersion()
	meta, _, err := objectmeta.GetObjectMeta(object.Object, isStored)
	if err != nil {
		return nil, err
	}
	if !c.Options["legacy"] {
		pruning.Prune(object.Object, j.structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, j.structural)
	}
	if err := objectmeta.Coerce(nil, object.Object, j.structural, false, isStored); err != nil {
		return nil, err
	}
	object.SetKind(kind)
	object.SetAPIVersion(version)
	err = objectmeta.SetObjectMeta(object.Object, meta)
	defaulting.Default(object.Object, j.structural)
	return object, err
}

func (j *judge) Validate(c *oracle.Case, decoded, decodedOld any) field.ErrorList {
	ctx, isSent := context.Background(), !c.Options["stored"]
	object := decoded.(*unstructured.Unstructured)
	var errs field.ErrorList
	if old, isUpdate := decodedOld.(*unstructured.Unstructured); isUpdate {
		strategy := j.update
		if len(c.Subresources) > 0 {
			strategy = j.status
		}
		if isSent {
			strategy.PrepareForUpdate(ctx, object, old)
		}
		errs = strategy.ValidateUpdate(ctx, object, old)
	} else {
		if isSent {
			j.create.PrepareForCreate(ctx, object)
		}
		errs = j.create.Validate(ctx, object)
	}
	// That notice is no violation. ErrorList.Filter would also drop repeats, which a server's causes keep.
	return slices.DeleteFunc(errs, func(e *field.Error) bool { return strings.HasPrefix(e.Detail, skippedRules) })
}

// load does for one version what the handler's getOrCreateServingInfoFor does.
func (j *judge) load(c *oracle.Case, sample *unstructured.Unstructured) {
	var external v1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	must(json.Unmarshal([]byte(c.Type), &external))
	must(v1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil))
	structural, err := schema.NewStructural(&props)
	must(err)
	if !c.Options["legacy"] {
		structural = structural.DeepCopy()
		must(defaulting.PruneDefaults(structural))
	}
	whole, _, err := validation.NewSchemaValidator(&props)
	must(err)
	var ofStatus validation.SchemaValidator
	if status, has := props.Properties["status"]; has {
		ofStatus, _, err = validation.NewSchemaValidator(&status)
		must(err)
	}
	var status *apiextensions.CustomResourceSubresourceStatus
	if c.Options["status"] {
		status = &apiextensions.CustomResourceSubresourceStatus{}
	}
	var scale *apiextensions.CustomResourceSubresourceScale
	if c.Options["scale"] {
		scale = &apiextensions.CustomResourceSubresourceScale{
			SpecReplicasPath: ".spec.a", StatusReplicasPath: ".status.a", LabelSelectorPath: ptr.To(".status.b"),
		}
	}
	isNamespaced, kind := sample.GetNamespace() != "", sample.GroupVersionKind()
	strategy := customresource.NewStrategy(nil, isNamespaced, kind, whole, ofStatus, structural, status, scale, nil)
	*j = judge{c.Type, c.Options, structural, strategy, strategy, customresource.NewStatusStrategy(strategy)}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
