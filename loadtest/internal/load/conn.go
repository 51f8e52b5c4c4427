package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"syscall"
	"time"
)

// patience bounds the wait for any answer.
const patience = time.Minute

// Conn is a buffered TCP connection, on which HTTP, Redis and NATS each add their framing.
type Conn struct {
	tcp net.Conn
	raw syscall.RawConn
	in  *bufio.Reader
}

// Dial connects to addr. The connection is closed when ctx ends, which also ends any read in progress.
func Dial(ctx context.Context, addr string) (*Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = tcp.Close() })
	raw, err := tcp.(*net.TCPConn).SyscallConn()
	return &Conn{tcp: tcp, raw: raw, in: bufio.NewReaderSize(tcp, 64<<10)}, err
}

// StartTLS makes the rest of a new connection go through TLS.
func (c *Conn) StartTLS(ctx context.Context, config *tls.Config) error {
	secure := tls.Client(c.tcp, config)
	c.tcp = secure
	c.in.Reset(secure)
	return secure.HandshakeContext(ctx)
}

// Send writes a request, and waits until its answer begins to arrive. That spares the read that would find nothing
// yet, one system call in three. The write is made inside the wait, so that no readiness is missed in between.
func (c *Conn) Send(request []byte) error {
	var (
		sent bool
		err  error
	)
	if err := c.tcp.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	waitErr := c.raw.Read(func(uintptr) (done bool) {
		if sent {
			return true
		}
		sent = true
		_, err = c.tcp.Write(request)
		return err != nil || c.in.Buffered() > 0
	})
	return cmp.Or(err, waitErr)
}

// tell writes a message that has no answer.
func (c *Conn) tell(message []byte) error {
	if err := c.tcp.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := c.tcp.Write(message)
	return err
}

// line returns the next line without its end. It is valid until the next read.
func (c *Conn) line() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	line = line[:len(line)-1]
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line, nil
}

// payload returns the next n bytes and steps over the line end after them. It is valid until the next read.
func (c *Conn) payload(n int) ([]byte, error) {
	b, err := c.in.Peek(n + 2)
	if err != nil {
		return nil, err
	}
	_, err = c.in.Discard(n + 2)
	return b[:n], err
}

// digits reads the decimal number at the start of b.
func digits(b []byte) (n int64) {
	for _, c := range b {
		if c < '0' || c > '9' {
			break
		}
		n = n*10 + int64(c-'0')
	}
	return n
}

// NumberAfter returns the number that follows the last occurrence of label in b.
func NumberAfter(b []byte, label string) (int64, bool) {
	at := bytes.LastIndex(b, []byte(label))
	if at < 0 {
		return 0, false
	}
	return digits(b[at+len(label):]), true
}

// FirstNumberAfter returns the number that follows the first occurrence of label in b.
func FirstNumberAfter(b []byte, label string) (int64, bool) {
	_, rest, found := bytes.Cut(b, []byte(label))
	return digits(rest), found
}

// Close ends the connection ahead of its context.
func (c *Conn) Close() error { return c.tcp.Close() }
