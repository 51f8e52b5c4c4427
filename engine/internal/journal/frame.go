package journal

import (
	"encoding/binary"

	"github.com/brocklog/brock/engine/internal/checksum"
	"github.com/brocklog/brock/internal/record"
)

// FileName is the journal's name in its segment's directory.
const FileName = "journal"

// Tag is a journal's random number, and is never zero. Each frame begins with it, so frames can be found
// beyond damage, and neither a user's bytes nor the stale blocks of another journal can pass for one.
type Tag uint64

// Frame is one transaction.
type Frame struct {
	Seq uint64
	// Offsets is the commit mark's count, once this frame is written.
	Offsets record.Offset
	Pairs   []Pair
}

// Pair is a key of the store, and its value.
type Pair struct{ Key, Value []byte }

// A frame is a head and then the values. The head is a header, and a table with a row for each pair:
//
//	header  tag (8 bytes), checksum of the rest of the head (4), table's bytes (4), seq (8), offsets (8)
//	row     value's bytes (4), value's checksum (4), key's bytes (1), key
//
// The head covers the values through their checksums, so a damaged value costs no other.
const (
	tagBytes     = 8
	checksumAt   = tagBytes
	tableBytesAt = checksumAt + checksum.Bytes
	seqAt        = tableBytesAt + 4
	offsetsAt    = seqAt + 8
	headerBytes  = offsetsAt + 8

	rowChecksumAt = 4
	rowKeyBytesAt = rowChecksumAt + checksum.Bytes
	rowKeyAt      = rowKeyBytesAt + 1

	// maxTableBytes is far above any real table. It keeps a damaged length from taking much memory.
	maxTableBytes = 16 << 20
)

var order = binary.LittleEndian

// encodeHead reuses buf.
func encodeHead(buf []byte, tag Tag, f Frame) []byte {
	head := append(buf[:0], make([]byte, headerBytes)...)
	for _, p := range f.Pairs {
		head = order.AppendUint32(head, uint32(len(p.Value)))
		head = append(head, p.Value[:checksum.Bytes]...)
		head = append(head, byte(len(p.Key)))
		head = append(head, p.Key...)
	}
	order.PutUint64(head, uint64(tag))
	order.PutUint32(head[tableBytesAt:], uint32(len(head)-headerBytes))
	order.PutUint64(head[seqAt:], f.Seq)
	order.PutUint64(head[offsetsAt:], uint64(f.Offsets))
	checksum.Stamp(head[:tagBytes], head[checksumAt:])
	return head
}

// row is what a head says of one pair.
type row struct {
	key, checksum []byte
	valueBytes    int
}

// cutRow returns the table's first row and the rest of the table. It reports false if no whole row is left.
func cutRow(table []byte) (r row, rest []byte, found bool) {
	if len(table) < rowKeyAt {
		return row{}, nil, false
	}
	end := rowKeyAt + int(table[rowKeyBytesAt])
	if len(table) < end {
		return row{}, nil, false
	}
	r = row{key: table[rowKeyAt:end], checksum: table[rowChecksumAt:rowKeyBytesAt], valueBytes: int(order.Uint32(table))}
	return r, table[end:], true
}

// measureValues returns the size of the values that follow a head. It reports false if the head is damaged.
func measureValues(head []byte) (valueBytes int, sound bool) {
	if _, err := checksum.Verify(head[:tagBytes], head[checksumAt:]); err != nil {
		return 0, false
	}
	for table := head[headerBytes:]; len(table) > 0; {
		r, rest, found := cutRow(table)
		if !found || r.valueBytes < checksum.Bytes {
			return 0, false
		}
		valueBytes += r.valueBytes
		table = rest
	}
	return valueBytes, true
}

// decode returns a frame whose pairs lie in head and values, and whether all of its values are sound. The head must be.
func decode(head, values []byte) (f Frame, sound bool) {
	f.Seq = order.Uint64(head[seqAt:])
	f.Offsets = record.Offset(order.Uint64(head[offsetsAt:]))
	sound = true
	for table := head[headerBytes:]; len(table) > 0; {
		r, rest, _ := cutRow(table)
		value := values[:r.valueBytes]
		// A stale block may hold an older value of the same key. Under the head's checksum, that is damage too.
		copy(value, r.checksum)
		if _, err := checksum.Verify(r.key, value); err != nil {
			sound = false
		}
		f.Pairs = append(f.Pairs, Pair{Key: r.key, Value: value})
		values = values[r.valueBytes:]
		table = rest
	}
	return f, sound
}
