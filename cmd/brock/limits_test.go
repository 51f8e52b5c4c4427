package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/brocklog/brock/server/api"
)

var limitsSeed = flag.Uint64("limits-seed", 1, "the seed that orders the requests of TestRequestsAtEveryLimit, and picks the ways of the large ones")

// way is one way in which a request can reach the server.
type way struct {
	name   string
	client *http.Client
	adapt  func(r *http.Request, body []byte) []byte
}

func everyWay() []way {
	plain := &http.Client{Timeout: longEnough, Transport: &http.Transport{}}
	other := &http.Client{Timeout: longEnough, Transport: &http.Transport{}}
	h2 := &http.Transport{Protocols: new(http.Protocols)}
	h2.Protocols.SetUnencryptedHTTP2(true)
	asItIs := func(_ *http.Request, body []byte) []byte { return body }
	packer, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return []way{
		{"the lean loop", plain, asItIs},
		{"HTTP/2", &http.Client{Timeout: longEnough, Transport: h2}, asItIs},
		{"net/http", other, func(r *http.Request, body []byte) []byte {
			r.Close = true
			return body
		}},
		{"chunked", other, func(r *http.Request, body []byte) []byte {
			r.TransferEncoding = []string{"chunked"}
			return body
		}},
		{"gzip", plain, func(r *http.Request, body []byte) []byte {
			r.Header.Set("Content-Encoding", "gzip")
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
			_, _ = w.Write(body)
			_ = w.Close()
			return packed.Bytes()
		}},
		{"zstd", plain, func(r *http.Request, body []byte) []byte {
			r.Header.Set("Content-Encoding", "zstd")
			return packer.EncodeAll(body, nil)
		}},
	}
}

// send repeats a request for as long as the server is too busy for it.
func (w way) send(url string, a attempt) (status int, answer string) {
	for deadline := time.Now().Add(longEnough); ; time.Sleep(100 * time.Millisecond) {
		r, _ := http.NewRequest(cmp.Or(a.method, http.MethodPost), url+a.path, nil)
		for name, value := range a.headers {
			r.Header.Set(name, value)
		}
		if body := w.adapt(r, []byte(a.body)); a.body != "" {
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		response, err := w.client.Do(r)
		if err != nil {
			return 0, err.Error()
		}
		start, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests || time.Now().After(deadline) {
			return response.StatusCode, string(start)
		}
	}
}

func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// watchMemory returns a function that gives the most private memory that the process has had. That
// is 0 where it cannot be known: without /proc, or under the race detector, which multiplies it.
func watchMemory(p *process) (peak func() int64) {
	var most atomic.Int64
	if racing() {
		return most.Load
	}
	anonymous := regexp.MustCompile(`RssAnon:\s*(\d+) kB`)
	go func() {
		for ; ; time.Sleep(10 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
			match := anonymous.FindSubmatch(status)
			if match == nil {
				return
			}
			kibibytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
			most.Store(max(most.Load(), kibibytes<<10))
		}
	}()
	return most.Load
}

// TestRequestsAtEveryLimit sends the largest request that each limit allows and the smallest that it refuses,
// several at once. Exactly the first kind must be stored, by a server that keeps to the memory that it asks for.
func TestRequestsAtEveryLimit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*limitsSeed, 0))
	p := launch(t, t.TempDir(), "serve").serving()
	peak := watchMemory(p)
	p.answers(201, "PUT", orders, fmt.Sprintf(`{"max_record_bytes":%d}`, recordLimit))

	var stored atomic.Int64
	var trials []func()
	ways := everyWay()
	for _, l := range everyLimit() {
		if l.large && racing() {
			continue // the detector makes these take minutes
		}
		for _, n := range []int{l.most, l.most + 1} {
			chosen := ways
			if l.large {
				chosen = ways[random.IntN(len(ways)):][:1]
			}
			for _, w := range chosen {
				trials = append(trials, func() {
					a := l.request(n)
					status, answer := w.send(p.url, a)
					if status/100 == 2 {
						stored.Add(int64(a.records))
					}
					if n == l.most && status/100 != 2 || n > l.most && status != l.refusal {
						t.Errorf("%s at %d of %d, by %s: got %d %s", l.name, n, l.most, w.name, status, answer)
					}
				})
			}
		}
	}
	random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	var clients sync.WaitGroup
	for part := range slices.Chunk(trials, len(trials)/6+1) {
		clients.Go(func() {
			for _, trial := range part {
				trial()
			}
		})
	}
	clients.Wait()

	var topic api.Topic
	check(t, json.Unmarshal([]byte(p.answers(200, "GET", orders, "")), &topic))
	if topic.MessageCount != stored.Load() {
		t.Errorf("the topic has %d records, and %d were acknowledged", topic.MessageCount, stored.Load())
	}
	if strings.Contains(p.output(), "ERROR") {
		t.Errorf("the server logged:\n%s", p.output())
	}
	t.Logf("%d requests with seed %d; the server's memory peaked at %d MiB", len(trials), *limitsSeed, peak()>>20)
	if peak() > minContainerBytes {
		t.Errorf("that is over the %d MiB that the server asks of a container", minContainerBytes>>20)
	}
}
