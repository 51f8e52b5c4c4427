package server

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

func TestHeadAnswersAsGetDoes(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	topic := s.createTopic("t", "")
	s.produce(topic+"/records", `{"value":1}`)
	for _, path := range []string{
		"/v1/topics", topic, topic + "/records", topic + "/partitions/0/records/0/value", topic + "/skew",
		"/v1/topics/missing", "/v1/groups", "/v1/tokens", "/v1/cluster", "/v1/backup", "/openapi.yaml", "/docs",
	} {
		get, head := s.get(path), s.do(http.MethodHead, path, "")
		head.is(get.status)
		for _, name := range []string{"Content-Type", "Cache-Control"} {
			expect(t, name+" of "+path, head.header.Get(name), get.header.Get(name))
		}
	}
	// A stream must end, or the connection could take no other request.
	stream := s.dial("HEAD %s/records HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\nConnection: close\r\n\r\n", topic)
	if all, err := io.ReadAll(stream); err != nil || !strings.Contains(string(all), "text/event-stream") {
		t.Errorf("HEAD of a stream got %q, %v", all, err)
	}
}

func TestAClientThatClosesItsHalfGetsItsAnswer(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		topic := s.createTopic("t", "")
		halfClosed := func(format string, args ...any) reply {
			c := s.dial(format, args...)
			_ = c.CloseWrite()
			return c.reply()
		}
		for _, fields := range []string{"", "Connection: close\r\n"} {
			for range 10 {
				halfClosed(produceHead+"%sContent-Length: 11\r\n\r\n{\"value\":1}", fields).is(http.StatusOK)
				halfClosed("GET %s/records HTTP/1.1\r\nHost: localhost\r\n%s\r\n", topic, fields).is(http.StatusOK, `"value":1`)
			}
		}
		s.holdsRecords(topic, 20)
	})
}

// Many clients read nothing until they have sent everything.
func TestARefusalReachesAClientThatIsStillSending(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	sendAll := func(head string, mebibytes int) reply {
		c, filler := s.dial("%s", head), []byte(strings.Repeat("x", 1<<20))
		for range mebibytes {
			if _, err := c.Write(filler); err != nil {
				t.Fatalf("after %.60q: %v", head, err)
			}
		}
		return c.reply()
	}
	sendAll(produceHead+fmt.Sprintf("Content-Length: %d\r\n\r\n", 200<<20), 200).fails(http.StatusRequestEntityTooLarge, "too_large")
	sendAll(produceHead+"Transfer-Encoding: chunked\r\n\r\n4000000\r\n", 64).fails(http.StatusRequestEntityTooLarge, "too_large")
	sendAll(produceHead+"X-Long: ", 16).is(http.StatusRequestHeaderFieldsTooLarge)
	sendAll(produceHead+"Content-Length: x\r\n\r\n", 16).is(http.StatusBadRequest)
}

func TestSilentConnectionsCannotShutOutProbes(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) {
		c.MaxConnections, c.SpareConnections, c.ClientTimeout = 4, 4, time.Hour
	})
	for range 12 {
		s.dial("")
	}
	s.dial("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").reply().is(http.StatusOK)
}

func TestAReconnectOutlastsARetriableFailure(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3)
	path := inPartition(s.createTopic("t", ""), 0)
	s.nodes[1].stop(t)
	s.nodes[2].stop(t)
	alone := s.at(0)

	stream := alone.follow(path, "Last-Event-ID", "0")
	event := stream.next()
	refusal := parsed[api.Problem](reply{t: t, body: event.data})
	expect(t, "the event", fmt.Sprint(event.kind, " ", event.id, " ", refusal.Code, " ", refusal.Retriable), "problem 0 unavailable true")
	if rest, err := io.ReadAll(stream.lines); err != nil || len(rest) > 0 {
		t.Errorf("after the problem: %q, %v", rest, err)
	}
	alone.get(path, "Accept", "text/event-stream").fails(http.StatusServiceUnavailable, "unavailable")
}

func TestLargeAnswersAndHeadersCountAgainstTheBudget(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) { c.BufferBytes = 8 << 20 })
	wide, narrow, node := s.createTopic("wide", `{"partitions":400}`), s.createTopic("narrow", ""), s.nodes[0]

	poll := s.dial("GET %s/records?wait=5m HTTP/1.1\r\nHost: localhost\r\nX-Long: %s\r\n\r\n", narrow, strings.Repeat("x", 100_000))
	s.awaitWaits(1)
	if held := node.broker.Usage().RequestBytes; held < 100_000 {
		t.Errorf("a long poll with 100,000 bytes of headers holds %d", held)
	}
	poll.Close()
	s.holdsNoMemory()

	others := node.broker.Begin(t.Context(), broker.Principal{})
	others.AnswerMemory.Set(node.config.BufferBytes / 2 / 8 * 7)
	for _, path := range []string{"/v1/topics", wide, narrow + "/skew"} {
		s.get(path).fails(http.StatusTooManyRequests, "overloaded", "--buffer-bytes")
	}
	s.patch(wide, `{"retention_time":"1h"}`).fails(http.StatusTooManyRequests, "overloaded")
	s.get(narrow).is(http.StatusOK)
	others.End()
	s.get(wide).is(http.StatusOK, `"retention_time":"7d"`)
	s.holdsNoMemory()
}

func TestTheLeanLoopCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	for _, off := range []bool{false, true} {
		s := startSite(t, 1)
		node := s.nodes[0]
		node.config.NoLeanLoop = off
		server, err := New(node.config.Config)
		if err != nil {
			t.Fatal(err)
		}
		server.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "%T", w) })
		l := listen(t, "127.0.0.1:0")
		go func() { _ = server.Serve(l) }()
		defer server.Shutdown(t.Context())
		node.url = "http://" + l.Addr().String()
		writer := s.dial("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").reply().body
		expect(t, "served by net/http", writer == "*http.response", off)
	}
}
