// Package checksum is the CRC-32C that covers all that the engine stores.
package checksum

import (
	"encoding/binary"
	"hash"
	"hash/crc32"

	"github.com/brocklog/brock/engine/internal/fault"
)

// Bytes is the size of a stored checksum.
const Bytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Of returns the checksum of the parts, one after another.
func Of(parts ...[]byte) (sum uint32) {
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

// New returns a hash that gives the same sums as Of.
func New() hash.Hash32 { return crc32.New(castagnoli) }

// Stamp fills in the checksum that begins value. It covers the key too, so a value that turns up in the wrong place is damage.
func Stamp(key, value []byte) {
	binary.LittleEndian.PutUint32(value, Of(key, value[Bytes:]))
}

// Verify checks a stamped value, and returns what follows its checksum.
func Verify(key, value []byte) ([]byte, error) {
	if len(value) < Bytes || binary.LittleEndian.Uint32(value) != Of(key, value[Bytes:]) {
		return nil, fault.Corrupt("wrong checksum")
	}
	return value[Bytes:], nil
}
