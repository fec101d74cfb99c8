// Package oracle answers "what does upstream say about these bytes?" over standard input and
// output. fuzz/src/reference.rs is the other end.
//
// The server first sends the names of its types. Then it reads a whole batch of cases before it
// answers any, so that neither side needs a second thread.
package oracle

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// What a batch asks for.
const (
	taskJudge  = iota // The errors of each case.
	taskTime          // The mean time of a case, over the duration given.
	taskDecode        // Each object as decoded, and perhaps defaulted, in JSON.
)

// A batch takes milliseconds.
const stallLimit = 3 * time.Minute

// Case is a create, or an update if Old is not nil.
type Case struct {
	Type         string
	Object, Old  []byte
	Subresources []string
	Options      map[string]bool
	Defaults     bool
	// Metadata asks for apimachinery's hand-written checks of metadata in place of the tags.
	Metadata bool
}

// Judge is a set of types with upstream's decoder and validators.
type Judge interface {
	Types() []string
	Decode(c *Case, data []byte) (any, error)
	Validate(c *Case, object, old any) field.ErrorList
}

// TypeName is a type's name in dv's tag IR.
func TypeName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// Serve answers batches until standard input ends.
func Serve(judge Judge) error {
	in, out := reader{in: bufio.NewReaderSize(os.Stdin, 1<<16)}, NewWriter(os.Stdout)
	types := judge.Types()
	out.Number(len(types))
	out.Texts(types...)
	for {
		if err := out.Flush(); err != nil {
			return err
		}
		task, given := in.number(), time.Duration(in.number())*time.Millisecond
		batch := make([]Case, in.number())
		for i := range batch {
			batch[i] = readCase(&in)
		}
		if errors.Is(in.err, io.EOF) {
			return nil
		} else if in.err != nil {
			return in.err
		}
		watchdog := time.AfterFunc(stallLimit, func() { panic("a case has stalled upstream's code") })
		switch task {
		case taskJudge:
			for i := range batch {
				answer(out, judge, &batch[i])
			}
		case taskTime:
			out.Number(int(meanTime(judge, batch, given).Nanoseconds()))
		case taskDecode:
			for i := range batch {
				out.Texts(decodedJSON(judge, &batch[i]))
			}
		}
		watchdog.Stop()
	}
}

func readCase(in *reader) Case {
	c := Case{Type: string(in.bytes()), Object: in.bytes(), Options: map[string]bool{}}
	if in.number() != 0 {
		c.Old = in.bytes()
	}
	c.Subresources = strings.FieldsFunc(string(in.bytes()), func(r rune) bool { return r == '/' })
	for range in.number() {
		name := string(in.bytes())
		c.Options[name] = in.number() != 0
	}
	c.Defaults, c.Metadata = in.number() != 0, in.number() != 0
	return c
}

// answer writes the decoder's complaint, empty if it has none, and then the errors.
func answer(out Writer, judge Judge, c *Case) {
	errs, err := Run(judge, c)
	if err != nil {
		out.Texts("undecodable: " + err.Error())
	} else {
		out.Texts("")
	}
	out.Number(len(errs))
	for _, e := range errs {
		out.Texts(string(e.Type), e.Field, e.Origin, Lifecycle(e), strconv.FormatBool(e.ShortCircuit), e.ErrorBody())
	}
}

// Run decodes and validates a case. The error is the decoder's.
func Run(judge Judge, c *Case) (errs field.ErrorList, err error) {
	object, err := judge.Decode(c, c.Object)
	var old any
	if err == nil && c.Old != nil {
		old, err = judge.Decode(c, c.Old)
	}
	if err != nil {
		return nil, err
	}
	// As rest.runDeclarativeValidationWithRecover.
	defer func() {
		if r := recover(); r != nil {
			errs = field.ErrorList{field.InternalError(nil, fmt.Errorf("panic during declarative validation: %v", r))}
		}
	}()
	return judge.Validate(c, object, old), nil
}

// Lifecycle is an error's mark, as dv spells it.
func Lifecycle(e *field.Error) string {
	if e.IsAlpha() || e.IsBeta() {
		return e.ValidationStabilityLevel.String()
	}
	return "stable"
}

// meanTime includes the collections that the cases cause.
func meanTime(judge Judge, batch []Case, given time.Duration) time.Duration {
	const runsPerReading = 16
	runs, start := 0, time.Now()
	for time.Since(start) < given {
		for range 1 + runsPerReading/len(batch) {
			for i := range batch {
				_, _ = Run(judge, &batch[i])
			}
			runs += len(batch)
		}
	}
	return time.Since(start) / time.Duration(runs)
}

// decodedJSON is empty if the object cannot be decoded, or written again.
func decodedJSON(judge Judge, c *Case) string {
	object, err := judge.Decode(c, c.Object)
	if err != nil {
		return ""
	}
	text, _ := json.Marshal(object)
	return string(text)
}
