package http1

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func settings(handler http.HandlerFunc) *http.Server {
	return &http.Server{Handler: handler, ReadTimeout: time.Minute, IdleTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
}

func listen(t *testing.T, serve func(net.Listener) error) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = serve(l) }()
	return l.Addr().String()
}

func start(t *testing.T, full *http.Server) (*Server, string) {
	s := New(full)
	t.Cleanup(func() { s.Shutdown(t.Context()) })
	return s, listen(t, s.Serve)
}

type client struct {
	net.Conn
	in *bufio.Reader
}

func dial(t *testing.T, addr string, send ...string) client {
	c, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	_ = c.SetDeadline(time.Now().Add(30 * time.Second))
	go func() {
		for _, piece := range send {
			_, _ = io.WriteString(c, piece)
		}
	}()
	return client{c, bufio.NewReader(c)}
}

// answer describes all that a client can tell of the next answer.
func (c client) answer(t *testing.T) string {
	r, err := http.ReadResponse(c.in, nil)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("neither an answer nor the end of the connection came")
	} else if err != nil {
		return "end"
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	// A body that runs to the connection's end may meet a reset there, if the client was still sending.
	whole := err == nil || r.ContentLength < 0 && r.TransferEncoding == nil
	_, badDate := http.ParseTime(r.Header.Get("Date"))
	r.Header.Del("Date")
	return fmt.Sprintf("%s %v %v close=%v dated=%v whole=%v %s", r.Status, r.Header, r.TransferEncoding, r.Close, badDate == nil, whole, body)
}

func get(path string, fields ...string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: a\r\n" + strings.Join(append(fields, "\r\n"), "\r\n")
}

func post(path string, size int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", path, size, strings.Repeat("x", size))
}

func everyKindOfAnswer(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/echo":
		body, err := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, r.Method, r.Host, r.URL, r.Header, string(body), err)
	case "/empty":
		w.WriteHeader(http.StatusNoContent)
		_, _ = io.WriteString(w, "dropped")
	case "/flush":
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		for _, piece := range []string{"a", "", strings.Repeat("b", 9000)} {
			_, _ = io.WriteString(w, piece)
		}
	case "/sized", "/short", "/long":
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Length", map[string]string{"/sized": "5000", "/short": "5001", "/long": "4999"}[r.URL.Path])
		_, _ = io.WriteString(w, strings.Repeat("c", 5000))
	case "/header":
		w.Header().Set("X-Name", "a\r\nX-Forged: b")
		w.WriteHeader(http.StatusConflict)
		w.Header().Set("X-Late", "c")
	case "/close":
		w.Header().Set("Connection", "close")
	case "/abort":
		_, _ = io.WriteString(w, "part")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case "/panic":
		panic("a bug")
	}
}

func TestAnswersAreThoseOfNetHTTP(t *testing.T) {
	_, lean := start(t, settings(everyKindOfAnswer))
	reference := settings(everyKindOfAnswer)
	t.Cleanup(func() { _ = reference.Close() })
	full := listen(t, reference.Serve)
	smuggled := get("/header")
	for name, requests := range map[string]string{
		"one after another":       get("/echo", "Authorization: a") + post("/echo", 3) + get("/echo?b") + get("/nothing"),
		"long bodies":             post("/echo", 1900) + post("/echo", 4096) + post("/echo", 100_000),
		"line ends after a body":  post("/echo", 2) + "\r\n" + post("/echo", 2) + "\n" + post("/echo", 2) + "\r\n\r\n",
		"line ends after a GET":   get("/echo") + "\r\n",
		"no content":              get("/empty"),
		"flushed":                 get("/flush"),
		"declared length":         get("/sized"),
		"shorter than declared":   get("/short"),
		"longer than declared":    get("/long"),
		"line end in a header":    get("/header"),
		"handler closes":          get("/close"),
		"aborted":                 get("/abort"),
		"panic":                   get("/panic"),
		"unread body":             strings.TrimRight(post("/nothing", len(smuggled)), "x") + smuggled,
		"long unread body":        post("/nothing", maxSkipBytes+10_000),
		"chunked, after plain":    post("/echo", 1) + "POST /echo HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
		"head over the buffer":    get("/echo") + get("/echo", "X: "+strings.Repeat("y", 2*bufferBytes)),
		"malformed, after plain":  get("/echo") + "GET / HTTP/1.1\r\nHost: a\r\nContent-Length: x\r\n\r\n",
		"line ends without a CR":  "GET /echo HTTP/1.1\nHost: a\n\n",
		"many headers, then none": get("/echo", strings.Split("A:1 B:2 C:3 D:4 E:5 F:6 G:7 H:8 I:9 J:0 K:1 L:2 M:3 N:4 O:5 P:6 Q:7 R:8", " ")...) + get("/echo"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requests += get("/echo", "X-Last: plain") + get("/close")
			all := func(c client) (answers []string) {
				for answer := ""; answer != "end"; answers = append(answers, answer) {
					answer = c.answer(t)
				}
				return answers
			}
			want := all(dial(t, full, requests))
			head := min(len(requests), 200)
			for _, pieces := range [][]string{{requests}, append(strings.Split(requests[:head], ""), requests[head:])} {
				if got := all(dial(t, lean, pieces...)); !slices.Equal(got, want) {
					t.Errorf("in %d pieces:\n got %.300q\nwant %.300q", len(pieces), got, want)
				}
			}
		})
	}
}

