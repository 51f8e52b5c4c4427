package record

import (
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/brocklog/brock/internal/wire"
)

const (
	// minCompressBytes is the least that is worth a try.
	minCompressBytes = 1 << 10
	// sampleBytes is how much of a long run is tried first, so that random bytes cost little.
	sampleBytes = 2 << 10
)

// pays reports whether compression saved enough, an eighth, to be worth every reader's time. That is more than a block's header takes.
func pays(plain, compressed []byte) bool {
	return len(plain) >= minCompressBytes && len(compressed) <= len(plain)-len(plain)/8
}

// compressor is scratch space.
type compressor struct{ buffer []byte }

var compressors = sync.Pool{New: func() any { return new(compressor) }}

// encode's result is valid until its next call.
func (c *compressor) encode(plain []byte) []byte {
	c.buffer = s2.Encode(c.buffer, plain) //nolint:staticcheck // Its successor is another format, and S2 is the one that is stored.
	return c.buffer
}

// Compress replaces a run's records with blocks, in place, wherever that pays. The run never
// grows, and stays as it is unless its first records shrink. Only cluster version 2 reads blocks.
func (r *Run) Compress() {
	if len(r.Data) < minCompressBytes || BeginsWithBlock(r.Data) {
		return
	}
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	if len(r.Data) > 2*sampleBytes {
		sample := r.Data[:sampleBytes]
		if !pays(sample, c.encode(sample)) {
			return
		}
	}

	// What is written never overtakes what is still to be read.
	out := wire.Writer{B: r.Data[:0]}
	for unread := *r; len(unread.Data) > 0; {
		piece, rest, err := unread.Cut()
		if err != nil {
			out.Raw(unread.Data) // whoever reads it will say so
			break
		}
		shrunk := c.writeBlock(&out, &piece)
		if !shrunk && len(out.B) == 0 {
			return
		}
		if !shrunk {
			out.Raw(unread.Data[:len(unread.Data)-len(rest.Data)])
		}
		unread = rest
	}
	r.Data = out.B
}

// writeBlock writes nothing unless it pays.
func (c *compressor) writeBlock(out *wire.Writer, p *Piece) (written bool) {
	if p.Compressed || p.PlainBytes > maxLoneBytes {
		return false
	}
	compressed := c.encode(p.data)
	if !pays(p.data, compressed) {
		return false
	}
	out.B = append(out.B, blockMark)
	out.Len(p.Count)
	out.Uint(uint64(p.End - p.Base))
	out.Uint(uint64(p.SizeBytes))
	out.Bytes(compressed)
	return true
}
