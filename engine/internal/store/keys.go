package store

import (
	"encoding/binary"

	"github.com/brocklog/brock/engine/internal/entry"
)

// A key's first byte. The numbers that follow are big-endian, so that keys sort by log and index.
const (
	// prefixApplied is a whole key. Its value is each log's applied index when the segment was sealed.
	prefixApplied = 'c'
	prefixEntry   = 'e'
	prefixState   = 's'
)

var appliedKey = []byte{prefixApplied}

func entryKey(log entry.LogID, index entry.Index) []byte {
	key := append(make([]byte, 0, 17), prefixEntry)
	key = binary.BigEndian.AppendUint64(key, uint64(log))
	return binary.BigEndian.AppendUint64(key, uint64(index))
}

func stateKey(log entry.LogID) []byte {
	key := append(make([]byte, 0, 9), prefixState)
	return binary.BigEndian.AppendUint64(key, uint64(log))
}

// parseKey gives zeros for what a key is too short to hold.
func parseKey(key []byte) (entry.LogID, entry.Index) {
	var numbers [16]byte
	copy(numbers[:], key[1:])
	log := entry.LogID(binary.BigEndian.Uint64(numbers[:]))
	index := entry.Index(binary.BigEndian.Uint64(numbers[8:]))
	return log, index
}
