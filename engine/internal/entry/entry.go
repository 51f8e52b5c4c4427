// Package entry is what a log holds and how it is encoded: Raft's entries and, for a partition,
// the commands in them, with their batches and receipts. It is pure: it has no file, lock or clock.
package entry

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/engine/internal/fault"
)

// LogID is a log's storage number on this node. It is never reused.
type LogID uint64

// Index is an entry's position in its Raft log.
type Index uint64

// Kind says what a log's entries hold.
type Kind uint8

// The kinds of log. The numbers are stored.
const (
	// Internal entries mean nothing to the engine. A checkpoint stands in for old ones.
	Internal Kind = 0
	// Plain entries are a partition's commands.
	Plain Kind = 1
	// Compacted is Plain that keeps each key's newest record, and knows where that is.
	Compacted Kind = 2
	// Indexed is Plain that knows where all of a key's records are.
	Indexed Kind = 3
	// CompactedIndexed is both.
	CompactedIndexed Kind = 4
)

// Compacts reports whether a key's newer record lets its older ones go.
func (k Kind) Compacts() bool { return k == Compacted || k == CompactedIndexed }

// IndexesKeys reports whether each record has a posting.
func (k Kind) IndexesKeys() bool { return k == Indexed || k == CompactedIndexed }

// Entry is one Raft entry.
type Entry struct {
	Index Index
	Term  uint64
	// Membership marks a change of replicas, whose Data is Raft's own.
	Membership bool
	Data       []byte
}

const (
	// prefixBytes counts the term and the membership flag, which come before the data.
	prefixBytes = 9
	// HeaderBytes is all that a stored value has besides the entry's data.
	HeaderBytes = checksum.Bytes + prefixBytes
	// OverheadBytes is about what an entry takes on disk beyond its value: its keys, and its row in the index.
	OverheadBytes = 128
	// MaxDataBytes is the most data that an entry may have, on a node of any release.
	MaxDataBytes = 64<<20 - HeaderBytes
)

// ErrTooLarge means that an entry has more than MaxDataBytes.
var ErrTooLarge = errors.New("entry is too large to store")

// CheckSize returns ErrTooLarge if the entry cannot be stored.
func (e Entry) CheckSize() error {
	if len(e.Data) > MaxDataBytes {
		return fmt.Errorf("%w: entry %d has %d bytes, and the limit is %d", ErrTooLarge, e.Index, len(e.Data), MaxDataBytes)
	}
	return nil
}

// StoredBytes is about what the entry takes on disk.
func (e Entry) StoredBytes() int64 { return int64(len(e.Data) + HeaderBytes + OverheadBytes) }

// StoredBytes is about what the entries take on disk.
func StoredBytes(entries []Entry) (total int64) {
	for _, e := range entries {
		total += e.StoredBytes()
	}
	return total
}

// Append encodes the entry onto dst. Its index is left to the key.
func (e Entry) Append(dst []byte) []byte {
	var membership byte
	if e.Membership {
		membership = 1
	}
	dst = binary.LittleEndian.AppendUint64(dst, e.Term)
	dst = append(dst, membership)
	return append(dst, e.Data...)
}

// Parse reads what Append wrote. The entry's Data is part of body.
func Parse(index Index, body []byte) (Entry, error) {
	if len(body) < prefixBytes {
		return Entry{}, fault.Corrupt("short entry")
	}
	return Entry{
		Index:      index,
		Term:       binary.LittleEndian.Uint64(body),
		Membership: body[8] == 1,
		Data:       body[prefixBytes:],
	}, nil
}
