package record

import (
	"encoding/binary"
	"math/bits"

	"github.com/brocklog/brock/internal/wire"
)

// A stored record's first byte. The low two bits hold its ValueKind.
const (
	kindMask      = 0b11
	flagKey       = 1 << 2
	flagKeyBinary = 1 << 3
	flagHeaders   = 1 << 4
	flagGap       = 1 << 5
	knownFlags    = 1<<6 - 1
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
	flags := byte(r.Kind)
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
		dst = binary.AppendUvarint(append(dst, flags|flagGap), uint64(gap))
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
			dst = appendBytes(appendBytes(dst, h.Name), h.Value)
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
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// Scanner decodes a Run one record at a time, without allocating.
type Scanner struct {
	// Record is valid until the next Scan. Its slices alias the run.
	Record Record
	in     wire.Reader
	next   Offset
	bad    bool
}

// Scanner returns a Scanner placed before the first record.
func (r Run) Scanner() Scanner { return Scanner{in: wire.Reader{B: r.Data}, next: r.Base} }

// Scan moves to the next record, and reports whether there is one.
func (s *Scanner) Scan() bool {
	if len(s.in.B) == 0 || s.bad {
		return false
	}
	if s.scanCommon() {
		return true
	}
	flags := s.in.Raw(1)[0]
	r := &s.Record
	r.Kind, r.KeyBinary = ValueKind(flags&kindMask), flags&flagKeyBinary != 0
	if flags&flagGap != 0 {
		s.next += Offset(s.in.Uint())
	}
	r.Offset = s.next
	s.next++
	r.TimestampMs = s.in.Int()
	r.Key = nil
	if flags&flagKey != 0 {
		r.Key = s.in.Bytes()
	}
	r.Value = s.in.Bytes()
	r.Headers = r.Headers[:0]
	if flags&flagHeaders != 0 {
		for range min(s.in.Len(), MaxHeaders) {
			r.Headers = append(r.Headers, Header{Name: s.in.Bytes(), Value: s.in.Bytes()})
		}
	}
	s.bad = s.in.Err() != nil || flags&^knownFlags != 0 || r.Kind > Tombstone
	return !s.bad
}

// scanCommon is Scan for a well-formed record with no headers, no gap and no long field. It keeps its place in registers.
func (s *Scanner) scanCommon() bool {
	flags, b := s.in.B[0], s.in.B[1:]
	timestamp, n := wire.Uvarint(b)
	if flags&^(kindMask|flagKey|flagKeyBinary) != 0 || ValueKind(flags&kindMask) > Tombstone || n <= 0 {
		return false
	}
	var key, value []byte
	if b = b[n:]; flags&flagKey != 0 {
		if key, b = cutBytes(b); key == nil {
			return false
		}
	}
	if value, b = cutBytes(b); value == nil {
		return false
	}
	r := &s.Record
	r.Offset, r.TimestampMs, r.Key, r.Value = s.next, int64(timestamp>>1)^-int64(timestamp&1), key, value
	r.Headers, r.Kind, r.KeyBinary = r.Headers[:0], ValueKind(flags&kindMask), flags&flagKeyBinary != 0
	s.in.B, s.next = b, s.next+1
	return true
}

// cutBytes returns nil unless b begins with a length of one or two bytes, and that many bytes.
func cutBytes(b []byte) (field, rest []byte) {
	if len(b) < 2 {
		return nil, nil
	}
	start, end := 1, 1+int(b[0])
	if b[0] >= 0x80 {
		start, end = 2, 2+int(b[0]&0x7f)+int(b[1])<<7
	}
	if b[start-1] >= 0x80 || end > len(b) {
		return nil, nil
	}
	return b[start:end:end], b[end:]
}

// Rest is the records not yet scanned. Its Count is not set.
func (s *Scanner) Rest() Run { return Run{Base: s.next, Data: s.in.B} }

// Err reports whether the scan stopped at bytes that are not a record.
func (s *Scanner) Err() error {
	if s.bad {
		return wire.ErrMalformed
	}
	return nil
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
