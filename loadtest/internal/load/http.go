package load

import (
	"bytes"
	"fmt"
	"io"
	"net/http/httputil"
	"slices"
	"strconv"
)

// HTTP speaks HTTP/1.1 on one connection.
type HTTP struct {
	*Conn
	body []byte
}

// StatusError is an answer other than a 2xx. The connection remains usable.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Body) }

// Request encodes a request. Each header is a whole line, without its end.
func Request(method, target string, body []byte, headers ...string) []byte {
	b := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: 127.0.0.1\r\n", method, target)
	for _, header := range headers {
		b = append(append(b, header...), "\r\n"...)
	}
	if body != nil {
		b = fmt.Appendf(b, "Content-Type: application/json\r\nContent-Length: %d\r\n", len(body))
	}
	return append(append(b, "\r\n"...), body...)
}

// Do sends a request and returns the body of its answer, which is valid until the next call.
func (h *HTTP) Do(request []byte) ([]byte, error) {
	if err := h.Send(request); err != nil {
		return nil, err
	}
	status, length, chunked, err := h.head()
	if err != nil {
		return nil, err
	}
	h.body = h.body[:0]
	if chunked {
		err = h.readChunks()
	} else {
		err = h.read(length)
	}
	if err != nil {
		return nil, err
	}
	if status/100 != 2 {
		return nil, &StatusError{Status: status, Body: string(h.body)}
	}
	return h.body, nil
}

// Stream sends a request whose answer has no end, and returns its body once the headers have come.
func (h *HTTP) Stream(request []byte) (io.Reader, error) {
	if err := h.Send(request); err != nil {
		return nil, err
	}
	status, _, chunked, err := h.head()
	switch {
	case err != nil:
		return nil, err
	case status != 200:
		return nil, &StatusError{Status: status, Body: "the stream was refused"}
	case chunked:
		return httputil.NewChunkedReader(h.in), nil
	}
	return h.in, nil
}

// head relies on the spelling that Go's server gives to header names.
func (h *HTTP) head() (status, length int, chunked bool, err error) {
	line, err := h.line()
	if err != nil {
		return 0, 0, false, err
	}
	code, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 "))
	if !ok {
		return 0, 0, false, fmt.Errorf("not an HTTP answer: %.80q", line)
	}
	status = int(digits(code))
	for {
		if line, err = h.line(); err != nil || len(line) == 0 {
			return status, length, chunked, err
		}
		if n, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length = int(digits(n))
		} else if string(line) == "Transfer-Encoding: chunked" {
			chunked = true
		}
	}
}

func (h *HTTP) read(n int) error {
	have := len(h.body)
	h.body = slices.Grow(h.body, n)[:have+n]
	_, err := io.ReadFull(h.in, h.body[have:])
	return err
}

func (h *HTTP) readChunks() error {
	for {
		line, err := h.line()
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(line), 16, 31)
		if err != nil {
			return fmt.Errorf("read a chunk's size: %w", err)
		}
		if err := h.read(int(size)); err != nil {
			return err
		}
		if _, err := h.line(); err != nil || size == 0 {
			return err
		}
	}
}
