// Package schemas serves packages that validation-gen generated for its test scheme. The Rust side
// writes a main function that names them.
package schemas

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/code-generator/cmd/validation-gen/testscheme"
	kjson "sigs.k8s.io/json"

	"dv/reference/oracle"
)

// Serve answers cases for the types that the given RegisterValidations functions add.
func Serve(registrations ...func(*testscheme.Scheme) error) error {
	j := judge{testscheme.New(), map[string]reflect.Type{}}
	j.scheme.Register(registrations...)
	// The scheme does not export its types, and asking dv for them would hide a wrong choice of roots.
	private := reflect.ValueOf(j.scheme).Elem().FieldByName("validationFuncs")
	for _, key := range reflect.NewAt(private.Type(), private.Addr().UnsafePointer()).Elem().MapKeys() {
		root := key.Interface().(reflect.Type)
		if root.Kind() == reflect.Pointer {
			root = root.Elem()
		}
		j.types[strings.TrimPrefix(oracle.TypeName(root), "dv/reference/packages/")] = root
	}
	useProtoEquality()
	return oracle.Serve(j)
}

type judge struct {
	scheme *testscheme.Scheme
	types  map[string]reflect.Type
}

func (j judge) Types() []string { return slices.Sorted(maps.Keys(j.types)) }

func (j judge) Decode(c *oracle.Case, data []byte) (any, error) {
	root, ok := j.types[c.Type]
	if !ok {
		return nil, fmt.Errorf("%s is not registered", c.Type)
	}
	object := reflect.New(root)
	if message, ok := object.Interface().(proto.Message); ok {
		return message, decodeMessage(data, message)
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, object.Interface())
	// Lists and maps are registered by value.
	if root.Kind() == reflect.Slice || root.Kind() == reflect.Map {
		object = object.Elem()
	}
	return object.Interface(), err
}

func (j judge) Validate(c *oracle.Case, object, old any) field.ErrorList {
	if old == nil {
		return j.scheme.Validate(context.Background(), c.Options, object, c.Subresources...)
	}
	return j.scheme.ValidateUpdate(context.Background(), c.Options, object, old, c.Subresources...)
}
