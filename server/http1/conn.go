package http1

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	// bufferBytes is also the longest head that is served here.
	bufferBytes = 4 << 10
	// firstRequestWait is how long a shutdown waits for a new connection to say something.
	firstRequestWait = 5 * time.Second
	// resetDelay lets a client that is still sending read its answer, which closing the connection would reset.
	resetDelay = 500 * time.Millisecond
)

// A connection's states.
const (
	fresh int32 = iota
	busy
	idle
	retired
)

// conn serves one connection, a request at a time. Its goroutine owns it, except that
// a shutdown uses state, socket and cancel, and the watcher borrows in and deadline.
type conn struct {
	server *Server
	socket net.Conn
	opened time.Time
	state  atomic.Int32
	cancel context.CancelFunc

	in  *bufio.Reader
	out *bufio.Writer
	// deadline is the one that the socket has for reads.
	deadline time.Time
	watcher  watcher

	// blank is what every request starts from.
	blank, request *http.Request
	values         [16]string
	body           body
	response       response
}

func newConn(s *Server, socket net.Conn) *conn {
	ctx, cancel := context.WithCancel(context.Background())
	blank := &http.Request{Header: http.Header{}, Body: http.NoBody, RemoteAddr: socket.RemoteAddr().String()}
	c := &conn{
		server:  s,
		socket:  socket,
		opened:  time.Now(),
		cancel:  cancel,
		in:      bufio.NewReaderSize(socket, bufferBytes),
		out:     bufio.NewWriterSize(socket, bufferBytes),
		blank:   blank.WithContext(ctx),
		request: new(http.Request),
	}
	c.watcher.conn = c
	c.body.conn = c
	c.response = response{conn: c, header: http.Header{}}
	return c
}

// retire reports whether the connection is between requests, and if so keeps it from taking another.
func (c *conn) retire() bool {
	from := idle
	if c.state.Load() == fresh && time.Since(c.opened) > firstRequestWait {
		from = fresh
	}
	return c.state.CompareAndSwap(from, retired)
}

// serve returns nil when the connection is finished. Otherwise it returns all that it has read of a request that is not plain.
func (c *conn) serve() (unread []byte) {
	defer c.cancel()
	limits := c.server.full
	state, wait := fresh, limits.ReadTimeout
	for {
		c.state.Store(state)
		c.readBy(time.Now().Add(wait), wait/16)
		if err := c.awaitRequest(); err != nil {
			return nil
		}
		claimed := c.state.CompareAndSwap(state, busy)
		if !claimed {
			return nil // A shutdown has retired the connection.
		}
		c.body.deadline = time.Time{}
		plain, err := c.readHead()
		if err != nil {
			return nil
		}
		if !plain {
			unread, _ = c.in.Peek(c.in.Buffered())
			c.readBy(time.Time{}, 0)
			return unread
		}
		reusable := c.answer()
		if !reusable {
			return nil
		}
		state, wait = idle, limits.IdleTimeout
	}
}

// awaitRequest returns once a request has begun. Like net/http, it passes over the line ends that some clients add to a POST's body.
func (c *conn) awaitRequest() error {
	const maxLineEndBytes = 4
	for skipped := 0; ; skipped++ {
		b, err := c.in.Peek(1)
		if err != nil {
			return err
		}
		isLineEnd := b[0] == '\r' || b[0] == '\n'
		if !isLineEnd || c.request.Method != http.MethodPost || skipped == maxLineEndBytes {
			return nil
		}
		_, _ = c.in.Discard(1) // it is in the buffer
	}
}

// readBy makes reads fail at the deadline, or up to slack after it. The slack spares most requests a change of timer.
func (c *conn) readBy(deadline time.Time, slack time.Duration) {
	if latest := deadline.Add(slack); c.deadline.Before(deadline) || c.deadline.After(latest) {
		c.deadline = latest
		_ = c.socket.SetReadDeadline(latest) // It fails only on a closed connection, as the read then does.
	}
}

// readHead consumes the head only if it is plain.
func (c *conn) readHead() (plain bool, err error) {
	for {
		have, _ := c.in.Peek(c.in.Buffered())
		switch end := headEnd(have); {
		case end > 0:
			*c.request = *c.blank
			plain = parseHead(have[:end], c.request, c.values[:0])
			if plain {
				_, err = c.in.Discard(end)
			}
			return plain, err
		case end < 0 || len(have) == bufferBytes:
			return false, nil
		}
		c.body.startClock()
		if _, err := c.in.Peek(len(have) + 1); err != nil {
			return false, err
		}
	}
}

// answer runs the handler, and reports whether the connection can take another request.
func (c *conn) answer() (reusable bool) {
	defer func() {
		c.watcher.stop()
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too.
			c.server.full.ErrorLog.Printf("panic serving %s: %v\n%s", c.blank.RemoteAddr, cause, debug.Stack())
		}
	}()
	c.body.left = c.request.ContentLength
	c.body.err = nil
	if c.body.left > 0 {
		c.request.Body = &c.body
	} else {
		c.watcher.start()
	}
	c.server.full.Handler.ServeHTTP(&c.response, c.request)
	reusable = c.response.finish()
	clear(c.blank.Header)
	clear(c.values[:])
	if c.body.left > 0 && c.body.err == nil {
		time.Sleep(resetDelay)
	}
	return reusable && c.body.left == 0
}
