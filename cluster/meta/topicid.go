package meta

import (
	"encoding/binary"
	"strings"
)

// ulidDigits is Crockford's base 32.
const ulidDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

// Bytes returns the id's 128 bits.
func (id TopicID) Bytes() (b [16]byte) {
	var high, low uint64
	for _, digit := range []byte(id) {
		high = high<<5 | low>>59
		low = low<<5 | uint64(strings.IndexByte(ulidDigits, digit)&31)
	}
	binary.BigEndian.PutUint64(b[:8], high)
	binary.BigEndian.PutUint64(b[8:], low)
	return b
}

// TopicIDOf undoes TopicID.Bytes.
func TopicIDOf(b [16]byte) TopicID {
	high, low := binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])
	var id [26]byte
	for i := len(id) - 1; i >= 0; i-- {
		id[i] = ulidDigits[low&31]
		low = low>>5 | high<<59
		high >>= 5
	}
	return TopicID(id[:])
}

// CreatedAtMs returns when the id was made, by the clock of the node that made it.
func (id TopicID) CreatedAtMs() int64 {
	b := id.Bytes()
	return int64(binary.BigEndian.Uint64(b[:8]) >> 16)
}
