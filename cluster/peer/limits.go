package peer

import (
	"fmt"
	"net"
	"slices"
	"sync"
)

// What other nodes, and strangers, can make this one hold. Each limit counts over all connections.
const (
	// maxUnauthenticated bounds the connections that have yet to prove the secret. The oldest makes way for a new one.
	maxUnauthenticated = 256
	// maxSessions bounds those that have proved it. A node needs one for each lane. The surplus is closed.
	maxSessions = 1024

	// maxCalls and maxCallBytes bound the calls that run on goroutines of their own. The surplus gets ErrBusy.
	maxCalls     = 20_000
	maxCallBytes = 128 << 20

	// maxLargeFrameBytes bounds the other frames over smallFrameBytes, while they are read and handled.
	// A surplus message is dropped, and a surplus call gets ErrBusy.
	maxLargeFrameBytes = 256 << 20
	smallFrameBytes    = 64 << 10
)

var errTooManySessions = fmt.Errorf("%d are open already", maxSessions)

// unauthenticatedConns closes its oldest connection when it is full. If it refused the newest, idle strangers could
// lock the real nodes out.
type unauthenticatedConns struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (u *unauthenticatedConns) add(conn net.Conn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.conns) == maxUnauthenticated {
		_ = u.conns[0].Close()
		u.conns = slices.Delete(u.conns, 0, 1)
	}
	u.conns = append(u.conns, conn)
}

func (u *unauthenticatedConns) remove(conn net.Conn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.conns = slices.DeleteFunc(u.conns, func(c net.Conn) bool { return c == conn })
}

// budget bounds the number of some things that are held at once, and their bytes.
type budget struct {
	maxCount, maxBytes int

	mu           sync.Mutex
	count, bytes int
}

// acquire reports whether one more fits. If so, the caller must release it.
func (b *budget) acquire(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.count == b.maxCount || b.bytes+bytes > b.maxBytes {
		return false
	}
	b.count++
	b.bytes += bytes
	return true
}

func (b *budget) release(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count--
	b.bytes -= bytes
}
