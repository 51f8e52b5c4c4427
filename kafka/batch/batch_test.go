package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/internal/record"
)

const limit = 1 << 20

// stored reads a batch into its stored form.
func stored(t *testing.T, sent []byte) (run record.Run, err error) {
	b, err := Parse(sent)
	if err != nil {
		return run, err
	}
	err = b.Decompress(limit, func(size int) ([]byte, error) {
		if size > limit {
			t.Fatalf("%d bytes were asked for", size)
		}
		return make([]byte, 0, size), nil
	})
	if err != nil {
		return run, err
	}
	err = b.Each(1, false, func(in *record.Input) error {
		// Only the bytes are compared: a time before 1970 does not come back, and times that are far apart split a batch.
		in.TimestampMs = 1
		in.Origin = record.Origin{Codec: in.Origin.Codec}
		run.Data = record.Append(run.Data, &in.Record, 0)
		run.Count++
		return nil
	})
	return run, err
}

var sample = kafkatest.NewBatch(kafkatest.NoProducer, -1,
	kmsg.Record{Key: []byte{}, Value: bytes.Repeat([]byte("ab"), 100)},
	kmsg.Record{Headers: []kmsg.Header{{Key: "a"}, {Key: "a", Value: []byte{}}}})

func xerial(data []byte) []byte {
	framed := append(bytes.Clone(xerialMagic), 0, 0, 0, 1, 0, 0, 0, 1)
	for _, part := range [][]byte{data[:50], data[50:]} {
		block := s2.EncodeSnappy(nil, part)
		framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(block))), block...)
	}
	return framed
}

func withRecords(codec record.Codec, count int32, records []byte) []byte {
	return kafkatest.Encode(kmsg.RecordBatch{
		Magic: 2, Attributes: int16(codec), ProducerID: -1, NumRecords: count, LastOffsetDelta: count - 1, Records: records,
	})
}

func TestSnappyIsReadInBothFramings(t *testing.T) {
	raw, rawErr := stored(t, withRecords(record.Snappy, 2, s2.EncodeSnappy(nil, sample.Records)))
	framed, framedErr := stored(t, withRecords(record.Snappy, 2, xerial(sample.Records)))
	if err := errors.Join(rawErr, framedErr); err != nil || !bytes.Equal(raw.Data, framed.Data) || raw.Count != 2 {
		t.Errorf("got %q and %q, %v", raw.Data, framed.Data, err)
	}
}

// FuzzBatch puts any records behind a right CRC. What is taken must come back the same once it is written and read again.
func FuzzBatch(f *testing.F) {
	f.Add(uint8(0), int32(2), sample.Records)
	f.Add(uint8(record.Snappy), int32(2), xerial(sample.Records))
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		f.Add(uint8(codec), int32(2), compress(codec, nil, sample.Records))
	}
	f.Fuzz(func(t *testing.T, codec uint8, count int32, records []byte) {
		_, _ = Parse(records)
		run, err := stored(t, withRecords(record.Codec(codec), count, records))
		if errors.Is(err, ErrInvalid) || errors.Is(err, ErrTooLarge) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		written, err := new(Encoder).Append(nil, []record.Run{run}, 0, record.Offset(run.Count))
		if err != nil {
			t.Fatal(err)
		}
		again, err := stored(t, written)
		if err != nil || !bytes.Equal(again.Data, run.Data) {
			t.Fatalf("got %q, %v; want %q", again.Data, err, run.Data)
		}
	})
}
