package server

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

// A stream's batch is encoded whole, so it is kept well below what a fetch may ask for.
const (
	maxBatchRecords = 4096
	maxBatchBytes   = 1 << 20
)

func (rq *request) streamPartition(fetch cluster.Fetch, lastEventID *string, o readOptions) error {
	if lastEventID != nil && *lastEventID != "" {
		offset, err := strconv.ParseInt(*lastEventID, 10, 64)
		if err != nil || offset < 0 {
			return problem.Invalid("Last-Event-ID %.100q is not an id that this stream sent", *lastEventID)
		}
		fetch = cluster.Fetch{Partition: fetch.Partition, Offset: new(record.Offset(offset))}
	}
	// With no budget, a fetch only finds and checks its start.
	start, err := rq.server.node.Fetch(rq.ctx(), fetch)
	if err != nil {
		return err
	}
	return rq.stream(fetch.Partition.Topic, fetch.Partition.Index, strconv.FormatInt(int64(start.Next), 10), o)
}

func (rq *request) streamTopic(fetch cluster.TopicFetch, lastEventID *string, o readOptions) error {
	if lastEventID != nil && *lastEventID != "" {
		fetch.Cursor = *lastEventID
	}
	start, err := rq.server.node.FetchTopic(rq.ctx(), fetch)
	if err != nil {
		return err
	}
	return rq.stream(fetch.Topic, wholeTopic, start.Cursor, o)
}

// stream sends server-sent events from the position id until the client leaves or the stream must end.
func (rq *request) stream(t *cluster.Topic, partition int, id string, o readOptions) error {
	ctx, err := rq.wait()
	if err != nil {
		return err
	}
	rq.beginEvents()
	if rq.Request().Method == http.MethodHead {
		return nil
	}

	o.wait = keepAliveInterval
	o.budget = cluster.Budget{Records: min(o.budget.Records, maxBatchRecords), Bytes: min(o.budget.Bytes, maxBatchBytes)}
	at := streamPosition{topic: t.ID, name: t.Name, partition: partition, id: id, options: o}
	crowd := 0
	for open := rq.sendEvents(positionEvent(id)); open; {
		batch := rq.server.batchAt(at, crowd)
		if err = rq.awaitBatch(ctx, batch); err == nil {
			rq.server.cfg.Telemetry.Fetched(batch.sizes)
			open, at.id, crowd = rq.sendEvents(batch.events), batch.next, batch.crowd
		}
		rq.server.leaveBatch(batch)
		if err != nil {
			rq.sendEvents(fmt.Appendf(nil, "event: problem\ndata: %s\n", marshal(rq.describe(err))))
			break
		}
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

// positionEvent carries an id and no record. Some clients ignore the id of an event with
// no data line, so it has an empty one, and a type that keeps it from a handler of records.
func positionEvent(id string) []byte {
	return fmt.Appendf(nil, "event: position\ndata:\nid: %s\n\n", id)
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

// awaitBatch waits for a batch that the caller is still allowed to read.
func (rq *request) awaitBatch(ctx context.Context, b *batch) error {
	for ready := false; !ready; {
		select {
		case <-b.ready:
			ready = true
		case <-rq.meta.Superseded():
		case <-ctx.Done():
			return errStopping()
		}
		if meta := rq.server.node.Metadata(); meta != rq.meta {
			rq.meta = meta
			if err := rq.server.authorize(rq); err != nil {
				return err
			}
		}
	}
	return b.err
}

// sendEvents reports whether the client is still there.
func (rq *request) sendEvents(events []byte) bool {
	w := rq.Response()
	_, err := w.Write(events)
	return err == nil && http.NewResponseController(w.Writer).Flush() == nil
}
