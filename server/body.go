package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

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
	var inflate func([]byte) error
	encoding := strings.ToLower(strings.Join(rq.Request().Header["Content-Encoding"], ", "))
	switch encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		inflate = rq.inflateGzip
	case "zstd":
		inflate = rq.inflateZstd
	default:
		return nil, problem.New(problem.UnsupportedMediaType, "Content-Encoding %.100q is not supported; use gzip, zstd or none", encoding)
	}
	if err := rq.receive(); err != nil {
		return nil, err
	}
	if inflate == nil || len(rq.bodyBuffer.b) == 0 {
		return rq.bodyBuffer.b, nil
	}
	packed := rq.bodyBuffer
	defer packed.free()
	rq.bodyBuffer = nil
	err := inflate(packed.b)
	if _, told := errors.AsType[*problem.Error](err); err != nil && !told {
		err = problem.Invalid("the body is not whole, valid %s, as its Content-Encoding says: %v", encoding, err)
	}
	if err != nil {
		return nil, err
	}
	return rq.bodyBuffer.b, nil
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
	err := rq.fill(source, r.ContentLength)
	if err == nil {
		rq.bodyRead = true
		return nil
	}
	if _, told := errors.AsType[*problem.Error](err); told {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem.New(problem.RequestTimeout, "the body stalled after %d bytes, and nothing was stored; try again, and send at least %d KiB every %v, and all of it within %v",
			len(rq.bodyBuffer.b), progressBytes>>10, rq.server.cfg.ClientTimeout, maxUploadTime)
	}
	return problem.Invalid("the body was cut short after %d bytes: %v", len(rq.bodyBuffer.b), err)
}

// fill reads all of source into a new body buffer. size is its length, or negative if that is not known.
func (rq *request) fill(source io.Reader, size int64) error {
	most := size
	if size < 0 {
		// One byte more shows that the limit was passed.
		most = rq.server.cfg.MaxBodyBytes + 1
	}
	for room := min(most, firstBufferBytes); ; room = nextBufferSize(room, most) {
		if err := rq.resizeBody(room); err != nil {
			return err
		}
		buf := rq.bodyBuffer
		var err error
		for err == nil && len(buf.b) < int(room) {
			var n int
			n, err = source.Read(buf.b[len(buf.b):room])
			buf.b = buf.b[:len(buf.b)+n]
		}
		switch {
		case int64(len(buf.b)) > rq.server.cfg.MaxBodyBytes:
			return rq.bodyTooLarge()
		case err == io.EOF || int64(len(buf.b)) == size: //nolint:errorlint // Read returns io.EOF itself.
			return nil
		case err != nil:
			return err
		}
	}
}

// nextBufferSize grows room toward most, and does not stop just short of it.
func nextBufferSize(room, most int64) int64 {
	if room *= bufferGrowth; room > most-most/4 {
		return most
	}
	return room
}

// resizeBody moves what has been read to a buffer with room for size bytes.
func (rq *request) resizeBody(size int64) error {
	old := rq.bodyBuffer
	more := size
	if old != nil {
		more -= int64(cap(old.b))
	}
	if err := rq.reserve(more); err != nil {
		return err
	}
	rq.bodyBuffer = newBuffer(int(size))
	if old != nil {
		rq.bodyBuffer.b = append(rq.bodyBuffer.b, old.b...)
		old.free()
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
	// unrewarded counts the bytes read since the deadline last moved.
	unrewarded int
}

func (u *upload) Read(b []byte) (int, error) {
	// This comes before the read: once the body has ended, a deadline would cut the handler's wait.
	if u.unrewarded >= progressBytes && time.Since(u.began) < maxUploadTime {
		u.unrewarded = 0
		u.rq.extendReadDeadline()
	}
	n, err := u.rq.Request().Body.Read(b)
	u.unrewarded += n
	return n, err
}

func (rq *request) extendReadDeadline() {
	// It fails only on a closed connection, as the next read then does.
	_ = http.NewResponseController(rq.Response()).SetReadDeadline(time.Now().Add(rq.server.cfg.ClientTimeout))
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (rq *request) inflateGzip(packed []byte) error {
	source := bytes.NewReader(packed)
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	defer source.Reset(nil) // The pooled reader must not keep the body alive.
	if err := reader.Reset(source); err != nil {
		return err
	}
	return rq.fill(reader, -1)
}

// zstdDecoder writes straight into the caller's buffer and stops at its end, so
// a frame's declared window costs no memory.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

func (rq *request) inflateZstd(packed []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return problem.From(err)
	}
	most := rq.server.cfg.MaxBodyBytes
	for room := nextBufferSize(max(firstBufferBytes, int64(len(packed))), most); ; room = nextBufferSize(room, most) {
		if err := rq.resizeBody(room); err != nil {
			return err
		}
		plain, err := decoder.DecodeAll(packed, rq.bodyBuffer.b[:0:room])
		if err == nil {
			rq.bodyBuffer.b = append(rq.bodyBuffer.b, plain...)
		}
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return err
		}
		if room == most {
			return rq.bodyTooLarge()
		}
	}
}
