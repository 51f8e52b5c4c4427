package index

import (
	"math"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// Summary describes one log's part of a segment. It is all that a start reads. It may have receipts or orphans, and no entries.
type Summary struct {
	Log entry.LogID

	// Entries counts the rows. The rest of this group sums them up.
	Entries                int
	FirstIndex, LastIndex  entry.Index
	LastTerm               uint64
	Base, End              record.Offset
	SizeBytes, StoredBytes int64
	MaxTimestampMs         int64
	LastAppendedAtMs       int64

	// OldestTombstoneMs is when its oldest tombstone was stored, or 0.
	OldestTombstoneMs int64
	// Unreadable counts the rows whose entries could not be read when the segment was sealed.
	Unreadable int
	// Keys and Receipts count its rows in the two tables.
	Keys, Receipts   int
	ReceiptsExpireMs int64

	// Orphans are entries in the store that have no row: they were copied into the
	// next segment, or their log was dropped. FirstOrphan is their lowest index.
	FirstOrphan entry.Index
	OrphanBytes int64
}

// Add counts the next entry. It takes a row whose two sizes are its own, and returns it with the sums in their place.
func (s *Summary) Add(row Row) Row {
	if s.Entries == 0 {
		s.FirstIndex = row.Index
		s.Base = row.Base
		s.MaxTimestampMs = math.MinInt64
	}
	s.Entries++
	s.LastIndex = row.Index
	s.LastTerm = row.Term
	s.End = row.End
	s.SizeBytes += row.SizeBytes
	s.StoredBytes += row.StoredBytes
	s.MaxTimestampMs = max(s.MaxTimestampMs, row.MaxTimestampMs)
	s.LastAppendedAtMs = max(s.LastAppendedAtMs, row.AppendedAtMs)

	row.SizeBytes = s.SizeBytes
	row.StoredBytes = s.StoredBytes
	return row
}

func (s *Summary) write(w *wire.Writer) {
	w.Int(int64(s.Log))
	w.Int(int64(s.Entries))
	w.Int(int64(s.FirstIndex))
	w.Int(int64(s.LastIndex))
	w.Int(int64(s.LastTerm))
	w.Int(int64(s.Base))
	w.Int(int64(s.End))
	w.Int(s.SizeBytes)
	w.Int(s.StoredBytes)
	w.Int(s.MaxTimestampMs)
	w.Int(s.LastAppendedAtMs)
	w.Int(s.OldestTombstoneMs)
	w.Int(int64(s.Unreadable))
	w.Int(int64(s.Keys))
	w.Int(int64(s.Receipts))
	w.Int(s.ReceiptsExpireMs)
	w.Int(int64(s.FirstOrphan))
	w.Int(s.OrphanBytes)
}

func readSummary(r *wire.Reader) (s Summary) {
	s.Log = entry.LogID(r.Int())
	s.Entries = int(r.Int())
	s.FirstIndex = entry.Index(r.Int())
	s.LastIndex = entry.Index(r.Int())
	s.LastTerm = uint64(r.Int())
	s.Base = record.Offset(r.Int())
	s.End = record.Offset(r.Int())
	s.SizeBytes = r.Int()
	s.StoredBytes = r.Int()
	s.MaxTimestampMs = r.Int()
	s.LastAppendedAtMs = r.Int()
	s.OldestTombstoneMs = r.Int()
	s.Unreadable = int(r.Int())
	s.Keys = int(r.Int())
	s.Receipts = int(r.Int())
	s.ReceiptsExpireMs = r.Int()
	s.FirstOrphan = entry.Index(r.Int())
	s.OrphanBytes = r.Int()
	return s
}
