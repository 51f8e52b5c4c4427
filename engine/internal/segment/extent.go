package segment

import (
	"math"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/index"
	"github.com/brocklog/brock/internal/record"
)

// Extent is one log's part of one segment. A copy, taken under the caller's
// lock, stays valid for as long as the segment is retained, and does not see later entries.
type Extent struct {
	index.Summary
	Segment *Segment

	// rows is held in memory until the segment is sealed. Then they start at firstRow in its index file.
	rows     index.Rows
	firstRow int
	// undecided is held until then too. It has the transactions of a compacted log that have no marker here, by their first offsets.
	undecided map[record.Offset]undecided
}

// LoadRows returns a row for each of the extent's entries.
func (x *Extent) LoadRows() (index.Rows, error) {
	if x.rows != nil || x.Entries == 0 {
		return x.rows, nil
	}
	body, err := x.Segment.LoadIndex()
	if err != nil {
		return nil, err
	}
	return body.Rows.From(x.firstRow)[:x.Entries*index.RowBytes], nil
}

// StoredThrough returns the bytes of the extent's entries up to an index. Rows that cannot be read count as above it.
func (x *Extent) StoredThrough(last entry.Index) int64 {
	if x.LastIndex <= last {
		return x.StoredBytes
	}
	if x.FirstIndex > last {
		return 0
	}
	rows, err := x.LoadRows()
	if err != nil {
		return 0
	}
	_, stored := rows.SumsBefore(rows.Search(func(row index.Row) bool { return row.Index > last }))
	return stored
}

// The rest of this file adds to the index of a segment that is not yet sealed.

func (s *Segment) extentOf(log entry.LogID) *Extent {
	x := s.growing[log]
	if x == nil {
		x = &Extent{Summary: index.Summary{Log: log}, Segment: s}
		s.growing[log] = x
	}
	return x
}

func (s *Segment) addRow(x *Extent, row index.Row) {
	row = x.Add(row)
	x.rows = x.rows.Append(row)
	s.Entries++
}

// AddEntry indexes a log's next applied entry, but not its receipts. c is the entry decoded, and end the log's end before it.
func (s *Segment) AddEntry(log entry.LogID, kind entry.Kind, e entry.Entry, c *entry.Command, end record.Offset) *Extent {
	x := s.extentOf(log)
	row := index.Row{Index: e.Index, Term: e.Term, Base: end, End: end, MaxTimestampMs: math.MinInt64, StoredBytes: e.StoredBytes()}
	if c.Op == entry.OpBatch {
		b := &c.Batch
		row.Base = b.Base
		row.End = b.End
		row.SizeBytes = b.SizeBytes
		row.MaxTimestampMs = b.MaxTimestampMs
		row.AppendedAtMs = b.AppendedAtMs
		if b.IsMarker() {
			s.addMarker(x, &b.Spans[0])
		}
		if kind.Compacts() {
			s.addKeys(x, b)
		}
		if kind.IndexesKeys() {
			s.addPostings(log, b)
		}
	}
	s.addRow(x, row)
	return x
}

// AddUnreadable indexes a log's next applied entry, which cannot be read, so that reads of the row's offsets fail.
func (s *Segment) AddUnreadable(log entry.LogID, row index.Row) {
	// Any search by time must meet it.
	row.MaxTimestampMs = math.MaxInt64
	row.StoredBytes = entry.OverheadBytes
	x := s.extentOf(log)
	s.addRow(x, row)
	x.Unreadable++
}

func (s *Segment) addKeys(x *Extent, b *entry.Batch) {
	if b.IsMarker() {
		s.decide(x, &b.Spans[0])
		// A rewrite drops the marker, once it has settled the records.
		s.Supersede(x.Log, entry.OverheadBytes+entry.HeaderBytes)
		return
	}
	x.noteSpans(b)
	// Each record answers for its part of the entry, so a wholly superseded entry counts as wholly dead.
	overheadBytes := (entry.OverheadBytes + entry.HeaderBytes) / max(b.Count, 1)
	scan := b.Scanner()
	for scan.Scan() {
		r := &scan.Record
		recordBytes := b.StoredBytesOf(r)
		tombstone := r.Kind == record.Tombstone

		key := index.Key{Offset: r.Offset, StoredBytes: int64(recordBytes + overheadBytes), Deleted: tombstone}
		if span := b.SpanAt(r.Offset); span != nil {
			s.putUndecided(x, span, entry.HashOf(r.Key), key)
		} else {
			s.putKey(x, entry.HashOf(r.Key), key)
		}
		if tombstone && (x.OldestTombstoneMs == 0 || b.AppendedAtMs < x.OldestTombstoneMs) {
			x.OldestTombstoneMs = b.AppendedAtMs
		}
	}
}

func (s *Segment) putKey(x *Extent, hash entry.Hash, key index.Key) {
	previous, replaced := s.Tables.Keys.Put(hash, x.Log, key)
	if !replaced {
		x.Keys++
		return
	}
	s.Supersede(x.Log, previous.StoredBytes)
	s.Deleted = s.Deleted || key.Deleted
}

func (s *Segment) addPostings(log entry.LogID, b *entry.Batch) {
	room := entry.BorrowRoom()
	defer entry.ReturnRoom(room)
	// What cannot be decoded here cannot be read either, and is reported then.
	_ = b.EachPart(b.Base, b.End, room, func(part *entry.Batch) error {
		scan := part.Scanner()
		for scan.Scan() {
			s.Tables.Postings.Add(log, index.FingerprintOf(log, scan.Record.Key), scan.Record.Offset)
		}
		return nil
	})
}

// AddReceipt files a receipt of the log. The index keeps it until it expires, even if its records go.
func (s *Segment) AddReceipt(log entry.LogID, r *entry.Receipt) {
	s.Tables.Receipts.Add(log, r)
	x := s.extentOf(log)
	x.Receipts++
	x.ReceiptsExpireMs = max(x.ReceiptsExpireMs, r.ExpiresMs)
	s.ReceiptsExpireMs = max(s.ReceiptsExpireMs, r.ExpiresMs)
}

// AddOrphan tells the compactor of a stored entry that has no row. It is a copy of users' data, and must not outlive the original.
func (s *Segment) AddOrphan(log entry.LogID, at entry.Index, dataBytes int64) {
	x := s.extentOf(log)
	if x.OrphanBytes == 0 || at < x.FirstOrphan {
		x.FirstOrphan = at
	}
	x.OrphanBytes += dataBytes + entry.OverheadBytes
}
