package oracle

import (
	"bufio"
	"encoding/binary"
	"io"
)

// Writer writes the protocol's two elements: a little-endian uint32, and bytes after their length.
// As with any bufio.Writer, errors surface at Flush.
type Writer struct{ *bufio.Writer }

// NewWriter buffers out.
func NewWriter(out io.Writer) Writer { return Writer{bufio.NewWriterSize(out, 1<<16)} }

// Number writes n.
func (w Writer) Number(n int) {
	w.Write(binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(n)))
}

// Texts writes each text after its length.
func (w Writer) Texts(texts ...string) {
	for _, text := range texts {
		w.Number(len(text))
		w.WriteString(text)
	}
}

// reader keeps its first error and reads zeros from then on.
type reader struct {
	in  *bufio.Reader
	err error
}

func (r *reader) fill(buffer []byte) []byte {
	if r.err == nil {
		_, r.err = io.ReadFull(r.in, buffer)
	}
	return buffer
}

func (r *reader) number() int { return int(binary.LittleEndian.Uint32(r.fill(make([]byte, 4)))) }

func (r *reader) bytes() []byte { return r.fill(make([]byte, r.number())) }
