package server

import (
	"bytes"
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

// arenaBlockBytes is the size of the buffers that an arena fills.
const arenaBlockBytes = 256 << 10

// arena keeps the records of one answer in pooled buffers, which spares a replay most of its garbage.
type arena struct{ blocks []*buffer }

// Keep returns a copy of data that is valid until free.
func (a *arena) Keep(data []byte) []byte {
	if len(data) > arenaBlockBytes/4 || len(a.blocks) == 0 && len(data) < arenaBlockBytes/32 {
		return bytes.Clone(data) // it would waste most of a block
	}
	if len(a.blocks) == 0 || len(a.blocks[len(a.blocks)-1].b)+len(data) > arenaBlockBytes {
		a.blocks = append(a.blocks, newBuffer(arenaBlockBytes))
	}
	block := a.blocks[len(a.blocks)-1]
	block.b = append(block.b, data...)
	return block.b[len(block.b)-len(data):]
}

func (a *arena) bytes() int64 { return int64(len(a.blocks)) * arenaBlockBytes }

func (a *arena) free() {
	for _, block := range a.blocks {
		block.free()
	}
	a.blocks = nil
}
