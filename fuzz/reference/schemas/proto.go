package schemas

import (
	"bytes"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
)

// decodeMessage takes proto JSON, or protobuf in Kubernetes' envelope, which tells the two apart.
func decodeMessage(data []byte, message proto.Message) error {
	wrapped, isProtobuf := bytes.CutPrefix(data, []byte("k8s\x00"))
	if !isProtobuf || len(wrapped) == 0 {
		return protojson.Unmarshal(data, message)
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(wrapped); err != nil {
		return err
	}
	return proto.Unmarshal(envelope.Raw, message)
}

// useProtoEquality has the generated code compare messages with proto.Equal. Its own reflection
// would panic on their unexported fields.
func useProtoEquality() {
	protoregistry.GlobalTypes.RangeMessages(func(messageType protoreflect.MessageType) bool {
		goType := reflect.TypeOf(messageType.Zero().Interface()).Elem()
		signature := reflect.FuncOf([]reflect.Type{goType, goType}, []reflect.Type{reflect.TypeFor[bool]()}, false)
		equality.Semantic.Equalities[goType] = reflect.MakeFunc(signature, func(pair []reflect.Value) []reflect.Value {
			return []reflect.Value{reflect.ValueOf(proto.Equal(addressable(pair[0]), addressable(pair[1])))}
		})
		return true
	})
}

func addressable(value reflect.Value) proto.Message {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer.Interface().(proto.Message)
}
