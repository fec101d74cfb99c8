// Command yaml reads files as kubectl does, with the decoders that its resource builder uses.
//
// Each line of input is a case, {"text": FILE}. Each line of output is that case with the objects
// that kubectl would send, or with none if it would refuse the file.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

type testCase struct {
	Text    string           `json:"text"`
	Objects []map[string]any `json:"objects,omitzero"`
	Refusal string           `json:"refusal,omitempty"`
}

func main() {
	answers := json.NewEncoder(os.Stdout)
	answers.SetEscapeHTML(false)
	for cases := json.NewDecoder(os.Stdin); cases.More(); {
		var given testCase
		if err := cases.Decode(&given); err != nil {
			log.Fatal(err)
		}
		objects, err := read(given.Text)
		answer := testCase{Text: given.Text, Objects: objects}
		if err != nil {
			answer = testCase{Text: given.Text, Refusal: err.Error()}
		}
		if err := answers.Encode(answer); err != nil {
			log.Fatal(err)
		}
	}
}

func read(text string) ([]map[string]any, error) {
	decoded := transform.NewReader(strings.NewReader(text), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	documents, objects := yaml.NewYAMLOrJSONDecoder(decoded, 4096), []map[string]any{}
	for {
		var document runtime.RawExtension
		if err := documents.Decode(&document); err == io.EOF {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(bytes.TrimSpace(document.Raw)) == 0 {
			continue
		}
		object, _, err := unstructured.UnstructuredJSONScheme.Decode(document.Raw, nil, nil)
		if err == nil {
			err = flatten(object, &objects)
		}
		if err != nil {
			return nil, err
		}
	}
}

func flatten(object runtime.Object, objects *[]map[string]any) error {
	if version, kind := object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind(); version == "" || kind == "" {
		return errors.New("no apiVersion or no kind")
	}
	content := object.(runtime.Unstructured)
	if content.IsList() {
		return content.EachListItem(func(item runtime.Object) error { return flatten(item, objects) })
	}
	if strings.HasSuffix(object.GetObjectKind().GroupVersionKind().Kind, "List") {
		return errors.New("no resource has the kind of a list")
	}
	*objects = append(*objects, content.UnstructuredContent())
	return nil
}
