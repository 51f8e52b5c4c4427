package wire

import (
	"encoding/binary"
	"math/bits"
)

// Uvarint is binary.Uvarint, without a loop for numbers of up to 56 bits. Every stored record has a timestamp
// of six bytes, so without it the server takes 6% more instructions for a fetch of 1,000 records.
// BenchmarkUvarint compares the two.
func Uvarint(b []byte) (v uint64, n int) {
	if len(b) < 8 {
		return binary.Uvarint(b)
	}
	v = binary.LittleEndian.Uint64(b)
	// A byte whose high bit is clear ends the number.
	ends := ^v & 0x8080808080808080
	if ends == 0 {
		return binary.Uvarint(b)
	}
	n = bits.TrailingZeros64(ends)/8 + 1
	// Drop the bytes after the first such one.
	v &= ends ^ (ends - 1)
	// Close the gaps that the high bits leave: within pairs of bytes, then fours, then the eight.
	v = (v & 0x007f007f007f007f) | (v&0x7f007f007f007f00)>>1
	v = (v & 0x00003fff00003fff) | (v&0x3fff00003fff0000)>>2
	v = (v & 0x000000000fffffff) | (v&0x0fffffff00000000)>>4
	return v, n
}

// Signed undoes the zigzag encoding in which a signed varint holds its number.
func Signed(zigzag uint64) int64 { return int64(zigzag>>1) ^ -int64(zigzag&1) }
