package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

// Serve answers batches until standard input ends.
func Serve(judge Judge) error {
	in, out := NewReader(os.Stdin), NewWriter(os.Stdout)
	types := judge.Types()
	out.Number(len(types))
	out.Texts(types...)
	for {
		if err := out.Flush(); err != nil {
			return err
		}
		task, given := in.Number(), time.Duration(in.Number())*time.Millisecond
		batch := make([]Case, in.Number())
		for i := range batch {
			batch[i] = readCase(in)
		}
		if errors.Is(in.Err, io.EOF) {
			return nil
		} else if in.Err != nil {
			return in.Err
		}
		watchdog := Watchdog()
		switch task {
		case taskJudge:
			for i := range batch {
				answer(out, judge, &batch[i])
			}
		case taskTime:
			out.Number(int(MeanTime(batch, given, func(c *Case) { _, _ = Run(judge, c) })))
		case taskDecode:
			for i := range batch {
				out.Texts(decodedJSON(judge, &batch[i]))
			}
		}
		watchdog.Stop()
	}
}

func readCase(in *Reader) Case {
	c := Case{Type: string(in.Bytes()), Object: in.Bytes()}
	if in.Number() != 0 {
		c.Old = in.Bytes()
	}
	c.Subresources = strings.FieldsFunc(string(in.Bytes()), func(r rune) bool { return r == '/' })
	c.Options = in.Switches()
	c.Defaults, c.Metadata = in.Number() != 0, in.Number() != 0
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
		out.Texts(string(e.Type), e.Field, e.Origin, Lifecycle(e), strconv.FormatBool(shortCircuits(e)), e.ErrorBody())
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

// decodedJSON is empty if the object cannot be decoded, or written again.
func decodedJSON(judge Judge, c *Case) string {
	object, err := judge.Decode(c, c.Object)
	if err != nil {
		return ""
	}
	text, _ := json.Marshal(object)
	return string(text)
}
