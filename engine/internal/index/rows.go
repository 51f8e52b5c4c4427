package index

import (
	"encoding/binary"
	"sort"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
)

// Row describes one entry.
type Row struct {
	Index entry.Index
	Term  uint64
	// The entry covers the offsets [Base, End). They are equal if it is not a batch.
	Base, End      record.Offset
	MaxTimestampMs int64
	AppendedAtMs   int64
	// SizeBytes counts the records and StoredBytes the disk. Both are sums over this row and those before it.
	SizeBytes, StoredBytes int64
}

// HasRecords reports whether the entry covers any offset.
func (r Row) HasRecords() bool { return r.End > r.Base }

// HasRecordsFrom reports whether the entry covers any offset at or after start.
func (r Row) HasRecordsFrom(start record.Offset) bool { return r.End > max(r.Base, start) }

// RowBytes is the size of a stored Row.
const RowBytes = 64

// Rows is one log's rows in one segment. Indexes rise from row to row, and offsets and sums never fall.
type Rows []byte

// Len counts the rows.
func (r Rows) Len() int { return len(r) / RowBytes }

// At returns row i.
func (r Rows) At(i int) Row {
	b := (*[RowBytes]byte)(r[i*RowBytes:])
	word := func(n int) uint64 { return binary.LittleEndian.Uint64(b[8*n:]) }
	return Row{
		Index:          entry.Index(word(0)),
		Term:           word(1),
		Base:           record.Offset(word(2)),
		End:            record.Offset(word(3)),
		MaxTimestampMs: int64(word(4)),
		AppendedAtMs:   int64(word(5)),
		SizeBytes:      int64(word(6)),
		StoredBytes:    int64(word(7)),
	}
}

// Append adds a row, as the built-in append does.
func (r Rows) Append(row Row) Rows {
	words := [...]uint64{
		uint64(row.Index), row.Term, uint64(row.Base), uint64(row.End),
		uint64(row.MaxTimestampMs), uint64(row.AppendedAtMs), uint64(row.SizeBytes), uint64(row.StoredBytes),
	}
	for _, word := range words {
		r = binary.LittleEndian.AppendUint64(r, word)
	}
	return r
}

// Search returns the place of the first row for which reached holds, or Len. It must hold for all later rows too.
func (r Rows) Search(reached func(Row) bool) int {
	return sort.Search(r.Len(), func(i int) bool { return reached(r.At(i)) })
}

// FirstEndingAfter returns the place of the first row that ends above offset, or Len.
func (r Rows) FirstEndingAfter(offset record.Offset) int {
	return r.Search(func(row Row) bool { return row.End > offset })
}

// SumsBefore returns the sums over the rows before place i.
func (r Rows) SumsBefore(i int) (sizeBytes, storedBytes int64) {
	if i == 0 {
		return 0, 0
	}
	row := r.At(i - 1)
	return row.SizeBytes, row.StoredBytes
}

// From returns the rows from place i on.
func (r Rows) From(i int) Rows { return r[i*RowBytes:] }
