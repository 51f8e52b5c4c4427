package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

// Header values that every answer may share, since nothing changes them.
var (
	typeJSON    = []string{"application/json"}
	typeNDJSON  = []string{"application/x-ndjson"}
	typeEvents  = []string{"text/event-stream"}
	typeBytes   = []string{"application/octet-stream"}
	typeProblem = []string{"application/problem+json"}
	noSniff     = []string{"nosniff"}
	noStore     = []string{"no-store"}
)

// chunkBytes is the most of an answer that is encoded before any of it is written.
const chunkBytes = 512 << 10

// marshal returns a value of package api as JSON, with a line end.
func marshal(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err) // Every type of the API can be encoded.
	}
	return out.Bytes()
}

// sendJSON answers with a value of package api.
func (rq *request) sendJSON(status int, v any) error {
	body := marshal(v)
	// Only a read may be refused now: any other request has had its effect.
	if rq.onlyReads() {
		if err := rq.answerMemory.grow(rq.ctx(), int64(cap(body))-rq.answerMemory.bytes); err != nil {
			return err
		}
	}
	// What the answer was made from is garbage by now, however slowly the client reads.
	rq.answerMemory.set(int64(cap(body)))
	return rq.send(status, typeJSON, body)
}

// send answers with a whole body.
func (rq *request) send(status int, contentType []string, body []byte) error {
	w := rq.Response()
	w.Header()["Content-Type"] = contentType
	// net/http measures a short body itself, unless it is flushed early, as a refusal may be.
	if len(body) > 2048 || status >= http.StatusBadRequest {
		w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has left cannot be told, and net/http closes its connection.
	return nil
}

// answer is a 200 that is built in a pooled buffer. One that outgrows a chunk
// is written piece by piece, so its encoded form is never all in memory.
type answer struct {
	*buffer
	rq          *request
	contentType []string
}

// newAnswer starts an answer of about size bytes. Append to its b, then call finish.
func (rq *request) newAnswer(contentType []string, size int64) answer {
	buf := newBuffer(int(min(size, chunkBytes)))
	if cap(buf.b) > leastGrant {
		rq.answerMemory.set(rq.answerMemory.bytes + int64(cap(buf.b)))
	}
	return answer{buf, rq, contentType}
}

// room makes way for about n more bytes. It fails once the client has left.
func (a answer) room(n int) error {
	if len(a.b)+n <= chunkBytes {
		return nil
	}
	if n > cap(a.b) {
		a.rq.answerMemory.set(a.rq.answerMemory.bytes + int64(n-cap(a.b)))
		defer func() { a.b = make([]byte, 0, n) }()
	}
	return a.flush()
}

func (a answer) flush() error {
	w := a.rq.Response()
	w.Header()["Content-Type"] = a.contentType
	if _, err := w.Write(a.b); err != nil {
		return problem.New(problem.Unavailable, "the client stopped reading: %v", err)
	}
	a.b = a.b[:0]
	return nil
}

func (a answer) finish() error {
	defer a.free()
	if a.rq.Response().Committed {
		return a.flush()
	}
	return a.rq.send(http.StatusOK, a.contentType, a.b)
}

// encodedSize estimates the JSON of the records in slices.
func encodedSize(slices []cluster.Slice, base64 bool) (size int64) {
	for i := range slices {
		size += slices[i].SizeBytes + int64(slices[i].Count*(recordjson.Overhead+len(slices[i].Partition.Topic.Name)))
	}
	if base64 {
		size += size / 3
	}
	return size
}

// eachRecord calls emit for each record of slices, with an encoder that is set to its partition.
func eachRecord(slices []cluster.Slice, base64 bool, emit func(*recordjson.Encoder, *record.Record) error) error {
	encoder := recordjson.Encoder{Base64: base64}
	var scanner record.Scanner
	for i := range slices {
		if len(slices[i].Runs) == 0 {
			continue
		}
		p := slices[i].Partition
		encoder.From(p.Topic.Name, p.Index)
		for _, run := range slices[i].Runs {
			for scanner = run.Scanner(); scanner.Scan(); {
				if err := emit(&encoder, &scanner.Record); err != nil {
					return err
				}
			}
			if err := scanner.Err(); err != nil {
				return problem.New(problem.DataCorrupt, "the records of %s/%d from offset %d cannot be decoded: %v", p.Topic.Name, p.Index, run.Base, err)
			}
		}
	}
	return nil
}

// records appends the records of slices, with separator between them.
func (a answer) records(slices []cluster.Slice, base64 bool, separator byte) error {
	a.rq.server.cfg.Telemetry.Fetched(slices)
	first := true
	return eachRecord(slices, base64, func(encoder *recordjson.Encoder, r *record.Record) error {
		if !first {
			a.b = append(a.b, separator)
		}
		first = false
		if err := a.room(r.Size()/3*4 + 4*recordjson.Overhead); err != nil {
			return err
		}
		a.b = encoder.Append(a.b, r)
		return nil
	})
}

// sendRecords answers {"records":[…], followed by the members of rest, a JSON object that has some.
func (rq *request) sendRecords(slices []cluster.Slice, base64 bool, rest []byte) error {
	a := rq.newAnswer(typeJSON, encodedSize(slices, base64)+int64(len(rest))+recordjson.Overhead)
	a.b = append(a.b, `{"records":[`...)
	if err := a.records(slices, base64, ','); err != nil {
		return err
	}
	a.b = append(append(a.b, "],"...), rest[1:]...)
	return a.finish()
}

// sendLines answers with a record on each line.
func (rq *request) sendLines(slices []cluster.Slice, base64 bool, contentType []string) error {
	a := rq.newAnswer(contentType, encodedSize(slices, base64))
	if err := a.records(slices, base64, '\n'); err != nil {
		return err
	}
	if len(a.b) > 0 {
		a.b = append(a.b, '\n')
	}
	return a.finish()
}

// placedBytes is the most that one entry of places takes.
const placedBytes = len(`{"partition":1024,"offset":9223372036854775807},`)

// places appends [{"partition":…,"offset":…},…].
func (a answer) places(placed []cluster.Placed) error {
	a.b = append(a.b, '[')
	for i, p := range placed {
		if err := a.room(2 * placedBytes); err != nil {
			return err
		}
		if i > 0 {
			a.b = append(a.b, ',')
		}
		a.b = strconv.AppendInt(append(a.b, `{"partition":`...), int64(p.Partition), 10)
		a.b = strconv.AppendInt(append(a.b, `,"offset":`...), int64(p.Offset), 10)
		a.b = append(a.b, '}')
	}
	a.b = append(a.b, ']')
	return nil
}
