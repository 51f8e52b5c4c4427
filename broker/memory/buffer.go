package memory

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

// Buffer is bytes from a pool.
type Buffer struct{ B []byte }

// NewBuffer returns an empty buffer with room for at least size bytes.
func NewBuffer(size int) *Buffer {
	class := bufferClass(size)
	if class > largestBufferBits {
		return &Buffer{make([]byte, 0, size)}
	}
	pooled, ok := buffers[class].Get().(*Buffer)
	if ok {
		return pooled
	}
	return &Buffer{make([]byte, 0, 1<<class)}
}

// bufferClass is the power of two to which size is rounded up.
func bufferClass(size int) int { return max(smallestBufferBits, bits.Len(uint(max(size, 1)-1))) }

// Free returns the buffer to its pool. Nothing may use its bytes afterwards.
func (b *Buffer) Free() {
	class := bufferClass(cap(b.B))
	if class <= largestBufferBits && cap(b.B) == 1<<class {
		b.B = b.B[:0]
		buffers[class].Put(b)
	}
}

// arenaBlockBytes is the size of the buffers that an Arena fills.
const arenaBlockBytes = 256 << 10

// Arena keeps the records of one answer in pooled buffers, which spares a
// replay most of its garbage. The zero value is ready for use.
type Arena struct{ blocks []*Buffer }

// Keep returns a copy of data that is valid until Free.
func (a *Arena) Keep(data []byte) []byte {
	// Either of these would waste most of a block.
	large := len(data) > arenaBlockBytes/4
	smallAndFirst := len(a.blocks) == 0 && len(data) < arenaBlockBytes/32
	if large || smallAndFirst {
		return bytes.Clone(data)
	}
	if len(a.blocks) == 0 || len(a.lastBlock().B)+len(data) > arenaBlockBytes {
		a.blocks = append(a.blocks, NewBuffer(arenaBlockBytes))
	}
	block := a.lastBlock()
	start := len(block.B)
	block.B = append(block.B, data...)
	return block.B[start:]
}

func (a *Arena) lastBlock() *Buffer { return a.blocks[len(a.blocks)-1] }

// Bytes is the size of the arena's blocks.
func (a *Arena) Bytes() int64 { return int64(len(a.blocks)) * arenaBlockBytes }

// Free ends the life of all that was kept.
func (a *Arena) Free() {
	for _, block := range a.blocks {
		block.Free()
	}
	a.blocks = nil
}
