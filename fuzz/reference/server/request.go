package main

import (
	"bytes"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"dv/reference/oracle"
)

var (
	scheme  = legacyscheme.Scheme
	decoder = legacyscheme.Codecs.UniversalDeserializer()
)

type operation int

const (
	create operation = iota
	update
	updateStatus
)

type request struct {
	operation operation
	// inProtobuf asks that objects given in JSON be sent as a client would send them in protobuf.
	inProtobuf  bool
	object, old []byte
}

// transcode does what inProtobuf asks and returns the new bytes of the object and the old one. Both
// are empty if nothing has changed, as when a client could not have decoded the JSON.
func (r *request) transcode() []string {
	if r.inProtobuf {
		object, old := toProtobuf(r.object), toProtobuf(r.old)
		if object != nil && (old != nil || r.operation == create) {
			r.object, r.old = object, old
			return []string{string(object), string(old)}
		}
	}
	return []string{"", ""}
}

func toProtobuf(data []byte) []byte {
	var out bytes.Buffer
	object, _, err := decoder.Decode(data, nil, nil)
	if err != nil || protobuf.NewSerializer(scheme, scheme).Encode(object, &out) != nil {
		return nil
	}
	return out.Bytes()
}

var errNotServed = errors.New("the resource is not served")

// decode finds an object's resource, and reads the object as its storage wants it: with defaults,
// in the internal version.
func decode(data []byte) (*resource, runtime.Object, error) {
	versioned, kind, err := decoder.Decode(data, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	served := resources()[*kind]
	if served == nil || !served.isEnabled() {
		return nil, nil, errNotServed
	}
	scheme.Default(versioned)
	internal := served.store.New()
	return served, internal, scheme.Convert(versioned, internal, nil)
}

// How a request ended.
const (
	judged     = iota // It was accepted, or refused for its causes.
	refused           // It was refused with no list of fields, as when it cannot be decoded.
	impossible        // No server could be asked this, for none could hold the old object.
)

type cause struct{ kind, path, origin, message string }

type answer struct {
	outcome  int
	reason   string
	causes   []cause
	warnings []string
}

func (a answer) isAcceptance() bool { return a.outcome == judged && len(a.causes) == 0 }

// AddWarning makes an answer a warning.Recorder.
func (a *answer) AddWarning(_, text string) { a.warnings = append(a.warnings, text) }

// refuse records a refusal.
func (a *answer) refuse(err error) {
	var status apierrors.APIStatus
	if errors.As(err, &status) && apierrors.IsInvalid(err) {
		for _, c := range status.Status().Details.Causes {
			a.causes = append(a.causes, cause{kind: string(c.Type), path: c.Field, message: c.Message})
		}
	} else if err != nil {
		a.outcome, a.reason = refused, err.Error()
	}
}

func (a answer) write(out oracle.Writer) {
	out.Number(a.outcome)
	out.Texts(a.reason)
	out.Number(len(a.causes))
	for _, c := range a.causes {
		out.Texts(c.kind, c.path, c.origin, c.message)
	}
	out.Number(len(a.warnings))
	out.Texts(a.warnings...)
}
