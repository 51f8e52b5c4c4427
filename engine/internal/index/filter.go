package index

import (
	"encoding/binary"

	"github.com/brocklog/brock/engine/internal/entry"
)

const (
	// All of a hash's bits lie in one block, which is one cache line.
	filterBlockBytes = 64
	filterBlockBits  = 8 * filterBlockBytes
	// filterSelectorBits of the hash choose one bit of the block, and filterProbes bits are chosen.
	filterSelectorBits = 9
	filterProbes       = 7
	filterBitsPerHash  = 16
)

// filter is a blocked Bloom filter. An empty one must not be used.
type filter []byte

func newFilter(hashes int) filter {
	blocks := (hashes*filterBitsPerHash + filterBlockBits - 1) / filterBlockBits
	return make(filter, blocks*filterBlockBytes)
}

// locate returns the hash's block, which its first half chooses, and its second half, which chooses the bits.
func (f filter) locate(hash entry.Hash) (block []byte, selectors uint64) {
	blocks := uint64(len(f) / filterBlockBytes)
	place := binary.LittleEndian.Uint64(hash[:]) % blocks
	return f[place*filterBlockBytes:], binary.LittleEndian.Uint64(hash[8:])
}

func (f filter) add(hash entry.Hash) {
	block, selectors := f.locate(hash)
	for range filterProbes {
		bit := selectors % filterBlockBits
		block[bit/8] |= 1 << (bit % 8)
		selectors >>= filterSelectorBits
	}
}

func (f filter) mayHold(hash entry.Hash) bool {
	block, selectors := f.locate(hash)
	for range filterProbes {
		bit := selectors % filterBlockBits
		if block[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
		selectors >>= filterSelectorBits
	}
	return true
}
