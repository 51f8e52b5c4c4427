package entry

import (
	"math"
	"slices"

	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Batch is records stored together.
//
//  1. It covers the offsets [Base, End), of which compaction may have emptied some.
//  2. Its records' offsets rise, and lie in that range.
//  3. Count and SizeBytes are those of the records that it holds.
type Batch struct {
	record.Run
	End            record.Offset
	SizeBytes      int64
	AppendedAtMs   int64
	MaxTimestampMs int64
	Receipts       []Receipt
}

// Encode returns the batch as an entry's data.
func (b *Batch) Encode() []byte { return b.Append(nil) }

// Append is Encode onto dst. The records are b.Data and then each of more.
func (b *Batch) Append(dst []byte, more ...[]byte) []byte {
	size := 64 + 64*len(b.Receipts) + len(b.Data)
	for _, part := range more {
		size += len(part)
	}
	const flags = 0 // kept for compression
	dst = slices.Grow(dst, size)
	w := wire.Writer{B: append(dst, byte(OpBatch), flags)}
	w.Uint(uint64(b.Base))
	w.Uint(uint64(b.End - b.Base))
	w.Len(b.Count)
	w.Uint(uint64(b.SizeBytes))
	w.Int(b.AppendedAtMs)
	w.Int(b.MaxTimestampMs)
	w.Len(len(b.Receipts))
	for i := range b.Receipts {
		b.Receipts[i].Write(&w)
	}
	w.Raw(b.Data)
	for _, part := range more {
		w.Raw(part)
	}
	return w.B
}

func (b *Batch) read(r *wire.Reader) error {
	flags := r.Uint()
	if flags != 0 {
		return problem.ErrNewerFormat
	}
	b.Base = record.Offset(r.Uint())
	b.End = b.Base + record.Offset(r.Uint())
	b.Count = r.Len()
	b.SizeBytes = int64(r.Uint())
	b.AppendedAtMs = r.Int()
	b.MaxTimestampMs = r.Int()
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		b.Receipts = append(b.Receipts, ReadReceipt(r))
	}
	b.Data = r.B
	if b.Base < 0 || b.End < b.Base {
		return wire.ErrMalformed
	}
	return r.Err()
}

// Consistent reports whether the batch keeps its invariants. It decodes every record.
func (b *Batch) Consistent() bool {
	var count int
	var sizeBytes int64
	next := b.Base
	scan := b.Scanner()
	for scan.Scan() {
		r := &scan.Record
		if r.Offset < next || r.Offset >= b.End {
			return false
		}
		next = r.Offset + 1
		count++
		sizeBytes += int64(r.Size())
	}
	return scan.Err() == nil && count == b.Count && sizeBytes == b.SizeBytes
}

// Filter returns the batch without its receipts, its offsets below start, and the records that keep, if given, refuses.
func (b *Batch) Filter(start record.Offset, keep func(*record.Record) bool) (Batch, error) {
	out := Batch{End: b.End, AppendedAtMs: b.AppendedAtMs, MaxTimestampMs: math.MinInt64}
	out.Base = min(max(b.Base, start), b.End)
	next := out.Base
	scan := b.Scanner()
	for scan.Scan() {
		r := &scan.Record
		if r.Offset < start || (keep != nil && !keep(r)) {
			continue
		}
		out.Data = record.Append(out.Data, r, r.Offset-next)
		next = r.Offset + 1
		out.Count++
		out.SizeBytes += int64(r.Size())
		out.MaxTimestampMs = max(out.MaxTimestampMs, r.TimestampMs)
	}
	if scan.Err() != nil {
		return Batch{}, fault.Corrupt("batch at offset %d", b.Base)
	}
	return out, nil
}
