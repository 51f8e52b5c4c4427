package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
)

// statusOnly is a client that drops each answer, so that the allocations counted are the node's own.
type statusOnly struct {
	header http.Header
	status int
}

func (w *statusOnly) Header() http.Header         { return w.header }
func (w *statusOnly) WriteHeader(status int)      { w.status = status }
func (w *statusOnly) Write(b []byte) (int, error) { return len(b), nil }

type replayedBody struct{ bytes.Reader }

func (*replayedBody) Close() error { return nil }

// handlerOfNode returns the routes of a real node that has the topic t, without a listener.
func handlerOfNode(tb testing.TB) http.Handler {
	log := slog.New(slog.DiscardHandler)
	node, err := cluster.Open(cluster.Config{DataDir: tb.TempDir(), Logger: log, Groups: groups.New(groups.Config{Logger: log}).Service})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { node.Close() })
	s, err := New(Config{Broker: broker.New(broker.Config{Node: node, Logger: log}), Logger: log})
	if err != nil {
		tb.Fatal(err)
	}
	repeatable(tb, s.http.Handler, http.MethodPut, "/v1/topics/t", "")()
	return s.http.Handler
}

func repeatable(tb testing.TB, h http.Handler, method, path, text string) func() {
	data, body, w := []byte(text), new(replayedBody), &statusOnly{header: http.Header{}}
	r := httptest.NewRequest(method, "http://localhost"+path, nil)
	r.Body, r.ContentLength = body, int64(len(data))
	return func() {
		body.Reset(data)
		clear(w.header)
		if h.ServeHTTP(w, r); w.status >= http.StatusBadRequest {
			tb.Fatalf("%s %s: got %d", method, path, w.status)
		}
	}
}

func TestRecordsCostNoAllocationEach(t *testing.T) {
	const records = 1000
	h := handlerOfNode(t)
	for _, c := range []struct{ method, path, body string }{
		{http.MethodPost, "/records", batchOf(records, `{"key":"k#","value":{"n": #},"headers":{"a":"b"}}`)},
		{http.MethodGet, "/records", ""},
		{http.MethodGet, "/partitions/0/records?encoding=base64", ""},
	} {
		if n := testing.AllocsPerRun(20, repeatable(t, h, c.method, "/v1/topics/t"+c.path, c.body)); n > records/2 {
			t.Errorf("%s %s of %d records allocates %v times", c.method, c.path, records, n)
		}
	}
}

func BenchmarkHandlers(b *testing.B) {
	h := handlerOfNode(b)
	record := `{"key":"user-#","value":{"n":#,"text":"` + strings.Repeat("x", 180) + `"}}`
	for range 10 {
		repeatable(b, h, http.MethodPost, "/v1/topics/t/records", batchOf(100, record))()
	}
	for _, c := range []struct{ name, method, path, body string }{
		{"fetch-partition-1", http.MethodGet, "/partitions/0/records?offset=0&limit=1", ""},
		{"fetch-partition-1000", http.MethodGet, "/partitions/0/records?offset=0", ""},
		{"fetch-topic-1000", http.MethodGet, "/records", ""},
		{"produce-1", http.MethodPost, "/records", batchOf(1, record)},
		{"produce-100", http.MethodPost, "/records", batchOf(100, record)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for request := repeatable(b, h, c.method, "/v1/topics/t"+c.path, c.body); b.Loop(); {
				request()
			}
		})
	}
}
