package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/brocklog/brock/internal/record"
)

// codecSlots bounds the codecs that run at once, and so the memory that they take for themselves.
var codecSlots = make(chan struct{}, runtime.GOMAXPROCS(0))

// errNoRoom says that the records need a larger buffer.
var errNoRoom = errors.New("no room")

// decompress tries buffers that grow fourfold, since only snappy must say its size beforehand.
func decompress(codec record.Codec, src []byte, maxBytes int, allocate func(int) ([]byte, error)) ([]byte, error) {
	size := max(8*len(src), 64<<10)
	if codec == record.Snappy {
		size = snappySize(src)
	}
	for ; ; size *= 4 {
		size = max(min(size, maxBytes), 1)
		dst, err := allocate(size)
		if err != nil {
			return nil, err
		}
		out, err := decompressInto(codec, dst[:0:size], src)
		switch {
		case err == nil:
			return out, nil
		case !errors.Is(err, errNoRoom):
			return nil, invalid("it cannot be decompressed: %v", err)
		case size >= maxBytes || codec == record.Snappy:
			return nil, fmt.Errorf("%w: it takes over %d bytes once decompressed; send smaller batches", ErrTooLarge, maxBytes)
		}
	}
}

// decompressInto never grows dst.
func decompressInto(codec record.Codec, dst, src []byte) ([]byte, error) {
	codecSlots <- struct{}{}
	defer func() { <-codecSlots }()
	switch codec {
	case record.Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return nil, err
		}
		return readInto(dst, r)
	case record.Snappy:
		return decodeSnappy(dst, src)
	case record.LZ4:
		r := lz4.NewReader(bytes.NewReader(src))
		defer r.Reset(nil) // It gives its buffers back to the library's pool.
		return readInto(dst, r)
	}
	out, err := zstdDecoder().DecodeAll(src, dst)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errNoRoom
	}
	return out, err
}

func readInto(dst []byte, r io.Reader) ([]byte, error) {
	for {
		if len(dst) == cap(dst) {
			return nil, errNoRoom
		}
		n, err := r.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		if errors.Is(err, io.EOF) {
			return dst, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Java's client frames snappy as the xerial library does: a header, and then blocks that each follow their length.
var xerialMagic = []byte("\x82SNAPPY\x00")

const xerialHeaderBytes = 16

func eachSnappyBlock(src []byte, visit func(block []byte, decodedBytes int) error) error {
	visitOne := func(block []byte) error {
		decodedBytes, err := s2.DecodedLen(block)
		if err != nil {
			return err
		}
		return visit(block, decodedBytes)
	}
	if len(src) < xerialHeaderBytes || !bytes.HasPrefix(src, xerialMagic) {
		return visitOne(src)
	}
	for rest := src[xerialHeaderBytes:]; len(rest) > 0; {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if err := visitOne(rest[4:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

// snappySize counts up to the first fault, which decoding then meets too.
func snappySize(src []byte) (size int) {
	_ = eachSnappyBlock(src, func(_ []byte, decodedBytes int) error {
		size += decodedBytes
		return nil
	})
	return size
}

func decodeSnappy(dst, src []byte) ([]byte, error) {
	err := eachSnappyBlock(src, func(block []byte, decodedBytes int) error {
		if decodedBytes > cap(dst)-len(dst) {
			return errNoRoom
		}
		_, err := s2.Decode(dst[len(dst):len(dst)+decodedBytes], block)
		dst = dst[:len(dst)+decodedBytes]
		return err
	})
	return dst, err
}

// compress uses each codec's fastest level, since it runs at every fetch. It reuses scratch. Writes to memory cannot fail.
func compress(codec record.Codec, scratch, src []byte) []byte {
	codecSlots <- struct{}{}
	defer func() { <-codecSlots }()
	switch codec {
	case record.Gzip:
		return writeThrough(&gzipWriters, scratch, src)
	case record.Snappy:
		return s2.EncodeSnappy(scratch[:cap(scratch)], src)
	case record.LZ4:
		return writeThrough(&lz4Writers, scratch, src)
	}
	return zstdEncoder().EncodeAll(src, scratch[:0])
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func writeThrough(pool *sync.Pool, scratch, src []byte) []byte {
	w := pool.Get().(compressor)
	defer pool.Put(w)
	out := bytes.NewBuffer(scratch[:0])
	w.Reset(out)
	_, _ = w.Write(src)
	_ = w.Close()
	return out.Bytes()
}

// The constructors fail only for options that are not valid.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return w
	}}
	lz4Writers = sync.Pool{New: func() any {
		w := lz4.NewWriter(nil)
		_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
		return w
	}}
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(cap(codecSlots)))
		return d
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		return e
	})
)
