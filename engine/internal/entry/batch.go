package entry

import (
	"math"
	"slices"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Batch is records stored together.
//
//  1. It covers the offsets [Base, End), of which compaction may have emptied some.
//  2. Its records' offsets rise, and lie in that range.
//  3. Count and SizeBytes are those of the records that it holds, compressed or not.
//  4. Unless it is Compressed, Data holds no block. Read its records with Scanner or EachPart.
type Batch struct {
	record.Run
	End            record.Offset
	SizeBytes      int64
	AppendedAtMs   int64
	MaxTimestampMs int64
	Receipts       []Receipt
	Compressed     bool
	// Spans are the parts that belong to Kafka's transactions, in order.
	Spans []Span
}

// flagCompressed says that there are blocks among a batch's records.
const flagCompressed = 1 << 0

// flagSpans says that spans follow a batch's receipts.
const flagSpans = 1 << 1

// Encode returns the batch as an entry's data.
func (b *Batch) Encode() []byte { return b.Append(nil) }

// Append is Encode onto dst. The records are b.Data and then each of more.
func (b *Batch) Append(dst []byte, more ...[]byte) []byte {
	size := 64 + 64*len(b.Receipts) + len(b.Data)
	for _, part := range more {
		size += len(part)
	}
	var flags byte
	if b.holdsBlocks(more) {
		flags |= flagCompressed
	}
	if len(b.Spans) > 0 {
		flags |= flagSpans
		size += 40 * len(b.Spans)
	}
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
	if len(b.Spans) > 0 {
		writeSpans(&w, b.Spans)
	}
	w.Raw(b.Data)
	for _, part := range more {
		w.Raw(part)
	}
	return w.B
}

func (b *Batch) read(r *wire.Reader) error {
	flags := r.Uint()
	if flags&^(flagCompressed|flagSpans) != 0 {
		return problem.ErrNewerFormat
	}
	b.Compressed = flags&flagCompressed != 0
	b.Base = record.Offset(r.Uint())
	b.End = b.Base + record.Offset(r.Uint())
	b.Count = int(r.Uint())
	b.SizeBytes = int64(r.Uint())
	b.AppendedAtMs = r.Int()
	b.MaxTimestampMs = r.Int()
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		b.Receipts = append(b.Receipts, ReadReceipt(r))
	}
	if flags&flagSpans != 0 {
		b.readSpans(r)
	}
	b.Data = r.B
	maxCount := len(b.Data)
	if b.Compressed {
		maxCount = MaxDataBytes
	}
	if b.Base < 0 || b.End < b.Base || b.Count < 0 || b.Count > maxCount {
		return wire.ErrMalformed
	}
	return r.Err()
}

// Filter returns the batch without its receipts, its offsets below start, and the records that keep, if given, refuses.
// It is compressed only if b is, so no node is given blocks before it can read them.
func (b *Batch) Filter(start record.Offset, keep func(*record.Record) bool) (Batch, error) {
	out := Batch{End: b.End, AppendedAtMs: b.AppendedAtMs, MaxTimestampMs: math.MinInt64}
	out.Base = min(max(b.Base, start), b.End)
	out.Spans = spansFrom(b.Spans, start)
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
		return Batch{}, b.undecodable()
	}
	if b.Compressed {
		out.Compress()
	}
	return out, nil
}
