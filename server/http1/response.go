package http1

import (
	"net/http"
	"strconv"
	"time"
)

// heldBytes is the longest body that gets a Content-Length without its handler giving one.
const heldBytes = 2 << 10

// response is the http.ResponseWriter. The head is written in two steps: the handler's part at WriteHeader,
// and the framing at begin, when the body has ended, been flushed or outgrown held. The connection's
// writer keeps its first error and returns it from every later call, so only the last of a series is checked.
type response struct {
	conn   *conn
	header http.Header
	held   []byte
	date   dateLine
	progress
}

// progress is what is forgotten between answers.
type progress struct {
	status int
	// declared is the handler's Content-Length, or -1.
	declared, written int64
	typed             bool
	begun, chunked    bool
	closing           bool
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) {
	if r.status != 0 {
		return
	}
	r.status = status
	r.declared = -1
	r.typed = r.header["Content-Type"] != nil
	if given := r.header["Content-Length"]; len(given) > 0 {
		if length, err := strconv.ParseUint(given[0], 10, 63); err == nil {
			r.declared = int64(length)
		}
		delete(r.header, "Content-Length")
	}
	if given := r.header["Connection"]; len(given) > 0 {
		r.closing = given[0] == "close"
		delete(r.header, "Connection")
	}
	out := r.conn.out
	line := append(out.AvailableBuffer(), "HTTP/1.1 "...)
	line = strconv.AppendInt(line, int64(status), 10)
	line = append(line, ' ')
	line = append(line, http.StatusText(status)...)
	_, _ = out.Write(append(line, "\r\n"...))
	_ = r.header.Write(out) // It turns a line end inside a value into a space.
}

func (r *response) takesBody() bool {
	return r.status != http.StatusNoContent && r.status != http.StatusNotModified
}

// begin ends the head and writes what is held, unless that is done. next is the bytes that will follow that, if they are known.
func (r *response) begin(next []byte, ended bool) {
	if r.begun {
		return
	}
	r.WriteHeader(http.StatusOK)
	c := r.conn
	r.begun = true
	r.closing = r.closing || c.server.stopping.Load()
	if !r.closing {
		// The next request can be read only once this one's body is out of the way.
		skipped := c.body.skip()
		r.closing = !skipped
	}
	b := append(c.out.AvailableBuffer(), r.date.now()...)
	if len(r.held) > 0 {
		next = r.held
	}
	if !r.typed && len(next) > 0 {
		b = append(b, "Content-Type: "+http.DetectContentType(next)+"\r\n"...)
	}
	if r.declared < 0 && ended {
		r.declared = r.written
	}
	switch {
	case !r.takesBody():
	case r.declared >= 0:
		b = append(b, "Content-Length: "...)
		b = strconv.AppendInt(b, r.declared, 10)
		b = append(b, "\r\n"...)
	default:
		b = append(b, "Transfer-Encoding: chunked\r\n"...)
		r.chunked = true
	}
	if r.closing {
		b = append(b, "Connection: close\r\n"...)
	}
	_, _ = c.out.Write(append(b, "\r\n"...))
	_ = r.send(r.held)
}

func (r *response) Write(b []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	switch {
	case len(b) == 0:
		return 0, nil
	case !r.takesBody():
		return 0, http.ErrBodyNotAllowed
	case r.declared >= 0 && r.written+int64(len(b)) > r.declared:
		return 0, http.ErrContentLength
	}
	r.written += int64(len(b))
	if !r.begun && r.written <= heldBytes {
		r.held = append(r.held, b...)
		return len(b), nil
	}
	r.begin(b, false)
	if err := r.send(b); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (r *response) send(b []byte) error {
	out := r.conn.out
	framed := r.chunked && len(b) > 0
	if framed {
		size := strconv.AppendInt(out.AvailableBuffer(), int64(len(b)), 16)
		_, _ = out.Write(append(size, "\r\n"...))
	}
	_, err := out.Write(b)
	if framed {
		_, err = out.WriteString("\r\n")
	}
	return r.cancelOnError(err)
}

// cancelOnError tells the handler's context of a client that has stopped reading.
func (r *response) cancelOnError(err error) error {
	if err != nil {
		r.conn.cancel()
	}
	return err
}

// finish ends the answer, and reports whether another may follow it.
func (r *response) finish() (reusable bool) {
	r.begin(nil, true)
	if r.chunked {
		_, _ = r.conn.out.WriteString("0\r\n\r\n")
	}
	err := r.conn.out.Flush()
	whole := r.written >= r.declared || !r.takesBody()
	reusable = err == nil && whole && !r.closing
	clear(r.header)
	r.held = r.held[:0]
	r.progress = progress{}
	return reusable
}

// FlushError and SetReadDeadline serve http.ResponseController.
func (r *response) FlushError() error {
	r.begin(nil, false)
	return r.cancelOnError(r.conn.out.Flush())
}

func (r *response) SetReadDeadline(deadline time.Time) error {
	r.conn.body.deadline = deadline
	return nil
}

// dateLine keeps the Date header, which changes only once a second.
type dateLine struct {
	second int64
	text   []byte
}

func (d *dateLine) now() []byte {
	if now := time.Now(); now.Unix() != d.second {
		d.second = now.Unix()
		d.text = append(d.text[:0], "Date: "...)
		d.text = now.UTC().AppendFormat(d.text, http.TimeFormat)
		d.text = append(d.text, "\r\n"...)
	}
	return d.text
}
