package batch

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/brocklog/brock/internal/record"
)

// Encoder turns stored records into batches. Records that came in one compressed batch leave in one, with
// the same codec. Others share a batch. The zero value is ready for use, by one goroutine at a time.
type Encoder struct {
	// NoZstd sends what came in zstd uncompressed, for clients that are too old for it.
	NoZstd bool

	out []byte
	// The batch that is being written starts at out[start]. Its count is 0 if there is none.
	start int
	open  openBatch
	// scratch is where a batch is compressed.
	scratch []byte
	// spans are those that the records have not passed yet, and covered follows the last batch that was finished.
	spans   []Span
	covered record.Offset
}

type openBatch struct {
	origin                          record.Origin
	base, last                      record.Offset
	baseTimestampMs, maxTimestampMs int64
	count                           int
	// span is nil unless the batch is a transaction's.
	span *Span
}

// Append appends batches that hold the runs, and cover the offsets [from, next). The last one stretches
// over a gap at the end, or else an empty one does, so that the reader goes on at next.
// Records and spans from next on are left out.
func (e *Encoder) Append(dst []byte, runs []record.Run, from, next record.Offset, spans ...Span) ([]byte, error) {
	e.out = dst
	e.open = openBatch{}
	e.spans = spans
	e.covered = from
	for _, run := range runs {
		scan := run.Scanner()
		for scan.Scan() && scan.Record.Offset < next {
			e.add(&scan.Record)
		}
		if err := scan.Err(); err != nil {
			return nil, err
		}
	}
	e.passSpans(next)
	if e.open.count == 0 {
		if next <= e.covered {
			return e.out, nil
		}
		e.begin(record.Origin{}, e.covered, NoTimestamp)
	}
	e.open.last = min(next-1, e.open.base+math.MaxInt32)
	e.finish()
	return e.out, nil
}

// timeOf returns a record's time as Kafka's clients can hold it.
func timeOf(r *record.Record) int64 {
	if r.Origin.Time == record.Absent {
		return NoTimestamp
	}
	return max(r.TimestampMs, NoTimestamp)
}

// takes reports whether a record may join the batch.
func (b *openBatch) takes(r *record.Record, timeMs int64) bool {
	if r.Origin.BeginsBatch || r.Origin.Codec != b.origin.Codec || r.Offset-b.base > math.MaxInt32 {
		return false
	}
	// A batch of append times has one time for all its records.
	if r.Origin.Time == record.Appended || b.origin.Time == record.Appended {
		return r.Origin.Time == b.origin.Time && timeMs == b.baseTimestampMs
	}
	// Some clients take a delta for 32 bits, and some ignore the deltas of a batch that has no time.
	delta := timeMs - b.baseTimestampMs
	return delta == int64(int32(delta)) && (timeMs == NoTimestamp) == (b.baseTimestampMs == NoTimestamp)
}

func (e *Encoder) add(r *record.Record) {
	timeMs := timeOf(r)
	b := &e.open
	span := e.spanAt(r.Offset)
	if b.count > 0 && (span != b.span || !b.takes(r, timeMs)) {
		e.finish()
	}
	if b.count == 0 {
		e.begin(r.Origin, r.Offset, timeMs)
		b.span = span
	}
	b.count++
	b.last = r.Offset
	b.maxTimestampMs = max(b.maxTimestampMs, timeMs)
	e.out = appendRecord(e.out, r, timeMs-b.baseTimestampMs, int64(r.Offset-b.base))
}

func (e *Encoder) begin(origin record.Origin, base record.Offset, timeMs int64) {
	e.start = len(e.out)
	e.out = append(e.out, make([]byte, HeaderBytes)...)
	e.open = openBatch{origin: origin, base: base, baseTimestampMs: timeMs, maxTimestampMs: timeMs}
}

// finish compresses the open batch and fills its header in.
func (e *Encoder) finish() {
	b := &e.open
	codec := b.origin.Codec
	if codec == record.Zstd && e.NoZstd {
		codec = record.Uncompressed
	}
	if codec != record.Uncompressed {
		recordsAt := e.start + HeaderBytes
		e.scratch = compress(codec, e.scratch, e.out[recordsAt:])
		e.out = append(e.out[:recordsAt], e.scratch...)
	}
	attributes := uint16(codec)
	if b.origin.Time == record.Appended {
		attributes |= logAppendTime
	}

	producerID, producerEpoch := int64(-1), int16(-1)
	if b.span != nil {
		attributes |= b.span.attributes()
		producerID, producerEpoch = b.span.ProducerID, b.span.ProducerEpoch
	}

	// There is no leader epoch, and no sequence. Each such field is -1.
	const none = math.MaxUint64
	h := e.out[e.start:]
	binary.BigEndian.PutUint64(h[baseOffsetAt:], uint64(b.base))
	binary.BigEndian.PutUint32(h[lengthAt:], uint32(len(h)-leaderEpochAt))
	binary.BigEndian.PutUint32(h[leaderEpochAt:], none>>32)
	h[magicAt] = magic
	binary.BigEndian.PutUint16(h[attributesAt:], attributes)
	binary.BigEndian.PutUint32(h[lastOffsetDeltaAt:], uint32(b.last-b.base))
	binary.BigEndian.PutUint64(h[baseTimestampAt:], uint64(b.baseTimestampMs))
	binary.BigEndian.PutUint64(h[maxTimestampAt:], uint64(b.maxTimestampMs))
	binary.BigEndian.PutUint64(h[producerIDAt:], uint64(producerID))
	binary.BigEndian.PutUint16(h[producerEpochAt:], uint16(producerEpoch))
	binary.BigEndian.PutUint32(h[baseSequenceAt:], none>>32)
	binary.BigEndian.PutUint32(h[countAt:], uint32(b.count))
	binary.BigEndian.PutUint32(h[crcAt:], crc32.Checksum(h[attributesAt:], castagnoli))
	e.covered = b.last + 1
	e.open = openBatch{}
}

func appendRecord(dst []byte, r *record.Record, timeDelta, offsetDelta int64) []byte {
	const attributeBytes = 1
	size := attributeBytes + varintSize(timeDelta) + varintSize(offsetDelta) +
		fieldSize(r.Key) + fieldSize(r.Value) + varintSize(int64(len(r.Headers)))
	for i := range r.Headers {
		size += fieldSize(r.Headers[i].Name) + fieldSize(r.Headers[i].Value)
	}
	dst = binary.AppendVarint(dst, int64(size))
	dst = append(dst, 0)
	dst = binary.AppendVarint(dst, timeDelta)
	dst = binary.AppendVarint(dst, offsetDelta)
	dst = appendField(dst, r.Key, r.Key == nil)
	dst = appendField(dst, r.Value, r.Kind == record.Tombstone)
	dst = binary.AppendVarint(dst, int64(len(r.Headers)))
	for i := range r.Headers {
		h := &r.Headers[i]
		dst = appendField(dst, h.Name, false)
		dst = appendField(dst, h.Value, h.Null)
	}
	return dst
}

func appendField(dst, field []byte, null bool) []byte {
	if null {
		return binary.AppendVarint(dst, -1)
	}
	dst = binary.AppendVarint(dst, int64(len(field)))
	return append(dst, field...)
}

// fieldSize holds for null too, whose length takes one byte as 0 does.
func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }

func varintSize(v int64) int {
	zigzag := uint64(v<<1) ^ uint64(v>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}
