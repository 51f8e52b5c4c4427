package engine

import (
	"encoding/binary"
	"sort"

	"github.com/brocklog/brock/internal/record"
)

// row describes one entry. An entry with no records has base == end.
type row struct {
	index          Index
	term           uint64
	base, end      record.Offset
	maxTimestampMs int64
	appendedAtMs   int64
	// sizeBytes and storedBytes are sums over this row and those before it in the extent.
	sizeBytes, storedBytes int64
}

const rowBytes = 64

// storedOverhead is about what an entry takes on disk beyond its value: its keys and its row.
const storedOverhead = 64 + rowBytes

// rows is an extent's offset and time index, laid out alike in memory and on disk.
type rows []byte

func (r rows) len() int { return len(r) / rowBytes }

func (r rows) at(i int) row {
	b := (*[rowBytes]byte)(r[i*rowBytes:])
	word := func(n int) uint64 { return binary.LittleEndian.Uint64(b[8*n:]) }
	return row{Index(word(0)), word(1), record.Offset(word(2)), record.Offset(word(3)),
		int64(word(4)), int64(word(5)), int64(word(6)), int64(word(7))}
}

func (r rows) append(w row) rows {
	for _, v := range [...]uint64{uint64(w.index), w.term, uint64(w.base), uint64(w.end),
		uint64(w.maxTimestampMs), uint64(w.appendedAtMs), uint64(w.sizeBytes), uint64(w.storedBytes)} {
		r = binary.LittleEndian.AppendUint64(r, v)
	}
	return r
}

// search returns the first row for which after holds, or len. after must not turn false again.
func (r rows) search(after func(row) bool) int {
	return sort.Search(r.len(), func(i int) bool { return after(r.at(i)) })
}

// before returns the sums over the rows before i.
func (r rows) before(i int) (sizeBytes, storedBytes int64) {
	if i == 0 {
		return 0, 0
	}
	w := r.at(i - 1)
	return w.sizeBytes, w.storedBytes
}

func (r rows) from(i int) rows { return r[i*rowBytes:] }
