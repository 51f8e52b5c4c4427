package record

import (
	"encoding/binary"
	"hash/crc32"
)

// Partitioner names the hash that maps a key to a partition.
type Partitioner string

// The partitioners.
const (
	// Murmur2 places keys as Kafka's Java client does.
	Murmur2 Partitioner = "murmur2"
	// CRC32 places keys as librdkafka does.
	CRC32 Partitioner = "crc32"
)

// Partition returns the key's partition among n.
func (p Partitioner) Partition(key []byte, n int) int {
	if p == CRC32 {
		return int(crc32.ChecksumIEEE(key) % uint32(n))
	}
	return int((murmur2(key) & 0x7fffffff) % uint32(n))
}

// murmur2 is the 32-bit MurmurHash2 with Kafka's seed.
func murmur2(key []byte) uint32 {
	const seed, mix = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * mix
		h = h*mix ^ (k^k>>24)*mix
	}
	if len(key) > 0 {
		for i, b := range key {
			h ^= uint32(b) << (8 * i)
		}
		h *= mix
	}
	h = (h ^ h>>13) * mix
	return h ^ h>>15
}
