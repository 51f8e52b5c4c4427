package scenario

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/brocklog/brock/loadtest/internal/report"
)

// push times how fast a queue sends a backlog to an endpoint in this process, until the last acknowledgement is synced.
func push(r *run) {
	records := r.size(15_000) / batchRecords * batchRecords
	n := r.brock("BROCK_PUSH_ALLOW=127.0.0.1")
	n.fill("orders", records)
	defer r.profile("push")()

	var figure *report.Figure
	for _, concurrency := range []int{16, 64} {
		label := fmt.Sprintf("Brock, `concurrency` %d", concurrency)
		for round := range min(r.Config.Rounds, 3) {
			took := n.pushAll(fmt.Sprintf("push-%d-%d", concurrency, round), concurrency, records)
			figure = r.sample(label, report.RecordsPerSecond, float64(records)/took.Seconds())
		}
	}
	r.Expect("Pushes, 64 at once", figure.Median(), report.AtLeast, 5000, report.RecordsPerSecond)
}

// pushAll makes a queue, and checks that it pushes each record exactly once.
func (n node) pushAll(queue string, concurrency, records int) time.Duration {
	var mu sync.Mutex
	var requests int64
	ids := make(map[string]bool, records)
	allCame := make(chan struct{})
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		mu.Lock()
		defer mu.Unlock()
		ids[request.Header.Get("Webhook-Id")] = true
		requests++
		if requests == int64(records) {
			close(allCame)
		}
	}))
	defer endpoint.Close()

	path := "/v1/queues/" + queue
	began := time.Now()
	n.call("PUT", path, fmt.Sprintf(`{"topic":"orders","push":{"url":%q,"concurrency":%d}}`, endpoint.URL, concurrency), nil)
	select {
	case <-allCame:
	case <-n.r.ctx.Done():
	case <-time.After(time.Minute):
	}
	check(n.r.await(5*time.Second, func() error {
		var state struct{ Waiting, Leased, Delayed, Dead int64 }
		n.call("GET", path, "", &state)
		return sameCount("unacknowledged records", state.Waiting+state.Leased+state.Delayed+state.Dead, 0)
	}))
	took := time.Since(began)

	mu.Lock()
	defer mu.Unlock()
	check(sameCount("the endpoint's requests", requests, int64(records)))
	check(sameCount("the endpoint's ids", int64(len(ids)), int64(records)))
	return took
}
