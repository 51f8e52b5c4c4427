package server

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// A buffer starts at no more than firstBufferBytes and grows as bytes arrive,
	// so a client that stalls holds memory only in proportion to what it has sent.
	firstBufferBytes = 64 << 10
	bufferGrowth     = 4
	// A client earns another ClientTimeout with each progressBytes that it sends, for up to maxUploadTime.
	progressBytes = 64 << 10
	maxUploadTime = 5 * time.Minute
)

// body returns the request's body, decompressed. The caller may overwrite it.
// It is valid until releaseBody, or until the handler returns. Call it at most once.
func (rq *request) body() ([]byte, error) {
	encoding := strings.ToLower(strings.Join(rq.Request().Header["Content-Encoding"], ", "))
	inflate, known := inflaters[encoding]
	if !known {
		return nil, problem.New(problem.UnsupportedMediaType, "Content-Encoding %.100q is not supported; use gzip, zstd or none", encoding)
	}
	if err := rq.receive(); err != nil {
		return nil, err
	}
	if inflate == nil || len(rq.bodyBuffer.B) == 0 {
		return rq.bodyBuffer.B, nil
	}

	packed := rq.bodyBuffer
	defer packed.Free()
	rq.bodyBuffer = nil
	err := inflate(rq, packed.B)
	switch {
	case err == nil:
		return rq.bodyBuffer.B, nil
	case isProblem(err):
		return nil, err
	}
	return nil, problem.Invalid("the body is not whole, valid %s, as its Content-Encoding says: %v", encoding, err)
}

func isProblem(err error) bool {
	_, ok := errors.AsType[*problem.Error](err)
	return ok
}

// receive reads the body as it was sent.
func (rq *request) receive() error {
	r := rq.Request()
	if r.ContentLength > rq.server.cfg.MaxBodyBytes {
		return rq.bodyTooLarge()
	}
	var source io.Reader = r.Body
	if r.ContentLength < 0 || r.ContentLength > progressBytes {
		source = &upload{rq: rq, began: time.Now()}
	}
	err := rq.fillBody(source, r.ContentLength)
	switch {
	case err == nil:
		rq.bodyRead = true
		return nil
	case isProblem(err):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem.New(problem.RequestTimeout,
			"the body stalled after %d bytes, and nothing was stored; try again, and send at least %d KiB every %v, and all of it within %v",
			len(rq.bodyBuffer.B), progressBytes>>10, rq.server.cfg.ClientTimeout, maxUploadTime)
	}
	return problem.Invalid("the body was cut short after %d bytes: %v", len(rq.bodyBuffer.B), err)
}

// fillBody reads all of source into a new body buffer. size is its length, or negative if that is not known.
func (rq *request) fillBody(source io.Reader, size int64) error {
	most := size
	if size < 0 {
		// One byte more shows that the limit was passed.
		most = rq.server.cfg.MaxBodyBytes + 1
	}
	for room := min(most, firstBufferBytes); ; room = nextBufferSize(room, most) {
		if err := rq.resizeBody(room); err != nil {
			return err
		}
		err := readUpTo(rq.bodyBuffer, source, int(room))
		read := int64(len(rq.bodyBuffer.B))
		switch {
		case read > rq.server.cfg.MaxBodyBytes:
			return rq.bodyTooLarge()
		case read == size || err == io.EOF: //nolint:errorlint // Read returns io.EOF itself.
			return nil
		case err != nil:
			return err
		}
	}
}

// readUpTo reads until the buffer has size bytes. Unlike io.ReadFull, it keeps the source's end apart from its io.ErrUnexpectedEOF.
func readUpTo(buffer *memory.Buffer, source io.Reader, size int) error {
	for len(buffer.B) < size {
		n, err := source.Read(buffer.B[len(buffer.B):size])
		buffer.B = buffer.B[:len(buffer.B)+n]
		if err != nil {
			return err
		}
	}
	return nil
}

// nextBufferSize grows room toward most, and does not stop just short of it.
func nextBufferSize(room, most int64) int64 {
	room *= bufferGrowth
	if room > most-most/4 {
		return most
	}
	return room
}

// resizeBody moves what has been read to a buffer with room for size bytes.
func (rq *request) resizeBody(size int64) error {
	old := rq.bodyBuffer
	more := size
	if old != nil {
		more -= int64(cap(old.B))
	}
	if err := rq.reserve(more); err != nil {
		return err
	}
	rq.bodyBuffer = memory.NewBuffer(int(size))
	if old != nil {
		rq.bodyBuffer.B = append(rq.bodyBuffer.B, old.B...)
		old.Free()
	}
	return nil
}

func (rq *request) bodyTooLarge() error {
	return problem.New(problem.TooLarge,
		"the body is over the limit of %d bytes (%.4g MiB) after decompression; split it into several requests",
		rq.server.cfg.MaxBodyBytes, float64(rq.server.cfg.MaxBodyBytes)/(1<<20))
}

// upload reads a long body, and moves the read deadline on while it makes progress.
type upload struct {
	rq    *request
	began time.Time
	// sinceDeadline counts the bytes read since the deadline last moved.
	sinceDeadline int
}

func (u *upload) Read(b []byte) (int, error) {
	// This comes before the read: once the body has ended, a deadline would cut the handler's wait.
	if u.sinceDeadline >= progressBytes && time.Since(u.began) < maxUploadTime {
		u.sinceDeadline = 0
		deadline := time.Now().Add(u.rq.server.cfg.ClientTimeout)
		// It fails only on a closed connection, as the read then does.
		_ = http.NewResponseController(u.rq.Response()).SetReadDeadline(deadline)
	}
	n, err := u.rq.Request().Body.Read(b)
	u.sinceDeadline += n
	return n, err
}
