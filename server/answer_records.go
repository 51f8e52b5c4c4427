package server

import (
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// encodedSize estimates the JSON of the records in slices.
func encodedSize(slices []broker.Slice, base64 bool) int64 {
	var size int64
	for i := range slices {
		s := &slices[i]
		envelopeBytes := recordjson.Overhead + len(s.Partition.Topic.Name)
		size += s.SizeBytes + int64(s.Count*envelopeBytes)
	}
	if base64 {
		size += size / 3
	}
	return size
}

// eachRecord calls emit for each record of slices, with an encoder that is set to its partition.
func eachRecord(slices []broker.Slice, base64 bool, emit func(*recordjson.Encoder, *record.Record) error) error {
	encoder := recordjson.Encoder{Base64: base64}
	// One scanner serves all runs, since emit makes it escape to the heap.
	var scanner record.Scanner
	for i := range slices {
		if len(slices[i].Runs) == 0 {
			continue
		}
		p := slices[i].Partition
		encoder.From(p.Topic.Name, p.Index)
		for _, run := range slices[i].Runs {
			scanner = run.Scanner()
			for scanner.Scan() {
				if err := emit(&encoder, &scanner.Record); err != nil {
					return err
				}
			}
			if err := scanner.Err(); err != nil {
				return problem.New(problem.DataCorrupt, "the records of %s from offset %d cannot be decoded: %v", p, run.Base, err)
			}
		}
	}
	return nil
}

// records adds the records of slices, with separator between them.
func (a answer) records(slices []broker.Slice, base64 bool, separator byte) error {
	first := true
	return eachRecord(slices, base64, func(encoder *recordjson.Encoder, r *record.Record) error {
		if !first {
			a.buffer.B = append(a.buffer.B, separator)
		}
		first = false
		// This is enough for the record even in base64.
		if err := a.makeRoom(r.Size()/3*4 + 4*recordjson.Overhead); err != nil {
			return err
		}
		a.buffer.B = encoder.Append(a.buffer.B, r)
		return nil
	})
}

// sendRecords answers {"records":[…], followed by the members of rest, a JSON object that has some.
func (rq *request) sendRecords(slices []broker.Slice, base64 bool, rest []byte) error {
	a := rq.newAnswer(typeJSON, encodedSize(slices, base64)+int64(len(rest))+recordjson.Overhead)
	a.raw(`{"records":[`)
	if err := a.records(slices, base64, ','); err != nil {
		return err
	}
	a.raw("],")
	a.bytes(rest[len("{"):])
	return a.finish()
}

// sendLines answers with a record on each line.
func (rq *request) sendLines(slices []broker.Slice, base64 bool, contentType []string) error {
	a := rq.newAnswer(contentType, encodedSize(slices, base64))
	if err := a.records(slices, base64, '\n'); err != nil {
		return err
	}
	if len(a.buffer.B) > 0 {
		a.raw("\n")
	}
	return a.finish()
}

// placedBytes is the most that one entry of places takes.
const placedBytes = len(`{"partition":1024,"offset":9223372036854775807},`)

// places adds [{"partition":…,"offset":…},…].
func (a answer) places(placed []broker.Placed) error {
	a.raw("[")
	for i, p := range placed {
		if err := a.makeRoom(2 * placedBytes); err != nil {
			return err
		}
		a.comma(i)
		a.raw(`{"partition":`)
		a.integer(int64(p.Partition))
		a.raw(`,"offset":`)
		a.integer(int64(p.Offset))
		a.raw("}")
	}
	a.raw("]")
	return nil
}
