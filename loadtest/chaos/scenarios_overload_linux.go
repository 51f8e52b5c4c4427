package chaos

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/loadtest/internal/usage"
	"github.com/brocklog/brock/simulation/workload"
)

const (
	waitingClients = 2000
	largeClients   = 100
	deafReaders    = 200
	maxBodyBytes   = 16 << 20

	// memoryCapBytes is for a node with default flags. Mapped files are left out: the kernel takes
	// those pages back when it needs them.
	memoryCapBytes = 512 << 20
	healthLimit    = 2 * time.Second
	overloadPhase  = 15 * time.Second
)

// overload keeps one node under all three kinds of excess at once, for three phases.
func (s *scene) overload() {
	n := s.Nodes()[0]
	s.createTopic("quiet", nil)
	s.createTopic("large", workload.Object{"partitions": 4, "retention_bytes": 64 << 20})
	s.createTopic("t", nil)
	body := largestBody()
	for range 2 {
		status := post(s.ctx, n.URL()+"/v1/topics/t/records", body)
		s.require(status == http.StatusOK, "an idle node answered the largest request with %d", status)
	}

	ctx, stop := context.WithCancel(s.ctx)
	var clients sync.WaitGroup
	defer func() { stop(); clients.Wait() }()
	var mu sync.Mutex
	statuses := map[int]int{}
	repeat := func(copies int, act func()) {
		for range copies {
			clients.Go(func() {
				for act(); workload.Sleep(ctx, 500*time.Millisecond); {
					act()
				}
			})
		}
	}
	repeat(waitingClients, func() { hold(ctx, n.URL(), "/v1/topics/quiet/records?wait=5m") })
	repeat(deafReaders, func() { hold(ctx, n.URL(), fmt.Sprint("/v1/topics/t/records?max_bytes=", 32<<20)) })
	repeat(largeClients, func() {
		status := post(ctx, n.URL()+"/v1/topics/large/records", body)
		mu.Lock()
		defer mu.Unlock()
		statuses[status]++
	})

	var peaksMiB [3]int64
	var checks []time.Duration
	for phase := range peaksMiB {
		peak := usage.Peak(ctx, 50*time.Millisecond, func() (int64, error) { return usage.AnonymousBytes(n.Process().PID()) })
		for began := time.Now(); time.Since(began) < overloadPhase && workload.Sleep(ctx, 200*time.Millisecond); {
			for _, probe := range []string{"/healthz", "/readyz"} {
				asked := time.Now()
				s.must(workload.Send(ctx, n.URL(), workload.Get("%s", probe), nil).Err())
				checks = append(checks, milliseconds(time.Since(asked)))
			}
		}
		most, err := peak()
		s.must(err)
		peaksMiB[phase] = most >> 20
	}
	stop()
	clients.Wait()

	s.must(s.ctx.Err())
	slices.Sort(checks)
	s.report("peak memory in each %s: %v MiB", overloadPhase, peaksMiB)
	s.report("%d health checks were all answered: median %s, the slowest %v", len(checks), checks[len(checks)/2], checks[max(0, len(checks)-5):])
	s.report("the largest requests by status (0 is a closed connection): %v", statuses)
	s.within("the slowest health check", checks[len(checks)-1], healthLimit)
	s.require(max(peaksMiB[0], peaksMiB[1], peaksMiB[2]) <= memoryCapBytes>>20, "memory passed %d MiB", memoryCapBytes>>20)
	s.require(peaksMiB[2] <= max(peaksMiB[0], peaksMiB[1])*5/4, "memory is still growing")
	s.require(statuses[http.StatusOK] > 0 && statuses[http.StatusTooManyRequests] > 0, "want some requests served, and the surplus refused")
	for status := range statuses {
		s.require(status == 0 || status == http.StatusOK || status == http.StatusTooManyRequests, "a request got %d", status)
	}
	s.insist(s.api(), produce("quiet", "k", "v"))
}

func largestBody() []byte {
	const lineBytes = 1024
	const valueBytes = lineBytes - len(`{"value":""}`+"\n")
	var body []byte
	// Records that do not compress take the most memory.
	for value := range slices.Chunk([]byte(noise.Text(maxBodyBytes/lineBytes*valueBytes)), valueBytes) {
		body = fmt.Appendf(body, `{"value":"%s"}`+"\n", value)
	}
	return body
}

// post returns the status, or 0 if there was none.
func post(ctx context.Context, url string, ndjson []byte) int {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(ndjson))
	if err != nil {
		return 0
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// hold sends a GET on a connection of its own, and keeps that open for a phase without reading a byte.
func hold(ctx context.Context, url, path string) {
	host := strings.TrimPrefix(url, "http://")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host)
	workload.Sleep(ctx, overloadPhase)
}
