// Package kafkatest speaks Kafka's protocol one request at a time, for tests, the workloads and the benchmark.
// Unlike a real client it never retries, so its user sees every answer. It shares no code with package kafka.
package kafkatest

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Conn is a connection on which several requests can be in flight. One goroutine at a time may use it.
type Conn struct {
	net.Conn
	// Timeout bounds each Send and Receive.
	Timeout time.Duration

	sent, received int32
	out, in        []byte
}

// Send writes a request, in the version that it has.
func (c *Conn) Send(request kmsg.Request) error {
	c.sent++
	c.out = new(kmsg.RequestFormatter).AppendRequest(c.out[:0], request, c.sent)
	if err := c.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return err
	}
	_, err := c.Write(c.out)
	return err
}

// Receive reads the answer to the oldest unanswered request, which is given. Its bytes are valid until the next call.
func Receive[A kmsg.Response](c *Conn, request kmsg.Request) (answer A, err error) {
	if err := c.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return answer, err
	}
	var head [8]byte
	if _, err := io.ReadFull(c, head[:]); err != nil {
		return answer, err
	}
	c.received++
	if id := int32(binary.BigEndian.Uint32(head[4:])); id != c.received {
		return answer, fmt.Errorf("got the answer to request %d where that to %d was due", id, c.received)
	}
	size := int(binary.BigEndian.Uint32(head[:])) - 4
	c.in = slices.Grow(c.in[:0], size)[:size]
	if _, err := io.ReadFull(c, c.in); err != nil {
		return answer, err
	}
	response := request.ResponseKind()
	body := c.in
	if response.IsFlexible() && kmsg.Key(request.Key()) != kmsg.ApiVersions {
		body = body[1:]
	}
	return response.(A), response.ReadFrom(body)
}

// Do is Send and Receive.
func Do[A kmsg.Response](c *Conn, request kmsg.Request) (answer A, err error) {
	if err := c.Send(request); err != nil {
		return answer, err
	}
	return Receive[A](c, request)
}
