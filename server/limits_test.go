package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
)

// rawClient is a connection that misbehaves as no HTTP library would.
type rawClient struct {
	t *testing.T
	*net.TCPConn
}

func (s *site) dial(format string, args ...any) rawClient {
	s.t.Helper()
	c, err := net.Dial("tcp", strings.TrimPrefix(s.url(""), "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(longEnough))
	fmt.Fprintf(c, format, args...)
	return rawClient{s.t, c.(*net.TCPConn)}
}

func (c rawClient) reply() reply {
	c.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	return reply{c.t, "a raw request", response.StatusCode, response.Header, string(body)}
}

// holdsNoMemory waits until requests have given back all that they held.
func (s *site) holdsNoMemory() {
	s.t.Helper()
	eventually(s.t, "no memory is held", func() bool {
		usage := s.nodes[0].broker.Usage()
		return usage.RequestBytes == 0 && usage.AnswerBytes == 0
	})
}

const produceHead = "POST /v1/topics/t/records HTTP/1.1\r\nHost: localhost\r\n"

func TestBrokenRequestsStoreNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	topic := s.createTopic("t", "")
	const lines = produceHead + "Content-Type: application/x-ndjson\r\n"
	for _, wholeRecordOfMore := range []string{
		lines + "Content-Length: 100\r\n\r\n{\"value\":1}\n",
		lines + "Transfer-Encoding: chunked\r\n\r\nc\r\n{\"value\":1}\n\r\n",
	} {
		c := s.dial("%s", wholeRecordOfMore)
		_ = c.CloseWrite()
		c.reply().invalid("cut short")
	}
	// The refusal comes before the body does.
	s.dial(produceHead+"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", 1<<40).reply().fails(http.StatusRequestEntityTooLarge, "too_large")
	s.holdsRecords(topic, 0)
	s.holdsNoMemory()
}

func TestStalledClientsAreDroppedButWaitsAreNot(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	topic, quiet := s.createTopic("t", ""), s.createTopic("quiet", "")
	for range 2 {
		s.produce(topic+"/records", batchOf(8, `{"value":"`+strings.Repeat("x", 1_000_000)+`"}`))
	}
	const timeout = time.Second
	s.nodes[0].config.ClientTimeout = timeout
	s.restart()

	stream := s.follow(quiet + "/records")
	stream.next()
	poll := s.inBackground(http.MethodGet, quiet+"/records?wait=5m", "")
	s.awaitWaits(2)
	inHeaders := s.dial(produceHead)
	inBody := s.dial(produceHead+"Content-Length: %d\r\n\r\n{\"value\":", 16<<20)
	const read = "GET /v1/topics/t/records?max_bytes=33554432 HTTP/1.1\r\nHost: localhost\r\n"
	deafReader, deafFollower := s.dial(read+"\r\n"), s.dial(read+"Accept: text/event-stream\r\n\r\n")
	for _, c := range []rawClient{deafReader, deafFollower} {
		if _, err := c.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	if held := s.nodes[0].broker.Usage().RequestBytes; held > firstBufferBytes {
		t.Errorf("a client that sent 9 bytes of its body holds %d", held)
	}

	expect(t, "retriable", inBody.reply().fails(http.StatusRequestTimeout, "request_timeout", "stalled").Retriable, true)
	if _, err := io.ReadAll(inHeaders); err != nil {
		t.Errorf("a client that stalls in its headers: %v", err)
	}
	s.awaitWaits(2)
	s.holdsNoMemory()
	if n, _ := io.Copy(io.Discard, deafReader); n >= 16_000_000 {
		t.Errorf("a client that stopped reading still got all its %d bytes", n)
	}

	// By now the two waits have outlived both timeouts.
	eventually(t, "a record is stored", func() bool { return s.post(quiet+"/records", `{"value":"late"}`).status == http.StatusOK })
	poll().is(http.StatusOK, "late")
	r, _ := stream.record()
	expect(t, "the value", string(r.Value), `"late"`)
}

func TestBoundsAnswer429(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, store *cluster.Config) {
		c.MaxWaits, c.MaxConnections, c.BufferBytes, store.MaxPartitions = 1, 20, 8<<20, 100
	})
	topic := s.createTopic("t", "")
	overloaded := func(r reply, flag string) {
		t.Helper()
		expect(t, "retriable", r.fails(http.StatusTooManyRequests, "overloaded", flag).Retriable, true)
		expect(t, "Retry-After", r.header.Get("Retry-After"), "1")
	}
	overloaded(s.put(topic+"2", `{"partitions":101}`), "--max-partitions")

	stream := s.follow(topic + "/records")
	overloaded(s.get(topic+"/records?wait=1m"), "--max-waits")
	overloaded(s.get(topic+"/records", "Accept", "text/event-stream"), "--max-waits")
	stream.response.Body.Close()
	s.awaitWaits(0)

	hog := s.dial(produceHead+"Content-Length: %d\r\n\r\n%s", 3<<20, strings.Repeat(" ", 2<<20))
	eventually(t, "the upload holds its memory", func() bool { return s.nodes[0].broker.Usage().RequestBytes >= 3<<20 })
	large := `{"value":"` + strings.Repeat("x", 900_000) + `"}`
	overloaded(s.post(topic+"/records", large), "--buffer-bytes")
	s.produce(topic+"/records", `{"value":"small"}`)
	hog.Close()
	s.holdsNoMemory()
	s.produce(topic+"/records", large)
	s.holdsRecords(topic, 2)

	for range 21 {
		s.dial("")
	}
	overloaded(s.dial("GET /v1/topics HTTP/1.1\r\nHost: localhost\r\n\r\n").reply(), "--max-connections")
	s.dial("GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n").reply().is(http.StatusOK)
}
