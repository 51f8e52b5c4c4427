package server

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/brocklog/brock/internal/problem"
)

// inflaters holds, by Content-Encoding, what decompresses a body into a new body buffer.
var inflaters = map[string]func(rq *request, packed []byte) error{
	"":         nil,
	"identity": nil,
	"gzip":     (*request).inflateGzip,
	"x-gzip":   (*request).inflateGzip,
	"zstd":     (*request).inflateZstd,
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
	return rq.fillBody(reader, -1)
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
		plain, err := decoder.DecodeAll(packed, rq.bodyBuffer.B[:0:room])
		if err == nil {
			rq.bodyBuffer.B = append(rq.bodyBuffer.B, plain...)
		}
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return err
		}
		if room == most {
			return rq.bodyTooLarge()
		}
	}
}
