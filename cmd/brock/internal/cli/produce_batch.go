package cli

import (
	"encoding/base64"
	"errors"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/record"
)

const (
	defaultBatchBytes = 2 << 20
	// maxBatchBytes is the largest body that a server takes by default.
	maxBatchBytes = 16 << 20
	// recordOverhead is about what a record's field names and timestamp add to a request.
	recordOverhead = 80
)

func parseBatchBytes(text string) (int64, error) {
	n, err := parseBytes(text)
	if err == nil && (n < 1 || n > maxBatchBytes) {
		err = errors.New("give a size from 1 to 16MiB")
	}
	return n, err
}

// requestBytes is about what a record adds to a request's body.
func requestBytes(in *record.Input) int {
	size := in.Size()
	if in.Kind == record.Binary || in.KeyBinary {
		size = base64.StdEncoding.EncodedLen(size)
	}
	return size + recordOverhead*(1+len(in.Headers))
}

// batch is the records of one request.
type batch struct {
	records []brock.RecordInput
	origins []origin // one for each record
	arena   []byte
	bytes   int // the sum of the origins'
}

// origin is the line on which a record began, and its requestBytes.
type origin struct{ line, bytes int }

func (b *batch) add(in *record.Input, from origin) {
	out := brock.RecordInput{Key: b.keep(in.Key), BinaryKey: in.KeyBinary}
	switch in.Kind {
	case record.CheckedJSON:
		out.Value = b.keep(in.Value)
	case record.Binary:
		out.Bytes = append([]byte{}, in.Value...)
	case record.Tombstone:
		out.Tombstone = true
	}
	fit := record.FitObject(in.Headers)
	for _, h := range in.Headers {
		switch {
		case fit:
			out.Headers = append(out.Headers, brock.Header{Name: string(h.Name), Value: string(h.Value)})
		case h.Null:
			out.HeaderList = append(out.HeaderList, brock.ListedHeader{Name: b.keep(h.Name)})
		default:
			out.HeaderList = append(out.HeaderList, brock.ListedHeader{Name: b.keep(h.Name), Value: append([]byte{}, h.Value...)})
		}
	}
	if in.TimestampMs != record.NoTimestamp {
		// The extra nanosecond, which is not sent, keeps 0001-01-01 from being the zero Time, which means "now".
		out.Timestamp = time.UnixMilli(in.TimestampMs).Add(1)
	}
	if in.Partition != record.AnyPartition {
		out.Partition = new(in.Partition)
	}
	b.records = append(b.records, out)
	b.origins = append(b.origins, from)
	b.bytes += from.bytes
}

// part returns the records from start on that fit in maxBytes, and at least one.
func (b *batch) part(start, maxBytes int) *batch {
	end, bytes := start+1, b.origins[start].bytes
	for end < len(b.records) && bytes+b.origins[end].bytes <= maxBytes {
		bytes += b.origins[end].bytes
		end++
	}
	return &batch{records: b.records[start:end], origins: b.origins[start:end], bytes: bytes}
}

func (b *batch) firstLine() int { return b.origins[0].line }
func (b *batch) lastLine() int  { return b.origins[len(b.origins)-1].line }

// keep copies data, and keeps nil apart from empty. When the arena grows, earlier copies stay where they are.
func (b *batch) keep(data []byte) []byte {
	if len(data) == 0 {
		return data[:0:0]
	}
	b.arena = append(b.arena, data...)
	return b.arena[len(b.arena)-len(data):]
}
