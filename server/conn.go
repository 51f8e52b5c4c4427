package server

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// writeStepBytes is how much a client must read within each write timeout.
	writeStepBytes = 512 << 10
	// A closed connection lingers until its client has sent nothing for lingerQuiet, and at most for lingerMost.
	lingerQuiet = 5 * time.Second
	lingerMost  = 30 * time.Second
)

// conn is a client's connection. It times each write rather than each answer: a client
// that stops reading is dropped, while a wait or a stream may last as long as it likes.
type conn struct {
	net.Conn
	listener *listener
	// silentSurplus says that the connection came past the limit, and has sent nothing yet.
	silentSurplus atomic.Bool
	closed        atomic.Bool
}

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	if n > 0 && c.silentSurplus.Load() {
		c.silentSurplus.Store(false)
		c.listener.setEvictable(c, false)
	}
	return n, err
}

func (c *conn) Write(b []byte) (int, error) {
	timeout := 2 * c.listener.server.cfg.ClientTimeout
	written := 0
	for written < len(b) {
		if err := c.SetWriteDeadline(time.Now().Add(timeout)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(b[written:min(len(b), written+writeStepBytes)])
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Close ends the answers at once, and the socket once the client has stopped sending. Closing a socket
// with unread bytes resets it, and many clients read no answer until they have sent their whole request.
func (c *conn) Close() error {
	wasClosed := c.closed.Swap(true)
	if wasClosed {
		return nil
	}
	server := c.listener.server
	server.connections.Add(-1)
	half, canHalfClose := c.Conn.(interface{ CloseWrite() error })
	if !canHalfClose || server.stopping.Load() {
		return c.closeSocket()
	}
	if err := half.CloseWrite(); err != nil {
		return c.closeSocket()
	}
	c.listener.setEvictable(c, true)
	go func() {
		c.linger()
		_ = c.closeSocket() // Nobody is left to tell.
	}()
	return nil
}

// linger drops what the client still sends.
func (c *conn) linger() {
	const stepBytes = 16 << 10
	for end := time.Now().Add(lingerMost); time.Now().Before(end); {
		if err := c.Conn.SetReadDeadline(time.Now().Add(lingerQuiet)); err != nil {
			return
		}
		if _, err := io.CopyN(io.Discard, c.Conn, stepBytes); err != nil {
			return
		}
	}
}

// SetReadDeadline does nothing once the connection is closed, when the deadline belongs to linger.
func (c *conn) SetReadDeadline(deadline time.Time) error {
	if c.closed.Load() {
		return net.ErrClosed
	}
	return c.Conn.SetReadDeadline(deadline)
}

func (c *conn) closeSocket() error {
	err := c.Conn.Close()
	c.listener.setEvictable(c, false)
	<-c.listener.sockets
	return err
}
