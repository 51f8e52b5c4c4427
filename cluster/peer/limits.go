package peer

import (
	"net"
	"slices"
	"sync"
	"time"
)

const (
	maxUnauthenticated = 256
	maxCalls           = 20_000
	maxCallBytes       = 128 << 20
	warningInterval    = 10 * time.Second
)

// lobby holds the connections that have not yet authenticated. When it is full the oldest is closed,
// not the newest refused, so that idle strangers cannot lock the real nodes out.
type lobby struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (l *lobby) enter(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) == maxUnauthenticated {
		_ = l.conns[0].Close()
		l.conns = slices.Delete(l.conns, 0, 1)
	}
	l.conns = append(l.conns, conn)
}

func (l *lobby) leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = slices.DeleteFunc(l.conns, func(c net.Conn) bool { return c == conn })
}

// budget bounds the incoming calls that run at once, over all connections.
type budget struct {
	mu           sync.Mutex
	calls, bytes int
}

func (b *budget) acquire(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls == maxCalls || b.bytes+bytes > maxCallBytes {
		return false
	}
	b.calls++
	b.bytes += bytes
	return true
}

func (b *budget) release(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls--
	b.bytes -= bytes
}

// warnings remembers when each message was last logged. It is keyed by message and not by peer, so
// that strangers can grow neither it nor the log.
type warnings struct {
	mu   sync.Mutex
	last map[string]time.Time
}

func (w *warnings) due(message string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last, ok := w.last[message]; ok && time.Since(last) < warningInterval {
		return false
	}
	if w.last == nil {
		w.last = map[string]time.Time{}
	}
	w.last[message] = time.Now()
	return true
}

func (t *Transport) warn(message, peer, reason string) {
	if t.warnings.due(message) {
		t.cfg.Logger.Warn(message, "peer", peer, "error", reason)
	}
}

func (t *Transport) reportHandshake(peer string, err error) {
	if isWrongSecret(err) {
		t.warn("wrong cluster secret: give every node the same BROCK_CLUSTER_SECRET", peer, err.Error())
		return
	}
	t.cfg.Logger.Debug("a handshake with another node failed", "peer", peer, "error", err)
}
