package main

import (
	"encoding/json"
	"os"

	"sigs.k8s.io/yaml"
)

// recordYAML rewrites a file of YAML cases, one a line, with the JSON that Kubernetes makes of
// each. A case that it refuses gets none.
func recordYAML(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var recorded []byte
	for cases := json.NewDecoder(file); cases.More(); {
		var c struct {
			YAML string          `json:"yaml"`
			JSON json.RawMessage `json:"json,omitempty"`
		}
		if err := cases.Decode(&c); err != nil {
			return err
		}
		c.JSON, _ = yaml.YAMLToJSON([]byte(c.YAML))
		line, err := json.Marshal(c)
		if err != nil {
			return err
		}
		recorded = append(append(recorded, line...), '\n')
	}
	return os.WriteFile(path, recorded, 0o644)
}
