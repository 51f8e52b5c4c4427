package server

import (
	"math/bits"
	"sync"
)

// Buffers are pooled in powers of two between these sizes. Larger ones are
// rare, and a pool would keep them alive outside every budget.
const (
	smallestBufferBits = 10
	largestBufferBits  = 20
)

var buffers [largestBufferBits + 1]sync.Pool

// buffer is bytes from a pool.
type buffer struct{ b []byte }

// newBuffer returns an empty buffer with room for at least size bytes.
func newBuffer(size int) *buffer {
	class := bufferClass(size)
	if class > largestBufferBits {
		return &buffer{make([]byte, 0, size)}
	}
	if pooled, ok := buffers[class].Get().(*buffer); ok {
		return pooled
	}
	return &buffer{make([]byte, 0, 1<<class)}
}

func bufferClass(size int) int { return max(smallestBufferBits, bits.Len(uint(max(size, 1)-1))) }

// free returns the buffer to its pool. Nothing may use its bytes afterwards.
func (b *buffer) free() {
	if class := bufferClass(cap(b.b)); class <= largestBufferBits && cap(b.b) == 1<<class {
		b.b = b.b[:0]
		buffers[class].Put(b)
	}
}
