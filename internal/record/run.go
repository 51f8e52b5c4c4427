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
	storedUnchecked = 3
	kindMask        = 0b11

	flagKey       = 1 << 2
	flagKeyBinary = 1 << 3
	flagHeaders   = 1 << 4
	flagGap       = 1 << 5
	flagExtras    = 1 << 6
	knownFlags    = 1<<7 - 1
)

// The byte of extras, which follows the first if that says so.
const (
	extraCodecMask   = 0b111
	extraBeginsBatch = 1 << 3
	extraTimeShift   = 4
	extraTimeMask    = 0b11
	// extraNullHeaders says that a byte before each header's value tells whether it is null.
	extraNullHeaders = 1 << 6
	knownExtras      = 1<<7 - 1
)

// extras is 0 for a record that storage format 1 can hold, unless its kind is Unchecked.
func (r *Record) extras() byte {
	extras := byte(r.Origin.Codec) | byte(r.Origin.Time)<<extraTimeShift
	if r.Origin.BeginsBatch {
		extras |= extraBeginsBatch
	}
	for i := range r.Headers {
		if r.Headers[i].Null {
			extras |= extraNullHeaders
		}
	}
	return extras
}

func originOf(extras byte) (_ Origin, known bool) {
	o := Origin{
		Codec:       Codec(extras & extraCodecMask),
		BeginsBatch: extras&extraBeginsBatch != 0,
		Time:        TimeSource(extras >> extraTimeShift & extraTimeMask),
	}
	return o, extras&^knownExtras == 0 && o.Codec <= Zstd && o.Time <= Appended
}

// The stored numbers of the kinds are not those of ValueKind, whose zero value must be the safe one.
var (
	storedKinds = [...]byte{CheckedJSON: storedJSON, Binary: storedBinary, Tombstone: storedTombstone, Unchecked: storedUnchecked}
	valueKinds  = [kindMask + 1]ValueKind{storedJSON: CheckedJSON, storedBinary: Binary, storedTombstone: Tombstone, storedUnchecked: Unchecked}
)

// MaxOverhead bounds what the encoding adds to a record with no headers.
const MaxOverhead = 20

// Run is records in their stored encoding, in rising order of offset. A record
// holds only its gap from the one before, so dense runs join by concatenation.
// Blocks of compressed records may stand among them, so read Data only through Scanner or Cut.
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
		flags |= flagGap
	}
	extras := r.extras()
	if extras == 0 {
		dst = append(dst, flags)
	} else {
		dst = append(dst, flags|flagExtras, extras)
	}
	if gap > 0 {
		dst = binary.AppendUvarint(dst, uint64(gap))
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
			if extras&extraNullHeaders != 0 {
				dst = appendBool(dst, h.Null)
			}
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
	extras := r.extras()
	if extras != 0 {
		size++
	}
	if extras&extraNullHeaders != 0 {
		size += len(r.Headers)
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

func appendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// Write appends the run to w.
func (r Run) Write(w *wire.Writer) {
	w.Int(int64(r.Base))
	w.Len(r.Count)
	w.Bytes(r.Data)
}

// ReadRun reads what Run.Write wrote. It refuses more records than the data could hold.
func ReadRun(r *wire.Reader) Run {
	run := Run{Base: Offset(r.Int()), Count: int(r.Uint()), Data: r.Bytes()}
	limit := len(run.Data)
	if BeginsWithBlock(run.Data) {
		limit = MaxRequestRecords
	}
	if run.Count < 0 || run.Count > limit {
		r.Fail()
	}
	return run
}
