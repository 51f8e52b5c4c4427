package cli

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"
)

func TestBench(t *testing.T) {
	s := newShell(t)
	s.ok("bench --duration 100ms --partitions 3", "3 partitions", "16 producers of 100 records", "Until a consumer has it")
	got := decoded[benchResult](t, s.ok("bench --duration 200ms --rate 100 --producers 1 --batch 7 --max-bytes 1 --json"))
	if got.Produce.Records != 7 || got.Consume.Records != 14 || got.Acknowledged.Records != 20 || got.Delivered.Records != 20 || got.Delivered.P50Ms <= 0 {
		t.Errorf("got %+v", got)
	}

	long := s.run("bench --duration 1m --rate 1 --max-bytes 1")
	eventually(t, "the topic exists", func() bool { return s.ok("topic list --json") != `{"topics":[]}`+"\n" })
	interrupt(long).ends(exitInterrupted)
	s.ok("topic list", "No topics")
}

// Were latency counted from each request's start, the records that had to wait for a free sender would hide the stall.
func TestBenchCountsAStallInEveryRecordItHoldsUp(t *testing.T) {
	s := newShell(t)
	var stall sync.Once
	proxy := s.server.Proxy(func(resp *http.Response) bool {
		body, _ := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(bytes.NewReader(body))
		if isFirst := bytes.Contains(body, []byte(`"offset":0}`)); resp.Request.Method == http.MethodPost && !isFirst {
			stall.Do(func() { time.Sleep(time.Second) })
		}
		return false
	})
	got := decoded[benchResult](t, s.ok("bench --duration 200ms --rate 3000 --producers 1 --batch 1 --max-bytes 1 --json --url "+proxy))
	if got.Acknowledged.Records <= 2*latencySenders || got.Acknowledged.P50Ms < 750 {
		t.Errorf("every record waited 800 ms or more, but got %+v", got.Acknowledged)
	}
}

func TestPercentiles(t *testing.T) {
	var samples []time.Duration
	for ms := 2000; ms > 0; ms-- {
		samples = append(samples, time.Duration(ms)*time.Millisecond)
	}
	if got, want := percentilesOf(samples), (percentiles{2000, 1000, 1800, 1980, 1998, 2000}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := percentilesOf(samples[:1]), (percentiles{1, 1, 1, 1, 1, 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
