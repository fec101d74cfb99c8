package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"dv/reference/oracle"
)

// writeObjects writes four texts for each live object of a built-in kind: its type, its protobuf,
// its JSON, and the protobuf that it replaced. That is its previous revision, or if it has none,
// itself with other labels.
func writeObjects(path string) error {
	return withRows(path, func(rows []row) error {
		latest, previous := map[string][]byte{}, map[string][]byte{}
		for _, r := range rows {
			previous[string(r.key)], latest[string(r.key)] = latest[string(r.key)], r.value
		}
		out := oracle.NewWriter(os.Stdout)
		for _, r := range liveRows(rows) {
			object, _, err := decoder.Decode(r.value, nil, nil)
			if err != nil {
				continue
			}
			text, err := json.Marshal(object)
			if err != nil {
				return err
			}
			old, _, err := decoder.Decode(previous[string(r.key)], nil, nil)
			if err != nil {
				old = object.DeepCopyObject()
				old.(metav1.Object).SetLabels(map[string]string{"revision": "previous"})
			}
			out.Texts(oracle.TypeName(reflect.TypeOf(object).Elem()), encode(object), string(text), encode(old))
		}
		return out.Flush()
	})
}

// validateManifest does for one object what `dv-audit --checks tag FILE` does.
func validateManifest(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	errs, err := oracle.Run(builtin{}, &oracle.Case{Object: text, Options: gateDefaults(), Defaults: true})
	return errors.Join(err, errs.ToAggregate())
}

func writeEncoded(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	object, _, err := decoder.Decode(text, nil, nil)
	if err == nil {
		_, err = os.Stdout.WriteString(encode(object))
	}
	return err
}

func encode(object runtime.Object) string {
	var encoded bytes.Buffer
	if err := protobuf.NewSerializer(scheme, scheme).Encode(object, &encoded); err != nil {
		panic(err) // Every built-in kind has a protobuf encoding.
	}
	return encoded.String()
}
