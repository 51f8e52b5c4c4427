package index

import (
	"encoding/binary"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
)

const (
	// A key's row holds, after its hash and log, an offset and a size.
	keyRowBytes = 36
	// deletedBit is the size's highest.
	deletedBit = 1 << 31
)

// Key is what a segment knows of one record key of a compacted log.
type Key struct {
	// Offset and StoredBytes are those of the key's newest record in the segment.
	Offset      record.Offset
	StoredBytes int64
	// Deleted says that any of its records in the segment is a tombstone.
	Deleted bool
}

// Keys is a segment's table of record keys.
type Keys struct{ table }

// Put notes a key's newest record, and returns what it replaces. A key that was once Deleted stays so.
func (t *Keys) Put(hash entry.Hash, log entry.LogID, key Key) (previous Key, replaced bool) {
	k := makeTableKey(hash, log)
	value := t.find(k)
	replaced = value != nil
	if replaced {
		previous = parseKey(value)
	} else {
		value = t.add(k)
	}
	size := uint32(key.StoredBytes)
	if key.Deleted || previous.Deleted {
		size |= deletedBit
	}
	binary.LittleEndian.PutUint64(value, uint64(key.Offset))
	binary.LittleEndian.PutUint32(value[8:], size)
	return previous, replaced
}

// Find returns a key's row.
func (t *Keys) Find(hash entry.Hash, log entry.LogID) (Key, bool) {
	value := t.find(makeTableKey(hash, log))
	if value == nil {
		return Key{}, false
	}
	return parseKey(value), true
}

// At returns row i.
func (t *Keys) At(i int) (entry.Hash, entry.LogID, Key) {
	k := t.key(i)
	return k.hash(), k.log(), parseKey(t.value(i))
}

func parseKey(value []byte) Key {
	size := binary.LittleEndian.Uint32(value[8:])
	return Key{
		Offset:      record.Offset(binary.LittleEndian.Uint64(value)),
		StoredBytes: int64(size &^ deletedBit),
		Deleted:     size&deletedBit != 0,
	}
}
