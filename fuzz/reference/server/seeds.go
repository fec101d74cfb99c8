package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// seed is a valid object in one version.
type seed struct {
	// Manifest is what a user sends.
	Manifest json.RawMessage `json:"manifest"`
	// Stored is what the server makes of it, or null if it is refused.
	Stored  json.RawMessage `json:"stored"`
	version string
}

type sowing struct {
	Seeds []seed `json:"seeds"`
	Error string `json:"error"`
}

// sow reads a YAML document, and converts it to every version in which its kind can be served.
// A kind that the release lacks gives no seeds.
func sow(document []byte) sowing {
	result := sowing{Seeds: []seed{}}
	manifest, err := yaml.YAMLToJSONStrict(document)
	var typeMeta metav1.TypeMeta
	if err == nil {
		err = json.Unmarshal(manifest, &typeMeta)
	}
	written := typeMeta.GroupVersionKind()
	if err != nil || !scheme.Recognizes(written) {
		result.Error = fmt.Sprint(cmp.Or(err, errNotServed))
		return result
	}
	for kind, r := range resources() {
		if kind.GroupKind() != written.GroupKind() {
			continue
		}
		s := seed{Manifest: manifest, version: kind.Version}
		if kind != written {
			object, _, err := decoder.Decode(manifest, nil, nil)
			if err != nil {
				return sowing{Seeds: []seed{}, Error: err.Error()}
			}
			scheme.Default(object)
			internal := r.store.New()
			if scheme.Convert(object, internal, nil) != nil {
				continue
			}
			s.Manifest = inVersion(internal, kind)
		}
		if c := route(&request{object: s.Manifest}, &answer{}); c != nil && c.send() == nil {
			s.Stored = withoutChance(inVersion(c.object, kind), metaOf(c.object))
		}
		result.Seeds = append(result.Seeds, s)
	}
	slices.SortFunc(result.Seeds, func(a, b seed) int { return cmp.Compare(a.version, b.version) })
	return result
}

func inVersion(internal runtime.Object, kind schema.GroupVersionKind) []byte {
	versioned := must(scheme.New(kind))
	must(0, scheme.Convert(internal, versioned, nil))
	versioned.GetObjectKind().SetGroupVersionKind(kind)
	return must(json.Marshal(versioned))
}

// withoutChance replaces what the server took from its clock or drew at random.
func withoutChance(stored []byte, meta metav1.Object) []byte {
	stored = bytes.ReplaceAll(stored, []byte(meta.GetUID()), []byte("0d5e2c1a-7b3f-4c89-9a60-5f1e8d2b4c73"))
	if meta.GetGenerateName() != "" {
		stored = bytes.ReplaceAll(stored, []byte(`"`+meta.GetName()+`"`), []byte(`"`+meta.GetGenerateName()+`x7k2p"`))
	}
	today := regexp.MustCompile(time.Now().UTC().Format(time.DateOnly) + `T[0-9:]+Z`)
	return today.ReplaceAll(stored, []byte("2024-01-02T03:04:05Z"))
}
