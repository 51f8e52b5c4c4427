package engine

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// Entry is one Raft entry.
type Entry struct {
	Index Index
	Term  uint64
	// Membership marks a change of replicas, whose Data is Raft's own.
	Membership bool
	Data       []byte
}

// MaxEntryBytes is the most Data that an entry may have, on a node of any release.
const MaxEntryBytes = 64<<20 - entryHeaderBytes

// A Badger key's first byte.
const (
	prefixCut   = 'c'
	prefixEntry = 'e'
	prefixState = 's'
)

const (
	checksumBytes = 4
	// entryHeaderBytes counts the checksum, the term and the membership flag.
	entryHeaderBytes = checksumBytes + 9
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func entryKey(log LogID, index Index) []byte {
	key := append(make([]byte, 0, 17), prefixEntry)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(log)), uint64(index))
}

func stateKey(log LogID) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), prefixState), uint64(log))
}

// checksum covers the key too, so a value that turns up in the wrong place is damage.
func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}

// stamp fills in the checksum that begins value.
func stamp(key, value []byte) []byte {
	binary.LittleEndian.PutUint32(value, checksum(key, value[checksumBytes:]))
	return value
}

// checked returns what follows value's checksum.
func checked(key, value []byte) ([]byte, error) {
	if len(value) < checksumBytes || binary.LittleEndian.Uint32(value) != checksum(key, value[checksumBytes:]) {
		return nil, corrupt("wrong checksum")
	}
	return value[checksumBytes:], nil
}

// appendEntry leaves the checksum for stamp.
func appendEntry(dst []byte, e Entry) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, 0, 0, 0, 0), e.Term)
	if e.Membership {
		return append(append(dst, 1), e.Data...)
	}
	return append(append(dst, 0), e.Data...)
}

func parseEntry(index Index, body []byte) (Entry, error) {
	if len(body) < entryHeaderBytes-checksumBytes {
		return Entry{}, corrupt("short entry")
	}
	return Entry{Index: index, Term: binary.LittleEndian.Uint64(body), Membership: body[8] == 1, Data: body[9:]}, nil
}

// storedBytes is about what the entry takes on disk.
func (e Entry) storedBytes() int64 { return int64(len(e.Data) + entryHeaderBytes + storedOverhead) }

func storedBytes(entries []Entry) (total int64) {
	for _, e := range entries {
		total += e.storedBytes()
	}
	return total
}

func (e Entry) checkSize() error {
	if len(e.Data) > MaxEntryBytes {
		return fmt.Errorf("%w: entry %d has %d bytes, and the limit is %d", ErrTooLarge, e.Index, len(e.Data), MaxEntryBytes)
	}
	return nil
}
