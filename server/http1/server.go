package http1

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Server stands in front of an http.Server, whose Handler, ReadTimeout, IdleTimeout and ErrorLog it shares. All four must be set.
type Server struct {
	full     *http.Server
	stopping atomic.Bool

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// New returns a Server that leaves to full all that it does not serve itself.
func New(full *http.Server) *Server { return &Server{full: full, conns: map[*conn]struct{}{}} }

// Serve is http.Server.Serve, for connections without TLS.
func (s *Server) Serve(l net.Listener) error {
	rest := &handover{Listener: l, next: make(chan accepted), closed: make(chan struct{})}
	go func() {
		for {
			socket, err := l.Accept()
			if err == nil {
				s.start(socket, rest)
				continue
			}
			// net/http knows which errors to wait out.
			taken := rest.offer(accepted{err: err})
			if !taken {
				return
			}
		}
	}()
	return s.full.Serve(rest)
}

func (s *Server) start(socket net.Conn, rest *handover) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Load() {
		_ = socket.Close()
		return
	}
	c := newConn(s, socket)
	s.conns[c] = struct{}{}
	go func() {
		handedOver := false
		unread := c.serve()
		if unread != nil {
			handedOver = rest.offer(accepted{conn: &resumed{socket, io.MultiReader(bytes.NewReader(unread), socket)}})
		}
		if !handedOver {
			_ = socket.Close()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	}()
}

// Shutdown stops listening, and lets the requests under way finish. When ctx ends it closes the connections that remain.
func (s *Server) Shutdown(ctx context.Context) {
	s.stopping.Store(true)
	var full sync.WaitGroup
	defer full.Wait()
	full.Go(func() {
		if s.full.Shutdown(ctx) != nil {
			_ = s.full.Close() // Its error is the listener's, which is closed already.
		}
	})
	for s.closeWhere((*conn).retire) > 0 {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			s.closeWhere(func(*conn) bool { return true })
			return
		}
	}
}

// closeWhere returns how many connections had not ended when it was called.
func (s *Server) closeWhere(due func(*conn) bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if due(c) {
			_ = c.socket.Close()
			c.cancel()
		}
	}
	return len(s.conns)
}

// handover is the listener that net/http sees.
type handover struct {
	net.Listener
	next   chan accepted
	closed chan struct{}
}

type accepted struct {
	conn net.Conn
	err  error
}

func (h *handover) offer(a accepted) (taken bool) {
	select {
	case h.next <- a:
		return true
	case <-h.closed:
		return false
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case a := <-h.next:
		return a.conn, a.err
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by net/http.
func (h *handover) Close() error {
	close(h.closed)
	return h.Listener.Close()
}

// resumed is a connection with what had already been read from it put back.
type resumed struct {
	net.Conn
	in io.Reader
}

func (r *resumed) Read(b []byte) (int, error) { return r.in.Read(b) }
