package scenario

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/brocktest"
)

// patience bounds each wait for something that must happen.
const patience = time.Minute

// stage is a server with the topics in and out, a proxy in front of it, and a puppet that talks to the proxy.
type stage struct {
	t             *testing.T
	sdk           string
	direct        *brock.Client
	proxy         string
	serverAddress string
	// intercept, if set, sees each request first, and reports whether it has answered it.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	stdin io.Writer
	lines chan string
}

// onStage runs a test once for each SDK.
func onStage(t *testing.T, settings brock.TopicSettings, test func(*testing.T, *stage)) {
	t.Parallel()
	eachSDK(t, func(t *testing.T, sdk string) {
		server := brocktest.Start(t)
		s := &stage{t: t, sdk: sdk, direct: must(brock.New(brock.Config{URLs: []string{server.URL()}}))}
		for topic, settings := range map[string]brock.TopicSettings{"in": settings, "out": {}} {
			if _, _, err := s.direct.CreateTopic(t.Context(), topic, settings); err != nil {
				t.Fatal(err)
			}
		}
		target := must(url.Parse(server.URL()))
		s.serverAddress = target.Host
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if intercept := s.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
				forward.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(func() {
			proxy.CloseClientConnections()
			proxy.Close()
		})
		s.proxy = proxy.URL
		test(t, s)
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start runs the puppet until the test ends.
func (s *stage) start(mode string, args ...any) {
	words := sdks[s.sdk].puppet
	if s.sdk == "go" {
		words = []string{goProgram(s.t, "./puppets/go")}
	}
	words = slices.Concat(words, []string{mode, s.proxy})
	for _, arg := range args {
		if d, ok := arg.(time.Duration); ok {
			arg = d.Milliseconds()
		}
		words = append(words, fmt.Sprint(arg))
	}
	cmd := command(s.t, s.sdk, words...)
	cmd.Stderr = s.t.Output()
	s.stdin = must(cmd.StdinPipe())
	stdout := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.
	s.lines = make(chan string, 10_000)
	go func() {
		defer close(s.lines)
		for stdout.Scan() {
			s.lines <- stdout.Text()
		}
	}()
}

func (s *stage) say(words ...any) { fmt.Fprintln(s.stdin, words...) }

func (s *stage) hear() string {
	s.t.Helper()
	select {
	case line, open := <-s.lines:
		if !open {
			s.t.Fatal("the puppet has ended")
		}
		return line
	case <-time.After(patience):
		s.t.Fatal("the puppet is silent")
		return ""
	}
}

func (s *stage) expect(lines ...string) {
	s.t.Helper()
	for _, want := range lines {
		if got := s.hear(); got != want {
			s.t.Fatalf("the puppet said %q, want %q", got, want)
		}
	}
}

func (s *stage) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("still waiting for %s", what)
		}
	}
}

// refuse has the proxy answer the requests that match with a page of its own, after reading them, as nginx does.
func (s *stage) refuse(status int, matches func(*http.Request) bool) {
	s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, "<html>"+http.StatusText(status)+"</html>", status)
		return true
	}))
}

func (s *stage) beginOutage() {
	s.refuse(http.StatusBadGateway, func(*http.Request) bool { return true })
}

func (s *stage) endOutage() { s.intercept.Store(nil) }

// fill gives a partition of in the keys 0 to count-1.
func (s *stage) fill(partition, count int) {
	var records []brock.RecordInput
	for _, key := range numbers(count) {
		records = append(records, brock.RecordInput{Key: []byte(key), Value: []byte("1")})
	}
	must(s.direct.ProduceWith(s.t.Context(), "in", records, brock.ProduceOptions{Partition: &partition}))
}

func numbers(count int) (all []string) {
	for i := range count {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

func (s *stage) expectStored(topic string, keys ...string) {
	s.t.Helper()
	var got []string
	for r, err := range s.direct.Follower(topic, brock.FollowOptions{UntilCaughtUp: true}).Records(s.t.Context()) {
		got = append(got, string(must(r, err).Key))
	}
	if !slices.Equal(got, keys) {
		s.t.Errorf("%s has the keys %v, want %v", topic, got, keys)
	}
}

func (s *stage) committed() int {
	offsets, _ := s.direct.Commits(s.t.Context(), "g", "") // There are none until the group exists.
	return int(sum(offsets))
}

func (s *stage) awaitCommitted(count int) {
	s.t.Helper()
	s.eventually(fmt.Sprintf("%d records to be committed", count), func() bool { return s.committed() == count })
}
