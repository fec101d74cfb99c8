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

// Reader reads what a Writer writes. It keeps its first error and reads zeros from then on.
type Reader struct {
	in  *bufio.Reader
	Err error
}

// NewReader buffers in.
func NewReader(in io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(in, 1<<16)} }

func (r *Reader) fill(buffer []byte) []byte {
	if r.Err == nil {
		_, r.Err = io.ReadFull(r.in, buffer)
	}
	return buffer
}

// Number reads a number.
func (r *Reader) Number() int { return int(binary.LittleEndian.Uint32(r.fill(make([]byte, 4)))) }

// Bytes reads bytes after their length.
func (r *Reader) Bytes() []byte { return r.fill(make([]byte, r.Number())) }

// Switches reads a count, and that many names that are each on or off.
func (r *Reader) Switches() map[string]bool {
	switches := map[string]bool{}
	for range r.Number() {
		name := string(r.Bytes())
		switches[name] = r.Number() != 0
	}
	return switches
}
