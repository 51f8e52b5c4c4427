package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// The places of the fields in a batch's header.
const (
	baseOffsetAt      = 0
	lengthAt          = 8
	leaderEpochAt     = 12
	magicAt           = 16
	crcAt             = 17
	attributesAt      = 21
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	producerEpochAt   = 51
	baseSequenceAt    = 53
	countAt           = 57
	// HeaderBytes is where the records begin.
	HeaderBytes = 61
)

// The bits of a batch's attributes.
const (
	codecMask     = 0b111
	logAppendTime = 1 << 3
	transactional = 1 << 4
	control       = 1 << 5
)

const (
	magic = 2
	// minRecordBytes is the size of a record with no key, value or header.
	minRecordBytes = 7
	// NoTimestamp is the time of a record that has none.
	NoTimestamp = -1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Every error of this package is or wraps one of these.
var (
	// ErrCorrupt is for bytes that may have been damaged on their way.
	ErrCorrupt = errors.New("the batch is damaged")
	// ErrInvalid is for a batch that arrived as it was sent, and is wrong.
	ErrInvalid = errors.New("the batch is not valid")
	// ErrTooLarge is for records that outgrow what the caller allows.
	ErrTooLarge = errors.New("the batch is too large")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Batch is a produced batch whose header has been checked.
type Batch struct {
	// ProducerID is negative unless the producer is idempotent.
	ProducerID    int64
	ProducerEpoch int16
	BaseSequence  int32
	Count         int
	Codec         record.Codec
	Transactional bool

	baseTimestampMs int64
	// data is the records, which are compressed until Decompress.
	data []byte
}

// Parse reads the one batch that a produce request holds for a partition. The result points into b.
func Parse(b []byte) (Batch, error) {
	if len(b) > magicAt && b[magicAt] != magic {
		return Batch{}, invalid("it has magic %d, and only 2 is taken; use a client for Kafka 0.11 or later", b[magicAt])
	}
	if len(b) < HeaderBytes {
		return Batch{}, fmt.Errorf("%w: it is shorter than its header", ErrCorrupt)
	}
	size := leaderEpochAt + int64(binary.BigEndian.Uint32(b[lengthAt:]))
	if size < HeaderBytes || size > int64(len(b)) || crc32.Checksum(b[attributesAt:size], castagnoli) != binary.BigEndian.Uint32(b[crcAt:]) {
		return Batch{}, fmt.Errorf("%w: its length or its CRC is wrong", ErrCorrupt)
	}
	attributes := binary.BigEndian.Uint16(b[attributesAt:])
	batch := Batch{
		ProducerID:      int64(binary.BigEndian.Uint64(b[producerIDAt:])),
		ProducerEpoch:   int16(binary.BigEndian.Uint16(b[producerEpochAt:])),
		BaseSequence:    int32(binary.BigEndian.Uint32(b[baseSequenceAt:])),
		Count:           int(int32(binary.BigEndian.Uint32(b[countAt:]))),
		Codec:           record.Codec(attributes & codecMask),
		Transactional:   attributes&transactional != 0,
		baseTimestampMs: int64(binary.BigEndian.Uint64(b[baseTimestampAt:])),
		data:            b[HeaderBytes:],
	}
	lastOffsetDelta := int(int32(binary.BigEndian.Uint32(b[lastOffsetDeltaAt:])))
	switch {
	case size < int64(len(b)):
		return Batch{}, invalid("a request holds one batch for each partition")
	case attributes&control != 0:
		return Batch{}, invalid("only the server writes control batches")
	case batch.Transactional && batch.ProducerID < 0:
		return Batch{}, invalid("it is transactional, but has no producer id")
	case batch.Codec > record.Zstd:
		return Batch{}, invalid("there is no codec %d", batch.Codec)
	case batch.Count < 1 || lastOffsetDelta != batch.Count-1:
		return Batch{}, invalid("it counts %d records, and its last offset delta is %d", batch.Count, lastOffsetDelta)
	case batch.ProducerID >= 0 && (batch.ProducerEpoch < 0 || batch.BaseSequence < 0):
		return Batch{}, invalid("it has a producer id, but no epoch or no sequence")
	}
	return batch, nil
}

// RecordBytes is the size of the records as they are now.
func (b *Batch) RecordBytes() int { return len(b.data) }

// Decompress makes the records readable, in at most maxBytes. It takes its memory from
// allocate, which returns an empty slice with that capacity, and may then drop the one before.
func (b *Batch) Decompress(maxBytes int, allocate func(bytes int) ([]byte, error)) error {
	if b.Codec != record.Uncompressed {
		data, err := decompress(b.Codec, b.data, maxBytes, allocate)
		if err != nil {
			return err
		}
		b.data = data
	}
	if b.Count > len(b.data)/minRecordBytes {
		return invalid("%d bytes cannot hold %d records", len(b.data), b.Count)
	}
	return nil
}

// Each calls visit with each record, which is valid only during the call. A record with no time gets nowMs,
// and so does every record if appendTime is set. After an error, the records that were visited must be dropped.
func (b *Batch) Each(nowMs int64, appendTime bool, visit func(*record.Input) error) error {
	rest := wire.Reader{B: b.data}
	var in record.Input
	for i := range b.Count {
		body, _ := readField(&rest)
		if err := readRecord(&in.Record, body, i); err != nil {
			return err
		}
		in.TimestampMs += b.baseTimestampMs
		compressed := b.Codec != record.Uncompressed
		in.Origin = record.Origin{Codec: b.Codec, BeginsBatch: compressed && i == 0}
		switch {
		case appendTime:
			in.TimestampMs = nowMs
			in.Origin.Time = record.Appended
		case in.TimestampMs == NoTimestamp:
			in.TimestampMs = nowMs
			in.Origin.Time = record.Absent
		}
		if err := visit(&in); err != nil {
			return err
		}
	}
	if rest.Close() != nil {
		return invalid("bytes follow its last record")
	}
	return nil
}

// readRecord leaves the record's timestamp as its delta.
func readRecord(r *record.Record, body []byte, place int) error {
	in := wire.Reader{B: body}
	in.Raw(1) // The attributes, of which there are none.
	r.TimestampMs = in.Int()
	offsetDelta := in.Int()
	r.Key, _ = readField(&in)
	r.KeyBinary = !utf8.Valid(r.Key)
	value, null := readField(&in)
	r.Value = value
	r.Kind = record.Unchecked
	if null {
		r.Kind = record.Tombstone
	}

	headers := in.Int()
	if headers > record.MaxHeaders {
		return fmt.Errorf("%w: record %d has %d headers, and the limit is %d", ErrTooLarge, place, headers, record.MaxHeaders)
	}
	r.Headers = r.Headers[:0]
	for range headers {
		name, nameIsNull := readField(&in)
		if nameIsNull {
			in.Fail()
		}
		value, null := readField(&in)
		r.Headers = append(r.Headers, record.Header{Name: name, Value: value, Null: null})
	}
	if in.Close() != nil || headers < 0 {
		return invalid("record %d is malformed", place)
	}
	if offsetDelta != int64(place) {
		return invalid("record %d has the offset delta %d", place, offsetDelta)
	}
	return nil
}

// readField reads bytes that follow their signed length, which is -1 for null.
func readField(in *wire.Reader) (field []byte, null bool) {
	length := in.Int()
	switch {
	case length == -1:
		return nil, true
	case length < 0 || length > int64(len(in.B)):
		in.Fail()
		return nil, false
	}
	return in.Raw(int(length)), false
}
