// Command server gives kube-apiserver's verdict on creates, updates and status updates, by running
// upstream's own storages in memory. fuzz/src/server/oracle.rs is the other end.
//
// It leaves out authorization, admission and managed fields. It stands for a dual-stack cluster
// that allows privileged containers and has every address and port free.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"

	"dv/reference/oracle"
)

const usage = `usage: server COMMAND
  release    print the release's kinds and feature gates as JSON
  serve      answer batches of requests on standard input
  relay ETCD SERVER CERTIFICATE TOKEN
             the same, with the answers of a real server that is there only for this test`

// What a batch asks for.
const (
	taskJudge   = iota // The answer to each request.
	taskExplain        // The same, with the origin of each error, which takes twice as long.
	taskTime           // The mean time that decoding and the strategy take, over the duration given.
	taskSow            // The seeds that each YAML document gives.
)

func main() {
	klog.SetLogger(logr.Discard())
	capabilities.Setup(true, 0)
	oracle.Main(usage, oracle.Commands{
		"release": {Run: printRelease},
		"serve":   {Run: func([]string) error { return serve(judge) }},
		"relay": {Operands: 4, Run: func(a []string) error {
			return serve(newRelay(a[0], a[1], a[2], a[3]).judge)
		}},
	})
}

func printRelease([]string) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	return out.Encode(describeRelease())
}

// serve sends the release's facts. Then it reads a whole batch before it answers any of it, so that
// neither side needs a second thread.
func serve(judge func(r *request, withOrigins bool) answer) error {
	in, out := oracle.NewReader(os.Stdin), oracle.NewWriter(os.Stdout)
	out.Texts(string(must(json.Marshal(describeRelease()))))
	for {
		if err := out.Flush(); err != nil {
			return err
		}
		task, given, gates := in.Number(), time.Duration(in.Number())*time.Millisecond, in.Switches()
		batch := make([]request, in.Number())
		for i := range batch {
			batch[i] = request{operation(in.Number()), in.Number() != 0, in.Bytes(), in.Bytes()}
		}
		if errors.Is(in.Err, io.EOF) {
			return nil
		} else if err := errors.Join(in.Err, setGates(gates)); err != nil {
			return err
		}
		watchdog := oracle.Watchdog()
		switch task {
		case taskJudge, taskExplain:
			for i := range batch {
				r := &batch[i]
				out.Texts(r.transcode()...)
				judge(r, task == taskExplain).write(out)
			}
		case taskTime:
			for i := range batch {
				batch[i].transcode()
			}
			out.Number(int(oracle.MeanTime(batch, given, runStrategy)))
		case taskSow:
			for _, r := range batch {
				out.Texts(string(must(json.Marshal(sow(r.object)))))
			}
		}
		watchdog.Stop()
	}
}

// must is for steps that no request can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
