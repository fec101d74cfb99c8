package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"
	goruntime "runtime"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"

	"dv/reference/oracle"
)

// finding has the members that it shares with a record of `dv-audit -o jsonl`.
type finding struct {
	Record    string `json:"record"`
	Key       string `json:"key"`
	Field     string `json:"field,omitempty"`
	Type      string `json:"type,omitempty"`
	Origin    string `json:"origin"`
	Detail    string `json:"detail"`
	Lifecycle string `json:"lifecycle,omitempty"`
}

// audit does the work of `dv-audit --checks tag`, on every core: it verifies the trailer while it
// decodes, defaults and validates each live object.
func audit(path string) error {
	verified := make(chan error, 1)
	go func() { verified <- verifyTrailer(path) }()
	err := withRows(path, func(rows []row) error {
		live := liveRows(rows)
		buffered := bufio.NewWriter(os.Stdout)
		out := json.NewEncoder(buffered)
		for _, findings := range checkAll(live) {
			for _, f := range findings {
				if err := out.Encode(f); err != nil {
					return err
				}
			}
		}
		return errors.Join(out.Encode(map[string]any{"record": "summary", "keys": len(live)}), buffered.Flush())
	})
	return errors.Join(err, <-verified)
}

func checkAll(live []row) [][]finding {
	const chunk = 256
	findings, gates := make([][]finding, len(live)), gateDefaults()
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range goruntime.GOMAXPROCS(0) {
		workers.Go(func() {
			for {
				end := int(taken.Add(chunk))
				if end-chunk >= len(live) {
					return
				}
				for i := end - chunk; i < min(end, len(live)); i++ {
					findings[i] = check(live[i], gates)
				}
			}
		})
	}
	workers.Wait()
	return findings
}

func check(r row, gates map[string]bool) (findings []finding) {
	if !bytes.HasPrefix(r.key, []byte("/registry/")) {
		return nil
	}
	errs, err := oracle.Run(builtin{}, &oracle.Case{Object: r.value, Options: gates, Defaults: true})
	if runtime.IsNotRegisteredError(err) {
		return nil
	} else if err != nil {
		return []finding{{Record: "undecodable", Key: string(r.key), Detail: err.Error()}}
	}
	for _, e := range errs {
		findings = append(findings, finding{"violation", string(r.key), e.Field, string(e.Type), e.Origin, e.Detail, oracle.Lifecycle(e)})
	}
	return findings
}

func verifyTrailer(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size()%512 != sha256.Size {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.LimitReader(file, info.Size()-sha256.Size), make([]byte, 1<<18)); err != nil {
		return err
	}
	trailer, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(trailer, hash.Sum(nil)) {
		return errors.New("the checksum is wrong")
	}
	return err
}
