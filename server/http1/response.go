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
	r.status, r.declared, r.typed = status, -1, r.header["Content-Type"] != nil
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
	line := strconv.AppendInt(append(out.AvailableBuffer(), "HTTP/1.1 "...), int64(status), 10)
	_, _ = out.Write(append(append(append(line, ' '), http.StatusText(status)...), "\r\n"...))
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
	r.begun, r.closing = true, r.closing || c.server.stopping.Load() || !c.body.skip()
	b := append(c.out.AvailableBuffer(), r.date.now()...)
	if len(r.held) > 0 {
		next = r.held
	}
	if !r.typed && len(next) > 0 {
		b = append(append(append(b, "Content-Type: "...), http.DetectContentType(next)...), "\r\n"...)
	}
	if r.declared < 0 && ended {
		r.declared = r.written
	}
	switch {
	case !r.takesBody():
	case r.declared >= 0:
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), r.declared, 10), "\r\n"...)
	default:
		b, r.chunked = append(b, "Transfer-Encoding: chunked\r\n"...), true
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
	if r.written += int64(len(b)); !r.begun && r.written <= heldBytes {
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
	out, framed := r.conn.out, r.chunked && len(b) > 0
	if framed {
		_, _ = out.Write(append(strconv.AppendInt(out.AvailableBuffer(), int64(len(b)), 16), "\r\n"...))
	}
	_, err := out.Write(b)
	if framed {
		_, err = out.WriteString("\r\n")
	}
	return r.noted(err)
}

// noted tells the handler's context of a client that has stopped reading.
func (r *response) noted(err error) error {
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
	reusable = r.conn.out.Flush() == nil && !r.closing && (r.written >= r.declared || !r.takesBody())
	clear(r.header)
	r.held, r.progress = r.held[:0], progress{}
	return reusable
}

// FlushError and SetReadDeadline serve http.ResponseController.
func (r *response) FlushError() error {
	r.begin(nil, false)
	return r.noted(r.conn.out.Flush())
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
		d.second, d.text = now.Unix(), append(now.UTC().AppendFormat(append(d.text[:0], "Date: "...), http.TimeFormat), "\r\n"...)
	}
	return d.text
}