func TestPlainRequestsStayAwayFromNetHTTP(t *testing.T) {
	_, addr := start(t, settings(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, "%T", w) }))
	c := dial(t, addr, post("/", 10), get("/", "Expect: 100-continue"), get("/"))
	for _, want := range []string{"*http1.response", "*http.response", "*http.response"} {
		if got := c.answer(t); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want it served by %s", got, want)
		}
	}
}

func TestAHandlerLearnsThatItsClientLeft(t *testing.T) {
	entered, told := make(chan bool), make(chan bool)
	_, addr := start(t, settings(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		entered <- true
		<-r.Context().Done()
		told <- true
	}))
	for _, request := range []string{get("/"), post("/", 10)} {
		c := dial(t, addr, request)
		<-entered
		_ = c.Close()
		select {
		case <-told:
		case <-time.After(30 * time.Second):
			t.Fatalf("the context of %q did not end", request)
		}
	}
}

func TestTimeoutsCutStallsAndNotWaits(t *testing.T) {
	const timeout = 500 * time.Millisecond
	full := settings(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		if r.URL.Path == "/wait" {
			time.Sleep(2 * timeout)
		}
		_, _ = fmt.Fprint(w, "stalled=", errors.Is(err, os.ErrDeadlineExceeded), " ended=", r.Context().Err() != nil)
	})
	full.ReadTimeout, full.IdleTimeout = timeout, timeout
	_, addr := start(t, full)
	const fine = "stalled=false ended=false"
	for name, test := range map[string]struct {
		send string
		want []string
	}{
		"silence":             {"", nil},
		"half a head":         {"GET / HT", nil},
		"half a body":         {strings.TrimSuffix(post("/", 9), "xxx"), []string{"stalled=true ended=true"}},
		"a wait, then idling": {post("/wait", 9), []string{fine}},
		"a request in a wait": {get("/wait") + get("/"), []string{fine, fine}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := dial(t, addr, test.send)
			for _, want := range append(test.want, "end") {
				if got := c.answer(t); !strings.HasSuffix(got, want) {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
}

// The watcher's read is interrupted at the end of a wait, which must cost the next request nothing.
func TestAConnectionOutlivesAWatchedRequest(t *testing.T) {
	_, addr := start(t, settings(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(2 * watchAfter)
		_, _ = fmt.Fprint(w, r.URL, r.Context().Err())
	}))
	c := dial(t, addr)
	for _, path := range []string{"/a", "/b", "/c"} {
		_, _ = io.WriteString(c, get(path))
		if got := c.answer(t); !strings.HasSuffix(got, path+" <nil>") {
			t.Errorf("%s got %s", path, got)
		}
	}
}

func TestShutdownFinishesRequestsUntilItsContextEnds(t *testing.T) {
	entered, release := make(chan bool), make(chan bool)
	s, addr := start(t, settings(func(_ http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy":
			entered <- true
			<-release
		case "/stuck":
			entered <- true
			<-r.Context().Done()
		}
	}))
	resting, working, stuck := dial(t, addr, get("/")), dial(t, addr, get("/busy")), dial(t, addr, get("/stuck"))
	resting.answer(t)
	<-entered
	<-entered
	ctx, giveUp := context.WithCancel(t.Context())
	stopped := make(chan bool)
	go func() {
		s.Shutdown(ctx)
		close(stopped)
	}()
	if got := resting.answer(t); got != "end" {
		t.Errorf("the idle connection got %s", got)
	}
	close(release)
	if got := working.answer(t); !strings.HasPrefix(got, "200") || !strings.Contains(got, "close=true") {
		t.Errorf("the request under way got %s", got)
	}
	select {
	case <-stopped:
		t.Error("Shutdown returned with a request under way")
	default:
	}
	giveUp()
	<-stopped
	if got := stuck.answer(t); got != "end" {
		t.Errorf("the stuck request got %s", got)
	}
}
