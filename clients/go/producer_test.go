package brock_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

func TestProducerReportsEachRecordsPlace(t *testing.T) {
	client, _ := withOrders(t, 0)
	producer := client.Producer("orders", brock.ProducerOptions{BatchBytes: 500, Concurrency: 4})
	var offsets [8][200]int64
	var senders sync.WaitGroup
	for key := range offsets {
		senders.Go(func() {
			for i := range offsets[key] {
				r := number(i)
				r.Key = fmt.Append(nil, key)
				equal(t, producer.SendFunc(t.Context(), r, func(p brock.RecordPlace, _ error) { offsets[key][i] = p.Offset }), nil)
			}
		})
	}
	senders.Wait()
	is(t, producer.Close(t.Context()), nil)
	is(t, producer.Send(t.Context(), number(0)), brock.ErrClosed)

	stored := must(client.FetchPartition(t.Context(), "orders", 0, brock.FetchOptions{Limit: 10000})).Records
	equal(t, len(stored), 1600)
	for key := range offsets {
		for i, offset := range offsets[key] {
			equal(t, fmt.Sprintf("%s %s", stored[offset].Key, stored[offset].Value), fmt.Sprint(key, i))
			if i > 0 && offset < offsets[key][i-1] {
				t.Fatalf("record %d of key %d overtook the one before", i, key)
			}
		}
	}
}

func TestProducerStoresNothingBehindAFailedBatch(t *testing.T) {
	direct, server := withOrders(t, 0)
	release := make(chan struct{})
	client := must(brock.New(brock.Config{URLs: []string{server.Proxy(func(*http.Response) bool { <-release; return false })}}))
	producer := client.Producer("orders", brock.ProducerOptions{BatchBytes: 1})
	is(t, producer.Send(t.Context(), brock.RecordInput{Bytes: make([]byte, 5000)}), nil)
	var behind error
	is(t, producer.SendFunc(t.Context(), number(1), func(_ brock.RecordPlace, err error) { behind = err }), nil)

	// One batch is under way and the next is full, so a third record has to wait.
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	full := producer.Send(cancelled, number(2))
	close(release)
	is(t, full, context.Canceled)

	is(t, producer.Flush(t.Context()), brock.ErrTooLarge)
	is(t, behind, brock.ErrTooLarge)
	is(t, producer.Send(t.Context(), number(3)), brock.ErrTooLarge)
	equal(t, must(direct.Topic(t.Context(), "orders")).MessageCount, 0)
}

func TestKeylessRecordsUseEveryConcurrentRequest(t *testing.T) {
	_, server := withOrders(t, 0)
	const concurrency = 3
	arrived, release := make(chan struct{}, concurrency), make(chan struct{})
	slow := server.Proxy(func(*http.Response) bool { arrived <- struct{}{}; <-release; return false })
	producer := must(brock.New(brock.Config{URLs: []string{slow}})).Producer("orders", brock.ProducerOptions{Concurrency: concurrency})
	for i := range concurrency {
		is(t, producer.Send(t.Context(), number(i)), nil)
		select {
		case <-arrived:
		case <-time.After(time.Minute):
			t.Errorf("record %d waited for another request", i)
		}
	}
	close(release)
	is(t, producer.Close(t.Context()), nil)
}

// BenchmarkProducerSend measures the client alone: every request is acknowledged at once.
func BenchmarkProducerSend(b *testing.B) {
	instant := roundTripper(func(*http.Request) (*http.Response, error) {
		body := strings.NewReader(`{"records":[{"partition":0,"offset":0}]}`)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
	})
	producer := must(brock.New(brock.Config{HTTPClient: &http.Client{Transport: instant}})).Producer("orders", brock.ProducerOptions{})
	r := brock.RecordInput{Key: []byte("user-7"), Value: fmt.Appendf(nil, `{"id":12345,"note":"%0170d"}`, 0)}
	b.ReportAllocs()
	for b.Loop() {
		if err := producer.Send(b.Context(), r); err != nil {
			b.Fatal(err)
		}
	}
	if err := producer.Close(b.Context()); err != nil {
		b.Fatal(err)
	}
}
