package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/internal/problem"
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

const (
	// chunkBytes is the most of an answer that is encoded before any of it is written.
	chunkBytes = 512 << 10
	// uncountedBytes is the largest buffer that is not worth counting against the budget.
	uncountedBytes = 32 << 10
	// listPiece is how many items of a list are encoded at once, and listItemBytes about what one takes.
	listPiece     = 32
	listItemBytes = 128
)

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
	size := int64(cap(body))
	// Only a read may be refused now: any other request has had its effect.
	if rq.onlyReads() {
		if err := rq.call.AnswerMemory.GrowTo(size); err != nil {
			return err
		}
	}
	// What the answer was made from is garbage by now, however slowly the client reads.
	rq.call.AnswerMemory.Set(size)
	return rq.send(status, typeJSON, body)
}

// send answers with a whole body.
func (rq *request) send(status int, contentType []string, body []byte) error {
	w := rq.Response()
	w.Header()["Content-Type"] = contentType
	// Bytes of no known kind are often compressed already.
	if status == http.StatusOK && !slices.Equal(contentType, typeBytes) {
		rq.beginDeflating(len(body))
	}
	body = rq.deflater.encode(body, true)
	// net/http measures a short body itself, but not always that of a refusal.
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
	buffer      *memory.Buffer
	rq          *request
	contentType []string
}

// newAnswer starts an answer of about size bytes. Add to it, calling makeRoom before each of many parts, and then call finish.
func (rq *request) newAnswer(contentType []string, size int64) answer {
	a := answer{memory.NewBuffer(int(min(size, chunkBytes))), rq, contentType}
	if cap(a.buffer.B) > uncountedBytes {
		rq.countAnswer(cap(a.buffer.B))
	}
	return a
}

// countAnswer adds to the call's memory without asking, since an answer that has begun cannot be refused.
func (rq *request) countAnswer(bytes int) {
	hold := &rq.call.AnswerMemory
	hold.Set(hold.Bytes() + int64(bytes))
}

func (a answer) raw(text string)   { a.buffer.B = append(a.buffer.B, text...) }
func (a answer) bytes(text []byte) { a.buffer.B = append(a.buffer.B, text...) }
func (a answer) integer(n int64)   { a.buffer.B = strconv.AppendInt(a.buffer.B, n, 10) }
func (a answer) boolean(b bool)    { a.buffer.B = strconv.AppendBool(a.buffer.B, b) }

// plain adds a string that needs no escapes, such as a name, a time or a cursor.
func (a answer) plain(text string) {
	a.raw(`"`)
	a.raw(text)
	a.raw(`"`)
}

// comma goes before the item at index i of a list.
func (a answer) comma(i int) {
	if i > 0 {
		a.raw(",")
	}
}

// makeRoom makes way for about n more bytes. It fails once the client has left.
func (a answer) makeRoom(n int) error {
	if len(a.buffer.B)+n <= chunkBytes {
		return nil
	}
	if err := a.flush(false); err != nil {
		return err
	}
	if n > cap(a.buffer.B) {
		a.rq.countAnswer(n - cap(a.buffer.B))
		a.buffer.B = make([]byte, 0, n)
	}
	return nil
}

// flush writes what has been added. last says that the answer ends with it.
func (a answer) flush(last bool) error {
	w := a.rq.Response()
	w.Header()["Content-Type"] = a.contentType
	if !w.Committed {
		a.rq.beginDeflating(chunkBytes)
	}
	if _, err := w.Write(a.rq.deflater.encode(a.buffer.B, last)); err != nil {
		return problem.New(problem.Unavailable, "the client stopped reading: %v", err)
	}
	a.buffer.B = a.buffer.B[:0]
	return nil
}

func (a answer) finish() error {
	defer a.buffer.Free()
	if a.rq.Response().Committed {
		return a.flush(true)
	}
	return a.rq.send(http.StatusOK, a.contentType, a.buffer.B)
}

// appendList adds items as a JSON array of their types in package api.
func appendList[From, To any](a answer, items []From, convert func(From) To) error {
	a.raw("[")
	pieces := 0
	for piece := range slices.Chunk(items, listPiece) {
		text := marshal(converted(piece, convert))
		text = text[len("[") : len(text)-len("]\n")]
		a.comma(pieces)
		pieces++
		if err := a.makeRoom(len(text) + listItemBytes); err != nil {
			return err
		}
		a.bytes(text)
	}
	a.raw("]")
	return nil
}

// sendList answers with an object whose only field is a list, however long that is.
func sendList[From, To any](rq *request, field string, items []From, convert func(From) To) error {
	a := rq.newAnswer(typeJSON, int64(len(items)+1)*listItemBytes)
	a.raw("{")
	a.plain(field)
	a.raw(":")
	if err := appendList(a, items, convert); err != nil {
		return err
	}
	a.raw("}\n")
	return a.finish()
}

// converted never returns nil, so that an empty list is [] in JSON.
func converted[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
