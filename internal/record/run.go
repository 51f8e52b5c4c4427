package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/brocklog/brock/internal/wire"
)

// A stored record's first byte. The low two bits hold its kind.
const (
	storedJSON      = 0
	storedBinary    = 1
	storedTombstone = 2
	kindMask        = 0b11

	flagKey       = 1 << 2
	flagKeyBinary = 1 << 3
	flagHeaders   = 1 << 4
	flagGap       = 1 << 5
	knownFlags    = 1<<6 - 1
)

// The stored numbers of the kinds are not those of ValueKind, whose zero value must be the safe one.
var (
	storedKinds = [...]byte{CheckedJSON: storedJSON, Binary: storedBinary, Tombstone: storedTombstone}
	valueKinds  = [kindMask + 1]ValueKind{storedJSON: CheckedJSON, storedBinary: Binary, storedTombstone: Tombstone}
)

// MaxOverhead bounds what the encoding adds to a record with no headers.
const MaxOverhead = 20

// Run is records in their stored encoding, in rising order of offset. A record
// holds only its gap from the one before, so dense runs join by concatenation.
type Run struct {
	// Base is the offset from which the first record's gap counts.
	Base  Offset
	Count int
	Data  []byte
}

// Append encodes r onto dst, gap offsets after the one that would come next.
func Append(dst []byte, r *Record, gap Offset) []byte {
	flags := storedKinds[r.Kind]
	if r.Key != nil {
		flags |= flagKey
	}
	if r.KeyBinary {
		flags |= flagKeyBinary
	}
	if len(r.Headers) > 0 {
		flags |= flagHeaders
	}
	if gap > 0 {
		dst = append(dst, flags|flagGap)
		dst = binary.AppendUvarint(dst, uint64(gap))
	} else {
		dst = append(dst, flags)
	}
	dst = binary.AppendVarint(dst, r.TimestampMs)
	if r.Key != nil {
		dst = appendBytes(dst, r.Key)
	}
	dst = appendBytes(dst, r.Value)
	if len(r.Headers) > 0 {
		dst = binary.AppendUvarint(dst, uint64(len(r.Headers)))
		for _, h := range r.Headers {
			dst = appendBytes(dst, h.Name)
			dst = appendBytes(dst, h.Value)
		}
	}
	return dst
}

// EncodedSize is the bytes that Append writes for r with no gap. For a record with
// NoTimestamp it is an upper bound, whatever time the record is then given.
func (r *Record) EncodedSize() int {
	const flagBytes = 1
	zigzag := uint64(r.TimestampMs<<1) ^ uint64(r.TimestampMs>>63)
	size := flagBytes + uvarintSize(zigzag) + fieldSize(r.Value)
	if r.Key != nil {
		size += fieldSize(r.Key)
	}
	if len(r.Headers) > 0 {
		size += uvarintSize(uint64(len(r.Headers)))
	}
	for _, h := range r.Headers {
		size += fieldSize(h.Name) + fieldSize(h.Value)
	}
	return size
}

// EncodedSize is the sum of the records' encoded sizes.
func EncodedSize(records []Input) int64 {
	var size int64
	for i := range records {
		size += int64(records[i].EncodedSize())
	}
	return size
}

func fieldSize(b []byte) int { return uvarintSize(uint64(len(b))) + len(b) }

func uvarintSize(v uint64) int { return (bits.Len64(v|1) + 6) / 7 }

func appendBytes(dst, b []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(b)))
	return append(dst, b...)
}

// Write appends the run to w.
func (r Run) Write(w *wire.Writer) {
	w.Int(int64(r.Base))
	w.Len(r.Count)
	w.Bytes(r.Data)
}

// ReadRun reads what Run.Write wrote. It refuses more records than the data could hold.
func ReadRun(r *wire.Reader) Run {
	run := Run{Base: Offset(r.Int()), Count: r.Len(), Data: r.Bytes()}
	if run.Count > len(run.Data) {
		r.Fail()
	}
	return run
}
