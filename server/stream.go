package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/server/api"
)

const keepAliveInterval = 15 * time.Second

var keepAlive = []byte(": keep-alive\n\n")

func (rq *request) streamPartition(reader broker.Reader, start broker.PartitionStart, lastEventID string, o readOptions) error {
	if lastEventID != "" {
		if err := resumeAt(&start, lastEventID); err != nil {
			return err
		}
	}
	stream, err := reader.Follow(start)
	if err != nil {
		return err
	}
	encoder := eventEncoder{base64: o.base64, idOnEach: true}
	// A reconnect repeats the query, whose until could by then mean another offset. So the ids carry the first.
	if start.Until != nil {
		encoder.idSuffix = fmt.Sprint(":", int64(stream.UntilOffset()))
	}
	return rq.sendStream(stream, o.limits, encoder)
}

// resumeAt moves the start of a partition's stream to an event's id: an offset, and perhaps a colon and the read's end.
func resumeAt(start *broker.PartitionStart, id string) error {
	before, after, hasEnd := strings.Cut(id, ":")
	offset, validOffset := parseOffset(before)
	until, validEnd := parseOffset(after)
	if !validOffset || (hasEnd && !validEnd) {
		return problem.Invalid("Last-Event-ID %.100q is not an id that this stream sent", id)
	}
	start.Offset = &offset
	if hasEnd && start.Until != nil {
		start.UntilOffset = &until
	}
	return nil
}

func (rq *request) streamTopic(reader broker.Reader, start broker.TopicStart, lastEventID string, o readOptions) error {
	if lastEventID != "" {
		start.Cursor = lastEventID
	}
	stream, err := reader.FollowTopic(start)
	if err != nil {
		return err
	}
	return rq.sendStream(stream, o.limits, eventEncoder{base64: o.base64})
}

// sendStream sends server-sent events until the client leaves or the stream must end.
func (rq *request) sendStream(stream *broker.Stream, limits broker.Limits, encoder eventEncoder) error {
	if stream.Ended() && rq.resumesStream() {
		return rq.NoContent(http.StatusNoContent) // This stops an EventSource.
	}
	if err := rq.reserveHead(); err != nil {
		return err
	}
	rq.beginEvents()
	if rq.Request().Method == http.MethodHead {
		return nil
	}
	open := rq.sendEvents(positionEvent(stream.Position() + encoder.idSuffix))
	if !open {
		return nil
	}
	limits.Wait = keepAliveInterval
	err := stream.Run(limits, encoder, func(events []byte) bool {
		if events == nil {
			events = keepAlive
		}
		return rq.sendEvents(events)
	})
	if errors.Is(err, broker.ErrEnded) {
		// An event with no data at all would not reach an EventSource's listeners.
		rq.sendEvents(fmt.Appendf(nil, "event: end\ndata:\nid: %s%s\n\n", stream.Position(), encoder.idSuffix))
	} else if err != nil {
		rq.sendEvents(fmt.Appendf(nil, "event: problem\ndata: %s\n", marshal(rq.describe(err))))
	}
	return nil
}

func (rq *request) beginEvents() {
	header := rq.Response().Header()
	header["Content-Type"] = typeEvents
	// These ask nginx, and proxies that compress, to pass each event on as it comes.
	header.Set("X-Accel-Buffering", "no")
	header.Set("Cache-Control", "no-store, no-transform")
	rq.Response().WriteHeader(http.StatusOK)
}

// sendEvents reports whether the client is still there.
func (rq *request) sendEvents(events []byte) bool {
	w := rq.Response()
	if _, err := w.Write(events); err != nil {
		return false
	}
	return http.NewResponseController(w.Writer).Flush() == nil
}

// resumesStream reports whether the request is the reconnect of an event stream.
func (rq *request) resumesStream() bool {
	return rq.Request().Method == http.MethodGet && strings.HasSuffix(rq.Path(), "/records") &&
		rq.header("Last-Event-Id") != "" && rq.accepted() == asEvents
}

// postponeStream refuses a reconnect with a stream that ends at once. An EventSource tries again
// after that, while any status but 200 closes it for good. The id is sent back so that it is kept.
func (rq *request) postponeStream(refusal api.Problem) {
	rq.beginEvents()
	rq.sendEvents(fmt.Appendf(nil, "event: problem\nid: %s\ndata: %s\n", rq.header("Last-Event-Id"), marshal(refusal)))
}

// positionEvent carries an id and no record. Some clients ignore the id of an event with
// no data line, so it has an empty one, and a type that keeps it from a handler of records.
func positionEvent(id string) []byte {
	return fmt.Appendf(nil, "event: position\ndata:\nid: %s\n\n", id)
}

// eventEncoder makes an event of each record.
type eventEncoder struct {
	base64 bool
	// idOnEach gives every record the next offset as its id, so that a resume repeats nothing. It is for one partition.
	idOnEach bool
	// idSuffix ends every id.
	idSuffix string
}

// Encode puts the batch's id inside its last record's event, so that a client has both or neither.
func (e eventEncoder) Encode(slices []broker.Slice, next string) ([]byte, error) {
	next += e.idSuffix
	events := make([]byte, 0, encodedSize(slices, e.base64)+int64(len(next))+recordjson.Overhead)
	var after record.Offset
	err := eachRecord(slices, e.base64, func(encoder *recordjson.Encoder, r *record.Record) error {
		if len(events) > 0 {
			events = e.endEvent(events, after)
		}
		events = append(events, "data: "...)
		events = encoder.Append(events, r)
		events = append(events, '\n')
		after = r.Offset + 1
		return nil
	})
	if len(events) == 0 {
		return positionEvent(next), err
	}
	events = append(events, "id: "...)
	events = append(events, next...)
	return append(events, "\n\n"...), err
}

// endEvent ends the event of a record that is not its batch's last.
func (e eventEncoder) endEvent(events []byte, next record.Offset) []byte {
	if e.idOnEach {
		events = append(events, "id: "...)
		events = strconv.AppendInt(events, int64(next), 10)
		events = append(events, e.idSuffix...)
		events = append(events, '\n')
	}
	return append(events, '\n')
}
