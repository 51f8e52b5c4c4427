package server

import (
	"net"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

// spareConnections are accepted beyond MaxConnections, to answer probes and to
// tell other clients why they are refused. Any more wait in the kernel's queue.
const spareConnections = 1024

// writeStepBytes is how much a client must read within each write timeout.
const writeStepBytes = 512 << 10

func (s *Server) limit(l net.Listener) net.Listener {
	return netutil.LimitListener(listener{l, s}, s.cfg.MaxConnections+spareConnections)
}

type listener struct {
	net.Listener
	server *Server
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.server.connections.Add(1)
	return &conn{Conn: c, server: l.server}, nil
}

// conn counts itself, and times each write rather than each answer: a client that
// stops reading is dropped, while a wait or a stream may last as long as it likes.
type conn struct {
	net.Conn
	server *Server
	closed sync.Once
}

func (c *conn) Write(b []byte) (written int, err error) {
	for err == nil && written < len(b) {
		if err = c.SetWriteDeadline(time.Now().Add(2 * c.server.cfg.ClientTimeout)); err == nil {
			var n int
			n, err = c.Conn.Write(b[written:min(len(b), written+writeStepBytes)])
			written += n
		}
	}
	return written, err
}

func (c *conn) Close() error {
	c.closed.Do(func() { c.server.connections.Add(-1) })
	return c.Conn.Close()
}
