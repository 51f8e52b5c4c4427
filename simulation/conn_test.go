package simulation

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// pipe is one direction of a connection. Its buffer has no bound, so a write never waits.
type pipe struct {
	network *network
	// link is the way that its bytes go, and dialled the way that the connection was made.
	link, dialled link
	// changed wakes the reader.
	changed  *sync.Cond
	alarm    *time.Timer
	packets  []packet
	deadline time.Time
	// failure ends all reading.
	failure error
}

// packet is one write, or with no data the end of the stream. It waits for those before it.
type packet struct {
	data    []byte
	arrival time.Time
}

func (n *network) newPipe(way, dialled link) *pipe {
	p := &pipe{network: n, link: way, dialled: dialled, changed: sync.NewCond(&n.mu)}
	p.alarm = time.AfterFunc(time.Hour, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		p.changed.Broadcast()
	})
	return p
}

func (p *pipe) send(data []byte) {
	if p.failure != nil {
		return
	}
	p.packets = append(p.packets, packet{data, time.Now().Add(p.network.latency(p.link))})
	if len(p.packets) == 1 {
		p.setAlarm()
	}
}

func (p *pipe) reset() { p.fail(syscall.ECONNRESET) }

func (p *pipe) fail(err error) {
	p.failure, p.packets = err, nil
	p.alarm.Stop()
	p.changed.Broadcast()
}

func (p *pipe) flowing() bool {
	return len(p.packets) > 0 && !p.network.dropped[p.link] && !p.network.blocked[p.dialled]
}

// setAlarm has the reader woken by the next arrival or the deadline, whichever is first.
func (p *pipe) setAlarm() {
	at := p.deadline
	if p.flowing() && (at.IsZero() || p.packets[0].arrival.Before(at)) {
		at = p.packets[0].arrival
	}
	if !at.IsZero() {
		p.alarm.Reset(time.Until(at))
	}
}

func (p *pipe) read(b []byte) (int, error) {
	for {
		now := time.Now()
		switch {
		case p.failure != nil:
			return 0, p.failure
		case !p.deadline.IsZero() && !now.Before(p.deadline):
			return 0, os.ErrDeadlineExceeded
		case p.flowing() && !now.Before(p.packets[0].arrival):
			return p.take(b)
		}
		p.setAlarm()
		p.changed.Wait()
	}
}

func (p *pipe) take(b []byte) (int, error) {
	first := &p.packets[0]
	if first.data == nil {
		return 0, io.EOF
	}
	n := copy(b, first.data)
	first.data = first.data[n:]
	if len(first.data) == 0 {
		p.packets = p.packets[1:]
	}
	return n, nil
}

// conn is one end of a connection.
type conn struct {
	endpoint *endpoint
	in, out  *pipe
}

func (c *conn) lock() (unlock func()) {
	c.endpoint.network.mu.Lock()
	return c.endpoint.network.mu.Unlock
}

func (c *conn) Read(b []byte) (int, error) {
	defer c.lock()()
	return c.in.read(b)
}

func (c *conn) Write(b []byte) (int, error) {
	defer c.lock()()
	if c.in.failure != nil {
		return 0, c.in.failure
	}
	if len(b) > 0 {
		c.out.send(bytes.Clone(b))
	}
	return len(b), nil
}

func (c *conn) Close() error {
	defer c.lock()()
	c.close()
	return nil
}

func (c *conn) close() {
	c.in.fail(net.ErrClosed)
	c.out.send(nil)
	delete(c.endpoint.network.conns, c)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	defer c.lock()()
	c.in.deadline = t
	c.in.changed.Broadcast()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return &net.TCPAddr{IP: net.ParseIP(string(c.in.link.to))} }
func (c *conn) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.ParseIP(string(c.in.link.from))} }
