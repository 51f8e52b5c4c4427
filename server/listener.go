package server

import (
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// evictAfter is how long a full listener waits for a connection to close, before it closes those that it can spare.
	evictAfter = 500 * time.Millisecond
	// acceptPause is the time between tries while the system cannot give a connection.
	acceptPause = 100 * time.Millisecond
)

// listener bounds the sockets that are open, so that clients can never use up the process's files.
type listener struct {
	net.Listener
	server *Server
	// sockets has an element for each one that is open.
	sockets chan struct{}
	closed  chan struct{}
	close   func()

	mu sync.Mutex
	// evictable holds the surplus connections that have sent nothing, and those that only linger.
	evictable map[*conn]struct{}
}

func (s *Server) limit(inner net.Listener) net.Listener {
	l := &listener{
		Listener:  inner,
		server:    s,
		sockets:   s.sockets,
		closed:    make(chan struct{}),
		evictable: map[*conn]struct{}{},
	}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// Admit counts a connection of another protocol against the same limit, until release is called. The spare ones stay HTTP's.
func (s *Server) Admit() (release func(), ok bool) {
	select {
	case s.sockets <- struct{}{}:
	default:
		return nil, false
	}
	release = func() {
		s.connections.Add(-1)
		<-s.sockets
	}
	open := s.connections.Add(1)
	if open > int64(s.cfg.MaxConnections) {
		release()
		return nil, false
	}
	return release, true
}

// crowded reports whether most of the connections that the node allows are open.
func (s *Server) crowded() bool {
	return s.connections.Load() > int64(s.cfg.MaxConnections)/4*3
}

// Accept fails only once the listener is closed. Any other failure, such as a lack of files or memory, is waited out.
func (l *listener) Accept() (net.Conn, error) {
	hasRoom := l.awaitRoom()
	if !hasRoom {
		return nil, net.ErrClosed
	}
	for failures := 0; ; failures++ {
		socket, err := l.Listener.Accept()
		if err == nil {
			return l.admit(socket), nil
		}
		if errors.Is(err, net.ErrClosed) {
			<-l.sockets
			return nil, err
		}
		if failures == 0 {
			l.server.log.Warn("cannot accept connections; trying again", "error", err)
		}
		time.Sleep(acceptPause)
	}
}

// awaitRoom takes room for one socket. It reports false if the listener closes first.
func (l *listener) awaitRoom() bool {
	for {
		select {
		case l.sockets <- struct{}{}:
			return true
		case <-l.closed:
			return false
		case <-time.After(evictAfter):
			// Probes wait in the kernel's queue behind these.
			l.evict()
		}
	}
}

func (l *listener) admit(socket net.Conn) *conn {
	c := &conn{Conn: socket, listener: l}
	open := l.server.connections.Add(1)
	if open > int64(l.server.cfg.MaxConnections) {
		c.silentSurplus.Store(true)
		l.setEvictable(c, true)
	}
	return c
}

func (l *listener) setEvictable(c *conn, evictable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if evictable {
		l.evictable[c] = struct{}{}
	} else {
		delete(l.evictable, c)
	}
}

// evict closes sockets under their readers, which then fail and give the room back.
func (l *listener) evict() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.evictable {
		_ = c.Conn.Close()
	}
}

func (l *listener) Close() error {
	l.close()
	return l.Listener.Close()
}
