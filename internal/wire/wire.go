// Package wire reads and writes the varints and length-prefixed bytes that
// stored formats, cursors and peer messages are made of.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that the bytes ended early, went on too long or held an impossible length.
var ErrMalformed = errors.New("malformed binary data")

// Writer appends values to B.
type Writer struct{ B []byte }

// Uint appends an unsigned varint.
func (w *Writer) Uint(v uint64) { w.B = binary.AppendUvarint(w.B, v) }

// Int appends a signed varint.
func (w *Writer) Int(v int64) { w.B = binary.AppendVarint(w.B, v) }

// Len appends a length or a count.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool appends one byte.
func (w *Writer) Bool(v bool) {
	if v {
		w.B = append(w.B, 1)
	} else {
		w.B = append(w.B, 0)
	}
}

// Raw appends b with no length.
func (w *Writer) Raw(b []byte) { w.B = append(w.B, b...) }

// Bytes appends b after its length.
func (w *Writer) Bytes(b []byte) {
	w.Len(len(b))
	w.Raw(b)
}

// String appends s after its length.
func (w *Writer) String(s string) {
	w.Len(len(s))
	w.B = append(w.B, s...)
}

// Reader takes values off the front of B. After a failure every read returns
// zero, so a caller checks Err or Close once. Slices that it returns alias B.
type Reader struct {
	B      []byte
	failed bool
}

// Fail marks the input as malformed.
func (r *Reader) Fail() {
	r.B = nil
	r.failed = true
}

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	v, n := Uvarint(r.B)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.B = r.B[n:]
	return v
}

// Int reads a signed varint.
func (r *Reader) Int() int64 { return Signed(r.Uint()) }

// Len reads a count of things that follow. Each takes at least a byte, so a
// count above what remains fails, and the result is safe to allocate by.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.B)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Raw reads n bytes.
func (r *Reader) Raw(n int) []byte {
	if n > len(r.B) {
		r.Fail()
		return nil
	}
	b := r.B[:n:n]
	r.B = r.B[n:]
	return b
}

// Bytes reads what Writer.Bytes wrote.
func (r *Reader) Bytes() []byte { return r.Raw(r.Len()) }

// Text reads what Writer.String wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Err reports whether a read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Close is Err, and also fails if bytes are left over.
func (r *Reader) Close() error {
	if len(r.B) > 0 {
		return ErrMalformed
	}
	return r.Err()
}
