package kafka

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/broker/memory"
)

const (
	// maxInFlight bounds one connection's unanswered produces. Past it, the reader waits.
	maxInFlight     = 64
	readBufferBytes = 4 << 10
)

// conn is one client's connection.
type conn struct {
	server  *Server
	socket  net.Conn
	in      *bufio.Reader
	network int
	number  broker.Connection
	// ctx ends when the client leaves, or the connection is to be closed.
	ctx    context.Context
	cancel context.CancelFunc
	// started has the requests that the reader has passed to the writer, in order.
	started chan *request
	// exclusive counts the unanswered request, if there is one, behind which nothing may start.
	exclusive sync.WaitGroup
	// session changes only within an exclusive request, so the reader and the writer never use it at once.
	session session
}

// request is one request, from its frame to its answer. The reader owns it, and then the writer.
type request struct {
	conn *conn
	// call ends once the answer is written.
	call *broker.Call
	header
	api *api
	// frame is nil for a produce, which is not held whole.
	frame []byte
	// batches holds those of a produce until they are submitted, or those of a fetch until they are sent.
	batches *memory.Buffer
	arrived time.Time
	// errorCode is one that a produce or a fetch gave a partition, for the metrics.
	errorCode int16
	// finish gives the answer, in the request's turn. A nil one is not sent. An error closes the connection.
	finish func() (kmsg.Response, error)
}

// clientHost is the client's address, in the form in which Kafka shows it.
func (r *request) clientHost() string {
	host, _, _ := net.SplitHostPort(r.conn.socket.RemoteAddr().String())
	return "/" + host
}

func (r *request) end() {
	r.call.End()
	r.freeBatches()
}

func (r *request) freeBatches() {
	if r.batches != nil {
		r.batches.Free()
		r.batches = nil
	}
}

func (s *Server) newConn(socket net.Conn, network int) *conn {
	if s.cfg.TLS != nil {
		socket = tls.Server(socket, s.cfg.TLS)
	}
	c := &conn{
		server:  s,
		socket:  socket,
		in:      bufio.NewReaderSize(socket, readBufferBytes),
		network: network,
		number:  broker.NewConnection(),
		started: make(chan *request, maxInFlight),
		session: session{signedIn: !s.broker.RequiresToken()},
	}
	c.ctx, c.cancel = context.WithCancel(s.stopping)
	return c
}

func (c *conn) serve() {
	forgetStop := context.AfterFunc(c.server.stopped, c.close)
	defer forgetStop()
	forgetEnd := context.AfterFunc(c.ctx, func() { _ = c.socket.SetReadDeadline(time.Now()) })
	defer forgetEnd()
	if !c.session.signedIn {
		c.session.signInTimer = time.AfterFunc(c.server.cfg.ClientTimeout, c.close)
		defer c.session.signInTimer.Stop()
	}
	// A TLS handshake, which the first read makes, also writes.
	_ = c.socket.SetWriteDeadline(time.Now().Add(idleTimeout))

	var writer sync.WaitGroup
	writer.Go(c.writeAnswers)
	c.explain(c.guarded(c.readRequests))
	c.cancel()
	close(c.started)
	writer.Wait()
	c.close()
}

func (c *conn) close() {
	c.cancel()
	_ = c.socket.Close()
}

func (c *conn) readRequests() error {
	for {
		// The reader is here during a long request, and so sees its client leave.
		if err := c.awaitFrame(); err != nil {
			return err
		}
		c.exclusive.Wait()
		r, err := c.readRequest()
		if err != nil {
			return err
		}
		if !r.api.pipelined {
			c.exclusive.Add(1)
		}
		c.started <- r
	}
}

// awaitFrame returns once a frame has begun. A connection that only waits for an answer is not idle.
func (c *conn) awaitFrame() error {
	err := c.peekWithin(idleTimeout)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.exclusive.Wait()
		err = c.peekWithin(c.server.cfg.ClientTimeout)
	}
	return err
}

func (c *conn) peekWithin(timeout time.Duration) error {
	if err := c.allowReading(timeout); err != nil {
		return err
	}
	_, err := c.in.Peek(sizeBytes)
	return err
}

// allowReading looks at ctx after it sets the deadline, and so cannot undo the deadline that the end of ctx sets.
func (c *conn) allowReading(timeout time.Duration) error {
	if err := c.socket.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	return c.ctx.Err()
}

// readRequest reads the next request and starts it.
func (c *conn) readRequest() (*request, error) {
	r := &request{conn: c, call: c.server.broker.Begin(c.ctx, c.session.principal), arrived: time.Now()}
	err := c.guarded(r.readAndStart)
	if err != nil {
		r.end()
		return nil, err
	}
	return r, nil
}

// writeAnswers finishes every request, also once the connection is closed, since each holds memory.
func (c *conn) writeAnswers() {
	for r := range c.started {
		err := c.guarded(r.answer)
		if err != nil {
			c.explain(err)
			c.close()
		}
		r.end()
		if !r.api.pipelined {
			c.exclusive.Done()
		}
	}
}

func (r *request) answer() error {
	response, err := r.finish()
	if response != nil {
		err = errors.Join(err, r.write(response))
	}
	var failure string
	if r.errorCode != 0 {
		failure = kerr.TypedErrorForCode(r.errorCode).Message
	}
	r.conn.server.cfg.Telemetry.KafkaRequest(r.key.Name(), failure, time.Since(r.arrived))
	return err
}

// guarded keeps a request's panic from ending the process.
func (c *conn) guarded(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.log.Error("a Kafka request panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the request panicked: %v", cause)
		}
	}()
	return step()
}

// explain logs why a connection is closed, since the protocol has no way to tell the client.
func (c *conn) explain(err error) {
	if errors.Is(err, io.EOF) || c.ctx.Err() != nil {
		return
	}
	c.server.log.Debug("Kafka connection closed", "client", c.socket.RemoteAddr().String(), "reason", err)
}
