package http1

import (
	"errors"
	"io"
	"time"
)

// maxSkipBytes is the most of an unwanted body that is read to keep the connection.
const maxSkipBytes = 256 << 10

// body reads a request's Content-Length bytes.
type body struct {
	conn *conn
	left int64
	err  error
	// deadline is for the rest of the request. It is zero until the request first has to be waited for.
	deadline time.Time
}

func (b *body) startClock() {
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(b.conn.server.full.ReadTimeout)
	}
	b.conn.readBy(b.deadline, 0)
}

func (b *body) Read(into []byte) (int, error) {
	if b.err != nil || len(into) == 0 {
		return 0, b.err
	}
	c := b.conn
	if c.in.Buffered() == 0 {
		b.startClock()
	}
	n, err := c.in.Read(into[:min(int64(len(into)), b.left)])
	b.left -= int64(n)
	switch {
	case b.left == 0:
		b.err = io.EOF
		c.watcher.start()
	case errors.Is(err, io.EOF):
		b.err = io.ErrUnexpectedEOF
	default:
		b.err = err
	}
	if err != nil {
		c.cancel()
	}
	return n, b.err
}

func (*body) Close() error { return nil }

// skip reads a short rest, and reports whether the whole body has now been read.
func (b *body) skip() bool {
	if b.left > 0 && b.left <= maxSkipBytes {
		_, _ = io.Copy(io.Discard, b) // left tells how that went
	}
	return b.left == 0
}
