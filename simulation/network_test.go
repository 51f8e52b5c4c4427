package simulation

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

// host is the address of a machine.
type host string

// link is one direction between two machines.
type link struct{ from, to host }

// network behaves as TCP does: a connection's bytes arrive in order or not at all, and what a cut holds up arrives
// once the cut has healed, even if its sender has closed the connection since.
type network struct {
	// mu guards the network and all its pipes.
	mu        sync.Mutex
	random    *rand.Rand
	listeners map[string]*listener
	conns     map[*conn]struct{}
	// dropped links carry nothing. Blocked ones stop only the connections that from has dialled, in both directions.
	dropped, blocked map[link]bool
	delays           map[link]time.Duration
}

func newNetwork(seed uint64) *network {
	return &network{
		random: rand.New(rand.NewPCG(seed, 2)), listeners: map[string]*listener{}, conns: map[*conn]struct{}{},
		dropped: map[link]bool{}, blocked: map[link]bool{}, delays: map[link]time.Duration{},
	}
}

// change applies f to each link from one of the first hosts to one of the second.
func (n *network) change(from, to []host, f func(link)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range from {
		for _, b := range to {
			f(link{a, b})
		}
	}
}

func (n *network) drop(from, to []host) { n.change(from, to, func(l link) { n.dropped[l] = true }) }

func (n *network) block(from, to []host) { n.change(from, to, func(l link) { n.blocked[l] = true }) }

func (n *network) delay(from, to []host, d time.Duration) {
	n.change(from, to, func(l link) { n.delays[l] = d })
}

// split cuts two sides off from each other.
func (n *network) split(a, b []host) {
	n.drop(a, b)
	n.drop(b, a)
}

// reset breaks the connections that the first hosts have dialled to the second, and loses what was on its way.
func (n *network) reset(from, to []host) {
	n.change(from, to, func(l link) {
		for c := range n.conns {
			if c.in.dialled == l {
				c.in.reset()
			}
		}
	})
}

// heal ends every cut and delay.
func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.dropped)
	clear(n.blocked)
	clear(n.delays)
	for c := range n.conns {
		c.in.changed.Broadcast()
	}
}

// latency needs the lock. Coarse steps let the clock serve many arrivals with one stop.
func (n *network) latency(l link) time.Duration {
	return n.delays[l] + time.Duration(1+n.random.IntN(3))*500*time.Microsecond
}

// endpoint is one process's access to the network. It is a peer.Network.
type endpoint struct {
	network *network
	host    host
	dead    bool
}

// kill closes what the process has open, as its kernel would, and keeps it from opening more.
func (e *endpoint) kill() {
	n := e.network
	n.mu.Lock()
	defer n.mu.Unlock()
	e.dead = true
	for _, l := range n.listeners {
		if l.endpoint == e {
			l.close()
		}
	}
	for c := range n.conns {
		if c.endpoint == e {
			c.close()
		}
	}
}

// synRetry is how soon a dial notices that a cut has healed.
const synRetry = 250 * time.Millisecond

func (e *endpoint) Dial(ctx context.Context, addr string) (net.Conn, error) {
	for {
		c, err := e.connect(addr)
		if c != nil {
			return c, nil
		}
		if err == nil {
			select {
			case <-time.After(synRetry):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
}

// connect returns nothing if the way is cut.
func (e *endpoint) connect(addr string) (*conn, error) {
	remote, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	n := e.network
	n.mu.Lock()
	defer n.mu.Unlock()
	there, back := link{e.host, host(remote)}, link{host(remote), e.host}
	l := n.listeners[addr]
	switch {
	case e.dead:
		return nil, net.ErrClosed
	case n.dropped[there] || n.dropped[back] || n.blocked[there]:
		return nil, nil
	case l == nil:
		return nil, syscall.ECONNREFUSED
	}
	out, in := n.newPipe(there, there), n.newPipe(back, there)
	dialler, accepted := &conn{e, in, out}, &conn{l.endpoint, out, in}
	n.conns[dialler], n.conns[accepted] = struct{}{}, struct{}{}
	l.backlog = append(l.backlog, accepted)
	l.changed.Broadcast()
	return dialler, nil
}

func (e *endpoint) Listen(addr string) (net.Listener, error) {
	n := e.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[addr] != nil {
		return nil, syscall.EADDRINUSE
	}
	l := &listener{endpoint: e, addr: addr, changed: sync.NewCond(&n.mu)}
	n.listeners[addr] = l
	return l, nil
}

type listener struct {
	endpoint *endpoint
	addr     string
	changed  *sync.Cond
	backlog  []*conn
	closed   bool
}

func (l *listener) Accept() (net.Conn, error) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	for len(l.backlog) == 0 && !l.closed {
		l.changed.Wait()
	}
	if l.closed {
		return nil, net.ErrClosed
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	l.close()
	return nil
}

func (l *listener) close() {
	if l.closed {
		return
	}
	l.closed = true
	delete(l.endpoint.network.listeners, l.addr)
	for _, c := range l.backlog {
		c.close()
	}
	l.changed.Broadcast()
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(l.addr)) }
