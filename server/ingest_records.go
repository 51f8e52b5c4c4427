package server

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"unsafe"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/ingest"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// ingested is the records of one body. It charges their memory to the request as they grow.
type ingested struct {
	rq      *request
	headers []record.Header

	records  []record.Input
	lines    []int
	warnings []string
	// deliveryID is the one record's idempotency_field.
	deliveryID string
	arena      []byte // has room for the next keys and values
}

func (d *ingested) parse(body []byte, opts ingest.Options) error {
	reader, err := ingest.NewReader(bytes.NewReader(body), opts)
	if err != nil {
		return err
	}
	for total := 0; ; {
		in, err := reader.Next()
		if errors.Is(err, io.EOF) {
			d.warnings = reader.Warnings()
			return nil
		} else if err != nil {
			return err
		}
		if opts.IdempotencyField != "" {
			if len(d.records) > 0 {
				return problem.Invalid("line %d: idempotency_field is for a body of one record, and this is a second; "+
					"send each on its own, or leave it out and send an Idempotency-Key", reader.Line())
			}
			d.deliveryID = reader.DeliveryID()
		}
		in.Headers = d.headers
		// A table's column names are repeated in each record, so a small body can pass these limits.
		total += in.Size()
		if total > record.MaxRequestBytes || len(d.records) == record.MaxRequestRecords {
			return problem.New(problem.TooLarge,
				"line %d: one request may store %d records and %d MiB; split the data, or load it with `brock produce`, which takes any size",
				reader.Line(), record.MaxRequestRecords, record.MaxRequestBytes>>20)
		}
		if err := d.add(in, reader.Line()); err != nil {
			return err
		}
	}
}

func (d *ingested) add(in record.Input, line int) error {
	if len(d.records) == cap(d.records) {
		more := min(max(len(d.records), 8), record.MaxRequestRecords-len(d.records))
		if err := d.rq.reserve(int64(more) * int64(unsafe.Sizeof(in)+unsafe.Sizeof(line))); err != nil {
			return err
		}
		d.records = append(make([]record.Input, 0, len(d.records)+more), d.records...)
	}
	if need := len(in.Key) + len(in.Value); need > cap(d.arena)-len(d.arena) {
		const maxChunkBytes = 1 << 20
		size := max(need, min(2*cap(d.arena), maxChunkBytes))
		if err := d.rq.reserve(int64(size)); err != nil {
			return err
		}
		d.arena = make([]byte, 0, size)
	}
	in.Key = d.keep(in.Key)
	in.Value = d.keep(in.Value)
	d.records = append(d.records, in)
	d.lines = append(d.lines, line)
	return nil
}

func (d *ingested) keep(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	d.arena = append(d.arena, data...)
	return d.arena[len(d.arena)-len(data):]
}

// assign points the records at a partition, if one is given, and names the line of any that the topic refuses.
func (d *ingested) assign(t *meta.Topic, partition *int) error {
	if partition != nil {
		if err := notNegative("partition", new(int64(*partition))); err != nil {
			return err
		}
		if _, err := t.Partition(*partition); err != nil {
			return err
		}
	}
	for i := range d.records {
		if partition != nil {
			d.records[i].Partition = *partition
		}
		if err := t.Check(&d.records[i], func() string { return d.name(i) }); err != nil {
			return err
		}
	}
	return nil
}

// name says where a record is in the body.
func (d *ingested) name(index int) string { return "line " + strconv.Itoa(d.lines[index]) }
