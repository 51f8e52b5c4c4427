package record

import (
	"math"

	"github.com/brocklog/brock/internal/wire"
)

// Scanner decodes a Run one record at a time. It allocates only to expand a block.
type Scanner struct {
	// Record is valid until the next Scan. Its slices alias the run, or the block as it was expanded.
	Record Record
	in     wire.Reader
	// next is the offset of the next record, unless that has a gap.
	next      Offset
	malformed bool
	// inBlock says that in has a block's records. afterBlock is then the rest of the run.
	inBlock    bool
	afterBlock []byte
}

// Scanner returns a Scanner placed before the first record.
func (r Run) Scanner() Scanner { return Scanner{in: wire.Reader{B: r.Data}, next: r.Base} }

// Scan moves to the next record, and reports whether there is one.
func (s *Scanner) Scan() bool {
	if len(s.in.B) == 0 && s.inBlock {
		s.in.B = s.afterBlock
		s.inBlock = false
	}
	if len(s.in.B) == 0 || s.malformed {
		return false
	}
	if s.in.B[0] == blockMark && !s.inBlock {
		return s.enterBlock() && s.scanAny()
	}
	return s.scanCommon() || s.scanAny()
}

func (s *Scanner) enterBlock() bool {
	block, rest, err := s.Rest().cutBlock()
	var plain Run
	if err == nil {
		plain, err = block.Expand(nil)
	}
	s.in.B = plain.Data
	s.inBlock = true
	s.afterBlock = rest.Data
	s.malformed = err != nil
	return !s.malformed
}

// scanAny defines the encoding.
func (s *Scanner) scanAny() bool {
	flags := s.in.Raw(1)[0]
	r := &s.Record
	r.Kind = valueKinds[flags&kindMask]
	r.KeyBinary = flags&flagKeyBinary != 0
	var extras byte
	if flags&flagExtras != 0 {
		extras = byte(min(s.in.Uint(), math.MaxUint8))
	}
	origin, known := originOf(extras)
	r.Origin = origin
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
		count := min(s.in.Len(), MaxHeaders)
		for range count {
			name := s.in.Bytes()
			null := false
			if extras&extraNullHeaders != 0 {
				null = s.in.Bool()
			}
			value := s.in.Bytes()
			r.Headers = append(r.Headers, Header{Name: name, Value: value, Null: null})
		}
	}
	s.malformed = s.in.Err() != nil || flags&^knownFlags != 0 || !known
	return !s.malformed
}

// scanCommon is scanAny for a well-formed record with no headers, gap or extras, and no long field. At any other
// it changes nothing and returns false. It keeps its place in registers, without which the
// server takes 16% more instructions for a fetch of 1,000 records; BenchmarkScan compares the two.
func (s *Scanner) scanCommon() bool {
	flags, rest := s.in.B[0], s.in.B[1:]
	zigzag, n := wire.Uvarint(rest)
	if flags&^(kindMask|flagKey|flagKeyBinary) != 0 || n <= 0 {
		return false
	}
	rest = rest[n:]
	var key []byte
	if flags&flagKey != 0 {
		key, rest = cutBytes(rest)
		if key == nil {
			return false
		}
	}
	value, rest := cutBytes(rest)
	if value == nil {
		return false
	}
	r := &s.Record
	r.Offset = s.next
	r.TimestampMs = wire.Signed(zigzag)
	r.Key = key
	r.Value = value
	r.Headers = r.Headers[:0]
	r.Kind = valueKinds[flags&kindMask]
	r.KeyBinary = flags&flagKeyBinary != 0
	r.Origin = Origin{}
	s.in.B = rest
	s.next++
	return true
}

// cutBytes returns nil unless b begins with a length of one or two bytes, and that many bytes.
func cutBytes(b []byte) (field, rest []byte) {
	const more = 0x80 // a varint's byte that another follows
	if len(b) < 2 {
		return nil, nil
	}
	start, end := 1, 1+int(b[0])
	if b[0] >= more {
		start, end = 2, 2+int(b[0]&^more)+int(b[1])<<7
	}
	if b[start-1] >= more || end > len(b) {
		return nil, nil
	}
	return b[start:end:end], b[end:]
}

// Rest is the records not yet scanned, of a run that has no blocks. Its Count is not set.
func (s *Scanner) Rest() Run { return Run{Base: s.next, Data: s.in.B} }

// Err reports whether the scan stopped at bytes that are not a record.
func (s *Scanner) Err() error {
	if s.malformed {
		return wire.ErrMalformed
	}
	return nil
}
